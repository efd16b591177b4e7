package ledger

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-authority/authority/protocol"
)

func TestACommitWaitsForACrowdAndNotForALoneCaller(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		g, made := newGated(t), 0
		come := func(steps int) {
			for range steps {
				made++
				g.start(Step{Command: arm(protocol.SessionID(fmt.Sprint(made)))})
			}
		}
		come(8)
		g.end(nil)
		g.end(nil)

		come(5)
		g.wantShown(2)
		come(1)
		g.wantShown(3)
		g.end(nil)

		come(1)
		g.wantShown(3)
		time.Sleep(ampleSteps * stepTime) // of the bubble's clock
		g.wantShown(4)
		g.end(nil)

		come(1)
		g.wantShown(5)
		g.end(nil)
	})
}
