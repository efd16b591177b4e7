package chat

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// headline is fixed text, and so safe where a service reads markup or makes a header.
const headline = "An agent is waiting for you"

// card is an ask as chat shows it.
type card struct {
	ID protocol.IntentID `json:"id"`
	// Text is the only part with an agent's words. It has no control characters but our own line breaks.
	Text string `json:"text"`
	// Whole says that Text leaves out nothing but secrets, so that the call may be allowed from it.
	Whole bool `json:"whole"`
	// Link opens the ask in the web inbox, if that has an address.
	Link string `json:"link,omitempty"`
	// Message names the message, once there is one.
	Message string `json:"message"`

	// made is zero for a card of an earlier run.
	made      time.Time
	failures  int
	notBefore time.Time
}

// space is the most that a message holds.
type space struct{ bytes, lines int }

// leftOut finds what the log keeps in place of a file's contents, a long text or a heredoc.
var leftOut = regexp.MustCompile(`"\$(digest|preview)"|CONTENTS-\d+-bytes-`)

// masked finds what stands for a secret, and the name of any variable that is set to it.
var masked = regexp.MustCompile(`(?:(\w+)["']?\s*=\s*["']?)?(REDACTED-\w+)`)

// hidesMore reports whether what is masked in the text of a call may be more than a
// secret. The agent chooses what looks like one, and could so hide code or an operand.
func hidesMore(ask protocol.OpenAsk, call string) bool {
	runsText := slices.ContainsFunc(ask.Effects, func(e protocol.Effect) bool { return e.Kind == protocol.RunsInline }) || asksAbout(ask, ruleset.Opaque)
	return slices.ContainsFunc(masked.FindAllStringSubmatch(call, -1), func(found []string) bool {
		name, mark := found[1], found[2]
		return runsText || strings.Count(call, mark) > 1 || name != "" && len(regexp.MustCompile(`\b`+name+`\b`).FindAllString(call, 2)) > 1
	})
}

func asksAbout(ask protocol.OpenAsk, surface protocol.Surface) bool {
	return slices.ContainsFunc(ask.Accesses, func(a protocol.Access) bool { return a.Surface == surface })
}

// cardOf lays out the log's copy of an ask. Each line of the call starts with a
// mark, so none can pass for a line about its effects or its asker.
func cardOf(ask protocol.OpenAsk, room space, link string) card {
	ask.Redacted = false // or the view would warn that its agent is away
	view, c := askview.Of(ask), card{ID: ask.ID, Link: link, Whole: true}
	lines := []string{view.Title}
	for _, effect := range ask.Effects {
		lines = append(lines, "It "+visible.Line(effect.Describe(ask.Root, ask.Home)))
		// The log clips a long target, and masks one that the call also passes off as a secret.
		c.Whole = c.Whole && !strings.HasSuffix(effect.Target, "…") && !strings.Contains(effect.Target, "REDACTED-")
	}
	if asksAbout(ask, ruleset.Sandbox) { // the call's arguments need not show it
		lines = append(lines, "It leaves the sandbox")
	}
	start := len(lines)
	for _, line := range view.Body {
		lines = append(lines, line.Kind.Mark()+" "+line.Text)
	}
	call := strings.Join(lines[start:], "\n")
	c.Whole = c.Whole && len(call) <= room.bytes && !hidesMore(ask, call)
	for _, raw := range ask.Input {
		c.Whole = c.Whole && !leftOut.Match(raw)
	}
	// The principal comes first, being the one part of this that the asker cannot choose.
	lines = append(lines, "From "+string(ask.Principal)+": "+view.Who, "In "+view.Folder)
	lines = append(lines, view.Warnings...)

	c.Text = strings.Join(lines[:min(len(lines), room.lines)], "\n")
	if len(lines) > room.lines || len(c.Text) > room.bytes {
		c.Text, c.Whole = strings.ToValidUTF8(c.Text[:min(len(c.Text), room.bytes)], "")+"…\nFrom "+string(ask.Principal), false
	}
	return c
}

// advice is for a card that is not whole.
func (c card) advice() string {
	const why = "Not all of this call is shown, so it cannot be allowed here. "
	if c.Link != "" {
		return why + "Read it in the inbox."
	}
	return why + "Read it with: authority asks " + string(c.ID)
}
