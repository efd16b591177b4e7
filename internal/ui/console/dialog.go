package console

import (
	"errors"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/protocol"
)

var scopes = [...]struct {
	choice protocol.Choice
	covers string
}{
	{protocol.ChoiceSession, "this session and its subagents"},
	{protocol.ChoiceTree, "the whole tree of sessions"},
	{protocol.ChoiceProject, "every session in this project"},
}

// dialog is the form of a denial's reason, or of a grant.
type dialog struct {
	denies bool
	// entries are the reason; or the patterns, and last how long they hold.
	entries []entry
	focus   int
	scope   int
	// warnedOf has the patterns that a second Enter grants in spite of a warning.
	warnedOf []protocol.GrantPattern
}

type entry struct {
	field
	label, placeholder string
	// surface is set for a pattern.
	surface protocol.Surface
	exact   bool
}

func reasonDialog() *dialog {
	return &dialog{denies: true, entries: []entry{{label: "reason", placeholder: "tell the model why, or what to do instead"}}}
}

func grantDialog(suggested []protocol.GrantPattern) *dialog {
	d := &dialog{}
	for _, p := range suggested {
		d.entries = append(d.entries, entry{
			field: fieldOf(p.Pattern), label: visible.Line(string(p.Surface)), placeholder: "not granted", surface: p.Surface, exact: p.Exact,
		})
	}
	d.entries = append(d.entries, entry{label: "for", placeholder: "as long as allowed; or a time, such as 1h"})
	return d
}

func (d *dialog) field() *field { return &d.entries[d.focus].field }

func (d *dialog) press(msg tea.KeyPressMsg) {
	switch msg.String() {
	case "tab":
		d.scope = (d.scope + 1) % len(scopes)
	case "shift+tab":
		d.scope = (d.scope + len(scopes) - 1) % len(scopes)
	case "up":
		d.focus = max(d.focus-1, 0)
	case "down":
		d.focus = min(d.focus+1, len(d.entries)-1)
	case "ctrl+x":
		e := &d.entries[d.focus]
		e.exact = !e.exact && e.surface != ""
	default:
		d.field().press(msg)
	}
}

// answer names the patterns even if they are unchanged, so that what is granted
// is what was on the screen, whatever the policy has come to suggest.
func (d *dialog) answer() (protocol.Answer, error) {
	last := len(d.entries) - 1
	text := strings.TrimSpace(d.entries[last].String())
	if d.denies {
		return protocol.Answer{Choice: protocol.ChoiceDeny, Reason: text}, nil
	}
	answer := protocol.Answer{Choice: scopes[d.scope].choice}
	for _, e := range d.entries[:last] {
		if strings.TrimSpace(e.String()) != "" {
			answer.Grants = append(answer.Grants, protocol.GrantPattern{Surface: e.surface, Pattern: e.String(), Exact: e.exact})
		}
	}
	if len(answer.Grants) == 0 {
		return answer, errors.New("every pattern is empty")
	}
	if text == "" {
		return answer, nil
	}
	span, err := duration.Parse(text)
	answer.GrantForMS = admin.Milliseconds(span)
	return answer, err
}

// view returns as many rows as it needs, up to height, and the cursor's place
// among them.
func (d *dialog) view(width, height int) ([]string, tea.Position) {
	labels := len("scope")
	for _, e := range d.entries {
		labels = min(max(labels, cells(e.label)), width/3)
	}
	title, fixed := "Deny with a reason", []string{}
	if !d.denies {
		title, fixed = "Allow, and grant for "+scopes[d.scope].covers, []string{d.scopeRow(labels, width)}
	}

	var rows []string
	var cursor tea.Position
	for i := range d.entries {
		entryRows, at := d.entries[i].view(labels, width, i == d.focus)
		if i == d.focus {
			cursor = tea.Position{X: at.X, Y: len(rows) + at.Y}
		}
		rows = append(rows, entryRows...)
	}
	room := max(height-1-len(fixed), 1)
	top := max(cursor.Y-room+1, 0)
	shown := rows[top:min(top+room, len(rows))]
	more := ""
	if hidden := len(rows) - len(shown); hidden > 0 {
		more = caution.paint(fmt.Sprintf("↕ %s not shown", plural(hidden, "line")))
	}
	cursor.Y += 1 + len(fixed) - top
	return append(append([]string{rule(width, strong.paint(title), more)}, fixed...), shown...), cursor
}

func (d *dialog) scopeRow(labels, width int) string {
	label := "   " + faint.paint(pad("scope", labels)) + "  "
	var choices []string
	for i, s := range scopes {
		if i == d.scope {
			choices = append(choices, accent.paint("["+string(s.choice)+"]"))
		} else {
			choices = append(choices, faint.paint(" "+string(s.choice)+" "))
		}
	}
	row := label + strings.Join(choices, "")
	if cells(row) > width {
		return label + choices[d.scope]
	}
	return row
}

func (e *entry) view(labels, width int, focused bool) ([]string, tea.Position) {
	indent := labels + 5
	rows, row, column := e.rows(width - indent - 1)
	if len(e.text) == 0 {
		rows[0] = faint.paint(e.placeholder)
	}
	if e.exact {
		const remark = " (exact text)"
		if cells(rows[len(rows)-1]+remark) > width-indent {
			rows = append(rows, "")
		}
		rows[len(rows)-1] += faint.paint(remark)
	}
	label := "   " + faint.paint(pad(e.label, labels)) + "  "
	if focused {
		label = " " + accent.paint("▸ "+pad(e.label, labels)) + "  "
	}
	for i := range rows {
		rows[i], label = label+rows[i], strings.Repeat(" ", indent)
	}
	return rows, tea.Position{X: indent + column, Y: row}
}
