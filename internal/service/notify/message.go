package notify

import (
	"fmt"
	"time"

	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// message is one notification, as a webhook gets it.
type message struct {
	Kind Kind `json:"event"`
	// Detail is the only part with an agent's text. It starts with our own words,
	// never with a dash, and has no control characters but our own line breaks.
	Detail  string             `json:"detail"`
	Session protocol.SessionID `json:"sessionId"`
	At      time.Time          `json:"at"`
	// ID is that of the event in the log, and so the same in every repeat.
	ID events.ID `json:"id"`
	// URL opens the ask in the web inbox.
	URL string `json:"url,omitempty"`

	ask protocol.IntentID
	// receipts lasts from one attempt at e-mail to the next.
	receipts receipts
}

// title is fixed text, and so safe in a header or a subject.
func (m message) title() string {
	return "Authority: " + map[Kind]string{
		Armed:           "yolo is on",
		DisarmedManual:  "yolo was turned off",
		DisarmedExpired: "yolo has expired",
		DisarmedStrikes: "the guard turned yolo off",
		GuardDenied:     "the guard denied a call",
		Idle:            "an agent is idle",
		AskWaiting:      "an agent is waiting for you",
		Test:            "a test",
	}[m.Kind]
}

const (
	// idleEvery is the least time between two Idle messages about one session.
	idleEvery = 5 * time.Minute
	// longestQuote keeps a message within what ntfy takes as text, 4096 bytes.
	longestQuote = 300
)

// composer turns the log's events, in order, into messages.
type composer struct {
	offered map[protocol.IntentID]bool
	idleAt  map[events.SessionRef]time.Time
}

func newComposer() *composer {
	return &composer{offered: map[protocol.IntentID]bool{}, idleAt: map[events.SessionRef]time.Time{}}
}

// compose returns the message that e calls for; its Kind is empty if none.
func (c *composer) compose(e events.Event) message {
	say := func(kind Kind, format string, args ...any) message {
		session := e.Ref().Short()
		args = append([]any{quote(string(session))}, args...)
		return message{Kind: kind, Detail: fmt.Sprintf(format, args...), Session: session, At: e.At, ID: e.ID, receipts: receipts{}}
	}
	const stillRunning = " Processes that it has already started keep running."
	switch data := e.Data.(type) {
	case events.YoloArmed:
		length := "until it is turned off"
		if !data.ExpiresAt.IsZero() {
			length = "for " + duration.Format(data.ExpiresAt.Sub(e.At))
		}
		if data.Also != nil {
			length += fmt.Sprintf(", also for %v", data.Also)
		}
		return say(Armed, "Session %s runs without asking %s. Armed by %s.", length, quote(string(e.Principal)))
	case events.YoloDisarmed:
		switch data.Cause {
		case events.CauseManual:
			return say(DisarmedManual, "Session %s asks again: %s turned yolo off."+stillRunning, quote(string(e.Principal)))
		case events.CauseExpired:
			return say(DisarmedExpired, "Session %s asks again: its time is up."+stillRunning)
		case events.CauseStrikes:
			return say(DisarmedStrikes, "Session %s asks again: the guard denied too many of its calls."+stillRunning)
		}
	case events.DecisionMade:
		delete(c.offered, e.Intent)
		if data.Resolution == protocol.GuardDenied {
			return say(GuardDenied, "Session %s was denied: %s\n%s", quote(data.Summary), quote(data.Reason))
		}
	case events.SessionIdle:
		if last, ok := c.idleAt[e.Ref()]; data.Armed && (!ok || e.At.Sub(last) >= idleEvery) {
			c.idleAt[e.Ref()] = e.At
			return say(Idle, "Session %s has stopped and waits for you. Yolo is still on.")
		}
	case events.SessionClosed:
		delete(c.idleAt, e.Ref())
	case events.AskOffered:
		if !c.offered[e.Intent] {
			c.offered[e.Intent] = true
			m := say(AskWaiting, "Session %s asks: %s\nAnswer with: authority approve %[3]s\nor: authority deny %[3]s",
				quote(data.Summary), quote(shellquote.Word(string(e.Intent))))
			if data.WaitsFor != nil {
				m.Detail += "\nOnly " + quote(protocol.AnyOf(data.WaitsFor)) + " can approve it."
			}
			m.ask = e.Intent
			return m
		}
	}
	return message{}
}

func quote(text string) string { return visible.Clip(visible.Line(text), longestQuote) }
