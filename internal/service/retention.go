package service

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/internal/projection"
)

// expire makes ready to drop the segments that are past the retention: it copies
// them, and logs the log.start that is to stand for them. It returns nil if none is.
func (s *service) expire(ctx context.Context, done func(journal.Step)) (*events.Verified, error) {
	old, err := s.pastRetention(s.journal.Sealed())
	if err != nil || len(old) == 0 {
		return nil, err
	}
	state, last := projection.New(), events.Verified{}
	for _, segment := range old {
		lines, err := s.journal.Lines(ctx, segment)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(lines) {
			if last, err = events.Verify(state.Head, bytes.TrimSuffix(line, []byte("\n"))); err == nil {
				err = state.Apply(last)
			}
			if err != nil {
				return nil, err
			}
		}
		if folder := s.first.Retention.Archive; folder != "" {
			if err := archive(folder, &last.Event, lines); err != nil {
				return nil, fmt.Errorf("copying them to the archive: %w", err)
			}
			done(journal.Archived)
		}
	}
	start, err := s.logStart(state, &last.Event, s.first.Retention.Archive != "")
	if err == nil {
		done(journal.LoggedDrop)
	}
	return start, err
}

// startWithout returns a new log.start if the log's own holds a grant that an erased
// call's answer made, and else nil.
func (s *service) startWithout(ctx context.Context, erasures journal.Erasures) (*events.Verified, error) {
	line, _, err := s.journal.Read(ctx, 0, 0)
	if err != nil {
		return nil, err
	}
	first, err := events.Decode(bytes.TrimSuffix(line, []byte("\n")))
	start, is := first.Data.(events.LogStart)
	if !is {
		return nil, err
	}
	state, err := projection.StateAt(start)
	if err != nil || !state.EraseGrants(func(about events.Subject) bool { return erasures.Cover(first.Seq, about) }) {
		return nil, err
	}
	return s.logStart(state, &first, false)
}

// logStart makes the log.start for the events through last, whose fold is state, and
// logs the drop that names it.
func (s *service) logStart(state *projection.State, last *events.Event, archived bool) (*events.Verified, error) {
	statement, err := state.Statement()
	if err != nil {
		return nil, err
	}
	start, err := events.Start(s.keys.Signing, s.first.Realm, last, statement)
	if err != nil {
		return nil, err
	}
	if len(start.Line) > ledger.MaxStep {
		return nil, fmt.Errorf("the state at event %d takes %d bytes, and the limit is %d", start.Seq, len(start.Line), ledger.MaxStep)
	}
	drop := decide.Drop(events.Dropped(&start.Event))
	drop.Archived = archived
	if err := s.ledger.Do(ledger.Step{Command: drop}); err != nil {
		return nil, err
	}
	return &start, nil
}

// pastRetention returns the segments to drop. That is done in steps of a day, or else
// a busy log would have a new start every few minutes.
//
// A settings file that is being written may hold half of a setting, so only that of
// the start counts, and only for as long as the file still has it.
func (s *service) pastRetention(sealed []journal.Segment) ([]journal.Segment, error) {
	retention := s.first.Retention
	if retention.Age == 0 {
		return nil, nil
	}
	s.policy.mu.Lock()
	changed := s.policy.settings.Retention != retention || s.policy.settingsFault != nil
	s.policy.mu.Unlock()
	cutoff := s.Now().Add(-retention.Age).Truncate(sealAge)
	past := func(segment journal.Segment) bool { return segment.At.Before(cutoff) }
	if changed || !slices.ContainsFunc(sealed, func(segment journal.Segment) bool { return !segment.Start && past(segment) }) {
		return nil, nil
	}
	return ledger.Get(s.ledger, "", nil, func(state *projection.State, _ time.Time) (old []journal.Segment, _ error) {
		asks := state.Asks(func(*projection.OpenIntent) bool { return true })
		for _, segment := range sealed {
			if !past(segment) || len(asks) > 0 && asks[0].Seq <= segment.Last {
				break
			}
			old = append(old, segment)
		}
		if len(old) == 1 && old[0].Start {
			return nil, nil
		}
		return old, nil
	})
}

// archive keeps a segment's lines in a file of their own. The names sort in the
// log's order, and their hash keeps another log's files from being replaced.
func archive(folder string, last *events.Event, lines []byte) error {
	name := fmt.Sprintf("%015d-%.8s.jsonl", last.Seq, last.Hash)
	if last.Type == events.TypeLogStart {
		name = fmt.Sprintf("%015d-start-%.8s.jsonl", last.Seq, last.Hash)
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return wholefile.Replace(filepath.Join(folder, name), lines)
}
