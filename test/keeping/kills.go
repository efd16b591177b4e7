package keeping

import (
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/audit/verify"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

var sealing = []journal.Step{journal.Prepared, journal.StoredSegment, journal.Closed, journal.Begun, journal.DeletedVolume}

// KillAtEachStep kills the authority that seals, drops or erases, after each of its
// steps in turn, while an agent makes calls. newSite returns a Site that is up,
// with or without retention.
func KillAtEachStep(t *testing.T, newSite func(t *testing.T, retain bool) *Site) {
	t.Run("sealing", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, false)
		for _, step := range sealing {
			s.Call("s", "ls "+Word(), protocol.PolicyAllow)
			s.kill(step, "", func() { s.Pass(s.Bed, Day) }, func(status admin.Status, head events.Seq) bool { return status.SealedThrough >= head })
		}
	})
	t.Run("dropping", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, true)
		s.Run("grant", "bash", "make *", "--project", "--principal", string(s.Owner))
		for _, step := range slices.Concat([]journal.Step{journal.Archived, journal.LoggedDrop}, sealing, []journal.Step{journal.DeletedSegment}) {
			s.Seal()
			sealed := s.Until("the sealing is over", s.tidy).SealedThrough
			s.kill(step, "", func() { s.Pass(s.Bed, 5*Day) }, func(status admin.Status, _ events.Seq) bool { return status.DroppedThrough >= sealed })
			s.Call("s", "make all", protocol.SessionApproved)
			s.Call("s", "curl x", protocol.PolicyDeny)
		}
	})
	t.Run("erasing", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, false)
		for _, step := range append(slices.Clone(sealing), journal.DeletedSegment) {
			session, old, recent := protocol.SessionID(Word()), Word(), Word()
			call := s.Call(session, "ls "+old, protocol.PolicyAllow)
			s.Seal()
			s.Until("the sealing is over", s.tidy)
			key := s.keyOf(events.Seq(call.Seq))
			s.Call(session, "curl "+recent, protocol.PolicyDeny)
			if len(s.Holding(recent)) == 0 {
				t.Fatal("the search finds nothing even before the erasure")
			}
			erase := func() { s.Start("authority", "audit", "erase", "--session", string(session), "--yes") }
			s.kill(step, session, erase, func(status admin.Status, head events.Seq) bool {
				return status.ErasedThrough > head && !slices.ContainsFunc(status.Nodes, func(n admin.Node) bool { return n.ErasedThrough <= head })
			})
			log := s.Run("log", "--json")
			for _, trace := range []string{old, recent, key} {
				if files := s.Holding(trace); len(files) > 0 || strings.Contains(log, trace) {
					t.Fatalf("killed when it %s: %q is still in the log, or in %q", step, trace, files)
				}
			}
		}
	})
}

// kill has begin start some work, which dies after step. Once that is done after all,
// the log must be as it was, but for the calls of the session erased.
func (s *Site) kill(step journal.Step, erased protocol.SessionID, begin func(), done func(status admin.Status, head events.Seq) bool) {
	s.T.Helper()
	before := s.Lines()
	stop := s.keepCalling()
	s.Bed.Write(s.path("die"), string(step))
	begin()
	testbed.Eventually(s.T, "it is killed when it "+string(step), func() bool { return slices.ContainsFunc(s.Running, (*testbed.Process).Ended) })
	s.Up()
	s.Until("the work is done, after a kill when it "+string(step), func(status admin.Status) bool {
		return done(status, events.Seq(len(before))) && s.tidy(status)
	})
	allowed, after := stop(), s.Lines()

	for i, line := range before {
		if e, _ := events.DecodeEnvelope([]byte(strings.TrimSpace(line))); e.Session == erased && e.Erasable() {
			line = string(events.Erase(e.Line)) + "\n"
		}
		if i >= len(after) || after[i] != line {
			s.T.Fatalf("killed when it %s: event %d is lost or changed", step, i+1)
		}
	}
	for _, id := range allowed {
		if !slices.ContainsFunc(after[len(before):], func(line string) bool { return strings.Contains(line, string(id)+`","data":{"result":"allow"`) }) {
			s.T.Fatalf("killed when it %s: the log lacks the allow of %s", step, id)
		}
	}
	s.Run("audit", "verify")
	if got := testbed.Parse[verify.Result](s.T, s.Run("audit", "verify", "--json", "--file", s.whole())); got.From.Seq != 0 {
		s.T.Fatalf("killed when it %s: the archive and the log start after event %d", step, got.From.Seq)
	}
}
