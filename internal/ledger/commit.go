package ledger

import (
	"context"
	"time"

	"github.com/agent-authority/authority/internal/events"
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
	// view is of the state as its last step left it.
	view View
}

func (c *commit) full() bool { return c.bytes >= fullCommit || len(c.steps) >= maxSteps }

// writer fills one commit while the one before it is being synced. Only one is ever
// on its way, since a second would be behind a fence that the first may not reach.
type writer struct {
	*Ledger
	// sent is the commit on its way, if any. Its events go to appends, and the
	// result comes from acks.
	sent    *commit
	appends chan []events.Verified
	acks    chan error
	next    commit
	pace    pace
}

// newWriter returns a writer whose appends the caller must close.
func (l *Ledger) newWriter(ctx context.Context) *writer {
	w := &writer{Ledger: l, appends: make(chan []events.Verified, 1), acks: make(chan error, 1)}
	go func() {
		for evs := range w.appends {
			w.acks <- l.append(context.WithoutCancel(ctx), evs)
		}
	}()
	return w
}

// add takes a step into the next commit.
func (w *writer) add(p *pending) {
	// The commit on its way may take long, and the sender may give up meanwhile.
	if (p.Until != nil || p.Awaited != nil) && w.sent != nil {
		w.land(<-w.acks)
	}
	if w.state == nil {
		w.refuse(p)
		return
	}
	c := &w.next
	p.err = w.take(c, p.Step)
	c.steps = append(c.steps, p)
	c.due = c.due || len(c.events) > 0 || w.config.Shared != nil && p.By != "" && !p.MayLag
}

// advance sends the next commit, with every step that is waiting, if its time has come.
func (w *writer) advance() {
	if w.sent != nil || len(w.next.steps) == 0 {
		return
	}
	for w.next.due && !w.next.full() && len(w.steps) > 0 {
		w.add(<-w.steps)
	}
	if !w.next.due || w.next.full() || !w.pace.holds(len(w.next.steps)) {
		w.send()
	}
}

// send starts the next commit. The way must be free.
func (w *writer) send() {
	c := w.next
	if w.next = (commit{}); !c.due {
		w.release(&c) // all that its steps saw is stored
		return
	}
	c.view, w.sent = viewOf(w.state), &c
	w.pace.sent()
	w.appends <- c.events
}

// land ends the commit on its way. If it failed, only the log knows the state, and
// the steps that were decided on top of it fail too.
func (w *writer) land(err error) {
	c := w.sent
	if w.sent = nil; err != nil {
		w.state = nil
		w.publish(err)
		w.refuse(append(c.steps, w.next.steps...)...)
		w.next = commit{}
		return
	}
	w.pace.saw(len(c.steps) + len(w.next.steps))
	if len(c.events) > 0 {
		w.show(c.view)
	}
	w.release(c)
}

// flush stores all that has been decided, and reports whether it could.
func (w *writer) flush() bool {
	if w.sent != nil {
		w.land(<-w.acks)
	}
	if w.send(); w.sent != nil {
		w.land(<-w.acks)
	}
	return w.state != nil
}

// release lets a commit's steps go on. That waits for the acknowledgement: otherwise
// a crash would leave an agent holding an allow that the log has never seen.
func (l *Ledger) release(c *commit) {
	for _, p := range c.steps {
		if p.err == nil && p.Stored != nil {
			p.Stored()
		}
	}
	if len(c.events) > 0 {
		l.observer.Stored(c.events)
	}
	for _, p := range c.steps {
		close(p.done)
	}
}

// refuse fails steps for the fault that has been published.
func (l *Ledger) refuse(steps ...*pending) {
	for _, p := range steps {
		p.err = l.cannotStore(l.View().Fault)
		close(p.done)
	}
}

// append stores one commit. It may run beside the loop, so it leaves the state alone.
func (l *Ledger) append(ctx context.Context, evs []events.Verified) error {
	timeout := ownTimeout
	if l.config.Shared != nil {
		timeout = sharedTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if len(evs) == 0 {
		return l.config.Shared.Confirm(ctx)
	}
	return l.config.Append(ctx, evs)
}
