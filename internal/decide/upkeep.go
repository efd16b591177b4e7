package decide

import (
	"crypto/ed25519"
	"maps"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// Expire records the end of the asks, grants and windows whose time is up. No
// decision waits for it: each compares the time itself.
type Expire struct{}

func (Expire) decide(t *turn) error {
	for _, ask := range t.state.Asks(func(c *projection.Call) bool { return t.overdue(c) }) {
		t.timeOut(ask)
	}
	for _, g := range t.state.Grants {
		if !g.Live(t.now) {
			t.add(on(protocol.Service, g.Ref()), events.GrantRevoked{ID: g.ID, Cause: events.CauseExpired})
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(t.state.Windows), projection.CompareRefs) {
		if !t.state.Windows[ref].Live(t.now) {
			t.add(on(protocol.Service, ref), events.YoloDisarmed{Cause: events.CauseExpired})
		}
	}
	return nil
}

// CloseSilent closes the sessions that have long been silent and that nothing
// live depends on.
type CloseSilent struct{}

func (CloseSilent) decide(t *turn) error {
	const atOnce = 10000 // keeps the commit small; the rest go next time
	needed := map[events.SessionRef]bool{}
	for ref := range t.state.Windows {
		needed[ref] = true
	}
	for _, g := range t.state.Grants {
		needed[g.Ref()] = true
	}
	for _, ask := range t.state.Calls {
		needed[ask.Session] = true
	}
	var silent []events.SessionRef
	for ref, session := range t.state.Sessions {
		needed[session.Parent] = true
		if t.now.Sub(session.LastAt) >= silenceOf(session) {
			silent = append(silent, ref)
		}
	}
	silent = slices.DeleteFunc(silent, func(ref events.SessionRef) bool { return needed[ref] })
	slices.SortFunc(silent, projection.CompareRefs)
	for _, ref := range silent[:min(len(silent), atOnce)] {
		t.add(on(protocol.Service, ref), events.SessionClosed{Cause: events.CauseExpired})
	}
	return nil
}

func silenceOf(session *projection.Session) time.Duration {
	if session.OneCall {
		return oneCallSilence
	}
	return sessionSilence
}

// Checkpoint signs the head of the log. One at an interval or for an export is
// left out if the log already ends with a checkpoint.
type Checkpoint struct {
	Key   ed25519.PrivateKey
	Realm protocol.Realm
	Cause events.CheckpointCause
}

func (c Checkpoint) decide(t *turn) error {
	signed := t.state.Checkpoint.Seq == t.state.Head.Seq
	if !signed || c.Cause == events.AtStart || c.Cause == events.AtStop {
		t.add(events.Subject{Principal: protocol.Service}, events.Sign(c.Key, c.Realm, t.state.Head, c.Cause))
	}
	return nil
}

// Notified records how far the log's notifications have been handled.
type Notified struct{ Through events.Seq }

func (c Notified) decide(t *turn) error {
	if c.Through > t.state.Notified {
		t.add(events.Subject{Principal: protocol.Service}, events.NotifyHandled(c))
	}
	return nil
}
