// Package timeline follows the log, and keeps enough of each decision in memory
// to chart, search and list them. An explanation is read from the log again.
// Every text that it hands out for showing has passed through package visible.
package timeline

import (
	"bytes"
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// row is one decision. There may be millions, so what they share is in tables.
type row struct {
	atMS int64
	seq  events.Seq
	// text has a line each for the call's id, its summary, and the hosts it reaches that the summary lacks.
	text string
	// back is how many events before seq the call was received.
	back uint32
	// The places in their tables. prompt is 0 for a call that did not ask.
	ending, caller, prompt uint32
}

// Rule names a rule of the policy.
type Rule struct {
	Origin  protocol.Origin  `json:"origin"`
	Surface protocol.Surface `json:"surface"`
	Pattern string           `json:"pattern"`
}

// ending is how a call ended.
type ending struct {
	result     protocol.Action
	resolution protocol.Resolution
	rule       Rule
	safety     Safety
}

// table numbers distinct values. Like the rows it only grows, so a copy of
// either slice may be read without a lock.
type table[T comparable] struct {
	values []T
	places map[T]uint32
}

func (t *table[T]) place(value T) uint32 {
	place, known := t.places[value]
	if !known {
		if t.places == nil {
			t.places = map[T]uint32{}
		}
		place = uint32(len(t.values))
		t.values, t.places[value] = append(t.values, value), place
	}
	return place
}

// opening is what is known of a call that has no decision yet.
type opening struct {
	seq    events.Seq
	agent  string
	asking []Rule
	undo   protocol.Undo
}

type index struct {
	rows     []row
	endings  table[ending]
	callers  table[caller]
	prompts  prompts
	open     map[protocol.IntentID]opening
	rights   rights
	sessions sessions
}

func newIndex() *index {
	return &index{
		open: map[protocol.IntentID]opening{}, prompts: newPrompts(), rights: newRights(),
		sessions: sessions{known: map[events.SessionRef]*session{}},
	}
}

// needsData reports whether add looks past the envelope of an event. Calls are most
// of a log's bytes, and all that it wants of one is the agent, which few name.
func needsData(e *events.Event) bool {
	if e.Type == events.TypeIntentReceived {
		return bytes.Contains(e.Line, []byte(`"agent":`))
	}
	return e.Type != events.TypeAskOffered && e.Type != events.TypeCheckpoint
}

func (x *index) add(e *events.Event) {
	x.sessions.add(e)
	// The log may no longer hold a call's first events.
	call := x.open[e.Intent]
	call.seq = cmp.Or(call.seq, e.Seq)
	switch data := e.Data.(type) {
	case events.IntentReceived:
		call.agent = data.Agent
	case events.AskOpened:
		if call.undo = data.Undo; !data.Lifted {
			for _, a := range data.Accesses {
				call.asking = append(call.asking, Rule{a.Origin, a.Surface, a.Pattern})
			}
		}
	case events.DecisionMade:
		x.decided(e, call, data)
	default:
		x.rights.add(e)
	}
	switch e.Type {
	case events.TypeIntentReceived, events.TypeAskOpened:
		x.open[e.Intent] = call
	case events.TypeDecisionMade:
		delete(x.open, e.Intent)
	}
}

func (x *index) decided(e *events.Event, call opening, d events.DecisionMade) {
	if call.asking == nil {
		call.asking = askingIn(d)
	}
	session := x.sessions.of(e.Ref())
	by := session.caller
	by.agent = cmp.Or(call.agent, by.agent)
	text := string(e.Intent) + "\n" + visible.Line(d.Summary)
	for _, effect := range d.Effects {
		if effect.Kind == protocol.Reaches && !strings.Contains(text, effect.Target) {
			text += "\n" + visible.Line(effect.Target)
		}
	}
	lasts := (d.Result != protocol.Deny || d.Resolution == protocol.Observed) && stakesOf(d, call.undo, session.root, "").Lasts()
	end := ending{d.Result, d.Resolution, Rule{d.Origin, d.Surface, d.Pattern}, Safety{d.Confined, d.Checkpoint != "", lasts}}
	x.rows = append(x.rows, row{
		atMS: e.At.UnixMilli(), seq: e.Seq, back: uint32(min(e.Seq-call.seq, math.MaxUint32)), text: text,
		ending: x.endings.place(end), caller: x.callers.place(by), prompt: x.prompts.place(call.asking),
	})
}

// snapshot is an index at one moment. It needs no lock.
type snapshot struct {
	rows    []row
	endings []ending
	callers []caller
	rules   []Rule
	prompts [][]uint32
}

func (x *index) snapshot() snapshot {
	return snapshot{x.rows, x.endings.values, x.callers.values, x.prompts.rules.values, x.prompts.sets}
}

func (r *row) at() time.Time { return time.UnixMilli(r.atMS).UTC() }
