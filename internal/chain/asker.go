package chain

import (
	"bytes"
	"context"
	"time"

	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// Asker is the request by which an ask is held.
type Asker struct {
	ReplyTo string
	Body    []byte
	// Notice, if set, is the session whose notice is to come with a decision that is made at once.
	Notice *protocol.SessionRequest
}

// Decide has an intent decided. If that leaves an open ask, it returns Pending,
// and the decision is sent to the asker when there is one.
func (d *Desk) Decide(by protocol.Principal, call *decide.ExaminedIntent, asker Asker) (protocol.Reply[protocol.Decision], error) {
	var reply protocol.Reply[protocol.Decision]
	var open projection.OpenIntent
	var line projection.Lineage
	err := d.ledger.Do(ledger.Step{
		By:      by,
		Command: decide.Intent{Call: call, Full: d.full(by), Attended: d.attended() || d.bus.Unsettled()},
		Read: func(s *projection.State, now time.Time) error {
			if stored := s.Calls[call.ID()]; stored != nil {
				open, line, reply.Pending = *stored, s.Lineage(stored.Session), pending(stored.Ask.ExpiresAt, now, stored.Ask.WaitsFor)
			} else {
				decided, _ := s.Decided.Find(call.ID())
				reply.Result = &decided.Decision
			}
			if reply.Result != nil && asker.Notice != nil {
				if text, err := d.decider.Notice(s, s.Principals[by], *asker.Notice, now); err == nil {
					reply.Notice = &protocol.Notice{Text: text}
				}
			}
			return nil
		},
		// On the loop, so that no decision can slip in before the asker is known.
		Stored: func() {
			if reply.Pending != nil {
				d.hold(&open, line, call, asker)
			}
		},
	})
	if err != nil {
		return protocol.Reply[protocol.Decision]{}, err
	}
	if reply.Result != nil {
		reply.Result = call.ForAsker(*reply.Result)
	}
	return reply, nil
}

// Repeat answers an asker who repeats its last request byte for byte, and
// otherwise returns nil. It keeps a thousand open asks from costing anything.
func (d *Desk) Repeat(asker Asker, now time.Time) *protocol.Pending {
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.byReplyTo[asker.ReplyTo]
	if a == nil || a.call == nil || !bytes.Equal(a.heard, asker.Body) {
		return nil
	}
	a.askers[asker.ReplyTo].heardAt = time.Now()
	a.wasRepeated()
	return pending(a.expiresAt, now, a.waitsFor)
}

func pending(expiry, now time.Time, waitsFor []protocol.Principal) *protocol.Pending {
	return &protocol.Pending{TimeoutMS: max(expiry.Sub(now).Milliseconds(), 0) + 1, WaitsFor: waitsFor}
}

func (d *Desk) hold(stored *projection.OpenIntent, line projection.Lineage, call *decide.ExaminedIntent, asker Asker) {
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.asks[stored.ID]
	if a == nil {
		a = d.take(stored, line)
	}
	if other := d.byReplyTo[asker.ReplyTo]; other != nil {
		delete(other.askers, asker.ReplyTo)
	}
	a.call, a.lastAsked = call, time.Time{}
	d.keep(a, asker.Body)
	a.askers[asker.ReplyTo], d.byReplyTo[asker.ReplyTo] = &peer{heardAt: time.Now()}, a
	a.wasRepeated()
	wait.Wake(a.wake)
}

// keep makes request the ask's latest. The caller holds the lock.
func (d *Desk) keep(a *ask, request []byte) {
	d.heldBytes[a.owner] += len(request) - len(a.heard)
	a.heard = request
}

func (d *Desk) full(p protocol.Principal) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.heldBytes[p] >= decide.MaxOpenAskBytes
}

func (a *ask) wasRepeated() {
	if a.repeated != nil {
		close(a.repeated)
		a.repeated = nil
	}
}

// refresh comes before anything that may allow an ask. It has the asker read
// its disk again, for a project's policy or a symlink may have changed while
// the ask waited. An asker that is away is judged by the facts that it last sent.
func (d *Desk) refresh(a *ask) {
	d.mu.Lock()
	if len(a.askers) == 0 {
		d.mu.Unlock()
		return
	}
	if a.repeated == nil {
		a.repeated = make(chan struct{})
	}
	repeated, again := a.repeated, pending(a.expiresAt, time.Now(), a.waitsFor)
	again.Again = true
	for replyTo := range a.askers {
		send(d.bus, replyTo, protocol.Reply[protocol.Decision]{Pending: again})
	}
	d.mu.Unlock()

	ctx, cancel := context.WithTimeout(a.ctx, ackTimeout)
	defer cancel()
	wait.On(ctx, repeated)
}

// abandoned returns the asks whose askers have all gone.
func (d *Desk) abandoned(now time.Time) []*ask {
	var left []*ask
	for _, a := range d.open() {
		d.mu.Lock()
		for replyTo, asker := range a.askers {
			if asker.gone(d.bus.Listening(replyTo), now) {
				delete(a.askers, replyTo)
				delete(d.byReplyTo, replyTo)
			}
		}
		if len(a.askers) == 0 && now.Sub(a.lastAsked) > silenceLimit {
			left = append(left, a)
		}
		d.mu.Unlock()
	}
	return left
}
