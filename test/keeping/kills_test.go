package keeping

import (
	"os"
	"testing"

	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

func TestMain(m *testing.M) {
	ServeIfAsked()
	os.Exit(m.Run())
}

func siteOn(b *testbed.Bed) *Site {
	return &Site{
		Bed: b, Controls: Controls(b.Dir + "/controls"), Machines: []*testbed.Bed{b}, Homes: []home.Dir{b.Home},
		Agent: creds.LocalPath(b.Home, protocol.LocalAgent), Owner: protocol.LocalAgent,
	}
}

func single(t *testing.T, retain bool) *Site {
	s := siteOn(testbed.New(t))
	if s.Bed.Write(s.Home.Policy(), Policy); retain {
		s.Retain()
	}
	s.Up()
	return s
}

func TestAKillAtAnyStepLosesNothing(t *testing.T) {
	t.Parallel()
	KillAtEachStep(t, single)
}
