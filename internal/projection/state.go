// Package projection is the authority's state, which is nothing but a fold of
// the log. Apply is the only thing that changes it, live and in replay alike,
// and it decides nothing.
package projection

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// State is what the log says so far. It belongs to one goroutine, but for
// Policy and Principals: Apply replaces those and never changes them, so they
// may be handed to others.
type State struct {
	Head       events.Head `json:"head,omitzero"`
	Policy     *Policy     `json:"policy,omitzero"`
	Principals Principals  `json:"principals,omitempty"`
	// LastActed is when each principal last caused an event.
	LastActed map[protocol.Principal]time.Time `json:"last_acted,omitempty"`
	Sessions  map[events.SessionRef]*Session   `json:"sessions,omitempty"`
	Windows   map[events.SessionRef]*Window    `json:"windows,omitempty"`
	// Grants are in the order in which they were added.
	Grants  []*Grant `json:"grants,omitempty"`
	granted *grantIndex
	// Calls are the intents not yet decided: between commits, the open asks.
	Calls        map[protocol.IntentID]*OpenIntent `json:"calls,omitempty"`
	Decided      Decided                           `json:"decided,omitzero"`
	DoneRequests DoneRequests                      `json:"done_requests,omitempty"`
	// Checkpoint is the latest log.checkpoint event.
	Checkpoint events.Head `json:"checkpoint,omitzero"`
	// Notified is the last event whose notifications have been handled.
	Notified events.Seq `json:"notified,omitzero"`
	// Erased is the latest log.erased event.
	Erased events.Seq `json:"erased,omitzero"`
	// ErasedGrants says whose answers made grants that are erased, until the erasure
	// that ended them has been read.
	ErasedGrants []events.Subject `json:"erased_grants,omitempty"`
}

// New returns the state of an empty log.
func New() *State {
	return &State{
		Policy:    &Policy{},
		LastActed: map[protocol.Principal]time.Time{},
		Sessions:  map[events.SessionRef]*Session{},
		Windows:   map[events.SessionRef]*Window{},
		Calls:     map[protocol.IntentID]*OpenIntent{},
	}
}

// Now returns the time that the next event will bear if the clock says clock.
// Deciding by that time is what lets a replay come to the same answer.
func (s *State) Now(clock time.Time) time.Time {
	if now := clock.UTC().Truncate(time.Microsecond); now.After(s.Head.At) {
		return now
	}
	return s.Head.At
}

// UnknownEventError says that the log holds an event of a later release which
// is not marked ignorable. It could be a revocation, so a writer must stop.
type UnknownEventError struct{ Envelope events.Envelope }

func (e *UnknownEventError) Error() string {
	return fmt.Sprintf("event %d (%s, format %d) was written by a later release: upgrade authority to open this log",
		e.Envelope.Seq, e.Envelope.Type, e.Envelope.Version)
}

