package testchat

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-authority/authority/test/testbed"
)

// Notification is a message on a topic.
type Notification struct {
	Topic, Title, Message string
	Actions               []Action
}

// Action is one of its buttons.
type Action struct{ Action, Label, URL, Method, Body string }

// Button returns the one with a label, or the zero value.
func (n Notification) Button(label string) Action {
	if i := slices.IndexFunc(n.Actions, func(a Action) bool { return a.Label == label }); i >= 0 {
		return n.Actions[i]
	}
	return Action{}
}

// Ntfy is a server on which anyone may post to a topic, and only the holder of a token do more.
type Ntfy struct {
	*httptest.Server
	t testing.TB

	mu    sync.Mutex
	cache []Notification
}

// NewNtfy starts a server that takes token.
func NewNtfy(t testing.TB, token string) *Ntfy {
	n, routes := &Ntfy{t: t}, http.NewServeMux()
	keep := func(m Notification) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.cache = append(n.cache, m)
	}
	private := func(pattern string, serve http.HandlerFunc) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+token {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			serve(w, r)
		})
	}
	routes.HandleFunc("POST /{topic}", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		keep(Notification{Topic: r.PathValue("topic"), Message: string(body)})
	})
	private("POST /{$}", func(_ http.ResponseWriter, r *http.Request) {
		var m Notification
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil || len(m.Actions) > 3 || len(m.Message) > 4096 {
			t.Errorf("ntfy would not take %+v: %v", m, err)
		}
		keep(m)
	})
	private("GET /{topic}/json", n.subscribe)
	n.Server = httptest.NewServer(routes)
	t.Cleanup(func() {
		n.Listener.Close()
		n.CloseClientConnections()
	})
	return n
}

func (n *Ntfy) all() []Notification {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.cache)
}

func (n *Ntfy) subscribe(w http.ResponseWriter, r *http.Request) {
	lines, sent := json.NewEncoder(w), 0
	if r.FormValue("since") == "" {
		sent = len(n.all())
	}
	_ = lines.Encode(map[string]string{"event": "open"})
	for ; r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		for _, m := range n.all()[sent:] {
			if sent++; m.Topic == r.PathValue("topic") {
				_ = lines.Encode(map[string]string{"event": "message", "message": m.Message})
			}
		}
		_ = http.NewResponseController(w).Flush()
	}
}

// Await returns the nth notification that holds text, counting from 1.
func (n *Ntfy) Await(text string, nth int) Notification {
	n.t.Helper()
	var found []Notification
	testbed.Eventually(n.t, "ntfy shows "+text, func() bool {
		found = slices.DeleteFunc(n.all(), func(m Notification) bool { return !strings.Contains(m.Message, text) })
		return len(found) >= nth
	})
	return found[nth-1]
}

// Tap sends the request of a button, as a phone does.
func (n *Ntfy) Tap(a Action) {
	n.t.Helper()
	request, err := http.NewRequest(a.Method, a.URL, strings.NewReader(a.Body))
	if err != nil || !strings.HasPrefix(a.URL, n.URL+"/") {
		n.t.Fatalf("the button %+v is not for this server: %v", a, err)
	}
	request.Close = true
	response, err := n.Client().Do(request)
	if err != nil {
		n.t.Fatal(err)
	}
	response.Body.Close()
}
