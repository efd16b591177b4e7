package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

const (
	// A commit takes no more steps once it has fullCommit bytes, and one step
	// may add maxStep: together they stay below the bus's largest message.
	fullCommit = 2 << 20
	maxStep    = 12 << 20
	// maxSteps keeps a stream of reads from holding back a commit.
	maxSteps = 1024

	// appendTimeout is how a full disk shows: JetStream does not say so.
	appendTimeout = 5 * time.Second
	firstRetry    = 250 * time.Millisecond
	longestRetry  = 30 * time.Second
)

// commit is the steps that share one append.
type commit struct {
	steps  []*pending
	events []events.Verified
	bytes  int
}

// Run runs the loop until ctx ends.
func (l *Ledger) Run(ctx context.Context, observer Observer) {
	defer close(l.stopped)
	l.observer = observer
	observer.Loaded(l.state)
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-l.steps:
			if err := l.store(ctx, l.gather(first)); err != nil && !l.recover(ctx, err) {
				return
			}
		}
	}
}

// gather takes every step that is waiting. There is no timer: steps pile up by
// themselves while the previous commit is being synced.
func (l *Ledger) gather(next *pending) *commit {
	c := &commit{}
	for {
		next.err = l.take(c, next.Step)
		if c.steps = append(c.steps, next); len(c.events) == 0 || c.bytes >= fullCommit || len(c.steps) >= maxSteps {
			return c
		}
		select {
		case next = <-l.steps:
		default:
			return c
		}
	}
}

func (l *Ledger) take(c *commit, step Step) error {
	now := l.state.Now(l.config.Now())
	if step.By != "" && !l.state.Principals[step.By].Live(now) {
		return &protocol.Error{Code: protocol.CodeRefused, Message: fmt.Sprintf("the credentials of %q are revoked or expired", step.By)}
	}
	if step.Command != nil {
		drafts, err := l.config.Decider.Decide(l.state, step.Command, now)
		if err == nil {
			err = l.apply(c, drafts, now)
		}
		if err != nil {
			return err
		}
	}
	if step.Read != nil {
		return step.Read(l.state, now)
	}
	return nil
}

// apply seals all of a step's events before it applies any, so that a step that
// cannot be stored leaves no trace.
func (l *Ledger) apply(c *commit, drafts []events.Draft, now time.Time) error {
	sealed, head, size := c.events, l.state.Head, 0
	for _, draft := range drafts {
		id := ulid.MustNewDefault(now)
		e, err := events.Seal(head, events.ID(id.String()), now, draft)
		if err != nil {
			return &protocol.Error{Code: protocol.CodeInvalid, Message: err.Error()}
		}
		sealed, head, size = append(sealed, e), e.Head(), size+len(e.Line)+1
	}
	if size > maxStep {
		return &protocol.Error{Code: protocol.CodeInvalid, Message: fmt.Sprintf("storing it would take %d bytes; the limit for one request is %d", size, maxStep)}
	}
	for _, e := range sealed[len(c.events):] {
		_ = l.state.Apply(e) // fails only on another release's events
	}
	c.events, c.bytes = sealed, c.bytes+size
	return nil
}

// store appends a commit and releases its steps. They are released only once
// the append is acknowledged: otherwise a crash here would leave an agent
// holding an allow that the log has never seen.
func (l *Ledger) store(ctx context.Context, c *commit) error {
	var err error
	if len(c.events) > 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), appendTimeout)
		err = l.config.Append(ctx, c.events)
		cancel()
		l.publish(err)
	}
	for _, p := range c.steps {
		if err != nil {
			p.err = cannotStore(err)
		} else if p.err == nil && p.Stored != nil {
			p.Stored()
		}
	}
	if err == nil && len(c.events) > 0 {
		l.observer.Stored(c.events)
	}
	for _, p := range c.steps {
		close(p.done)
	}
	return err
}

// recover refuses every step until the log has been read again and has taken a
// new commit, which also fences out the one that failed, should it still be on
// its way. It returns false if ctx ends first.
func (l *Ledger) recover(ctx context.Context, fault error) bool {
	l.config.Logger.Error("cannot store the log; denying every call until it can", "error", fault)
	for pause := firstRetry; l.refuseFor(ctx, pause); pause = min(2*pause, longestRetry) {
		if fault = l.reload(ctx); fault == nil {
			l.config.Logger.Info("storing the log again")
			l.publish(nil)
			l.observer.Loaded(l.state)
			return true
		}
		l.publish(fault)
	}
	return false
}

func (l *Ledger) reload(ctx context.Context) (err error) {
	if l.state, err = l.config.Load(ctx); err != nil {
		return err
	}
	c := &commit{}
	if err := l.take(c, Step{Command: l.config.Probe}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	return l.config.Append(ctx, c.events)
}

func (l *Ledger) refuseFor(ctx context.Context, pause time.Duration) bool {
	for over := time.After(pause); ; {
		select {
		case <-ctx.Done():
			return false
		case <-over:
			return true
		case p := <-l.steps:
			p.err = cannotStore(l.View().Fault)
			close(p.done)
		}
	}
}
