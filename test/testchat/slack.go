// Package testchat has local servers that follow the documented protocols of
// Slack and ntfy. They show what Authority sends, not how an app displays it.
package testchat

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

// The tokens that Slack takes.
const (
	AppToken = "xapp-1-made-up-for-a-test"
	BotToken = "xoxb-made-up-for-a-test"
)

const channel = "C0ASKS"

// Message is one in the channel or, with User, one that only that member sees.
type Message struct {
	Stamp, User string
	// Summary is the part that Slack reads as markup.
	Summary string
	// Text has what the text elements of its rich text hold, and Buttons the value or address of each button.
	Text    string
	Buttons map[string]string
}

// Slack is the Web API and Socket Mode, with one channel.
type Slack struct {
	t   testing.TB
	url string

	mu       sync.Mutex
	messages []Message
	sockets  []*websocket.Conn
	opened   int
	tickets  map[string]bool
	acks     map[string]chan struct{}
	// refusals has the error of a method that fails, limits the Retry-After of its
	// next call, and closed the time that a client was told to wait for.
	refusals map[string]string
	limits   map[string]int
	closed   map[string]time.Time
}

// NewSlack starts a server, which fails the test at any breach of the protocol.
func NewSlack(t testing.TB) *Slack {
	s := &Slack{t: t, tickets: map[string]bool{}, acks: map[string]chan struct{}{}, refusals: map[string]string{}, limits: map[string]int{}, closed: map[string]time.Time{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /api/{method}", s.call)
	routes.HandleFunc("GET /link", s.link)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// Settings returns those that connect an authority, given pairs like "U01: operator".
func (s *Slack) Settings(users ...string) string {
	return fmt.Sprintf("chat:\n  slack:\n    server: %s\n    app_token: %s\n    bot_token: %s\n    channel: %s\n    users:\n      %s\n",
		s.url, AppToken, BotToken, channel, strings.Join(users, "\n      "))
}

func (s *Slack) call(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	method, token := r.PathValue("method"), BotToken
	if method == "apps.connections.open" {
		token = AppToken
	}
	if time.Now().Before(s.closed[method]) {
		s.t.Errorf("%s was called before its Retry-After had passed", method)
	}
	w.Header().Set("Content-Type", "application/json")
	reply := map[string]any{"ok": true, "channel": channel}
	switch seconds := s.limits[method]; {
	case seconds > 0:
		s.limits[method], s.closed[method] = 0, time.Now().Add(time.Duration(seconds)*time.Second)
		w.Header().Set("Retry-After", fmt.Sprint(seconds))
		w.WriteHeader(http.StatusTooManyRequests)
		reply = map[string]any{"ok": false, "error": "ratelimited"}
	case r.FormValue("token") != token && r.Header.Get("Authorization") != "Bearer "+token:
		reply = map[string]any{"ok": false, "error": "invalid_auth"}
	case s.refusals[method] != "":
		reply = map[string]any{"ok": false, "error": s.refusals[method]}
	case method == "auth.test":
	case method == "apps.connections.open":
		ticket := rand.Text()
		s.tickets[ticket], reply["url"] = true, "ws"+strings.TrimPrefix(s.url, "http")+"/link?ticket="+ticket
	case method == "chat.postMessage" || method == "chat.postEphemeral":
		m := s.read(r)
		m.Stamp = fmt.Sprintf("1700000000.%06d", len(s.messages))
		s.messages, reply["ts"] = append(s.messages, m), m.Stamp
	case method == "chat.update":
		m := s.read(r)
		s.messages[slices.IndexFunc(s.messages, func(old Message) bool { return old.Stamp == m.Stamp })] = m
	default:
		s.t.Errorf("unknown method %s", method)
	}
	_ = json.NewEncoder(w).Encode(reply)
}

type element struct {
	Type, Value, URL string
	ActionID         string `json:"action_id"`
	Text             any
	Elements         []element
}

func (s *Slack) read(r *http.Request) Message {
	m := Message{Stamp: r.FormValue("ts"), User: r.FormValue("user"), Summary: r.FormValue("text"), Buttons: map[string]string{}}
	var blocks []element
	if err := json.Unmarshal([]byte(r.FormValue("blocks")), &blocks); err != nil || r.FormValue("channel") != channel {
		s.t.Errorf("a message to %q: %v", r.FormValue("channel"), err)
	}
	var walk func([]element)
	walk = func(elements []element) {
		for _, e := range elements {
			switch text, _ := e.Text.(string); e.Type {
			case "text":
				if m.Text += text + "\n"; text == "" || len([]rune(text)) > 3000 {
					s.t.Errorf("a text of %d bytes", len(text))
				}
			case "button":
				m.Buttons[e.ActionID] = e.Value + e.URL
			case "rich_text", "rich_text_section", "rich_text_preformatted", "actions":
				walk(e.Elements)
			default:
				s.t.Errorf("an element of type %q, which may be more than text", e.Type)
			}
		}
	}
	walk(blocks)
	return m
}

// link serves a socket. Its address works once.
func (s *Slack) link(w http.ResponseWriter, r *http.Request) {
	socket, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer socket.Close()
	s.locked(func() {
		if !s.tickets[r.FormValue("ticket")] {
			s.t.Error("a socket's address was used twice")
		}
		delete(s.tickets, r.FormValue("ticket"))
		s.sockets, s.opened = append(s.sockets, socket), s.opened+1
		_ = socket.WriteJSON(map[string]any{"type": "hello", "num_connections": len(s.sockets)})
	})
	go func() {
		for socket.WriteControl(websocket.PingMessage, nil, time.Now().Add(time.Minute)) == nil {
			time.Sleep(5 * time.Second)
		}
	}()
	var ack struct {
		Envelope string `json:"envelope_id"`
	}
	for socket.ReadJSON(&ack) == nil {
		s.locked(func() { s.acks[ack.Envelope] <- struct{}{} })
	}
	s.locked(func() { s.sockets = slices.DeleteFunc(s.sockets, func(c *websocket.Conn) bool { return c == socket }) })
}

func (s *Slack) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// Sockets counts those that are open, and those that have ever been.
func (s *Slack) Sockets() (open, ever int) {
	s.locked(func() { open, ever = len(s.sockets), s.opened })
	return open, ever
}

// Refuse makes a method fail with an error, or work again with none.
func (s *Slack) Refuse(method, failure string) { s.locked(func() { s.refusals[method] = failure }) }

// Limit answers the next call of a method with 429 and a Retry-After.
func (s *Slack) Limit(method string, seconds int) { s.locked(func() { s.limits[method] = seconds }) }

// Disconnect tells every client to connect afresh or, with no reason, drops them.
func (s *Slack) Disconnect(reason string) {
	s.locked(func() {
		for _, socket := range s.sockets {
			if reason == "" {
				socket.Close()
			} else {
				_ = socket.WriteJSON(map[string]string{"type": "disconnect", "reason": reason})
			}
		}
		s.sockets = nil
	})
}

// Click sends a member's click on a button, and then repeats its envelope. Each must be acknowledged in 3 seconds.
func (s *Slack) Click(user, button string, id protocol.IntentID, repeats int) {
	s.t.Helper()
	envelope, acked := rand.Text(), make(chan struct{}, 1+repeats)
	payload := map[string]any{
		"type": "block_actions", "user": map[string]string{"id": user}, "container": map[string]string{"type": "message", "channel_id": channel},
		"actions": []map[string]any{{"type": "button", "block_id": "b", "action_id": button, "value": id, "action_ts": fmt.Sprint(time.Now().UnixNano())}},
	}
	for try := range 1 + repeats {
		testbed.Eventually(s.t, "a socket is open", func() (sent bool) {
			s.locked(func() {
				s.acks[envelope] = acked
				sent = len(s.sockets) > 0 && s.sockets[0].WriteJSON(map[string]any{"type": "interactive", "envelope_id": envelope, "retry_attempt": try, "payload": payload}) == nil
			})
			return sent
		})
		select {
		case <-acked:
		case <-time.After(3 * time.Second):
			s.t.Fatal("a click was not acknowledged within 3 seconds")
		}
	}
}

// Messages returns those for a member alone or, with no user, the channel's, that hold text.
func (s *Slack) Messages(user, text string) (found []Message) {
	s.locked(func() { found = slices.Clone(s.messages) })
	return slices.DeleteFunc(found, func(m Message) bool { return m.User != user || !strings.Contains(m.Text, text) })
}

// Await returns the latest of Messages, once there is one.
func (s *Slack) Await(user, text string) Message {
	s.t.Helper()
	var found []Message
	testbed.Eventually(s.t, fmt.Sprintf("Slack shows %q to %q", text, user), func() bool {
		found = s.Messages(user, text)
		return len(found) > 0
	})
	return found[len(found)-1]
}

// Ask returns the id in the buttons of the message that holds text.
func (s *Slack) Ask(text string) protocol.IntentID {
	s.t.Helper()
	return protocol.IntentID(s.Await("", text).Buttons["deny"])
}
