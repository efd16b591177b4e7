package source

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/events"
)

// maxCheckers bounds the batches that are decoded at once, and so the memory.
const maxCheckers = 4

var errStrayStart = errors.New("a log.start with its number follows it, which no log.dropped names; take that line out")

// batch is a run of lines, and the part of the log that is read with it.
type batch struct {
	lines [][]byte
	// numbers has each line's place in its file, if it comes from one.
	numbers []int
	done    float64
}

// checked is a batch's events, up to the first bad one.
type checked struct {
	events []events.Verified
	done   float64
	err    error
}

// follow verifies the batches that read produces, and calls each with their
// events in order. Decoding is most of the work, so batches are checked side by
// side: each from the head that the line before it claims, which counts only
// once the batch of that line has passed.
func (p pass) follow(ctx context.Context, read func(context.Context, func(batch) error) error) (events.Head, error) {
	ctx, cancel := context.WithCancel(ctx)
	queue := make(chan chan checked, min(runtime.GOMAXPROCS(0), maxCheckers))
	defer func() {
		cancel()
		for range queue { //nolint:revive // waits for the reader to end
		}
	}()
	var readErr error
	go func() {
		defer close(queue)
		var claimed events.Head
		readErr = read(ctx, func(b batch) error {
			result := make(chan checked, 1)
			queue <- result
			go func(prev events.Head) { result <- p.check(prev, b) }(claimed)
			if n := len(b.lines); n > 0 {
				last, _ := events.DecodeEnvelope(b.lines[n-1]) // check reports a bad one
				claimed = last.Head()
			}
			return ctx.Err()
		})
	}()

	var head events.Head
	// unnamed has each log.start that was passed over, until a log.dropped names it. No
	// hash covers such a line, so it could else be anything.
	unnamed := map[events.Hash]events.Seq{}
	for result := range queue {
		c := <-result
		for i := range c.events {
			e := &c.events[i]
			if e.Seq == head.Seq {
				unnamed[events.Dropped(&e.Event).Start] = e.Seq
				continue
			} else if drop, is := e.Data.(events.LogDropped); is {
				delete(unnamed, drop.Start)
			}
			if err := p.each(e); err != nil {
				return head, err
			}
			head = e.Head()
		}
		if c.err != nil {
			return head, c.err
		}
		p.progress(c.done)
	}
	if readErr == nil && len(unnamed) > 0 {
		return head, &Damage{First: slices.Min(slices.Collect(maps.Values(unnamed))), Cause: errStrayStart}
	}
	return head, readErr
}

func (p pass) check(prev events.Head, b batch) checked {
	c := checked{events: make([]events.Verified, 0, len(b.lines)), done: b.done}
	for i, line := range b.lines {
		e, err := p.next(prev, line)
		if err != nil {
			if e.Type == events.TypeLogStart && e.Seq == prev.Seq && e.Hash == prev.Hash {
				c.events = append(c.events, e) // the events that it stands for came first, as from an archive
				continue
			}
			damage := &Damage{First: prev.Seq + 1, Cause: err}
			if b.numbers != nil {
				damage.Line = b.numbers[i]
			}
			c.err = damage
			break
		}
		c.events, prev = append(c.events, e), e.Head()
	}
	return c
}

// next reads line as the event after prev. Its errors do not name the event.
func (p pass) next(prev events.Head, line []byte) (e events.Verified, err error) {
	if e.Event, err = events.VerifyEnvelope(prev, line); err != nil {
		e.Event, _ = events.DecodeEnvelope(line)
		return e, errors.Unwrap(err)
	}
	if !p.skim || strings.HasPrefix(string(e.Type), "log.") {
		err = e.DecodeData()
	}
	if checkpoint, ok := e.Data.(events.Checkpoint); ok && err == nil {
		err = checkpoint.Check(prev)
	}
	return e, err
}
