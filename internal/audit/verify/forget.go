package verify

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// ErrNoErasure says that an event lacks its data, and that nothing explains it.
var ErrNoErasure = errors.New("its data is missing, and no erasure in the log names its call")

// absences follows what a log lacks, until a later event accounts for it.
type absences struct {
	// start is what a log.dropped must say, if the log has a log.start, and startKey
	// the key that signed that.
	start    *events.LogDropped
	startKey events.PublicKey
	// dropped is the first event that does say so.
	dropped events.Seq
	// calls has the first erased event about each subject.
	calls map[events.Subject]events.Seq
	// erased is the latest erasure that accounted for some.
	erased events.Seq
}

func (a *absences) add(e *events.Event, r *Result) {
	switch data := e.Data.(type) {
	case events.LogStart:
		a.start, a.startKey, r.From = new(events.Dropped(e)), data.Checkpoint.Key, e.Head()
	case events.LogDropped:
		if data.Archived = false; a.start != nil && a.dropped == 0 && data == *a.start {
			a.dropped = e.Seq
		}
	case events.LogErased:
		before := len(a.calls)
		maps.DeleteFunc(a.calls, func(about events.Subject, _ events.Seq) bool { return data.Covers(about) })
		if r.Erasures++; len(a.calls) < before {
			a.erased = e.Seq
		}
	default:
		if !e.IsErased() {
			return
		}
		if r.Erased++; a.calls == nil {
			a.calls = map[events.Subject]events.Seq{}
		}
		if about := (events.Subject{Owner: e.Owner, Session: e.Session, Intent: e.Intent}); a.calls[about] == 0 {
			a.calls[about] = e.Seq
		}
	}
}

// Unaccounted returns the events that would account for all that the log lacks, and
// that none in it does.
func (v *Verifier) Unaccounted() (lost []events.Data) {
	const most = 10_000 // keeps an event small
	a := &v.absences
	if a.start != nil && a.dropped == 0 {
		lost = append(lost, *a.start)
	}
	var calls []protocol.IntentID
	for about := range a.calls {
		calls = append(calls, about.Intent)
	}
	slices.Sort(calls)
	for some := range slices.Chunk(slices.Compact(calls), most) {
		lost = append(lost, events.LogErased{Calls: some, Why: "their data was missing from a partial export, which was restored"})
	}
	return lost
}

// check fails unless events up to vouched account for all that is absent. What a
// damaged store has lost may include the log.dropped, and then the signature on the
// start must do.
func (a *absences) check(r *Result, vouched events.Seq) error {
	if a.start != nil && (a.dropped == 0 || a.dropped > vouched) && (!r.Partial || a.startKey != r.Key) {
		return &source.Damage{First: 1, Cause: fmt.Errorf("the events through %d are missing, and the log does not say that retention dropped them", a.start.Through)}
	}
	if len(a.calls) > 0 {
		return &source.Damage{First: slices.Min(slices.Collect(maps.Values(a.calls))), Cause: ErrNoErasure}
	}
	if a.erased > vouched {
		return &source.Damage{First: a.erased, Cause: errors.New("it accounts for erased data, and no signature covers it")}
	}
	return nil
}
