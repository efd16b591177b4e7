package console

import (
	"fmt"
	"math"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/protocol"
)

// The keys that do something that cannot be taken back, or lead to it.
const (
	keyAllow   = "a"
	keyGrant   = "g"
	keyDeny    = "d"
	keyReason  = "r"
	keyAnyway  = "y"
	keyQuit    = "q"
	keyConfirm = "enter"
)

const tooSoon = "That key came too soon, so it did nothing. Press it again."

func (m *model) press(msg tea.KeyPressMsg) tea.Cmd {
	key := msg.String()
	deliberate, pasted := m.pace.pressed(msg, m.now())
	later := func() tea.Cmd { return m.after(pasteGap, due{key, m.pace.serial}) }
	switch {
	case key == "ctrl+c":
		return tea.Quit
	case m.page == nil || !m.fits():
		if key == keyQuit {
			return later()
		}
	case m.dialog != nil && key == keyConfirm:
		if !pasted || m.dialog.denies {
			return later()
		}
		m.say(caution, tooSoon)
	case m.dialog != nil:
		m.edit(msg)
	case !slices.Contains([]string{keyAllow, keyGrant, keyDeny, keyReason, keyAnyway, keyQuit}, key):
		m.unread = ""
		m.browse(key)
	case deliberate:
		return later()
	default:
		m.say(caution, tooSoon)
	}
	return nil
}

func (m *model) paste(text string) {
	m.pace.pressed(tea.KeyPressMsg{Text: text}, m.now())
	if m.dialog != nil && !m.page.ask.sending {
		m.dialog.field().insert(strings.TrimRight(text, "\r\n"))
	}
}

func (m *model) browse(key string) {
	steps := map[string]int{"tab": 1, "right": 1, "shift+tab": -1, "left": -1}
	if step, ok := steps[key]; ok && len(m.queue) > 1 {
		m.turnTo((m.place() + step + len(m.queue)) % len(m.queue))
		return
	}
	screen := max(m.pageHeight()-1, 1)
	rows := map[string]int{
		"down": 1, "j": 1, "up": -1, "k": -1, "pgdown": screen, "space": screen, "pgup": -screen, "b": -screen,
		"end": math.MaxInt32, "home": -math.MaxInt32,
	}
	m.page.top += rows[key]
}

func (m *model) edit(msg tea.KeyPressMsg) {
	switch key := msg.String(); {
	case m.page.ask.sending:
	case key == "esc":
		m.closeDialog()
	case key == "pgup" || key == "pgdown":
		m.browse(key)
	default:
		m.dialog.press(msg)
	}
}

func (m *model) closeDialog() {
	if m.dialog = nil; m.page.ask.outcome != "" {
		m.turnTo(0)
	}
}

// act carries out a key that has proved deliberate.
func (m *model) act(key string) tea.Cmd {
	if key == keyQuit {
		return tea.Quit
	}
	if m.page.ask.sending {
		return nil
	}
	put := m.unread
	m.unread, m.notice = "", notice{}
	switch {
	case key == keyAnyway:
		key = put
	case key == keyGrant && len(askview.Suggested(m.page.ask.OpenAsk)) == 0:
		m.say(caution, "No grant can cover this call: allow it once, or deny it.")
		return nil
	case (key == keyAllow || key == keyGrant) && m.page.unseen() > 0:
		m.unread = key
		return nil
	}
	switch key {
	case keyAllow:
		return m.send(protocol.Answer{Choice: protocol.ChoiceAllow})
	case keyDeny:
		return m.send(protocol.Answer{Choice: protocol.ChoiceDeny})
	case keyGrant:
		m.dialog = grantDialog(askview.Suggested(m.page.ask.OpenAsk))
	case keyReason:
		m.dialog = reasonDialog()
	case keyConfirm:
		return m.confirm()
	}
	return nil
}

func (m *model) confirm() tea.Cmd {
	if m.page.ask.outcome != "" {
		m.closeDialog()
		return nil
	}
	answer, err := m.dialog.answer()
	if err != nil {
		m.say(bad, fmt.Sprint("Not sent: ", err))
		return nil
	}
	if warnings := askview.GrantWarnings(m.page.ask.OpenAsk, answer.Grants); warnings != nil && !slices.Equal(answer.Grants, m.dialog.warnedOf) {
		m.dialog.warnedOf = answer.Grants
		m.say(caution, "Enter again grants it, but "+strings.Join(warnings, " "))
		return nil
	}
	return m.send(answer)
}
