// Package chain takes an open ask to whoever can settle it: the policy's links
// in order, then the nearest terminal. All waiting happens here, one goroutine
// for each ask, so that a slow link or person delays nobody else.
//
// Nothing here is state. What matters is in the log; who is connected just now
// is learnt again after a restart, as askers and terminals repeat themselves,
// and what is remembered for links is lost.
package chain

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

const (
	// ackTimeout is how long a terminal has to acknowledge an offer, and an
	// asker to repeat itself when told to.
	ackTimeout = 2 * time.Second
	// A peer has gone once it has had no subscription for deafLimit, which is
	// longer than it takes to reconnect, or has not repeated itself for
	// silenceLimit.
	deafLimit    = 1500 * time.Millisecond
	silenceLimit = 4 * protocol.RepeatEvery
	// returnGrace is how long, after a restart, an ask waits for a terminal or
	// link to come back before it moves on.
	returnGrace = protocol.RepeatEvery + 2*time.Second
	checkEvery  = 500 * time.Millisecond
)

// Bus reaches askers, links and terminals.
type Bus interface {
	Send(subject string, data []byte) error
	// Ask waits for to's reply, and fails at once if nobody is subscribed.
	Ask(ctx context.Context, to protocol.Principal, subject string, data []byte) ([]byte, error)
	Listening(subject string) bool
	// Unsettled reports whether clients may be on their way from one node of a
	// cluster to another. Meanwhile nobody's absence counts.
	Unsettled() bool
}

// Desk holds the open asks and the attached terminals. It is a ledger.Observer.
type Desk struct {
	// Starting reports whether a link is about to connect, so that asks wait for it.
	// It is set before the desk is used.
	Starting func(protocol.Principal) bool

	ctx     context.Context
	realm   protocol.Realm
	bus     Bus
	ledger  *ledger.Ledger
	decider *decide.Decider
	// changed says that something may have settled asks without an answer.
	changed    chan struct{}
	attendance *attendance
	returning  returning
	memory     memory

	// mu guards the maps, and every ask and terminal in them. It is taken on
	// the ledger's loop, so it is never held while waiting for that.
	mu        sync.Mutex
	asks      map[protocol.IntentID]*ask
	byReplyTo map[string]*ask
	terminals map[string]*terminal
	// heldBytes is the size of each principal's open asks.
	heldBytes map[protocol.Principal]int
}

// New returns a Desk whose work ends with ctx. Open asks stay open in the log.
// It notes in attendedFile, unless that is empty, whether a terminal is attached.
func New(ctx context.Context, realm protocol.Realm, bus Bus, l *ledger.Ledger, decider *decide.Decider, attendedFile string) *Desk {
	return &Desk{
		Starting: func(protocol.Principal) bool { return false },
		ctx:      ctx, realm: realm, bus: bus, ledger: l, decider: decider, changed: make(chan struct{}, 1),
		asks: map[protocol.IntentID]*ask{}, byReplyTo: map[string]*ask{}, terminals: map[string]*terminal{},
		heldBytes: map[protocol.Principal]int{}, attendance: recallAttendance(attendedFile), returning: expectLinks(l.View().Principals),
	}
}

// Run notices peers that have gone and asks that need judging again. It is
// called once clients can connect.
func (d *Desk) Run() {
	defer time.AfterFunc(deafLimit, func() { close(d.returning.over) }).Stop()
	check := time.NewTicker(checkEvery)
	defer check.Stop()
	for {
		select {
		case <-d.ctx.Done():
			return
		case <-d.changed:
			for _, a := range d.open() {
				go d.rejudge(a)
			}
		case now := <-check.C:
			d.linked()
			if d.bus.Unsettled() {
				continue
			}
			d.dropGoneTerminals(now)
			d.noteAttendance()
			var all sync.WaitGroup // at once, so that their events share commits
			for _, a := range d.abandoned(now) {
				all.Go(func() {
					_ = d.ledger.Do(ledger.Step{Command: decide.Cancel{By: protocol.Service, ID: a.id}}) // the next check tries again
				})
			}
			all.Wait()
		}
	}
}

