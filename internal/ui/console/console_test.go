package console

import (
	"context"
	"testing"

	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

func TestAnErasedDecisionIsNotListed(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, `{"permission": {"*": "allow"}}`)
	b.Run("audit", "erase", string(b.Ask(b.Bash("s", "ls one")).ID), "--yes")
	kept := b.Ask(b.Bash("s", "ls two"))
	ctx, stop := context.WithTimeout(t.Context(), testbed.WaitLimit)
	defer stop()
	var first protocol.IntentID
	followDecisions(ctx, b.Admin(), func(d decided) {
		if ctx.Err() == nil {
			first = d.ID
			stop()
		}
	})
	if first != kept.ID {
		t.Errorf("the first is %q, want %s", first, kept.ID)
	}
}
