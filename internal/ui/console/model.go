package console

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/protocol"
)

const (
	tickEvery = 250 * time.Millisecond
	noticeFor = 6 * time.Second
)

// world is all that the model takes from outside.
type world struct {
	now       func() time.Time
	after     func(time.Duration, tea.Msg) tea.Cmd
	answer    func(protocol.Answer) (protocol.Decision, error)
	connected func() (up bool, returns uint64)
}

// The messages, beside Bubble Tea's own, protocol.TerminalMessage and decided.
type (
	tick     struct{}
	detached struct{ err error }
	answered struct {
		ask      *waiting
		decision protocol.Decision
		err      error
	}
)

// waiting is an ask in the queue.
type waiting struct {
	protocol.OpenAsk
	asker, summary string
	// sending says that an answer is on its way.
	sending bool
	// outcome is set once it is settled.
	outcome string
}

// notice is a passing message to the person.
type notice struct {
	text  string
	tone  tone
	until time.Time
}

type model struct {
	world
	session       protocol.SessionID
	width, height int

	queue []*waiting
	// page is the ask being read, or nil if none waits.
	page *page
	// dialog is the form being filled in for that ask. While there is one, the
	// page stays even if its ask is settled: the next keys are still text.
	dialog *dialog
	// unread is the key whose answer waits for "y", as part of the ask is unseen.
	unread string
	pace   pace
	recent recent
	notice notice

	offline bool
	returns uint64
	fault   error
}

func newModel(session protocol.SessionID, w world) *model {
	return &model{world: w, session: session}
}

func (m *model) Init() tea.Cmd { return m.after(tickEvery, tick{}) }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd := m.handle(msg)
	if m.page != nil && m.fits() {
		m.page.fit(m.width, m.pageHeight())
	}
	return m, cmd
}

func (m *model) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if !m.fits() {
			m.pace.shown(m.now())
		}
		m.width, m.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		return m.press(msg)
	case tea.PasteMsg:
		m.paste(msg.Content)
	case due:
		if m.pace.stands(msg) {
			return m.act(msg.key)
		}
	case protocol.TerminalMessage:
		if msg.Offer != nil {
			return m.offered(*msg.Offer)
		}
		m.settled(*msg.Settled)
	case answered:
		m.heardBack(msg)
	case decided:
		m.recent.add(msg)
	case tick:
		m.checkConnection()
		return m.after(tickEvery, tick{})
	case detached:
		m.fault = msg.err
		return tea.Quit
	}
	return nil
}

func (m *model) say(t tone, text string) {
	m.notice = notice{text: text, tone: t, until: m.now().Add(noticeFor)}
}

func (m *model) checkConnection() {
	up, returns := m.connected()
	if up && (m.offline || returns != m.returns) {
		m.say(good, "The authority is back.")
	}
	m.offline, m.returns = !up, returns
}

func (m *model) offered(ask protocol.OpenAsk) tea.Cmd {
	m.queue = append(m.queue, &waiting{OpenAsk: ask, asker: askview.Asker(ask), summary: askview.Summary(ask)})
	if m.page != nil {
		return nil
	}
	m.turnTo(0)
	return tea.Raw("\a")
}

// turnTo shows the ask at a place in the queue, or the last if it is shorter.
func (m *model) turnTo(place int) {
	m.page, m.dialog, m.unread = nil, nil, ""
	m.pace.shown(m.now())
	if len(m.queue) > 0 {
		m.page = newPage(m.queue[min(place, len(m.queue)-1)])
	}
}

// place returns where in the queue the ask being read is, or -1.
func (m *model) place() int {
	if m.page == nil {
		return -1
	}
	return slices.Index(m.queue, m.page.ask)
}

func (m *model) settled(d protocol.Decision) {
	place := slices.IndexFunc(m.queue, func(w *waiting) bool { return w.ID == d.ID })
	if place < 0 {
		return
	}
	ask := m.queue[place]
	ask.outcome = askview.Outcome(d)
	m.queue = slices.Delete(m.queue, place, place+1)
	m.recent.add(decided{d, m.now(), ask.summary})
	switch {
	case m.page.ask != ask:
	case ask.sending:
		m.turnTo(place)
	case m.dialog == nil:
		m.say(caution, "Settled without you ("+ask.outcome+"): "+ask.summary)
		m.turnTo(place)
	}
}

func (m *model) send(answer protocol.Answer) tea.Cmd {
	if m.offline {
		m.say(bad, "Not sent: the authority is away. The ask stays open.")
		return nil
	}
	ask := m.page.ask
	ask.sending, answer.ID = true, ask.ID
	return func() tea.Msg {
		decision, err := m.answer(answer)
		return answered{ask, decision, err}
	}
}

func (m *model) heardBack(a answered) {
	if a.err == nil {
		m.settled(a.decision)
	}
	a.ask.sending = false
	switch {
	case a.err != nil && a.ask.outcome == "":
		m.say(bad, visible.Line(a.err.Error()))
	case a.err == nil && a.decision.Result == protocol.Allow:
		m.say(good, "✓ "+a.ask.outcome+": "+a.ask.summary)
	case a.err == nil && a.decision.Resolution == protocol.UserDenied:
		m.say(bad, "✗ "+a.ask.outcome+": "+a.ask.summary)
	default:
		m.say(caution, "Your answer did not count ("+a.ask.outcome+"): "+a.ask.summary)
	}
}
