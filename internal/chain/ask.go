package chain

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/decide"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// ask is an open ask, with who waits for it and who has been offered it.
type ask struct {
	id        protocol.IntentID
	owner     protocol.Principal
	expiresAt time.Time
	// ctx ends when the ask is settled, or the desk stops.
	ctx  context.Context
	end  context.CancelFunc
	wake chan struct{}
	// queued says that the log knows that it waits with no terminal. It belongs
	// to the ask's goroutine.
	queued bool

	line projection.Lineage
	// call is nil while the ask cannot be judged again: see decide.ErrNoCall.
	call *decide.Call
	// heard is its asker's latest request, or nil if none has come since the
	// state was loaded.
	heard []byte
	// repeated, if not nil, is closed when the asker is next heard.
	repeated chan struct{}
	askers   map[string]*peer // by reply subject
	// lastAsked stands in for an asker that has not been heard since then.
	lastAsked time.Time
	offers    map[string]offer // by terminal subject
	graceEnds time.Time
	decision  *protocol.Decision
}

// Asker is the request by which an ask is held.
type Asker struct {
	ReplyTo string
	Body    []byte
}

// Decide has an intent decided. If that leaves an open ask, it returns Pending,
// and the decision is sent to the asker when there is one.
func (d *Desk) Decide(by protocol.Principal, call *decide.Call, asker Asker) (protocol.Reply[protocol.Decision], error) {
	var reply protocol.Reply[protocol.Decision]
	var open projection.Call
	var line projection.Lineage
	err := d.ledger.Do(ledger.Step{
		By:      by,
		Command: decide.Intent{Call: call, Full: d.full(by), Attended: d.Terminals() > 0 || d.bus.Unsettled()},
		Read: func(s *projection.State, now time.Time) error {
			if stored := s.Calls[call.ID()]; stored != nil {
				open, line, reply.Pending = *stored, s.Lineage(stored.Session), pendingUntil(stored.Ask.ExpiresAt, now)
			} else {
				decided, _ := s.Decided.Find(call.ID())
				reply.Result = &decided.Decision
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
	return pendingUntil(a.expiresAt, now)
}

func pendingUntil(expiry, now time.Time) *protocol.Pending {
	return &protocol.Pending{TimeoutMS: max(expiry.Sub(now).Milliseconds(), 0) + 1}
}

func (d *Desk) hold(stored *projection.Call, line projection.Lineage, call *decide.Call, asker Asker) {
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
	signal(a.wake)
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
	repeated, again := a.repeated, pendingUntil(a.expiresAt, time.Now())
	again.Again = true
	for replyTo := range a.askers {
		send(d.bus, replyTo, protocol.Reply[protocol.Decision]{Pending: again})
	}
	d.mu.Unlock()

	ctx, cancel := context.WithTimeout(a.ctx, ackTimeout)
	defer cancel()
	select {
	case <-repeated:
	case <-ctx.Done():
	}
}

// take starts an ask on its way. The caller holds the lock.
func (d *Desk) take(stored *projection.Call, line projection.Lineage) *ask {
	a := &ask{
		id: stored.ID, owner: stored.Session.Principal, expiresAt: stored.Ask.ExpiresAt, line: line, wake: make(chan struct{}, 1),
		askers: map[string]*peer{}, offers: map[string]offer{},
	}
	a.ctx, a.end = context.WithCancel(d.ctx)
	d.asks[a.id] = a
	links := slices.DeleteFunc(slices.Clone(stored.Ask.Chain), func(link protocol.Principal) bool { return slices.Contains(stored.Ruled, link) })
	go d.run(a, links)
	return a
}

// release forgets an ask. The caller holds the lock.
func (d *Desk) release(a *ask) {
	a.end()
	d.keep(a, nil)
	delete(d.asks, a.id)
	for replyTo := range a.askers {
		delete(d.byReplyTo, replyTo)
	}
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

// run is the chain: the links that have not had their turn, then the terminal.
// A step that fails is tried again when the ask is next woken.
func (d *Desk) run(a *ask, links []protocol.Principal) {
	for _, link := range links {
		d.consult(a, link)
	}
	for a.ctx.Err() == nil {
		d.pause(a, d.route(a))
	}
}

// pause waits until the ask is woken or, if it is to try again soon, a moment.
func (*Desk) pause(a *ask, soon bool) {
	var moment <-chan time.Time
	if soon {
		moment = time.After(checkEvery / 2)
	}
	select {
	case <-a.ctx.Done():
	case <-a.wake:
	case <-moment:
	}
}

// show returns the real call as links and people see it, and its lineage. It
// fails until the asker has been heard.
func (d *Desk) show(a *ask) (shown protocol.OpenAsk, line projection.Lineage, ok bool) {
	err := d.ledger.Do(ledger.Step{Read: func(s *projection.State, now time.Time) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		stored := s.Calls[a.id]
		if stored == nil || a.call == nil || a.heard == nil {
			return decide.ErrNoCall
		}
		a.line = s.Lineage(stored.Session)
		shown, line = d.decider.Show(s, stored, a.call, now), a.line
		return nil
	}})
	if err != nil {
		return protocol.OpenAsk{}, nil, false
	}
	return shown, line, true
}

// submit has the ledger decide a command that judges the ask again, first
// examining the call afresh if the policy has changed.
func (d *Desk) submit(a *ask, command func(*decide.Call) decide.Command) error {
	return d.withCall(a, func(call *decide.Call) error {
		if call == nil {
			return decide.ErrNoCall
		}
		return d.ledger.Do(ledger.Step{Command: command(call)})
	})
}

func (d *Desk) withCall(a *ask, try func(*decide.Call) error) error {
	const tries = 4
	for range tries {
		d.mu.Lock()
		call := a.call
		d.mu.Unlock()
		if err := try(call); !errors.Is(err, decide.ErrStale) {
			return err
		}
		again, err := d.decider.Reexamine(d.ledger.View().Policy, call)
		if err != nil {
			again = nil // it takes facts that only its asker has
		}
		d.mu.Lock()
		if a.call == call {
			a.call = again
		}
		d.mu.Unlock()
	}
	return decide.ErrNoCall
}

// Show returns an open ask as people see it: the real call, if that is known.
// It is for a ledger step.
func (d *Desk) Show(s *projection.State, open *projection.Call, now time.Time) protocol.OpenAsk {
	d.mu.Lock()
	defer d.mu.Unlock()
	var call *decide.Call
	if a := d.asks[open.ID]; a != nil {
		call = a.call
	}
	return d.decider.Show(s, open, call, now)
}
