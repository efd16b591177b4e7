package ledger

import (
	"context"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
)

const (
	// A commit takes no more steps once it has fullCommit bytes, and one step
	// may add MaxStep: together they stay below the bus's largest message.
	fullCommit = 2 << 20
	// MaxStep is also the most that any one event may take.
	MaxStep = 12 << 20
	// maxSteps keeps a stream of reads from holding back a commit.
	maxSteps = 1024

	// A shared log that does not answer may have another writer by now. One of this
	// process's own is only slow, or stood still with it.
	sharedTimeout = 5 * time.Second
	ownTimeout    = time.Minute
)

// commit is the steps that share one append.
type commit struct {
	steps  []*pending
	events []events.Verified
	bytes  int
	// due says that it must be stored, even without events.
	due bool
}

// Run runs the loop until ctx ends.
func (l *Ledger) Run(ctx context.Context, observer Observer) {
	defer close(l.stopped)
	l.observer = observer
	for writing := l.config.Shared == nil; writing || l.regain(ctx); writing = false {
		observer.Loaded(l.state)
		if !l.write(ctx) {
			return
		}
	}
}

// write takes steps until a commit fails or the turn is another's. It returns
// false if ctx ends first.
func (l *Ledger) write(ctx context.Context) bool {
	var check <-chan time.Time
	if l.config.Shared != nil {
		check = time.Tick(followEvery)
	}
	for {
		select {
		case <-ctx.Done():
			return false
		case copied := <-l.copies:
			copied <- l.copy()
		case <-check:
			if !l.config.Shared.Leads() {
				l.publish(ErrFollowing)
				return true
			}
		case first := <-l.steps:
			if l.store(ctx, l.gather(first)) != nil {
				return true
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
		c.due = c.due || len(c.events) > 0 || l.config.Shared != nil && next.By != "" && !next.MayLag
		if c.steps = append(c.steps, next); !c.due || c.bytes >= fullCommit || len(c.steps) >= maxSteps {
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
		return fail.Refused("the credentials of %q are revoked or expired", step.By)
	}
	if step.Command != nil && !l.state.DoneRequests.Has(step.Once) {
		if step.Until != nil && l.config.Now().After(*step.Until) {
			return errLate
		}
		if step.Awaited != nil && !step.Awaited() {
			return ErrUnconfirmed
		}
		drafts, err := l.config.Decider.Decide(l.state, step.Command, now)
		if err == nil {
			err = l.apply(c, drafts, step.Once, now)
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
func (l *Ledger) apply(c *commit, drafts []events.Draft, requestID projection.RequestID, now time.Time) error {
	sealed, head, size := c.events, l.state.Head, 0
	for i, draft := range drafts {
		id := ulid.MustNewDefault(now).String()
		if i == len(drafts)-1 {
			id = id[:len(id)-len(requestID)] + string(requestID)
		}
		e, err := events.Seal(head, events.ID(id), now, draft)
		if err != nil {
			return fail.Invalid("%v", err)
		}
		sealed, head, size = append(sealed, e), e.Head(), size+len(e.Line)+1
	}
	if size > MaxStep {
		return fail.Invalid("storing it would take %d bytes; the limit for one request is %d", size, MaxStep)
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
	if c.due {
		if err = l.append(context.WithoutCancel(ctx), c.events); err != nil || len(c.events) > 0 {
			l.publish(err)
		}
	}
	for _, p := range c.steps {
		if err != nil {
			p.err = l.cannotStore(err)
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

// append stores one commit. If that fails, only the log knows the state.
func (l *Ledger) append(ctx context.Context, evs []events.Verified) (err error) {
	timeout := ownTimeout
	if l.config.Shared != nil {
		timeout = sharedTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if len(evs) > 0 {
		err = l.config.Append(ctx, evs)
	} else {
		err = l.config.Shared.Confirm(ctx)
	}
	if err != nil {
		l.state = nil
	}
	return err
}
