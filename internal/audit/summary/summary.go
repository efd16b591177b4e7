// Package summary sums up sessions from the log.
package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// maxListed bounds each list of a summary, which is read on a terminal.
const maxListed = 200

// Summary is what was decided in a session and all its descendants.
type Summary struct {
	Session protocol.SessionID `json:"session"`
	Machine string             `json:"machine,omitempty"`
	// OpenedAt is zero if the log has no such session, and EndedAt while it is live.
	OpenedAt time.Time `json:"opened_at"`
	EndedAt  time.Time `json:"ended_at,omitzero"`
	// ExitStatus is that of the command that `authority run` ran.
	ExitStatus   *int  `json:"exit_status,omitempty"`
	Calls        int   `json:"calls"`
	Confined     int   `json:"confined"`
	AutoApproved Calls `json:"auto_approved"`
	// Held are the calls that a window held back and nobody approved. Denied are the other denials.
	Held   Calls `json:"held"`
	Denied Calls `json:"denied"`
	// Disarms are the times that the session's window ended before the session did.
	Disarms []Disarm `json:"disarms,omitempty"`

	tree logview.Filter
}

// Calls counts calls, and lists the first distinct ones.
type Calls struct {
	Count  int     `json:"count"`
	Listed []Tally `json:"listed,omitempty"`
}

// Tally is a call that was made one or more times. Only a denied one has a
// Resolution, and only a held one Held.
type Tally struct {
	Summary    string                `json:"summary"`
	Resolution protocol.Resolution   `json:"resolution,omitempty"`
	Held       []protocol.EffectKind `json:"held,omitempty"`
	Times      int                   `json:"times"`
}

// Disarm is the end of a window.
type Disarm struct {
	Cause events.Cause `json:"cause"`
	At    time.Time    `json:"at"`
}

// Of returns the empty summary of a session, named as an operator types it.
func Of(session protocol.SessionID) *Summary {
	return &Summary{Session: session, tree: logview.Filter{Session: session}}
}

// Add takes the log's next event.
func (s *Summary) Add(e *events.Event) {
	for _, begun := range logview.Begun(e) {
		s.Add(&begun)
	}
	if !s.tree.Match(e) {
		return
	}
	own := e.Ref().ID == s.Session || e.Ref().String() == string(s.Session)
	switch data := e.Data.(type) {
	case events.SessionOpened:
		if own {
			s.Machine, s.OpenedAt, s.EndedAt = cmp.Or(data.Machine, s.Machine), cmp.Or(s.OpenedAt, e.At), time.Time{}
		}
	case events.SessionClosed:
		if own {
			s.EndedAt, s.ExitStatus = e.At, data.ExitStatus
		}
	case events.YoloDisarmed:
		if own && data.Cause != events.CauseClosed {
			s.Disarms = append(s.Disarms, Disarm{data.Cause, e.At})
		}
	case events.DecisionMade:
		if s.Calls++; data.Confined {
			s.Confined++
		}
		switch {
		case data.Resolution == protocol.AutoApproved:
			s.AutoApproved.add(Tally{Summary: data.Summary})
		case data.Result != protocol.Deny:
		case data.Held != nil && data.Resolution != protocol.UserDenied && data.Resolution != protocol.LinkDenied:
			s.Held.add(Tally{Summary: data.Summary, Held: data.Held})
		default:
			s.Denied.add(Tally{Summary: data.Summary, Resolution: data.Resolution})
		}
	}
}

func (c *Calls) add(call Tally) {
	c.Count++
	if i := slices.IndexFunc(c.Listed, func(k Tally) bool { return k.Summary == call.Summary && k.Resolution == call.Resolution }); i >= 0 {
		c.Listed[i].Times++
	} else if call.Times = 1; len(c.Listed) < maxListed {
		c.Listed = append(c.Listed, call)
	}
}
