package timeline

import (
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// ResolutionGroup groups the resolutions into as many as a chart can tell apart.
type ResolutionGroup string

// The outcomes. A call that was only observed has the one that it would have had.
const (
	Allowed  ResolutionGroup = "allowed"  // by a rule or a grant
	Yolo     ResolutionGroup = "yolo"     // by a yolo window
	Approved ResolutionGroup = "approved" // by a person or a link
	Host     ResolutionGroup = "host"     // left to the host's own prompt
	Denied   ResolutionGroup = "denied"
)

// Outcomes lists them in the order of a bar's counts.
var Outcomes = [...]ResolutionGroup{Allowed, Yolo, Approved, Host, Denied}

func (e ending) outcome() ResolutionGroup {
	switch {
	case e.result == protocol.Ask:
		return Host
	case e.result != protocol.Allow:
		return Denied
	}
	switch e.resolution {
	case protocol.AutoApproved:
		return Yolo
	case protocol.UserApproved, protocol.UserApprovedForSession, protocol.LinkApproved:
		return Approved
	}
	return Allowed
}

// Ending is how a call ended, as a page is told it.
type Ending struct {
	Resolution protocol.Resolution `json:"resolution"`
	Words      string              `json:"words"`
}

// EndingOf returns the ending of a decision.
func EndingOf(d protocol.Decision) Ending { return Ending{d.Resolution, askview.Outcome(d)} }

func (e ending) shown() Ending {
	return EndingOf(protocol.Decision{Result: e.result, Resolution: e.resolution})
}

func (r Rule) name() string {
	return visible.Line(string(r.Origin) + " " + string(r.Surface) + " " + r.Pattern)
}

func (r Rule) shown() Rule {
	return Rule{protocol.Origin(visible.Line(string(r.Origin))), protocol.Surface(visible.Line(string(r.Surface))), visible.Line(r.Pattern)}
}

// Safety says what stood between a call and a loss.
type Safety struct {
	Confined     bool `json:"confined,omitempty"`
	Checkpointed bool `json:"checkpointed,omitempty"`
	// Lasts says that the call was not stopped, and does what cannot be undone.
	Lasts bool `json:"lasts,omitempty"`
}

// words are those that a page shows.
func (s Safety) words() (words []string) {
	for word, holds := range map[string]bool{"confined": s.Confined, "checkpointed": s.Checkpointed, "cannot be undone": s.Lasts} {
		if holds {
			words = append(words, word)
		}
	}
	return words
}

func stakesOf(d events.DecisionMade, undo protocol.Undo, root, home string) askview.Stakes {
	return askview.Stakes{Effects: d.Effects, Root: root, Home: home, Undo: undo, Held: d.Held, Checkpointed: d.Checkpoint != "", Confined: d.Confined}
}

// Entry is a decision as it is listed.
type Entry struct {
	Seq     events.Seq        `json:"seq"`
	ID      protocol.IntentID `json:"id"`
	At      time.Time         `json:"at"`
	Outcome ResolutionGroup   `json:"outcome"`
	Ending
	Summary string `json:"summary"`
	Session string `json:"session"`
	Safety
}

func (s snapshot) entry(r *row) Entry {
	id, rest, _ := strings.Cut(r.text, "\n")
	summary, _, _ := strings.Cut(rest, "\n")
	end := s.endings[r.ending]
	return Entry{
		Seq: r.seq, ID: protocol.IntentID(id), At: r.at(), Outcome: end.outcome(), Ending: end.shown(),
		Summary: summary, Session: sessionName(s.callers[r.caller].ref), Safety: end.safety,
	}
}

func sessionName(ref events.SessionRef) string { return visible.Line(string(ref.Short())) }

// Latest returns the last n decisions, newest first: none until the log has been read.
func (t *Timeline) Latest(n int) []Entry {
	entries := []Entry{}
	if !t.Progress().Ready {
		return entries
	}
	s := t.snapshot()
	for i := len(s.rows) - 1; i >= 0 && len(entries) < n; i-- {
		entries = append(entries, s.entry(&s.rows[i]))
	}
	return entries
}
