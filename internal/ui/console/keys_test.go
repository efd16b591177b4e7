package console

import (
	"errors"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/agent-authority/authority/protocol"
)

var push = protocol.GrantPattern{Surface: "bash", Pattern: "git push *"}

func allowed(id protocol.IntentID) protocol.Answer {
	return protocol.Answer{ID: id, Choice: protocol.ChoiceAllow}
}

func TestEachAnswer(t *testing.T) {
	r := newRig(t, 80, 24)
	for _, id := range []string{"1", "2", "3", "4"} {
		r.offer(id, "git push "+id, push)
	}
	r.press("a", "d", "r")
	r.typeIn("not yet, add a test", 80*time.Millisecond)
	r.press("enter", "g", "enter")
	r.wantSent(allowed("1"),
		protocol.Answer{ID: "2", Choice: protocol.ChoiceDeny},
		protocol.Answer{ID: "3", Choice: protocol.ChoiceDeny, Reason: "not yet, add a test"},
		protocol.Answer{ID: "4", Choice: protocol.ChoiceSession, Grants: []protocol.GrantPattern{push}})
	r.wantScreen("Nothing is waiting", "allowed once           git push 1", "denied                 git push 2")
	if r.press("q"); !r.quit {
		t.Error("q did not quit")
	}
}

func TestAGrantIsEdited(t *testing.T) {
	r := newRig(t, 80, 24)
	exact := protocol.GrantPattern{Surface: "opaque", Pattern: "sudo x\n*\u202e", Exact: true}
	r.offer("1", "git push", push, protocol.GrantPattern{Surface: "path", Pattern: "/etc/*"}, exact)
	r.press("g", "left", "tab", "tab")
	r.typeIn("origin ", 80*time.Millisecond)
	r.press("down", "ctrl+u", "down", "down")
	r.wantScreen("git push origin *", "[project]", "every session in this project", "not granted", `sudo x\n*\u{202e}  (exact text)`)
	r.typeIn("1x", 80*time.Millisecond)
	r.press("enter")
	r.wantScreen("not a length of time")
	r.press("backspace", "h", "enter")
	r.wantScreen("does not match this call")
	r.wantSent()
	r.press("enter")
	r.wantSent(protocol.Answer{ID: "1", Choice: protocol.ChoiceProject, GrantForMS: 3_600_000,
		Grants: []protocol.GrantPattern{{Surface: "bash", Pattern: "git push origin *"}, exact}})
}

// An answer with no patterns would grant the suggested ones.
func TestEmptiedPatternsGrantNothing(t *testing.T) {
	r := newRig(t, 80, 24)
	r.offer("1", "git push", push)
	r.press("g", "ctrl+u", "enter")
	r.wantScreen("every pattern is empty")
	r.wantSent()
}

func TestAnAskThatNoGrantCovers(t *testing.T) {
	r := newRig(t, 80, 24)
	r.offer("1", "git push")
	r.press("g", "enter")
	r.wantScreen("No grant can cover")
	r.wantSent()
}

