package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Replay calls apply with every event, from the first, and returns the head. If
// the log is not whole the error is a *DamageError, and what apply was given must
// not be served from. An error from apply ends the replay and is returned.
func (j *Journal) Replay(ctx context.Context, apply func(events.Verified) error) (events.Head, error) {
	j.sure = false
	// Stream.Info would write to the handle that readers share.
	stream, err := j.js.Stream(ctx, StreamName)
	if err != nil {
		return events.Head{}, fmt.Errorf("finding the log's end: %w", err)
	}
	state := stream.CachedInfo().State
	last := commitSeq(state.LastSeq)

	v := verifier{realm: j.realm, noted: j.noted(), apply: apply}
	err = j.each(ctx, 1, last, v.commit)
	if errors.Is(err, errMissing) {
		err = v.damage(err)
	}
	if err == nil {
		err = v.finish()
	}
	if err == nil {
		err = j.note(v.head)
	}
	if err != nil {
		return v.head, err
	}
	j.sure, j.head, j.last = true, v.head, last
	j.size.Store(int64(state.Bytes))
	j.pages.endAt(v.head.Seq, last)
	return v.head, nil
}

// each calls use with the commits from one through another, fetching the next
// ones meanwhile.
func (j *Journal) each(ctx context.Context, from, through commitSeq, use func([]byte) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var fetchErr error
	fetched := make(chan [][]byte)
	go func() {
		defer close(fetched)
		for from <= through && fetchErr == nil {
			var commits [][]byte
			commits, fetchErr = j.fetch(ctx, from, through)
			from += commitSeq(len(commits))
			select {
			case fetched <- commits:
			case <-ctx.Done():
				fetchErr = ctx.Err()
			}
		}
	}()
	for commits := range fetched {
		for _, commit := range commits {
			if err := use(commit); err != nil {
				return err
			}
		}
	}
	return fetchErr
}

// verifier follows a log from its first commit.
type verifier struct {
	realm protocol.Realm // any, if empty
	noted mark
	apply func(events.Verified) error
	head  events.Head
}

func (v *verifier) commit(data []byte) error {
	for line := range bytes.SplitSeq(data, []byte("\n")) {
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
	return &DamageError{First: v.head.Seq + 1, Known: v.noted.Seq, Cause: cause}
}
