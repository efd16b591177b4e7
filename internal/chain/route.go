package chain

import (
	"context"
	"slices"
	"sync"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/protocol"
)

// offer is how far an ask has got with one terminal.
type offer uint8

const (
	dueOffer    offer = iota // not acknowledged yet
	takenOffer               // the terminal shows the ask
	missedOffer              // passed over until the terminal is heard from again
)

// route offers the ask to the nearest terminals that acknowledge it or, if none
// does, ends the chain without one. It reports whether to try again soon.
func (d *Desk) route(a *ask) (again bool) {
	shown, line, ok := d.show(a, "")
	if !ok {
		return true
	}
	for a.ctx.Err() == nil {
		chosen := d.choose(a, line)
		if len(chosen) == 0 {
			break
		}
		if d.offerAll(a, shown, chosen) {
			a.queued = false
			return false
		}
	}
	if a.ctx.Err() != nil || d.inGrace(a) {
		return true
	}
	err := d.submit(a, func(call *decide.ExaminedIntent) decide.Command {
		return decide.Unattended{Call: call, Queued: a.queued}
	})
	a.queued = a.queued || err == nil
	return err != nil
}

// offerAll reports whether any of terminals shows the ask afterwards.
func (d *Desk) offerAll(a *ask, shown protocol.OpenAsk, terminals []*terminal) bool {
	taken := make([]bool, len(terminals))
	var all sync.WaitGroup
	for i, t := range terminals {
		all.Go(func() { taken[i] = d.offer(a, shown, t) })
	}
	all.Wait()
	return slices.Contains(taken, true)
}

func (d *Desk) offer(a *ask, shown protocol.OpenAsk, t *terminal) (taken bool) {
	// Noted before it is sent, so that the terminal is told of a decision that
	// overtakes its acknowledgement.
	d.mu.Lock()
	state := a.offers[t.subject]
	a.offers[t.subject] = state
	d.mu.Unlock()
	if state == takenOffer || a.ctx.Err() != nil {
		return state == takenOffer
	}

	ctx, cancel := context.WithTimeout(d.ctx, ackTimeout)
	defer cancel()
	state = missedOffer
	if _, err := d.bus.Ask(ctx, t.owner.Name, t.subject, encode(protocol.TerminalMessage{Offer: &shown})); err == nil {
		state = takenOffer
	}
	d.mu.Lock()
	a.offers[t.subject] = state
	decision := a.decision
	d.mu.Unlock()
	if decision != nil { // it may have been sent ahead of the offer
		send(d.bus, t.subject, protocol.TerminalMessage{Settled: decision})
	} else if state == takenOffer {
		_ = d.ledger.Do(ledger.Step{Command: decide.Offered{ID: a.id, AskOffered: t.offered()}}) // the person is asked all the same
	}
	return state == takenOffer
}

// offered is the event that says that an ask was shown at t.
func (t *terminal) offered() events.AskOffered {
	if t.session.IsZero() {
		return events.AskOffered{Where: events.AtOperator, To: t.owner.Name}
	}
	return events.AskOffered{Where: events.AtSession, To: t.owner.Name, Attached: t.session}
}