// rejudge settles an ask if the policy, a grant or a window now decides it. It
// first looks, so that only an asker who may be allowed is sent to its disk.
func (d *Desk) rejudge(a *ask) {
	var verdict judge.Verdict
	err := d.withCall(a, func(call *decide.ExaminedIntent) error {
		if call == nil {
			return decide.ErrNoCall
		}
		return d.ledger.Do(ledger.Step{Read: func(s *projection.State, now time.Time) (err error) {
			verdict, _, err = d.decider.Verdict(s, call, now)
			return err
		}})
	})
	if err == nil && verdict.Action == protocol.Ask && !decide.WaitsForOthers(a.approvers, &verdict) {
		return
	}
	if err != nil || verdict.Action == protocol.Allow {
		d.refresh(a)
	}
	_ = d.submit(a, func(call *decide.ExaminedIntent) decide.Command { return decide.Rejudge{Call: call} }) // its asker's next repeat tries again
}

func (d *Desk) open() []*ask {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.asks))
}

// Loaded takes up the asks that the log holds open, and lets go of any others.
func (d *Desk) Loaded(s *projection.State) {
	d.memory.forget() // a prompt that came meanwhile may have taken back an earlier one
	d.mu.Lock()
	defer d.mu.Unlock()
	for id, a := range d.asks {
		if s.Calls[id] == nil {
			d.release(a) // its asker and its terminals will ask how it ended
		}
	}
	for id, stored := range s.Calls {
		a := d.asks[id]
		if a == nil {
			a = d.take(stored, s.Lineage(stored.Session))
			a.graceEnds = time.Now().Add(returnGrace)
		}
		a.call, a.lastAsked = nil, time.Now()
		d.keep(a, nil)
		if !stored.Redacted {
			if call, err := d.decider.ExamineStored(s.Policy, s.Principals[stored.Session.Principal], stored); err == nil {
				a.call = call
			}
		}
	}
	wait.Wake(d.changed)
}

// Stored pushes decisions to those who wait for them, and notices what may
// settle an open ask or change its way.
func (d *Desk) Stored(evs []events.Verified) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range evs {
		d.memory.note(&evs[i].Event)
		switch e := &evs[i]; data := e.Data.(type) {
		case events.DecisionMade:
			if a := d.asks[e.Intent]; a != nil {
				d.announce(a, data.Decision(e.Intent, e.Seq))
				d.release(a)
			}
		case events.GrantAdded, events.YoloArmed, events.PolicyLoaded, events.PolicyTrusted:
			wait.Wake(d.changed)
		case events.SessionOpened:
			if !data.Parent.IsZero() {
				d.adopted(e.Ref())
			}
		}
	}
}

// adopted follows a session's getting a parent, which brings new terminals,
// grants and windows to the asks below it.
func (d *Desk) adopted(session events.SessionRef) {
	for _, a := range d.asks {
		if slices.Contains(a.line, session) {
			wait.Wake(a.wake)
			wait.Wake(d.changed)
		}
	}
}

func (d *Desk) announce(a *ask, decision protocol.Decision) {
	a.decision = &decision
	for replyTo := range a.askers {
		send(d.bus, replyTo, protocol.Reply[protocol.Decision]{Result: a.call.ForAsker(decision)})
	}
	for subject := range a.offers {
		send(d.bus, subject, protocol.TerminalMessage{Settled: &decision})
	}
}

// send ignores failure: askers and terminals repeat themselves until they hear.
func send[T any](bus Bus, subject string, message T) { _ = bus.Send(subject, encode(message)) }

// encode is for values that came from JSON, and so always encode.
func encode[T any](message T) []byte {
	data, _ := json.Marshal(message)
	return data
}

// peer is an asker's or a terminal's subscription.
type peer struct {
	heardAt   time.Time
	deafSince time.Time
}

func (p *peer) gone(listening bool, now time.Time) bool {
	if listening {
		p.deafSince = time.Time{}
	} else if p.deafSince.IsZero() {
		p.deafSince = now
	}
	return now.Sub(p.heardAt) > silenceLimit || !listening && now.Sub(p.deafSince) >= deafLimit
}