// Apply folds in the next event. It fails only on what a later release wrote,
// after which a reader, though not a writer, may go on.
func (s *State) Apply(e events.Verified) error {
	s.Head = e.Head()
	if ruled, ok := e.Data.(events.LinkRuled); !ok || ruled.Note == "" { // an absent link defers in its own name too
		s.LastActed[e.Principal] = e.At
	}
	s.Decided.forget(e.At)
	s.DoneRequests = s.DoneRequests.with(&e.Event)
	switch data := e.Data.(type) {
	case events.PolicyLoaded:
		s.Policy = s.Policy.loaded(&e.Envelope, data)
		if data.Settings != nil {
			s.cutToLimits(e.At)
		}
	case events.PolicyTrusted:
		s.Policy = s.Policy.trusted(e.Owner, data)
	case events.SessionOpened:
		s.openSession(&e.Envelope, data)
	case events.SessionIdle:
		s.touch(&e.Envelope, func(session *Session) { session.Idle = true })
	case events.SessionClosed:
		delete(s.Sessions, e.Ref())
	case events.IntentReceived:
		s.receive(&e.Envelope, data)
	case events.AskOpened:
		s.onCall(e.Intent, func(c *OpenIntent) { c.Ask, c.OpenedAt = data, e.At })
	case events.LinkRuled:
		s.onCall(e.Intent, func(c *OpenIntent) { c.Deferred = append(c.Deferred, data) })
	case events.AskOffered:
		s.onCall(e.Intent, func(c *OpenIntent) { c.Offered = true })
	case events.DecisionMade:
		s.settle(&e.Envelope, data)
	case events.CallReported:
		s.touch(&e.Envelope, func(session *Session) { session.forgetPrompted(e.Intent) })
	case events.GrantAdded:
		s.addGrant(&Grant{GrantAdded: data, Owner: e.Owner, Session: e.Session, By: e.Principal, AddedAt: e.At, Intent: e.Intent})
	case events.GrantRevoked:
		s.revokeGrant(data.ID)
	case events.YoloArmed:
		s.Windows[e.Ref()] = &Window{Session: e.Ref(), ArmedBy: e.Principal, ArmedAt: e.At, ExpiresAt: data.ExpiresAt, Also: data.Also}
	case events.YoloDisarmed:
		s.disarm(&e.Envelope, data)
	case events.PrincipalAdded:
		s.Principals = s.Principals.with(Principal{PrincipalAdded: data, AddedAt: e.At, AddedBy: s.Principals.maker(e.Principal), OwnExpiry: data.ExpiresAt})
	case events.PrincipalRenewed:
		s.Principals = s.Principals.renewed(data, e.At)
	case events.PrincipalChanged:
		changed := s.Principals[data.Name]
		changed.Unattended = data.Unattended
		s.Principals = s.Principals.with(changed)
	case events.PrincipalRevoked:
		s.Principals = s.Principals.revoked(e.Principal, func(p Principal) bool { return p.EndsWith(data.Name) })
	case events.Checkpoint:
		s.Checkpoint = s.Head
	case events.LogRestored:
		s.restore(data)
	case events.Erased:
		s.passErased(&e.Envelope)
	case events.LogErased:
		s.erase(data)
	case events.LogStart:
		start, err := StateAt(data)
		if err != nil {
			return err
		}
		*s = *start
	case events.LogDropped:
	case events.NotifyHandled:
		s.Notified = max(s.Notified, data.Through)
	default:
		if !e.Ignorable {
			return &UnknownEventError{Envelope: e.Envelope}
		}
	}
	s.indexGrants()
	return nil
}

// restore forgets the project files, whose digests were keyed by another home,
// and does not announce what happened before. Unless the log is complete, it
// also ends whatever a lost event might have ended.
func (s *State) restore(data events.LogRestored) {
	s.Notified = s.Head.Seq
	s.Policy = &Policy{Own: s.Policy.Own, Trust: maps.Clone(s.Policy.Trust)}
	if !data.Complete {
		s.Grants = nil
		clear(s.Windows)
		clear(s.Policy.Trust)
		s.Principals = s.Principals.revoked(protocol.Service, func(p Principal) bool { return !p.IsLocal() && !p.Revoked })
	}
}

// lapsed reports whether something that ends at expiry, or never if that is
// zero, is over at now.
func lapsed(expiry, now time.Time) bool { return !expiry.IsZero() && !now.Before(expiry) }

// Clone returns a state that shares with s only what never changes, so that
// another goroutine may read it.
func (s *State) Clone() *State {
	clone := *s
	clone.LastActed, clone.Grants, clone.Decided = maps.Clone(s.LastActed), slices.Clone(s.Grants), s.Decided.clone()
	clone.DoneRequests, clone.ErasedGrants, clone.granted = slices.Clone(s.DoneRequests), slices.Clone(s.ErasedGrants), nil
	clone.Sessions = cloneEach(s.Sessions, func(session *Session) { session.Prompted = slices.Clone(session.Prompted) })
	clone.Windows = cloneEach(s.Windows, func(*Window) {})
	clone.Calls = cloneEach(s.Calls, func(call *OpenIntent) { call.Deferred = slices.Clone(call.Deferred) })
	return &clone
}

func cloneEach[K comparable, V any](items map[K]*V, deepen func(*V)) map[K]*V {
	clones := make(map[K]*V, len(items))
	for key, item := range items {
		clone := *item
		deepen(&clone)
		clones[key] = &clone
	}
	return clones
}
