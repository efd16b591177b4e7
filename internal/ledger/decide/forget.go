package decide

import (
	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// maxErased bounds the calls, sessions and principals that one erasure names.
const maxErased = 10_000

// Erase records that calls are to lose their data. It first ends what would keep
// that data in the state: their open asks, and the grants that their answers made.
type Erase struct {
	By projection.Principal
	events.LogErased
}

func (c Erase) decide(t *turn) error {
	if named := len(c.Calls) + len(c.Sessions) + len(c.Owners); named == 0 || named > maxErased {
		return fail.Invalid("an erasure names 1 to %d calls, sessions or principals, not %d", maxErased, named)
	}
	if len(c.Why) > reasonLength {
		return fail.Invalid("the reason is %d bytes long; the limit is %d", len(c.Why), reasonLength)
	}
	for _, ask := range t.state.Asks(func(ask *projection.OpenIntent) bool { return c.Covers(onCall("", ask.Session, ask.ID)) }) {
		t.deny(c.By.Name, ask, protocol.Cancelled, "The record of this call was erased while it waited for an answer.")
	}
	for _, g := range t.state.Grants {
		if c.Covers(onCall("", g.Ref(), g.Intent)) {
			t.add(on(c.By.Name, g.Ref()), events.GrantRevoked{ID: g.ID, Cause: events.CauseErased})
		}
	}
	c.Strikes = map[events.SessionRef]int{}
	for ref, w := range t.state.Windows {
		if w.Strikes > 0 {
			c.Strikes[ref] = w.Strikes
		}
	}
	t.emit(events.Subject{Principal: c.By.Name}, c.LogErased)
	return nil
}

// Drop records that the log may start with a log.start.
type Drop events.LogDropped

func (c Drop) decide(t *turn) error {
	t.add(events.Subject{Principal: protocol.Service}, events.LogDropped(c))
	return nil
}
