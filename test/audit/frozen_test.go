package audit_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/audit/replay"
	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/audit/verify"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

// The first release's service wrote this log, and every later one must open it.
// Never make it again: put a new format's log beside it.
const (
	frozen     = "../../testdata/logs/v1.jsonl"
	frozenKey  = "6e49c8418d1b4c0ecd163681af69fdcabdf787cc2d1de49034a4ddae02eeb2c6"
	frozenHead = "87:7b09c769d54bbe8aefeda305cefc091193e7ef749cfe0d86646a0912a3b90886"
)

func TestTheFrozenLogVerifiesAndReplays(t *testing.T) {
	t.Parallel()
	log := must(source.File(frozen))
	defer log.Close()
	types := map[events.Type]bool{}
	v := verify.Verifier{Pins: must(verify.ParsePins(new(frozenKey), new(frozenHead)))}
	_, err := v.Finish(log.Walk(t.Context(), func(e *events.Verified) error {
		if _, unknown := e.Data.(events.Unknown); !unknown {
			types[e.Type] = true
		}
		return v.Add(&e.Event)
	}))
	if err != nil || len(types) != 20 {
		t.Errorf("read %d of the first format's 20 types: %v", len(types), err)
	}
	if got := must(replay.Check(t.Context(), log, logview.Filter{})); got.Agreed != 16 || got.Uncertain != 1 || got.Changed != 0 {
		t.Errorf("replay: %+v", got)
	}
}

func TestTheFrozenLogIsRestoredAndServed(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Run("restore", must(filepath.Abs(frozen)), "--key", frozenKey)
	b.Serve()
	wantResolution(t, b, "git status", protocol.PolicyAllow)
	wantResolution(t, b, "curl x", protocol.PolicyDeny)
	b.Run("audit", "verify", "--head", frozenHead)
	wantText(t, b.Run("audit", "suggest"), "npm test")
	wantText(t, b.Run("audit", "report"), "npm ci", "rm -rf /")
}

// This log has a drop and an erasure. Its state must be read, and written, the same for ever.
func TestTheFrozenStartIsReadWhole(t *testing.T) {
	t.Parallel()
	log := must(source.File("../../testdata/logs/forgotten.jsonl"))
	defer log.Close()
	if got := must(verify.Run(t.Context(), log, verify.Pins{})); got.From.Seq != 28 || got.Events != 11 || got.Erased != 2 {
		t.Errorf("verify: %+v", got)
	}
	if got := must(replay.Check(t.Context(), log, logview.Filter{})); got.Calls != 2 || got.Agreed != 2 {
		t.Errorf("replay: %+v", got)
	}
	must(log.Walk(t.Context(), func(e *events.Verified) error {
		if start, is := e.Data.(events.LogStart); is {
			if again := must(must(projection.StateAt(start)).Statement()); !bytes.Equal(again, start.State) {
				t.Errorf("the state comes back as %s", again)
			}
		}
		return nil
	}))
}
