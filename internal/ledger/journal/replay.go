package journal

import (
	"bytes"
	"context"
	"errors"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Replay calls apply with every event, from the first, and returns the head. If
// the log is not whole the error is a *DamageError, and what apply was given must
// not be served from. An error from apply ends the replay and is returned.
func (j *Journal) Replay(ctx context.Context, apply func(events.Verified) error) (events.Head, error) {
	return j.Resume(ctx, events.Head{}, apply)
}

// ErrNotInLog says that the head to resume from is not an event of this log.
var ErrNotInLog = errors.New("it does not end at an event of this log")

// Resume is Replay for the events after from, and vouches only for those. If it
// returns ErrNotInLog, it has not called apply.
func (j *Journal) Resume(ctx context.Context, from events.Head, apply func(events.Verified) error) (events.Head, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sure = false
	open, last, err := j.findOpen(ctx)
	if err != nil {
		return events.Head{}, err
	}

	v := verifier{realm: j.realm, noted: j.noted(), apply: apply, replica: j.replica, skipTo: from}
	if from.Seq == v.noted.Seq && from.Hash != v.noted.Hash {
		return events.Head{}, ErrNotInLog
	}
	err = open.walk(ctx, from.Seq, last, v.commit)
	if v.skipTo.Seq != 0 {
		return events.Head{}, ErrNotInLog // a whole replay will say what is wrong
	}
	if isLoss(err) {
		err = v.damage(err)
	}
	// A replica that is shorter than it was gets the rest from the others.
	behind := j.replica && v.head.Seq < v.noted.Seq
	if err == nil && !behind {
		if err = v.finish(); err == nil {
			err = j.note(v.head)
		}
	}
	if err != nil {
		return v.head, err
	}
	j.sure, j.head, j.last = !behind, v.head, last
	open.pages.endAt(v.head.Seq, last)
	return v.head, nil
}

// walk calls use with each segment and commit through last, from the one that holds seq.
func (v *volume) walk(ctx context.Context, seq events.Seq, last commitSeq, use func(lines []byte) error) (err error) {
	for _, segment := range v.from(seq) {
		lines, err := v.Lines(ctx, segment)
		if err == nil {
			err = use(bytes.TrimSuffix(lines, newline))
		}
		if err != nil {
			return err
		}
	}
	first := commitSeq(1)
	if seq > v.through() {
		if first, err = v.search(ctx, seq, last); err != nil {
			return err
		}
	}
	return v.each(ctx, first, last, use)
}

// verifier follows a log from its first commit.
type verifier struct {
	realm   protocol.Realm // any, if empty
	noted   mark
	apply   func(events.Verified) error
	head    events.Head
	replica bool
	// skipTo, until it is found, is the event in the first commit after which to begin.
	skipTo events.Head
}

func (v *verifier) commit(data []byte) error {
	for v.skipTo.Seq != 0 {
		if len(data) == 0 {
			return ErrNotInLog
		}
		var line []byte
		line, data, _ = bytes.Cut(data, newline)
		if e, err := events.DecodeEnvelope(line); err == nil && e.Seq == v.skipTo.Seq && e.Hash == v.skipTo.Hash {
			if v.head, v.skipTo = v.skipTo, (events.Head{}); len(data) == 0 {
				return nil
			}
		}
	}
	if isBarrier(data) && firstEvent(data) == v.head.Seq+1 {
		return nil
	}
	for line := range bytes.SplitSeq(data, newline) {
		e, err := events.Verify(v.head, line)
		if err != nil {
			return v.damage(errors.Unwrap(err)) // without its own "event N"
		}
		if c, ok := e.Data.(events.Checkpoint); ok {
			if err := c.Check(v.head); err != nil {
				return v.damage(err)
			}
			if v.realm != "" && c.Realm != v.realm {
				return wrongRealm(c.Realm, v.realm)
			}
		}
		if e.Seq == v.noted.Seq && e.Hash != v.noted.Hash {
			return v.damage(errReplaced)
		}
		if err := v.apply(e); err != nil {
			return err
		}
		v.head = e.Head()
	}
	return nil
}

// finish checks that the log, which has ended, is not shorter than it was.
func (v *verifier) finish() error {
	if v.head.Seq < v.noted.Seq {
		return v.damage(errMissing)
	}
	return nil
}

func (v *verifier) damage(cause error) error {
	return &DamageError{First: v.head.Seq + 1, Known: v.noted.Seq, Cause: cause, Replica: v.replica}
}
