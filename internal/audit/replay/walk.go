// Package replay makes a log's policy decisions again, with the service's own
// judge and state, under the policy of their time or under another.
//
// It has not the authority's key. Where the log holds a call or a policy only
// with its secrets masked, the answer may not be the real one, and says so.
package replay

import (
	"context"
	"slices"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// maxPrompted bounds the calls that wait for their host to say that they ran:
// it never says so of one that its user refused.
const maxPrompted = 1024

// Visitor says what to do with a log's calls. T is what it notes of one call.
type Visitor[T any] struct {
	// Filter chooses calls by their decision, and open ones by their ask.
	Filter logview.Filter
	// Judged is called at each moment at which the service judged a call: when
	// its ask opened, and when it was decided other than by a refusal that needs
	// no judge.
	Judged func(note *T, m *Moment)
	// Ended is called once for each call, at its decision or at the end of the log.
	Ended func(note *T, end Ending)
	// Ran, if set, is called after Ended if the call's host says that it ran.
	Ran func(note *T, end Ending)
	// Event, if set, sees every event, and whether Filter chooses it.
	Event func(e *events.Event, chosen bool)
}

// Ending is how a call ended.
type Ending struct {
	Call *projection.OpenIntent
	// Decision is nil if the call is still open.
	Decision *events.DecisionMade
	Chosen   bool
}

// Refused reports whether the policy, the guard, a link or a person said no, or
// when observing would have. An ask that nobody answered was not refused.
func (e Ending) Refused() bool {
	return e.Decision != nil && e.Decision.Result == protocol.Deny && slices.Contains([]protocol.Resolution{
		protocol.PolicyDeny, protocol.GuardDenied, protocol.LinkDenied, protocol.UserDenied, protocol.Observed,
	}, e.Decision.Resolution)
}

type noted[T any] struct {
	note T
	Ending
}

type walker[T any] struct {
	Visitor[T]
	judges
	state    *projection.State
	open     map[protocol.IntentID]*noted[T]
	prompted []*noted[T]
	// answered holds the grants of an answer whose decision comes next.
	answered []events.GrantID
}

// Walk folds the log, and shows v each call. After a *source.Damage, v has seen
// the calls before it.
func Walk[T any](ctx context.Context, log *source.Log, v Visitor[T]) (source.End, error) {
	w := &walker[T]{Visitor: v, state: projection.New(), open: map[protocol.IntentID]*noted[T]{}}
	end, err := log.Walk(ctx, w.add)
	for _, call := range w.state.Asks(func(c *projection.OpenIntent) bool { return w.open[c.ID] != nil }) {
		w.Ended(&w.open[call.ID].note, w.open[call.ID].Ending)
	}
	return end, err
}

func (w *walker[T]) add(e *events.Verified) error {
	chosen := w.Filter.Match(&e.Event)
	if w.Event != nil {
		w.Event(&e.Event, chosen)
	}
	switch data := e.Data.(type) {
	case events.AskOpened:
		n := w.noted(e, chosen)
		w.open[e.Intent] = n
		w.Judged(&n.note, w.moment(e, n))
	case events.GrantAdded:
		if e.Intent != "" {
			w.answered = append(w.answered, data.ID)
		}
	case events.DecisionMade:
		w.decided(e, chosen, data)
	case events.CallReported:
		w.ran(e.Intent)
	case events.LogStart:
		w.start = e.Seq
	}
	if err := w.state.Apply(*e); err != nil {
		w.later = true
	}
	w.forget(e)
	return nil
}

func (w *walker[T]) noted(e *events.Verified, chosen bool) *noted[T] {
	n := w.open[e.Intent]
	if n == nil {
		n = &noted[T]{}
	}
	if n.Call, n.Chosen = w.state.Calls[e.Intent], chosen; n.Call == nil {
		n.Call = &projection.OpenIntent{ID: e.Intent, Session: e.Ref()}
	}
	return n
}

func (w *walker[T]) decided(e *events.Verified, chosen bool, data events.DecisionMade) {
	n := w.noted(e, chosen)
	n.Decision = &data
	// A refusal with no ask before it is judged all the same, and found to differ.
	if w.open[e.Intent] == nil || !slices.Contains(unjudged, data.Resolution) {
		w.Judged(&n.note, w.moment(e, n))
	}
	w.answered = w.answered[:0]
	delete(w.open, e.Intent)
	w.Ended(&n.note, n.Ending)
	if data.Resolution == protocol.HostPrompt && w.Ran != nil {
		w.prompted = append(w.prompted[max(0, len(w.prompted)+1-maxPrompted):], n)
	}
}

// unjudged are the ways in which an open ask ends without being judged again.
var unjudged = []protocol.Resolution{protocol.UserDenied, protocol.TimedOut, protocol.Cancelled}

func (w *walker[T]) ran(id protocol.IntentID) {
	if at := slices.IndexFunc(w.prompted, func(n *noted[T]) bool { return n.Call.ID == id }); at >= 0 {
		w.Ran(&w.prompted[at].note, w.prompted[at].Ending)
		w.prompted = slices.Delete(w.prompted, at, at+1)
	}
}

// moment is the state just before e. An answer's grants are stored before its
// decision, but were made after the call was judged, so it leaves them out.
func (w *walker[T]) moment(e *events.Verified, n *noted[T]) *Moment {
	m := &Moment{Event: &e.Event, Call: n.Call, Chosen: n.Chosen, state: *w.state, judges: &w.judges}
	if len(w.answered) > 0 {
		m.state.Grants = slices.DeleteFunc(slices.Clone(m.state.Grants), func(g *projection.Grant) bool {
			return slices.Contains(w.answered, g.ID)
		})
	}
	return m
}

// forget drops what the service keeps for a while but no judgement needs, so
// that a dense log does not grow the reader: recent decisions, and a session
// that was made for one call and links none to a parent.
func (w *walker[T]) forget(e *events.Verified) {
	const eventsPerSweep = 256
	if e.Seq%eventsPerSweep == 0 {
		w.state.Decided = projection.Decided{}
	}
	if s := w.state.Sessions[e.Ref()]; e.Type == events.TypeDecisionMade && s != nil && s.OneCall && s.Parent.IsZero() {
		delete(w.state.Sessions, e.Ref())
	}
}
