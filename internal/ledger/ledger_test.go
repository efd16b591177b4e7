package ledger

import (
	"context"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// memory is a log whose next append can be made to fail, or to wait.
type memory struct {
	mu      sync.Mutex
	commits [][]events.Verified
	next    func(store func()) error
}

func (m *memory) load(context.Context) (*projection.State, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	state := projection.New()
	for _, commit := range m.commits {
		for _, stored := range commit {
			e, err := events.Verify(state.Head, stored.Line)
			if err = errors.Join(err, state.Apply(e)); err != nil {
				return nil, err
			}
		}
	}
	return state, nil
}

func (m *memory) append(_ context.Context, evs []events.Verified) error {
	store := func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.commits = append(m.commits, evs)
	}
	m.mu.Lock()
	next := m.next
	m.next = nil
	m.mu.Unlock()
	if next != nil {
		return next(store)
	}
	store()
	return nil
}

func (m *memory) onNextAppend(next func(store func()) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.next = next
}

type unobserved struct{}

func (unobserved) Loaded(*projection.State) {}
func (unobserved) Stored([]events.Verified) {}

func opened(t *testing.T) (*Ledger, *memory) {
	t.Helper()
	log := &memory{}
	l, err := Open(t.Context(), Config{
		Load: log.load, Append: log.append, Decider: decide.New(redact.Key{}), Now: time.Now, Logger: slog.New(slog.DiscardHandler),
		Probe: decide.Checkpoint{Key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), Cause: events.AtStart},
	})
	if err != nil {
		t.Fatal(err)
	}
	return l, log
}

func running(t *testing.T) (*Ledger, *memory) {
	t.Helper()
	l, log := opened(t)
	go l.Run(t.Context(), unobserved{})
	return l, log
}

func arm(session protocol.SessionID) decide.Command {
	return decide.Arm{Session: session, By: projection.Principal{PrincipalAdded: events.PrincipalAdded{Name: "op", Role: protocol.RoleOperator}}}
}

func windows(l *Ledger) (int, error) {
	return Get(l, "", nil, func(s *projection.State, _ time.Time) (int, error) { return len(s.Windows), nil })
}

func TestAfterAFailedAppendOnlyTheLogCounts(t *testing.T) {
	t.Parallel()
	for stored, want := range map[bool]int{false: 0, true: 1} {
		l, log := running(t)
		log.onNextAppend(func(store func()) error {
			if stored {
				store()
			}
			return errors.New("no acknowledgement")
		})
		called := false
		err := l.Do(Step{Command: arm("s"), Stored: func() { called = true }})
		if failure, _ := errors.AsType[*protocol.Error](err); failure == nil || failure.Code != protocol.CodeUnavailable || called {
			t.Fatalf("stored %v: the step returned %v, and was told of a commit: %v", stored, err, called)
		}
		for view := l.View(); view.Fault != nil; view = l.View() {
			<-view.Replaced
		}
		if got, err := windows(l); got != want || err != nil {
			t.Errorf("stored %v: %d windows, %v", stored, got, err)
		}
	}
}

// queued holds the ledger in an append while steps line up behind it, in order.
func queued(l *Ledger, log *memory, after func(store func()) error, steps ...Step) []error {
	held, release := make(chan struct{}), make(chan struct{})
	log.onNextAppend(func(store func()) error {
		close(held)
		<-release
		store()
		log.onNextAppend(after)
		return nil
	})
	var all sync.WaitGroup
	all.Go(func() { _ = l.Do(Step{Command: arm("first")}) })
	<-held
	pendings := make([]*pending, len(steps))
	for i, step := range steps {
		pendings[i] = &pending{Step: step, done: make(chan struct{})}
		l.steps <- pendings[i]
	}
	close(release)
	all.Wait()
	errs := make([]error, len(steps))
	for i, p := range pendings {
		<-p.done
		errs[i] = p.err
	}
	return errs
}

func TestWaitingStepsShareOneCommit(t *testing.T) {
	t.Parallel()
	l, log := running(t)
	errs := queued(l, log, nil, Step{Command: arm("a")}, Step{Command: arm("")}, Step{By: "stranger", Command: arm("c")}, Step{Command: arm("b")})
	if errs[0] != nil || errs[1] == nil || errs[2] == nil || errs[3] != nil {
		t.Errorf("the steps returned %v", errs)
	}
	if got, _ := windows(l); got != 3 || len(log.commits) != 2 {
		t.Errorf("%d windows in %d commits", got, len(log.commits))
	}
}

func TestAReadOfWhatWasNeverStoredFails(t *testing.T) {
	t.Parallel()
	l, log := running(t)
	read := Step{Read: func(*projection.State, time.Time) error { return nil }}
	errs := queued(l, log, func(func()) error { return errors.New("disk full") }, Step{Command: arm("a")}, read)
	if errs[1] == nil || !strings.Contains(errs[1].Error(), "disk full") {
		t.Errorf("the read returned %v", errs[1])
	}
}
