package timeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

const (
	// gather keeps a busy log from being read once for each commit.
	gather = 100 * time.Millisecond
	// pageWait is how long one request waits for news.
	pageWait = 2 * time.Second
)

var errForgotten = errors.New("some of it was erased or dropped")

// Log is the part of [admin.Client] that a Timeline reads.
type Log interface {
	Page(ctx context.Context, after events.Seq, wait time.Duration) (admin.LogPage, [][]byte, error)
}

// Progress says how much of the log has been read.
type Progress struct {
	Through events.Seq `json:"through"`
	Head    events.Seq `json:"head"`
	// Ready says that the reading has reached the end of the log once.
	Ready bool `json:"ready"`
	// Reading grows when the log is read from its start. Through may then come to be what it was, with other events.
	Reading int `json:"reading"`
	// Closings grows when a session ends.
	Closings int `json:"closings"`
	// Problem says why it is held up, or had to start again.
	Problem string `json:"problem,omitempty"`
}

// Timeline is safe for concurrent use.
type Timeline struct {
	log    Log
	reader admin.Principal

	mu       sync.Mutex
	index    *index
	progress Progress
	// heardAt is when the last page came, with or without events.
	heardAt time.Time
	// state is kept for an auditor alone, who may ask the service for nothing
	// but the log.
	state *projection.State
}

// New returns the empty timeline of what reader may see of log. Run fills it.
func New(log Log, reader admin.Principal) *Timeline {
	t := &Timeline{log: log, reader: reader}
	t.reset()
	return t
}

func (t *Timeline) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.index, t.progress = newIndex(), Progress{Reading: t.progress.Reading + 1}
	if t.reader.Role == protocol.RoleAuditor {
		t.state = projection.New()
	}
}

func (t *Timeline) complain(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.progress.Problem = visible.Line(err.Error())
}

// Run follows the log until ctx ends. A log that does not continue what was
// read, as after a restore or an erasure, is read again from its start.
func (t *Timeline) Run(ctx context.Context) {
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		err := t.follow(ctx)
		if ctx.Err() != nil {
			return
		}
		if t.reset(); errors.Is(err, errForgotten) {
			pause = gather
		}
		t.complain(fmt.Errorf("the log is being read again from its start: %w", err))
		wait.For(ctx, pause)
	}
}

func (t *Timeline) follow(ctx context.Context) error {
	var after, forgotten events.Seq
	var head events.Head
	for hold := time.Duration(0); ctx.Err() == nil; {
		page, lines, err := t.log.Page(ctx, after, hold)
		if err != nil {
			if !transport.IsUnavailable(err) { // the page says already that the authority is away
				t.complain(err)
			}
			wait.For(ctx, 5*gather)
			continue
		}
		if page.Head < after {
			return errors.New("it is shorter than it was")
		}
		if after > 0 && page.Forgotten != forgotten {
			return errForgotten
		}
		forgotten = page.Forgotten
		batch := make([]events.Verified, len(lines))
		for i, line := range lines {
			if batch[i], err = t.decode(head, line); err != nil {
				return err
			}
			head = batch[i].Head()
		}
		t.take(page, batch)
		if after, hold = page.Through, pageWait; after >= page.Head {
			wait.For(ctx, gather)
		}
	}
	return ctx.Err()
}

func (t *Timeline) decode(prev events.Head, line []byte) (e events.Verified, err error) {
	if t.reader.For != "" { // one principal's share of the log has gaps
		e.Event, err = events.DecodeEnvelope(line)
	} else {
		e.Event, err = events.VerifyEnvelope(prev, line)
	}
	if err == nil && (t.reader.Role == protocol.RoleAuditor || needsData(&e.Event)) {
		err = e.DecodeData()
	}
	return e, err
}

func (t *Timeline) take(page admin.LogPage, batch []events.Verified) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range batch {
		t.index.add(&batch[i].Event)
		if t.state != nil {
			_ = t.state.Apply(batch[i]) // a reader may pass over a type that it does not know
			t.state.Decided = projection.Decided{}
		}
	}
	t.progress.Through, t.progress.Head, t.heardAt = page.Through, page.Head, time.Now()
	t.progress.Closings = t.index.sessions.closings
	if page.Through >= page.Head {
		t.progress.Ready, t.progress.Problem = true, ""
	}
}

// read calls each with the stored lines from event first to event last, and perhaps
// with some that follow.
func (t *Timeline) read(ctx context.Context, first, last events.Seq, each func(line []byte) error) error {
	for after := max(first, 1) - 1; after < last; {
		page, lines, err := t.log.Page(ctx, after, 0)
		if err != nil || page.Through <= after {
			return err
		}
		for _, line := range lines {
			if err := each(line); err != nil {
				return fmt.Errorf("reading the events after %d: %w", after, err)
			}
		}
		after = page.Through
	}
	return nil
}

// Progress says how far Run has come.
func (t *Timeline) Progress() Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.progress
}

// EndsAt reports whether the log ends at seq, by the word of an authority that
// still answers.
func (t *Timeline) EndsAt(seq events.Seq, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.progress.Head == seq && now.Sub(t.heardAt) < 2*pageWait
}

// State returns a copy of an auditor's fold of the log. It is empty until the
// log has been read, since what was open long ago is not open now.
func (t *Timeline) State() *projection.State {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.state == nil || !t.progress.Ready {
		return projection.New()
	}
	return t.state.Clone()
}

// Windows returns the yolo windows that were open at any moment of a span.
func (t *Timeline) Windows(since, until time.Time) []Window {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.index.rights.windows), func(w Window) bool { return !w.Overlaps(since, until) })
}

func (t *Timeline) snapshot() snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.index.snapshot()
}
