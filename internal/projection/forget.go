package projection

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// erasedDecision is what a repeat or a late answer is told of an erased call.
var erasedDecision = events.DecisionMade{Result: protocol.Deny, Resolution: protocol.Cancelled, Reason: "The record of this call was erased."}

// passErased does with an event's envelope what it can of that event's work. The
// call was settled before its erasure, which makes up for the rest.
func (s *State) passErased(e *events.Envelope) {
	switch e.Type {
	case events.TypeIntentReceived:
		s.receive(e, events.IntentReceived{})
	case events.TypeAskOpened:
		s.onCall(e.Intent, func(c *OpenIntent) { c.OpenedAt = e.At })
	case events.TypeDecisionMade:
		s.settle(e, erasedDecision)
	case events.TypeGrantAdded:
		s.ErasedGrants = append(s.ErasedGrants, e.Subject)
	}
}

// EraseGrants leaves s as if the events that added some grants had been erased, and
// reports whether there were any.
func (s *State) EraseGrants(chosen func(events.Subject) bool) bool {
	before := len(s.ErasedGrants)
	s.Grants = slices.DeleteFunc(s.Grants, func(g *Grant) bool {
		about := events.Subject{Principal: g.By, Owner: g.Owner, Session: g.Session, Intent: g.Intent}
		erased := chosen(about)
		if erased {
			s.ErasedGrants = append(s.ErasedGrants, about)
		}
		return erased
	})
	return len(s.ErasedGrants) > before
}

// erase leaves the state as it is when the log is read again without the data.
func (s *State) erase(data events.LogErased) {
	s.Erased = s.Head.Seq
	s.Decided.erase(data)
	s.ErasedGrants = slices.DeleteFunc(s.ErasedGrants, data.Covers)
	for ref, session := range s.Sessions {
		session.Prompted = slices.DeleteFunc(session.Prompted, func(p Prompted) bool {
			return data.Covers(events.Subject{Owner: ref.Principal, Session: ref.ID, Intent: p.Intent})
		})
	}
	for ref, w := range s.Windows {
		w.Strikes = data.Strikes[ref]
	}
}

// Statement returns s for a log.start. It holds no call's data but for the grants, so
// every call that is open in s must have been settled since, and every decision in it
// forgotten.
//
// Its JSON is stored: a field of the state may be added, but keeps its tag.
func (s *State) Statement() ([]byte, error) {
	plain := *s
	plain.Decided.Generations = nil
	plain.Calls = cloneEach(s.Calls, func(c *OpenIntent) {
		kept := events.IntentReceived{Digest: c.Received.Digest, Intent: protocol.Intent{Call: c.Received.Call}}
		*c = OpenIntent{ID: c.ID, Session: c.Session, Seq: c.Seq, OpenedAt: c.OpenedAt, Received: kept}
	})
	return json.Marshal(&plain)
}

// StateAt returns the state that a log.start holds.
func StateAt(start events.LogStart) (*State, error) {
	s := New()
	if err := json.Unmarshal(start.State, s); err != nil {
		return nil, fmt.Errorf("reading the state at the log's start: %w", err)
	}
	return s, nil
}

// MarshalText writes k as a JSON array, to be the key of an object.
func (k FileKey) MarshalText() ([]byte, error) {
	return json.Marshal([]any{k.Owner, k.Machine, k.Path})
}

// UnmarshalText reads what MarshalText writes.
func (k *FileKey) UnmarshalText(text []byte) error {
	return json.Unmarshal(text, &[]any{&k.Owner, &k.Machine, &k.Path})
}

// MarshalText writes k as a JSON array, to be the key of an object.
func (k ProjectKey) MarshalText() ([]byte, error) { return json.Marshal([]any{k.Owner, k.Project}) }

// UnmarshalText reads what MarshalText writes.
func (k *ProjectKey) UnmarshalText(text []byte) error {
	return json.Unmarshal(text, &[]any{&k.Owner, &k.Project})
}
