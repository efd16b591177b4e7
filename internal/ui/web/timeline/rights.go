package timeline

import (
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Window is a yolo window, past or present.
type Window struct {
	Armed events.Envelope
	// ExpiresAt is what it was armed for, and End when it ended or will end.
	// Either is zero for never.
	ExpiresAt, End time.Time
}

// Overlaps reports whether the window was open at any moment from since to until.
func (w Window) Overlaps(since, until time.Time) bool {
	return !w.Armed.At.After(until) && (w.End.IsZero() || w.End.After(since))
}

// rights keeps the few events that an explanation needs from far outside its
// call's own stretch of the log.
type rights struct {
	// start holds the log.start, if there is one.
	start    []events.Event
	policies []events.Event
	grants   map[events.GrantID]events.Event
	windows  []Window
	// armed has the place in windows of each that has not been disarmed.
	armed map[events.SessionRef]int
	ran   map[protocol.IntentID]time.Time
}

func newRights() rights {
	return rights{
		grants: map[events.GrantID]events.Event{}, armed: map[events.SessionRef]int{}, ran: map[protocol.IntentID]time.Time{},
	}
}

// add never keeps an event's Line, which would hold its whole page in memory.
func (r *rights) add(e *events.Event) {
	switch data := e.Data.(type) {
	case events.PolicyLoaded:
		if data.Settings == nil {
			return
		}
		data.Files = slices.Clone(data.Files)
		for i := range data.Files {
			data.Files[i].Text, data.Files[i].Sealed = "", ""
		}
		r.policies = append(r.policies, events.Event{Envelope: e.Envelope, Data: data})
	case events.LogStart:
		r.start = []events.Event{{Envelope: e.Envelope, Data: data}}
	case events.GrantAdded:
		r.grants[data.ID] = events.Event{Envelope: e.Envelope, Data: data}
	case events.CallReported:
		r.ran[e.Intent] = e.At
	case events.YoloArmed:
		r.disarm(e.Ref(), e.At)
		r.armed[e.Ref()] = len(r.windows)
		r.windows = append(r.windows, Window{e.Envelope, data.ExpiresAt, data.ExpiresAt})
	case events.YoloDisarmed:
		r.disarm(e.Ref(), e.At)
	case events.LogRestored:
		for ref := range r.armed {
			if !data.Complete {
				r.disarm(ref, e.At)
			}
		}
	}
}

func (r *rights) disarm(ref events.SessionRef, at time.Time) {
	if place, armed := r.armed[ref]; armed && r.windows[place].Overlaps(at, at) {
		r.windows[place].End = at
	}
	delete(r.armed, ref)
}

// behind returns the events that put in force the policy, the grants and the
// window that a decision names.
func (r *rights) behind(seq events.Seq, d events.DecisionMade) []events.Event {
	found := slices.Clone(r.start)
	for _, policy := range slices.Backward(r.policies) {
		if policy.Seq < seq {
			found = append(found, policy)
			break
		}
	}
	for _, id := range d.Grants {
		if grant, known := r.grants[id]; known {
			found = append(found, grant)
		}
	}
	for _, w := range slices.Backward(r.windows) {
		if w.Armed.Seq < seq && w.Armed.Ref() == d.Window {
			return append(found, events.Event{Envelope: w.Armed, Data: events.YoloArmed{ExpiresAt: w.ExpiresAt}})
		}
	}
	return found
}
