package timeline

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/agent-authority/authority/internal/audit/story"
	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Explain tells the story of the decision that is event seq.
func (t *Timeline) Explain(ctx context.Context, seq events.Seq) (Explanation, error) {
	missing := fail.NotFound("event %d is not a decision in this timeline", seq)
	s := t.snapshot()
	place, found := slices.BinarySearchFunc(s.rows, seq, func(r row, seq events.Seq) int { return cmp.Compare(r.seq, seq) })
	if !found {
		return Explanation{}, missing
	}
	r := &s.rows[place]
	entry := s.entry(r)
	call, err := t.eventsOf(ctx, entry.ID, seq-events.Seq(r.back), seq)
	if err != nil {
		return Explanation{}, err
	}
	if len(call) == 0 {
		return Explanation{}, missing
	}
	decision, decided := call[len(call)-1].Data.(events.DecisionMade)
	if !decided {
		return Explanation{}, missing
	}
	return explain(entry, t.tell(call, decision), call, decision), nil
}

// eventsOf reads one call's events from a stretch of the log.
func (t *Timeline) eventsOf(ctx context.Context, id protocol.IntentID, first, last events.Seq) ([]events.Event, error) {
	var call []events.Event
	err := t.read(ctx, first, last, func(line []byte) error {
		if !bytes.Contains(line, []byte(id)) {
			return nil
		}
		e, err := events.Decode(line)
		if err == nil && e.Intent == id && e.Seq <= last {
			call = append(call, e)
		}
		return err
	})
	return call, err
}

// tell takes a call's events, and the decision in which they end.
func (t *Timeline) tell(call []events.Event, decision events.DecisionMade) (told *story.Story) {
	last := call[len(call)-1]
	t.mu.Lock()
	defer t.mu.Unlock()
	rights := &t.index.rights
	var teller story.Teller
	for _, e := range slices.Concat(rights.behind(last.Seq, decision), call) {
		told = teller.Add(&e)
	}
	told.Parent, told.RanAt = t.index.sessions.of(last.Ref()).parent.Short(), rights.ran[last.Intent]
	return told
}
