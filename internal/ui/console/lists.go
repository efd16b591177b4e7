package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// outcomeWidth fits the longest of askview's outcomes.
const outcomeWidth = 21

// lists returns the queue and, in the room that it leaves, recent decisions.
func (m *model) lists() []string {
	var rows []string
	height := m.panelHeight()
	if len(m.queue) > 0 {
		rows = m.queueRows(max(height-2-max(height/4, 1), 1))
	}
	rows = append(rows, rule(m.width, "Recent decisions", ""))
	if len(m.recent) == 0 {
		return append(rows, faint.paint("   none yet"))
	}
	for _, d := range m.recent[:min(len(m.recent), height)] {
		rows = append(rows, m.recentRow(d))
	}
	return rows
}

func (m *model) queueRows(room int) []string {
	place := max(m.place(), 0)
	first := max(min(place-room/2, len(m.queue)-room), 0)
	shown := m.queue[first:min(first+room, len(m.queue))]
	remark := ""
	if len(m.queue) > 1 {
		remark = fmt.Sprintf("%d of %d  %s next", place+1, len(m.queue), accent.paint("tab"))
	}
	askers := 0
	for _, ask := range shown {
		askers = min(max(askers, cells(ask.asker)), m.width/3)
	}
	rows := []string{rule(m.width, "Waiting", remark)}
	for _, ask := range shown {
		mark, t := "   ", plain
		if ask == m.page.ask {
			mark, t = accent.paint(" ▸ "), strong
		}
		left := fmt.Sprintf("%5s", countdown(ask.ExpiresAt.Sub(m.now())))
		rows = append(rows, mark+faint.paint(left)+"  "+pad(ask.asker, askers)+"  "+t.paint(ask.summary))
	}
	return rows
}

func (m *model) recentRow(d decided) string {
	mark, t := "·", faint
	switch {
	case d.Result == protocol.Allow:
		mark, t = "✓", good
	case d.Result == protocol.Deny && d.Resolution != protocol.Unreachable:
		mark, t = "✗", bad
	}
	const roomy = 60
	if m.width < roomy {
		return " " + t.paint(mark) + " " + d.summary
	}
	return " " + t.paint(mark) + " " + faint.paint(d.at.Local().Format(time.TimeOnly)) + "  " +
		t.paint(pad(askview.Outcome(d.Decision), outcomeWidth)) + "  " + d.summary
}

// maxRecent is more decisions than any screen lists.
const maxRecent = 50

// decided is a decision as it is listed.
type decided struct {
	protocol.Decision
	at      time.Time
	summary string
}

func decidedIn(e *events.Event) decided {
	made, _ := e.Data.(events.DecisionMade)
	return decided{made.Decision(e.Intent, e.Seq), e.At, visible.Line(made.Summary)}
}

// recent holds decisions, newest first. One may be heard of twice: from the
// terminal and from the log.
type recent []decided

func (r *recent) add(d decided) {
	if slices.ContainsFunc(*r, func(old decided) bool { return old.ID == d.ID }) {
		return
	}
	all := slices.Insert(*r, 0, d)
	slices.SortStableFunc(all, func(a, b decided) int { return cmp.Compare(b.Seq, a.Seq) })
	*r = all[:min(len(all), maxRecent)]
}
