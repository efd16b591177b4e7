package logview

import (
	"maps"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// Begun returns, for a log.start, the first events of what it still tells of: the
// session.opened of each live session, and an erased intent.received for each call
// that is open or whose answer left a grant. They have no lines.
func Begun(e *events.Event) (begun []events.Event) {
	start, is := e.Data.(events.LogStart)
	if !is {
		return nil
	}
	state, err := projection.StateAt(start)
	if err != nil {
		return nil // as for any range that begins late
	}
	add := func(at time.Time, ref events.SessionRef, call protocol.IntentID, data events.Data) {
		about := events.Subject{Owner: ref.Principal, Session: ref.ID, Intent: call}
		begun = append(begun, events.Event{Envelope: events.Envelope{Seq: e.Seq, Type: data.Type(), At: at, Subject: about}, Data: data})
	}
	for _, ref := range slices.SortedFunc(maps.Keys(state.Sessions), projection.CompareRefs) {
		add(state.Sessions[ref].OpenedAt, ref, "", state.Sessions[ref].SessionOpened)
	}
	slices.SortStableFunc(begun, func(a, b events.Event) int { return a.At.Compare(b.At) })
	received := events.Erased{Name: events.TypeIntentReceived}
	for _, call := range state.Calls {
		add(call.OpenedAt, call.Session, call.ID, received)
	}
	for _, g := range state.Grants {
		if g.Intent != "" {
			add(g.AddedAt, g.Ref(), g.Intent, received)
		}
	}
	return begun
}
