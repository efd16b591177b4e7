package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// list is a slice for several goroutines.
type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

func (l *list[T]) await(t *testing.T, count int) []T {
	t.Helper()
	eventually(t, "enough have arrived", func() bool { return len(l.all()) >= count })
	return l.all()
}

// rig is a log in memory, and a Notifier that can be restarted on it.
type rig struct {
	*Notifier
	t      *testing.T
	clock  *clockwork.FakeClock
	config Config
	events list[events.Event]
	marks  list[events.Seq]
	logged list[string]

	following atomic.Bool
	read      atomic.Uint64
	// refuse is how many marks the log will refuse.
	refuse atomic.Int32
	stop   func()
}

func newRig(t *testing.T, config Config) *rig {
	t.Parallel()
	config.StateFile = filepath.Join(t.TempDir(), "state.json")
	return &rig{t: t, clock: clockwork.NewFakeClockAt(time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC)), config: config}
}

func (r *rig) Write(line []byte) (int, error) {
	r.logged.add(string(line))
	return len(line), nil
}

func (r *rig) Follow(ctx context.Context, after events.Seq, fn func(events.Event) error) error {
	r.following.Store(true)
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		for _, e := range r.events.all()[after:] {
			if err := fn(e); err != nil {
				return err
			}
			after = e.Seq
			r.read.Store(uint64(after))
		}
	}
	return ctx.Err()
}

func (r *rig) Handled(_ context.Context, through events.Seq) error {
	if r.refuse.Add(-1) >= 0 {
		return io.ErrShortWrite
	}
	r.marks.add(through)
	return nil
}

func (r *rig) lastMark() events.Seq { return slices.Max(append(r.marks.all(), 0)) }

func (r *rig) awaitMark(seq events.Seq) {
	r.t.Helper()
	eventually(r.t, "the event is marked", func() bool { return r.lastMark() == seq })
}

func (r *rig) awaitRead() {
	r.t.Helper()
	eventually(r.t, "the log is read", func() bool { return int(r.read.Load()) == len(r.events.all()) })
}

func (r *rig) start() {
	r.clock.Advance(time.Second)
	r.following.Store(false)
	r.read.Store(0)
	r.Notifier = New(r.config, slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{Level: slog.LevelDebug})), r.clock)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.Run(ctx, r, r.lastMark()); err != nil {
			r.t.Error(err)
		}
	})
	r.stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(r.stop)
	eventually(r.t, "it follows the log", r.following.Load)
}

func (r *rig) append(session protocol.SessionID, intent protocol.IntentID, data events.Data) events.Seq {
	seq := events.Seq(len(r.events.all()) + 1)
	subject := events.Subject{Principal: protocol.LocalOperator, Owner: protocol.LocalAgent, Session: session, Intent: intent}
	r.events.add(events.Event{Envelope: events.Envelope{Seq: seq, ID: events.ID(fmt.Sprint("E", seq)), Type: data.Type(), At: r.clock.Now(), Subject: subject}, Data: data})
	return seq
}

// tickUntil lets time pass until something holds.
func (r *rig) tickUntil(what string, holds func() bool) {
	r.t.Helper()
	eventually(r.t, what, func() bool { r.clock.Advance(time.Second); return holds() })
}

type request struct {
	header http.Header
	body   string
}

// endpoint is a webhook's server.
type endpoint struct {
	*httptest.Server
	status     atomic.Int32
	RetryAfter atomic.Pointer[string]
	attempts   list[request]
	taken      list[request]
}

func newEndpoint(t *testing.T) *endpoint {
	e := &endpoint{}
	e.status.Store(http.StatusOK)
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := int(e.status.Load())
		if e.attempts.add(request{r.Header, string(body)}); status == http.StatusOK {
			e.taken.add(request{r.Header, string(body)})
		}
		if after := e.RetryAfter.Load(); after != nil {
			w.Header().Set("Retry-After", *after)
		}
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, r.URL.String(), status)
	}))
	t.Cleanup(e.Close)
	return e
}

func (e *endpoint) webhook(kinds ...Kind) Webhook {
	return Webhook{URL: Secret(e.URL + "/hunter2"), Events: kinds}
}

// want checks the kind and session of each message taken so far.
func (e *endpoint) want(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, r := range e.taken.all() {
		var m message
		if err := json.Unmarshal([]byte(r.body), &m); err != nil {
			t.Fatal(err)
		}
		got = append(got, string(m.Kind)+" "+string(m.Session))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// recorder is a script that notes its arguments, and a function that returns them.
func recorder(t *testing.T) (script string, arguments func() []string) {
	file := filepath.Join(t.TempDir(), "arguments")
	return `printf '%s\0' "$@" >>'` + file + `'`, func() []string {
		raw, _ := os.ReadFile(file)
		all := strings.Split(string(raw), "\x00")
		return all[:len(all)-1]
	}
}
