package judge_test

import (
	"testing"

	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/conformance"
)

// scopes maps a scope to its policy, as in a conformance case.
type scopes = map[string]string

// world is a disk and a policy, to which a test puts many calls.
type world struct {
	*conformance.Stage
	policy *judge.Policy
	// checkpoint answers the need for one. With nil, the client takes none.
	checkpoint *protocol.Checkpoint
}

func newWorld(t testing.TB, policy scopes, disk conformance.Disk) world {
	t.Helper()
	stage := conformance.Case{Policy: policy, FS: disk}.Stage(t)
	return world{stage, judge.Compose(stage.Files(), stage.Env.Home, noGuard), nil}
}

func global(permission string) scopes { return scopes{"global": `{"permission": ` + permission + `}`} }

func (w world) untrusted() world {
	files := w.Files()
	files.Trusted = false
	return world{w.Stage, judge.Compose(files, w.Env.Home, noGuard), w.checkpoint}
}

func (w world) guarded() world {
	return world{w.Stage, judge.Compose(w.Files(), w.Env.Home, ruleset.GuardSettings{}), w.checkpoint}
}

func (w world) query(tool, key, value string) protocol.Query {
	q := protocol.Query{Intent: w.Intent}
	q.Tool, q.Input = tool, protocol.TextInput(key, w.Fill(value))
	return q
}

func (w world) bash(command string) protocol.Query { return w.query("bash", "command", command) }

func (w world) examine(t testing.TB, q protocol.Query) *judge.Case {
	t.Helper()
	c, _ := w.examineAsked(t, q)
	return c
}

// examineAsked also returns the need for a checkpoint, if there was one.
func (w world) examineAsked(t testing.TB, q protocol.Query) (_ *judge.Case, asked *protocol.CheckpointNeed) {
	t.Helper()
	f, err := w.Env.Gather(&q.Intent)
	for round := 0; err == nil && round <= protocol.MaxNeedRounds; round++ {
		f.CanCheckpoint = w.checkpoint != nil
		switch c, need, invalid := w.policy.Examine(q, f); {
		case invalid != nil:
			err = invalid
		case need != nil:
			err = facts.Supply(f, *need)
		case c.CheckpointNeed() != nil:
			asked, f.Checkpoint = c.CheckpointNeed(), w.checkpoint
		default:
			return c, asked
		}
	}
	t.Fatalf("%.200s was not judged: %v", q.Input, err)
	return nil, nil
}

func (w world) verdict(t testing.TB, q protocol.Query) judge.Verdict {
	t.Helper()
	return w.examine(t, q).Verdict(ruleset.Lifts{})
}

// expect checks the answer to each command.
func (w world) expect(t *testing.T, want protocol.Action, commands ...string) {
	t.Helper()
	for _, command := range commands {
		if v := w.verdict(t, w.bash(command)); v.Action != want {
			t.Errorf("%q: got %s, want %s. %s", command, v.Action, want, v.Reason)
		}
	}
}
