package decide_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/ledger/snapshot"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// step does one random thing, which may well be refused.
func (w *world) step(r *rand.Rand, sent *[]protocol.Intent) {
	session := func() protocol.SessionID { return pick[protocol.SessionID](r, "a", "b", "c", "d") }
	earlier := *pick(r, append([]*protocol.Intent{new(w.bash("a", "ls"))}, pointers(*sent)...)...)
	var cmd decide.Command
	switch r.IntN(14) {
	case 0, 1, 2, 3:
		in := w.bash(session(), pick(r, "ls", "make all", "touch denied", "sudo make", "make TOKEN=hunter2-and-more", "cat ../x", "reboot"))
		in.Parent, in.Wait, in.CanPrompt, in.Observe, in.Call = pick(r, "", session()), r.IntN(2) == 0, r.IntN(4) == 0, r.IntN(9) == 0, "call"
		*sent = append((*sent)[max(0, len(*sent)-5):], in)
		cmd = decide.Intent{Call: w.examine(in), Attended: r.IntN(2) == 0}
	case 4:
		cmd = decide.Intent{Call: w.examine(earlier)}
	case 5, 6:
		choice := pick(r, protocol.ChoiceAllow, protocol.ChoiceDeny, protocol.ChoiceSession, protocol.ChoiceTree, protocol.ChoiceProject)
		ids := []events.GrantID{events.GrantID(w.id()), events.GrantID(w.id()), events.GrantID(w.id())}
		cmd = decide.Answer{By: w.operator(), Answer: protocol.Answer{ID: earlier.ID, Choice: choice}, Call: w.examine(earlier), GrantIDs: ids}
	case 7:
		cmd = w.grant(session(), pick(r, "make *", "touch *", "*"), pick(r, 0, time.Minute))
	case 8:
		cmd = pick[decide.Command](r, decide.Arm{By: w.operator(), Session: session(), ForMS: pick[int64](r, 0, 60000)}, decide.Disarm{By: w.agent(), Session: session()})
	case 9:
		kind := pick(r, protocol.ReportIdle, protocol.ReportClosed, protocol.ReportRan)
		cmd = decide.Report{By: w.agent(), Report: protocol.Report{Kind: kind, Intent: protocol.Intent{Session: session(), Call: "call"}}}
	case 10:
		w.load(pick(r, basePolicy, "{ broken", strings.Replace(basePolicy, `"ls *"`, `"make *"`, 1)))
		return
	case 11:
		call := w.examine(earlier)
		cmd = pick[decide.Command](r, decide.Rejudge{Call: call}, decide.Unattended{Call: call}, decide.Cancel{By: protocol.LocalAgent, ID: earlier.ID})
	default:
		w.now = w.now.Add(pick(r, time.Second, time.Minute, -time.Minute, 11*time.Minute, 25*time.Hour))
		cmd = pick[decide.Command](r, decide.Expire{}, decide.CloseSilent{})
	}
	_ = w.do(cmd)
}

func pointers[T any](items []T) (out []*T) {
	for i := range items {
		out = append(out, &items[i])
	}
	return out
}

// dump writes out all of a state, so that two can be compared.
func dump(t testing.TB, s *projection.State) string {
	t.Helper()
	text, err := json.MarshalIndent(s, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "[]", "null")
}

func (w *world) replay(onto *projection.State) *projection.State {
	for _, line := range w.lines[onto.Head.Seq:] {
		e, err := events.Verify(onto.Head, line)
		if err = errors.Join(err, onto.Apply(e)); err != nil {
			w.t.Fatal(err)
		}
	}
	return onto
}

func TestRandomHistories(t *testing.T) {
	t.Parallel()
	seen := map[protocol.Resolution]bool{}
	for seed := range byte(30) {
		w, r := newWorld(t, seed), rand.New(rand.NewPCG(uint64(seed), 0))
		snapshots := snapshot.Store{Home: home.Dir(t.TempDir())}
		var sent []protocol.Intent
		var halfway *projection.State
		for i := range 300 {
			if w.step(r, &sent); i == 150 {
				halfway = w.state.Clone()
			}
		}
		err := snapshots.Write(halfway) // only now, to show that the clone shares nothing
		restored, readErr := snapshots.Read()
		if err = errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		live := dump(t, w.state)
		for name, from := range map[string]*projection.State{"nothing": projection.New(), "a snapshot": restored} {
			if replayed := dump(t, w.replay(from)); replayed != live {
				t.Fatalf("seed %d: replayed from %s:\n%s\nlive:\n%s", seed, name, replayed, live)
			}
		}
		checkDecisions(t, w.lines, seen)
	}
	if len(seen) < 12 {
		t.Errorf("the histories met only these resolutions: %v", seen)
	}
}

// checkDecisions checks that each call is decided at most once, that a denied
// one is never allowed, and that no secret is stored.
func checkDecisions(t *testing.T, lines [][]byte, seen map[protocol.Resolution]bool) {
	t.Helper()
	decidedAt := map[protocol.IntentID]time.Time{}
	for _, line := range lines {
		e, _ := events.Decode(line)
		d, decided := e.Data.(events.DecisionMade)
		at, before := decidedAt[e.Intent]
		switch {
		case strings.Contains(string(line), "hunter2"):
			t.Errorf("a secret is stored: %s", line)
		case !decided:
			continue
		case before && e.At.Sub(at) < projection.Remembered:
			t.Errorf("decided again: %s", line)
		case slices.Contains([]string{"touch denied", "reboot"}, d.Summary) && d.Result != protocol.Deny:
			t.Errorf("a deny was lifted: %s", line)
		}
		decidedAt[e.Intent], seen[d.Resolution] = e.At, true
	}
}
