// Package ledger is the one loop that owns the state: it takes commands, decides
// them, stores their events, and only then lets their senders go on.
//
// It applies a command's events before they are stored, so that the next one sees
// them, and goes on deciding while a commit is synced. Nothing of that leaves the
// loop until it is acknowledged; if it is not, the state is thrown away and read
// from the log.
package ledger

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// Config is what a Ledger works with.
type Config struct {
	// Load reads the state from the log.
	Load func(context.Context) (*projection.State, error)
	// Append stores events, all or none, if nothing else has been since the last
	// Append or Load. After an error they may be stored: Load finds out. It runs
	// beside the loop, but never beside itself, Load, Follow or Confirm.
	Append  func(context.Context, []events.Verified) error
	Decider *decide.Decider
	Now     func() time.Time
	Logger  *slog.Logger
	// Probe is stored after a fault, to show that storing works again, and on
	// taking over, to fence out whoever wrote before.
	Probe decide.Command
	// Shared is nil if no other process writes to the log.
	Shared Shared
}

// Shared is a log that several processes take turns to write.
type Shared interface {
	// Leads reports whether it is this process's turn. It may be wrong.
	Leads() bool
	// Follow applies some of what others have stored, and reports whether there
	// may be more. If it fails and whole is false, the state is lost.
	Follow(context.Context, *projection.State) (more, whole bool, err error)
	// Confirm is Append without events.
	Confirm(context.Context) error
}

// Observer hears of what has been stored. It is called on the loop, so it must
// not block, call Do, or keep the state.
type Observer interface {
	// Loaded says that the state was read from the log: at the start, and again
	// after a fault. When another process takes over, it is given an empty state.
	Loaded(*projection.State)
	// Stored says that a commit has been acknowledged.
	Stored([]events.Verified)
}

// Step is one turn at the state. Every field is optional.
type Step struct {
	// By is the principal who asks. The step is refused if it has ended. On a
	// shared log a commit follows it, with or without events: only that shows
	// that the state which it saw was current.
	By protocol.Principal
	// MayLag does without that commit, for a step that gives no answer.
	MayLag  bool
	Command decide.Command
	// Once names the request behind Command, which is passed over if the log
	// shows that it was carried out. See projection.DoneRequests.
	Once projection.RequestID
	// Until, if not nil, is when Command's sender gives up. Later it is refused.
	Until *time.Time
	// Awaited, if not nil, reports whether Command's sender is still there. If it
	// is not, the step is refused.
	Awaited func() bool
	// Read sees the state once Command's events are applied. It must not change
	// it, keep any of it that changes, or let anyone else know: those events may
	// never be stored. Its error is the step's.
	Read func(s *projection.State, now time.Time) error
	// Stored is called on the loop if the step succeeded, before the Observer.
	Stored func()
}

// View is what may be known of the stored state without a turn at it.
type View struct {
	Head       events.Head
	Policy     *projection.Policy
	Principals projection.Principals
	// Erased is the latest log.erased event.
	Erased events.Seq
	// Fault is why nothing can be stored just now, or nil.
	Fault error
	// Term counts the times that storing has begun, or begun again.
	Term int
	// Replaced is closed when there is a newer View.
	Replaced chan struct{}
}

// Ledger runs the loop. Its methods are safe for concurrent use.
type Ledger struct {
	config   Config
	observer Observer
	steps    chan *pending
	stopped  chan struct{}
	view     atomic.Pointer[View]
	// state belongs to Run. It is nil from a fault until it has been read again.
	state  *projection.State
	copies chan chan *projection.State
	term   int
}

type pending struct {
	Step
	err  error
	done chan struct{}
}

// Open replays the log. A shared one may have to wait for the other processes,
// and is left to Run.
func Open(ctx context.Context, config Config) (*Ledger, error) {
	l := &Ledger{config: config, steps: make(chan *pending, 1024), stopped: make(chan struct{}), copies: make(chan chan *projection.State)}
	l.view.Store(&View{Policy: &projection.Policy{}, Fault: ErrStarting, Replaced: make(chan struct{})})
	if config.Shared != nil {
		return l, nil
	}
	var err error
	if l.state, err = config.Load(ctx); err != nil {
		return nil, err
	}
	l.publish(nil)
	return l, nil
}

// View returns the latest view.
func (l *Ledger) View() *View { return l.view.Load() }

// Do takes a turn and returns once all that it saw and did is stored. If that
// fails the error has protocol.CodeUnavailable, and the command may yet turn out
// to have been stored. It takes no context: a turn once asked for is taken.
func (l *Ledger) Do(step Step) error {
	if fault := l.View().Fault; fault != nil {
		return l.cannotStore(fault)
	}
	p := &pending{Step: step, done: make(chan struct{})}
	select {
	case l.steps <- p:
	case <-l.stopped:
		return ErrStopped
	}
	select {
	case <-p.done:
		return p.err
	case <-l.stopped:
		return ErrStopped
	}
}

// Copy returns a copy of the stored state, whether or not this process writes
// the log. It returns nil while the state is not known.
func (l *Ledger) Copy() *projection.State {
	copied := make(chan *projection.State, 1)
	select {
	case l.copies <- copied:
		return <-copied
	case <-l.stopped:
		return nil
	}
}

func (l *Ledger) copy() *projection.State {
	if l.state == nil {
		return nil
	}
	return l.state.Clone()
}

// Get is Do for a step that returns what it read.
func Get[T any](l *Ledger, by protocol.Principal, cmd decide.Command, read func(*projection.State, time.Time) (T, error)) (T, error) {
	return GetAfter(l, Step{By: by, Command: cmd}, read)
}

// GetAfter is Get for any step that has no Read of its own.
func GetAfter[T any](l *Ledger, step Step, read func(*projection.State, time.Time) (T, error)) (T, error) {
	var result, none T
	step.Read = func(s *projection.State, now time.Time) (err error) {
		result, err = read(s, now)
		return err
	}
	if err := l.Do(step); err != nil {
		return none, err
	}
	return result, nil
}

// ErrStopped is the answer to a request that comes too late.
var ErrStopped = fail.Unavailable("the authority is stopping or restarting.")

// ErrUnconfirmed is the answer to a request whose sender may have gone. One who has
// not sends it again.
var ErrUnconfirmed = fail.Unavailable("the authority could not make sure that the request's sender was still waiting for it.")

var errLate = fail.Invalid("the request reached the authority after its deadline, and changed nothing. Send it again.")

func (l *Ledger) cannotStore(fault error) error {
	if l.config.Shared != nil {
		return fail.Unavailable("the cluster has no node that can store its log just now (%v). "+
			"Two of its three nodes must run and reach each other; see `authority status`.", fault)
	}
	return fail.Unavailable("the authority cannot store its log (%v), "+
		"and decides nothing that it cannot store. If that is a full disk, free some space: it then recovers by itself.", fault)
}

// viewOf returns what a View has of a state. None of it may change afterwards: the
// loop goes on while the commit is stored, and the view is shown only then.
func viewOf(s *projection.State) View {
	return View{Head: s.Head, Policy: s.Policy, Principals: s.Principals, Erased: s.Erased}
}

// publish shows the state, which must be stored, or the last view if the state is lost.
func (l *Ledger) publish(fault error) {
	view := *l.View()
	if l.state != nil {
		view = viewOf(l.state)
	}
	view.Fault = fault
	l.show(view)
}

func (l *Ledger) show(view View) {
	old := l.View()
	if view.Fault == nil && old.Fault != nil {
		l.term++
	}
	view.Term, view.Replaced = l.term, make(chan struct{})
	l.view.Store(&view)
	close(old.Replaced)
}
