package chain

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// terminal is a place where a person answers. Only its peer ever changes.
type terminal struct {
	subject string
	owner   projection.Principal
	session events.SessionRef // none for an operator's console
	peer
}

// nearest chooses where an ask from the session with lineage line is offered:
// the terminals attached to the first session on the way up that has any, or
// else the consoles of the operators who may see it.
func nearest(line projection.Lineage, terminals []*terminal) []*terminal {
	for _, session := range append(slices.Clone(line), events.SessionRef{}) {
		here := slices.DeleteFunc(slices.Clone(terminals), func(t *terminal) bool { return t.session != session || !line.SeenBy(t.owner) })
		if len(here) > 0 {
			return here
		}
	}
	return nil
}

// choose returns the terminals at which to offer an ask. One with approvers goes to all
// of theirs at once, and to the nearest of its own person's, who may still deny it.
func (d *Desk) choose(a *ask, line projection.Lineage) []*terminal {
	terminals := d.candidates(a)
	if len(a.approvers) == 0 {
		return nearest(line, terminals)
	}
	principals := d.ledger.View().Principals
	var theirs, own []*terminal
	for _, t := range terminals {
		switch {
		case !t.session.IsZero() && !slices.Contains(line, t.session):
		case principals.Among(a.approvers, t.owner, a.owner):
			theirs = append(theirs, t)
		case principals.Behind(t.owner, a.owner):
			own = append(own, t)
		}
	}
	return append(theirs, nearest(line, own)...)
}

// Attach attaches a terminal, or renews it, and offers it what is open.
func (d *Desk) Attach(by projection.Principal, request protocol.Attach) error {
	if !protocol.ValidName(request.Terminal) {
		return fail.Invalid("a terminal's id is 1 to 64 letters, digits, - and _")
	}
	t := &terminal{subject: d.realm.Terminal(by.Name, request.Terminal), owner: by}
	var missed []protocol.Decision
	err := d.ledger.Do(ledger.Step{By: by.Name, MayLag: len(request.Showing) == 0, Read: func(s *projection.State, _ time.Time) (err error) {
		if request.Session != "" {
			t.session, err = d.decider.Session(s, by, request.Session)
		}
		missed = settledAmong(s, by, request.Showing)
		return err
	}})
	if err != nil {
		return err
	}
	for _, decision := range missed {
		send(d.bus, t.subject, protocol.TerminalMessage{Settled: &decision})
	}

	defer d.noteAttendance() // once the lock is free
	d.mu.Lock()
	defer d.mu.Unlock()
	known := d.terminals[t.subject]
	fresh := known == nil || known.session != t.session
	if fresh {
		known, d.terminals[t.subject] = t, t
	}
	known.peer = peer{heardAt: time.Now()}
	for _, a := range d.asks {
		if state, offered := a.offers[t.subject]; fresh || offered && state == missedOffer {
			if offered {
				a.offers[t.subject] = dueOffer
			}
			wait.Wake(a.wake)
		}
	}
	return nil
}

// settledAmong returns how those of ids ended that are no longer open.
func settledAmong(s *projection.State, by projection.Principal, ids []protocol.IntentID) []protocol.Decision {
	var settled []protocol.Decision
	for _, id := range ids {
		if open := s.Calls[id]; open != nil && s.MaySee(by, open) {
			continue
		}
		decision, known := decide.Settled(s, by, id)
		if !known {
			decision = protocol.Decision{ID: id, Resolution: protocol.Unreachable, Reason: "It was settled while this terminal was away; see `authority log`."}
		}
		settled = append(settled, decision)
	}
	return settled
}

// Terminals counts the attached terminals.
func (d *Desk) Terminals() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.terminals)
}

// dropGoneTerminals detaches them, and moves their asks on.
func (d *Desk) dropGoneTerminals(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for subject, t := range d.terminals {
		if !t.gone(d.bus.Listening(subject), now) {
			continue
		}
		delete(d.terminals, subject)
		for _, a := range d.asks {
			if _, offered := a.offers[subject]; offered {
				delete(a.offers, subject)
				wait.Wake(a.wake)
			}
		}
	}
}

// candidates returns the terminals that have not missed their offer of a.
func (d *Desk) candidates(a *ask) []*terminal {
	d.mu.Lock()
	defer d.mu.Unlock()
	terminals := slices.DeleteFunc(slices.Collect(maps.Values(d.terminals)), func(t *terminal) bool { return a.offers[t.subject] == missedOffer })
	slices.SortFunc(terminals, func(x, y *terminal) int { return cmp.Compare(x.subject, y.subject) })
	return terminals
}
