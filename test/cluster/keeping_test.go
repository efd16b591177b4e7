package cluster

import (
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/keeping"
)

func newSite(t *testing.T, retain bool) *keeping.Site {
	r := newRig(t)
	s := &keeping.Site{Bed: r.Bed, Controls: keeping.Controls(r.Dir + "/controls"), Owner: "a"}
	for _, node := range everyNode {
		s.Machines, s.Homes = append(s.Machines, r.machine(node)), append(s.Homes, r.home(node))
	}
	if retain {
		s.Retain()
	}
	s.Up()
	r.Write(r.Home.Policy(), keeping.Policy)
	r.Run("policy", "reload")
	s.Agent = r.enrol("a", protocol.RoleAgent)
	return s
}

func TestAKillAtAnyStepOfKeepingTheLogLosesNothing(t *testing.T) {
	t.Parallel()
	keeping.KillAtEachStep(t, newSite)
}

func TestANodeThatWasDownErasesItsCopyWhenItIsBack(t *testing.T) {
	t.Parallel()
	s, secret := newSite(t, false), keeping.Word()
	leader := s.Until("it serves", func(admin.Status) bool { return true }).Node
	s.Seal()
	call := s.Call("s", "curl "+secret, protocol.PolicyDeny)
	down := others(leader)[0]
	s.Until("the follower has it", func(admin.Status) bool {
		return slices.ContainsFunc(s.Holding(secret), func(file string) bool { return strings.HasPrefix(file, string(s.Homes[down-1])) })
	})
	s.Running[down-1].Kill()
	s.Until("it is missed", func(status admin.Status) bool { return !status.Nodes[down-1].Up })

	wantRefusal(t, s.Try("audit", "erase", string(call.ID), "--yes"), "is down, and its disk holds the data")
	for _, file := range s.Holding(secret) {
		if !strings.HasPrefix(file, string(s.Homes[down-1])) {
			t.Errorf("%s still holds it", file)
		}
	}
	s.Up()
	s.Until("every node has erased", func(status admin.Status) bool { return len(status.Warnings) == 0 })
	if files := s.Holding(secret); len(files) > 0 {
		t.Errorf("%q still hold it", files)
	}
	// The node can serve the sealed events too, from its own files.
	s.Running[down-1].Kill()
	s.Running[others(down)[0]-1].Kill()
	s.Running[others(down)[1]-1].Kill()
	if out := s.Machines[down-1].Run("audit", "verify"); !strings.Contains(out, "1 logged erasure") {
		t.Error(out)
	}
}