func TestAnAccidentalKeyAnswersNothing(t *testing.T) {
	for name, slip := range map[string]func(*rig){
		"as the next takes the place of one settled elsewhere": func(r *rig) {
			r.settle("1", protocol.Cancelled)
			r.wait(400 * time.Millisecond)
			r.send(keyOf("a"))
		},
		"settled between the key and its effect": func(r *rig) {
			r.send(keyOf("a"))
			r.settle("1", protocol.TimedOut)
		},
		"as one appears on an empty screen": func(r *rig) {
			r.settle("1", protocol.Cancelled)
			r.settle("2", protocol.Cancelled)
			r.wait(time.Minute)
			r.offer("3", "git push", push)
			r.typeIn("a", 0)
		},
		"typing that runs on past the reading time": func(r *rig) {
			r.settle("1", protocol.Cancelled)
			r.typeIn("and a good day, dad\r", 150*time.Millisecond)
		},
		"typing a reason, slowly, for an ask that is settled": func(r *rig) {
			r.press("r")
			r.settle("1", protocol.TimedOut)
			r.typeIn("a dad", 2*time.Second)
			r.wantScreen("Settled without you", "timed out", "│ git push 1")
			r.typeIn("\ra", 200*time.Millisecond)
			r.wantScreen("│ git push 2")
		},
		"a marked paste":              func(r *rig) { r.send(tea.PasteMsg{Content: "a"}) },
		"an unmarked paste":           func(r *rig) { r.typeIn("add\r", 0) },
		"a paste that starts with g":  func(r *rig) { r.typeIn("git push\r", time.Millisecond) },
		"a paste that starts with r":  func(r *rig) { r.typeIn("rm x\r", time.Millisecond) },
		"a pasted line in a pattern":  func(r *rig) { r.press("g"); r.wait(time.Second); r.typeIn("*\r", 0) },
		"a key that says it repeats":  func(r *rig) { r.send(tea.KeyPressMsg{Code: 'a', Text: "a", IsRepeat: true}) },
		"y, with nothing to confirm":  func(r *rig) { r.press("y", "enter") },
		"just after turning the page": func(r *rig) { r.press("tab"); r.typeIn("a", 0) },
		"on a screen too small":       func(r *rig) { r.send(tea.WindowSizeMsg{Width: 20, Height: 5}); r.press("a") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 80, 24)
			r.offer("1", "git push 1", push)
			r.offer("2", "git push 2", push)
			r.wait(5 * time.Second)
			slip(r)
			r.wait(5 * time.Second)
			r.wantSent()
		})
	}
}

func TestAHeldKeyAnswersOnce(t *testing.T) {
	for _, delay := range []time.Duration{200 * time.Millisecond, 660 * time.Millisecond, time.Second} {
		r := newRig(t, 80, 24)
		r.offer("1", "git push 1")
		r.offer("2", "git push 2")
		r.wait(time.Second)
		r.typeIn("a", delay)
		r.typeIn(strings.Repeat("a", 100), 90*time.Millisecond)
		r.wantSent(allowed("1"))
		r.wantScreen("too soon")
		r.press("a")
		r.wantSent(allowed("1"), allowed("2"))
	}
}

func TestAllowingWhatIsUnseenTakesAnotherKey(t *testing.T) {
	long := "ls" + strings.Repeat("\n", 40) + "touch hidden"
	r := newRig(t, 80, 24)
	for _, id := range []string{"1", "2"} {
		r.offer(id, long, push)
	}
	r.wantScreen("more lines")
	r.press("a", "a")
	r.wantScreen("lines not seen")
	r.press("end", "g")
	r.wantScreen("touch hidden", "lines not seen", "above")
	r.press("esc", "y")
	r.wantSent()
	r.press("a", "y")
	r.wantSent(allowed("1"))

	r.press(" ", " ", " ", " ", "a")
	r.wantSent(allowed("1"), allowed("2"))
}

func TestAnAnswerThatDoesNotCountIsSaidSo(t *testing.T) {
	r := newRig(t, 80, 24)
	r.offer("1", "git push 1")
	r.offer("2", "git push 2")
	r.reply = func(a protocol.Answer) (protocol.Decision, error) {
		return protocol.Decision{ID: a.ID, Resolution: protocol.PolicyDeny}, nil
	}
	r.press("a")
	r.wantScreen("did not count (denied by the policy): git push 1")
	r.reply = func(protocol.Answer) (protocol.Decision, error) {
		r.settle("2", protocol.UserDenied)
		return protocol.Decision{}, errors.New("already settled")
	}
	r.press("a")
	r.wantScreen("did not count (denied): git push 2")
}

func TestAFailedAnswerKeepsWhatWasTyped(t *testing.T) {
	r := newRig(t, 80, 24)
	r.offer("1", "git push")
	r.press("r", "n", "o")
	r.away = true
	r.press("enter")
	r.wantScreen("reconnecting", "Not sent")
	r.away, r.reply = false, func(protocol.Answer) (protocol.Decision, error) { return protocol.Decision{}, errors.New("disk full") }
	r.wait(time.Second)
	r.wantScreen("is back")
	r.press("enter")
	r.wantScreen("disk full", "reason  no")
}
