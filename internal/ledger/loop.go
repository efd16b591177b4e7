package ledger

import (
	"context"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
)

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
// false if ctx ends first. Either way no commit is left on its way.
func (l *Ledger) write(ctx context.Context) bool {
	var check <-chan time.Time
	if l.config.Shared != nil {
		check = time.Tick(followEvery)
	}
	w := l.newWriter(ctx)
	defer close(w.appends)
	for l.state != nil {
		steps := l.steps
		if w.next.full() {
			steps = nil
		}
		select {
		case <-ctx.Done():
			w.flush()
			return false
		case copied := <-l.copies:
			w.flush()
			copied <- l.copy()
		case <-check:
			if !l.config.Shared.Leads() && w.flush() {
				l.publish(ErrFollowing)
				return true
			}
		case p := <-steps:
			w.add(p)
		case err := <-w.acks:
			w.land(err)
		case <-w.pace.over:
		}
		w.advance()
	}
	return true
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
