package chain

import (
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/protocol"
)

var twoLinks = []protocol.Principal{"one", "two"}

func TestASilentLinkHasItsWholeTimeAndNoMore(t *testing.T) {
	inRig(t, twoLinks, func(_ *testing.T, r *rig) {
		r.subscribe(realm.Link("one"), silent)
		r.subscribe(realm.Link("two"), says(protocol.VerdictAllow))
		id := r.ask()
		r.after(linkTimeout-1, id, stillOpen)
		r.after(1, id, protocol.LinkApproved)
	})
}

func TestALinkThatDiesDoesNotHoldAnAskForItsWholeTime(t *testing.T) {
	inRig(t, twoLinks, func(_ *testing.T, r *rig) {
		r.subscribe(realm.Link("one"), silent)
		r.subscribe(realm.Link("two"), says(protocol.VerdictDeny))
		id := r.ask()
		r.after(0, id, stillOpen)
		r.subscribe(realm.Link("one"), nil)
		r.after(deafLimit, id, stillOpen)
		r.after(checkEvery, id, protocol.LinkDenied)
	})
}

func TestAfterARestartALaterLinkCannotOvertakeOneThatIsComingBack(t *testing.T) {
	inRig(t, twoLinks, func(_ *testing.T, r *rig) {
		r.subscribe(realm.Link("two"), says(protocol.VerdictAllow))
		r.restart()
		id := r.ask()
		r.after(deafLimit-1, id, stillOpen)
		r.subscribe(realm.Link("one"), says(protocol.VerdictDeny))
		r.after(checkEvery, id, protocol.LinkDenied)
	})
}

func TestAfterARestartALinkThatStaysAwayIsWaitedForOnce(t *testing.T) {
	inRig(t, twoLinks, func(_ *testing.T, r *rig) {
		r.subscribe(realm.Link("two"), says(protocol.VerdictAllow))
		r.restart()
		r.after(deafLimit+checkEvery, r.ask(), protocol.LinkApproved)
		r.after(0, r.ask(), protocol.LinkApproved)
	})
}

func TestAnAskClimbsPastATerminalThatDoesNotAcknowledge(t *testing.T) {
	inRig(t, nil, func(t *testing.T, r *rig) {
		child, root, console := r.attach("a", "child", false), r.attach("b", "root", true), r.attach("c", "", true)
		offered := func(want [3]int) {
			t.Helper()
			if got := [3]int{len(child), len(root), len(console)}; got != want {
				t.Fatalf("the child's, the root's and the console's offers are %v, want %v", got, want)
			}
		}
		id := r.ask()
		r.after(ackTimeout-1, id, stillOpen)
		offered([3]int{1, 0, 0})
		r.after(1, id, stillOpen)
		offered([3]int{1, 1, 0})

		r.subscribe(realm.Terminal(protocol.LocalOperator, "b"), nil)
		r.after(deafLimit+checkEvery, id, stillOpen)
		offered([3]int{1, 1, 1})

		_, err := r.desk.Answer(t.Context(), r.operator(), protocol.Answer{ID: id, Choice: protocol.ChoiceAllow}, nil)
		r.must(err)
		r.after(0, id, protocol.UserApproved)
	})
}

func TestAnAskIsDeniedOnceItsLastTerminalHasGone(t *testing.T) {
	inRig(t, nil, func(_ *testing.T, r *rig) {
		r.attach("a", "", true)
		id := r.ask()
		r.after(0, id, stillOpen)
		r.subscribe(realm.Terminal(protocol.LocalOperator, "a"), nil)
		r.after(deafLimit, id, stillOpen)
		r.after(checkEvery, id, protocol.ConfirmationUnavailable)
	})
}

func TestOnlyAnAskerWhoStaysAwayLosesItsAsk(t *testing.T) {
	inRig(t, nil, func(_ *testing.T, r *rig) {
		r.attach("a", "", true)
		reconnects, leaves := r.ask(), r.ask()
		r.subscribe(string(reconnects), nil)
		r.subscribe(string(leaves), nil)
		r.after(deafLimit, leaves, stillOpen)
		r.subscribe(string(reconnects), silent)
		r.after(checkEvery, leaves, protocol.Cancelled)
		r.after(deafLimit, reconnects, stillOpen)
	})
}

func TestAGrantSettlesAnOpenAsk(t *testing.T) {
	inRig(t, nil, func(_ *testing.T, r *rig) {
		r.attach("a", "", true)
		id := r.ask()
		r.do(grantOf(r, "other *"))
		r.after(0, id, stillOpen)
		// The steps so far may have come as a crowd, just after which the ledger holds a commit back.
		r.after(time.Second, id, stillOpen)
		r.do(grantOf(r, "make *"))
		r.after(0, id, protocol.SessionApproved)
	})
}

func grantOf(r *rig, pattern string) decide.AddGrant {
	return decide.AddGrant{
		By: r.operator(), ID: events.GrantID(ulid.Make().String()), Scope: protocol.ScopeSession, Session: "root",
		GrantPattern: protocol.GrantPattern{Surface: "bash", Pattern: pattern},
	}
}

func TestYoloLiftsAnAskOnlyOnceTheLinksHaveDeferred(t *testing.T) {
	inRig(t, twoLinks, func(_ *testing.T, r *rig) {
		r.do(decide.Arm{By: r.operator(), Session: "root", ForMS: time.Hour.Milliseconds()})
		r.subscribe(realm.Link("one"), says(protocol.VerdictDefer))
		r.subscribe(realm.Link("two"), says(protocol.VerdictDeny))
		r.after(0, r.ask(), protocol.LinkDenied)
		r.subscribe(realm.Link("two"), says(protocol.VerdictDefer))
		r.after(0, r.ask(), protocol.AutoApproved)
	})
}
