package chain

import (
	"context"
	"errors"
	"time"

	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// ask is an open ask, with who waits for it and who has been offered it.
type ask struct {
	id        protocol.IntentID
	owner     protocol.Principal
	expiresAt time.Time
	// approvers and waitsFor are those that it was opened with.
	approvers []protocol.Approvers
	waitsFor  []protocol.Principal
	// ctx ends when the ask is settled, or the desk stops.
	ctx  context.Context
	end  context.CancelFunc
	wake chan struct{}
	// queued says that the log already shows the ask as waiting without a terminal.
	// Only the ask's goroutine uses it.
	queued bool

	line projection.Lineage
	// call is nil while the ask cannot be judged again until its asker repeats it:
	// the log holds it without its secrets, or a new policy needs more facts.
	call *decide.ExaminedIntent
	// heard is its asker's latest request, or nil if none has come since the
	// state was loaded.
	heard []byte
	// repeated, if not nil, is closed when the asker is next heard.
	repeated chan struct{}
	askers   map[string]*peer // by reply subject
	// lastAsked is when the ask was loaded from the log, or zero once its asker has
	// been heard. The time that the asker has to come back counts from it.
	lastAsked time.Time
	offers    map[string]offer // by terminal subject
	// graceEnds is when links and terminals have had time to return after a restart.
	graceEnds time.Time
	decision  *protocol.Decision
}

// take starts an ask on its way. The caller holds the lock.
func (d *Desk) take(stored *projection.OpenIntent, line projection.Lineage) *ask {
	a := &ask{
		id: stored.ID, owner: stored.Session.Principal, expiresAt: stored.Ask.ExpiresAt, line: line, wake: make(chan struct{}, 1),
		askers: map[string]*peer{}, offers: map[string]offer{}, graceEnds: d.attendance.backBy,
		approvers: stored.Ask.Approvers, waitsFor: stored.Ask.WaitsFor,
	}
	a.ctx, a.end = context.WithCancel(d.ctx)
	d.asks[a.id] = a
	go d.run(a, stored.LinksLeft())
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

// run is the chain: the links that have not had their turn, then the terminal.
// A step that fails is tried again when the ask is next woken.
func (d *Desk) run(a *ask, links []protocol.Principal) {
	for _, link := range links {
		d.consult(a, link)
	}
	if len(links) > 0 && a.ctx.Err() == nil {
		d.rejudge(a) // yolo lifts an ask only now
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

// show returns the real call as a link sees it or, without one, a person, and its
// lineage. It fails until the asker has been heard.
func (d *Desk) show(a *ask, link protocol.Principal) (shown protocol.OpenAsk, line projection.Lineage, ok bool) {
	var call *decide.ExaminedIntent
	err := d.ledger.Do(ledger.Step{Read: func(s *projection.State, now time.Time) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		stored := s.Calls[a.id]
		if stored == nil || a.call == nil || a.heard == nil {
			return decide.ErrNoCall
		}
		a.line = s.Lineage(stored.Session)
		shown, line = d.decider.Show(s, stored, a.call, now), a.line
		call, shown.Lifted = a.call, link != "" && d.decider.Lifted(s, a.call, now)
		return nil
	}})
	if err != nil {
		return protocol.OpenAsk{}, nil, false
	}
	if link != "" {
		d.memory.recall(&shown.Briefing, line, link)
		call.Brief(&shown)
	}
	return shown, line, true
}

// submit has the ledger decide a command that judges the ask again, first
// examining the call afresh if the policy has changed.
func (d *Desk) submit(a *ask, command func(*decide.ExaminedIntent) decide.Command) error {
	return d.withCall(a, func(call *decide.ExaminedIntent) error {
		if call == nil {
			return decide.ErrNoCall
		}
		return d.ledger.Do(ledger.Step{Command: command(call)})
	})
}

func (d *Desk) withCall(a *ask, try func(*decide.ExaminedIntent) error) error {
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
// It is for a ledger step, and fails for an ask that the step's own commit opens:
// the desk gets the real call only once that is stored.
func (d *Desk) Show(s *projection.State, open *projection.OpenIntent, now time.Time) (shown protocol.OpenAsk, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.asks[open.ID]
	if a == nil {
		return shown, false
	}
	return d.decider.Show(s, open, a.call, now), true
}
