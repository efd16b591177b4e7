package timeline

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/audit/story"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Explanation is a decision's story, ready to be laid out.
type Explanation struct {
	Entry
	Title    string           `json:"title"`
	Body     []askview.Line   `json:"body"`
	Does     []askview.Effect `json:"does,omitempty"`
	Facts    []Fact           `json:"facts"`
	Accesses []accessRow      `json:"accesses"`
	// MoreAccesses counts those for which the log had no room.
	MoreAccesses int    `json:"more_accesses"`
	Steps        []Fact `json:"steps"`
}

// Fact is a labelled text, and perhaps a moment, which the reader's browser
// writes in its own zone.
type Fact struct {
	Label string    `json:"label"`
	Text  string    `json:"text"`
	At    time.Time `json:"at,omitzero"`
}

// accessRow is one thing in a call, and the rule that met it.
type accessRow struct {
	Surface string          `json:"surface"`
	Value   string          `json:"value"`
	Action  protocol.Action `json:"action"`
	Rule    string          `json:"rule"`
}

func explain(entry Entry, s *story.Story, call []events.Event, decision events.DecisionMade) Explanation {
	view := askview.Of(protocol.OpenAsk{
		Principal: s.Principal, Session: call[0].Session, Parent: s.Parent, Agent: s.Agent, Host: s.Host, Machine: s.Machine,
		CWD: s.CWD, Tool: s.Tool, Input: s.Input,
	})
	x := Explanation{Entry: entry, Title: view.Title, Body: view.Body, Facts: factsOf(s, view), Accesses: []accessRow{}, MoreAccesses: s.MoreAccesses}
	if s.CWD == "" && s.Input == nil { // the log no longer holds the call itself
		x.Body = []askview.Line{{Kind: askview.Text, Text: entry.Summary}, {Kind: askview.Note, Text: "the log has only this summary"}}
	}
	var undo protocol.Undo
	if s.Ask != nil {
		undo = s.Ask.Undo
	}
	x.Does = stakesOf(decision, undo, s.Root, s.Home).Weigh(len(decision.Effects))
	for _, f := range s.Accesses {
		x.Accesses = append(x.Accesses, accessRow{visible.Line(string(f.Surface)), visible.Line(f.Value), f.Action, visible.Line(logview.Rule(f))})
	}
	for _, e := range call {
		x.Steps = append(x.Steps, step(&e))
	}
	if !s.RanAt.IsZero() {
		x.Steps = append(x.Steps, step(&events.Event{Envelope: events.Envelope{At: s.RanAt}, Data: events.CallReported{}}))
	}
	return x
}

func factsOf(s *story.Story, view askview.View) (facts []Fact) {
	add := func(label, text string, at time.Time) {
		if text != "" {
			facts = append(facts, Fact{label, visible.Line(text), at})
		}
	}
	var timeless time.Time
	d := s.Decision
	if d.Held != nil {
		add("Held", "yolo did not lift it: "+askview.Held(d.Held), timeless)
	}
	if d.Result != protocol.Deny {
		add("Sandbox", map[bool]string{true: "confined", false: "not confined"}[d.Confined], timeless)
		add("Checkpoint", map[bool]string{true: "of the project's files, taken before it: authority undo " + string(s.ID), false: "none was taken"}[d.Checkpoint != ""], timeless)
	}
	add("Rule", string(d.Surface)+": "+logview.Rule(events.StoredAccess{Origin: d.Origin, Pattern: d.Pattern}), timeless)
	add("Reason", d.Reason, timeless)
	if d.By != protocol.Service {
		add("Decided by", string(d.By), timeless)
	}
	for _, g := range s.Grants {
		if g.Seq == 0 {
			add("Grant", string(g.ID), timeless)
		} else {
			add("Grant", fmt.Sprintf("%s for the %s, made by %s", askview.Pattern(g.GrantPattern), g.Scope, g.By), g.At)
		}
	}
	if w := s.Yolo; w != nil && w.Seq == 0 {
		add("Yolo", "over session "+string(w.Session), timeless)
	} else if w != nil {
		add("Yolo", fmt.Sprintf("over session %s, armed by %s", w.Session, w.By), w.At)
	}
	add("From", view.Who, timeless)
	add("In", s.CWD, timeless)
	add("Policy", fmt.Sprintf("%.12s", s.Policy.Digest), s.Policy.At)
	for _, origin := range slices.Sorted(maps.Keys(s.Policy.Files)) {
		add("", fmt.Sprintf("%s: %s", origin, s.Policy.Files[origin]), timeless)
	}
	if s.Redacted {
		add("Note", "secrets are masked", timeless)
	}
	add("Id", string(s.ID), timeless)
	return facts
}

func step(e *events.Event) Fact {
	word, detail := logview.Describe(e, time.UTC)
	switch data := e.Data.(type) {
	case events.IntentReceived:
		word, detail = "received", fmt.Sprintf("as event %d", e.Seq)
	case events.AskOpened:
		detail = ""
	case events.GrantAdded:
		word, detail = "granted", askview.Pattern(data.GrantPattern)
	case events.DecisionMade:
		word, detail = "decided", fmt.Sprintf("%s, as event %d", data.Resolution, e.Seq)
	}
	return Fact{word, visible.Line(detail), e.At}
}
