package projection

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// OpenIntent is an intent that has no decision yet, as the log holds it.
type OpenIntent struct {
	ID       protocol.IntentID     `json:"id,omitzero"`
	Session  events.SessionRef     `json:"session,omitzero"`
	Seq      events.Seq            `json:"seq,omitzero"`
	Received events.IntentReceived `json:"received,omitzero"`
	// Redacted says that Received had a secret masked, so that judging it might
	// not give the real call's answer.
	Redacted bool `json:"redacted,omitzero"`

	Ask      events.AskOpened `json:"ask,omitzero"`
	OpenedAt time.Time        `json:"opened_at,omitzero"`
	// Deferred has the verdicts of the links that have had their turn.
	Deferred []events.LinkRuled `json:"deferred,omitempty"`
	// Offered says that the links are done and it has waited for a person.
	Offered bool `json:"offered,omitzero"`
}

// LinksLeft returns the links that have not had their turn, in order.
func (c *OpenIntent) LinksLeft() []protocol.Principal {
	return slices.DeleteFunc(slices.Clone(c.Ask.Chain), func(link protocol.Principal) bool {
		return slices.ContainsFunc(c.Deferred, func(ruled events.LinkRuled) bool { return ruled.Link == link })
	})
}

func (s *State) receive(e *events.Envelope, data events.IntentReceived) {
	call := s.Calls[e.Intent]
	if call == nil {
		call = &OpenIntent{ID: e.Intent, Session: e.Ref(), Seq: e.Seq}
		s.Calls[e.Intent] = call
		s.touch(e, func(session *Session) { session.Idle, session.Calls = false, session.Calls+1 })
	}
	call.Received, call.Redacted = data, e.Redacted
}

func (s *State) onCall(id protocol.IntentID, change func(*OpenIntent)) {
	if call := s.Calls[id]; call != nil {
		change(call)
	}
}

func (s *State) settle(e *events.Envelope, data events.DecisionMade) {
	call := s.Calls[e.Intent]
	if call == nil {
		return
	}
	delete(s.Calls, e.Intent)
	s.Decided.add(e, call.Received.Digest, data)
	if !call.OpenedAt.IsZero() {
		s.Decided.Asks = appendBounded(s.Decided.Asks, e.Intent, maxSettledAsks)
	}
	s.touch(e, func(session *Session) {
		if data.Resolution == protocol.HostPrompt && call.Received.Call != "" {
			session.Prompted = appendBounded(session.Prompted, Prompted{Call: call.Received.Call, Intent: e.Intent}, maxPrompted)
		}
	})
	if data.Resolution == protocol.GuardDenied {
		for _, w := range s.Covering(s.Lineage(e.Ref()), e.At) {
			w.Strikes++
		}
	}
}

// Asks returns the open asks that chosen accepts, oldest first.
func (s *State) Asks(chosen func(*OpenIntent) bool) []*OpenIntent {
	asks := slices.DeleteFunc(slices.Collect(maps.Values(s.Calls)), func(c *OpenIntent) bool { return !chosen(c) })
	slices.SortFunc(asks, func(a, b *OpenIntent) int { return cmp.Compare(a.Seq, b.Seq) })
	return asks
}

// appendBounded appends item, dropping the oldest beyond limit.
func appendBounded[T any](items []T, item T, limit int) []T {
	return append(items[max(0, len(items)+1-limit):], item)
}
