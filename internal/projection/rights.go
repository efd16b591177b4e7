package projection

import (
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// Grant is a grant that has not been revoked. It may have expired: the event
// that says so follows later, and nothing waits for it.
type Grant struct {
	events.GrantAdded
	Owner   protocol.Principal `json:"owner,omitzero"`
	Session protocol.SessionID `json:"session,omitzero"` // empty in the project scope
	By      protocol.Principal `json:"by,omitzero"`
	AddedAt time.Time          `json:"added_at,omitzero"`
	// Intent is the call whose answer made it, if one did.
	Intent protocol.IntentID `json:"intent,omitzero"`
}

// Ref returns the session that the grant was made on.
func (g *Grant) Ref() events.SessionRef { return events.SessionRef{Principal: g.Owner, ID: g.Session} }

// Live reports whether the grant has not expired.
func (g *Grant) Live(now time.Time) bool { return !lapsed(g.ExpiresAt, now) }

// Window is a yolo window that has not been disarmed. Like a Grant, it may have
// expired.
type Window struct {
	Session   events.SessionRef     `json:"session,omitzero"`
	ArmedBy   protocol.Principal    `json:"armed_by,omitzero"`
	ArmedAt   time.Time             `json:"armed_at,omitzero"`
	ExpiresAt time.Time             `json:"expires_at,omitzero"`
	Also      []protocol.EffectKind `json:"also,omitempty"`
	Strikes   int                   `json:"strikes,omitzero"`
}

// Live reports whether the window has not expired.
func (w *Window) Live(now time.Time) bool { return !lapsed(w.ExpiresAt, now) }

// Disarmed is the end of a window.
type Disarmed struct {
	Cause   events.Cause `json:"cause,omitzero"`
	At      time.Time    `json:"at,omitzero"`
	Strikes int          `json:"strikes,omitzero"`
}

func (s *State) disarm(e *events.Envelope, data events.YoloDisarmed) {
	w, session := s.Windows[e.Ref()], s.Sessions[e.Ref()]
	delete(s.Windows, e.Ref())
	if w == nil || session == nil {
		return
	}
	if session.Disarmed = (Disarmed{Cause: data.Cause, At: e.At, Strikes: w.Strikes}); !w.Live(e.At) {
		session.Disarmed.At = w.ExpiresAt // the authority may have been down then
	}
}

// LastDisarmed returns how the latest window over a session ended, or the zero value.
func (s *State) LastDisarmed(line Lineage) (last Disarmed) {
	for _, ref := range line {
		if session := s.Sessions[ref]; session != nil && session.Disarmed.At.After(last.At) {
			last = session.Disarmed
		}
	}
	return last
}

// Covering returns the live windows over a session, nearest first.
func (s *State) Covering(line Lineage, now time.Time) []*Window {
	var windows []*Window
	for _, ref := range line {
		if w := s.Windows[ref]; w != nil && w.Live(now) {
			windows = append(windows, w)
		}
	}
	return windows
}

// Lifts returns the grants and the yolo window that cover a session of owner in
// project: the part of its composed ruleset that is not a policy file. They hold
// until the next Apply.
func (s *State) Lifts(owner protocol.Principal, line Lineage, project string, now time.Time) ruleset.Lifts {
	lifts := ruleset.Lifts{Grants: s.grantSets(owner, line, project), Now: now}
	for _, w := range s.Covering(line, now) {
		lifts.Yolo, lifts.Also = true, append(lifts.Also, w.Also...)
	}
	return lifts
}
