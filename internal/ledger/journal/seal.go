package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/events"
)

const (
	// A segment is closed at this size, or after this span, so that retention comes
	// to an event soon after its time.
	segmentBytes = 4 << 20
	segmentSpan  = 24 * time.Hour
	// keptFree is the room that sealing leaves for calls.
	keptFree = 2 << 20
)

// ErrErasedMeanwhile says that Seal met an erasure that it was not given.
var ErrErasedMeanwhile = errors.New("another erasure was logged meanwhile")

// Step names what has just been done to seal, drop or erase.
type Step string

// The steps, in order. The first two are those of whoever makes a log.start.
const (
	Archived       Step = "copied a segment to the archive"
	LoggedDrop     Step = "logged a drop"
	Prepared       Step = "made the next stream"
	StoredSegment  Step = "stored a segment"
	Closed         Step = "closed the open stream"
	Begun          Step = "began the next stream"
	DeletedVolume  Step = "deleted a closed stream"
	DeletedSegment Step = "deleted a segment"
)

// Sealed returns the log's segments, oldest first.
func (j *Journal) Sealed() []Segment {
	if v := j.open.Load(); v != nil {
		return v.Segments
	}
	return nil
}

// Bounds returns the last event that is dropped, and the last that is sealed.
func (j *Journal) Bounds() (dropped, sealed events.Seq) {
	x := index{Segments: j.Sealed()}
	if len(x.Segments) > 0 && x.Segments[0].Start {
		dropped = x.Segments[0].Last
	}
	return dropped, x.through()
}

// Unsealed returns the bytes that the other events take, and the time of their first.
func (j *Journal) Unsealed(ctx context.Context) (size int64, since time.Time, err error) {
	v := j.open.Load()
	if v.since.IsZero() {
		lines, _, err := j.Read(ctx, v.through(), 0)
		if err != nil || len(lines) == 0 {
			return 0, time.Time{}, err
		}
		first, _ := events.DecodeEnvelope(lastLine(lines)) // Seal reports a bad one
		v.since = first.At
	}
	return sizeOf(v.dir, v.name()), v.since, nil
}

// Seal moves every event into a segment, and carries out erasures, which must be all
// that Erasures would return. With start, which must stand for whole segments or for the
// log's own start, it drops those. Appends go on meanwhile, and wait only for the last
// few commits to be sealed.
//
// All of it counts from one commit, behind the fence: the index that closes the open
// volume. Before that the log is as it was, and after it anyone who reads the log
// finishes the move. What is no longer needed is left to Sweep.
func (j *Journal) Seal(ctx context.Context, erasures Erasures, start *events.Verified, done func(Step)) error {
	s := sealer{volume: j.open.Load(), erasures: erasures, done: done, next: 1}
	defer s.discard(ctx)
	if err := s.prepare(ctx, s.Volume+1); err != nil {
		return err
	}
	done(Prepared)
	if err := s.carryOver(ctx, start); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{s.catchUp, s.flush, s.catchUp} {
		if err := step(ctx); err != nil {
			return err
		}
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.sure || j.open.Load() != s.volume {
		return errUnsure
	}
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	if err := s.flush(ctx); err != nil {
		return err
	}
	next := index{Volume: s.Volume + 1, Segments: s.made}
	closing := next.commit()
	if next.through() != j.head.Seq || int64(len(closing)) > j.nc.MaxPayload()/2 {
		return fmt.Errorf("an index of %d segments through event %d cannot close a log of %d events", len(s.made), next.through(), j.head.Seq)
	}
	s.spare = nil                    // even if the commit fails, it may be stored
	ctx = context.WithoutCancel(ctx) // a stop must not cost the writer its closing checkpoint
	if err := j.commit(ctx, closing, closing, j.head); err != nil {
		return err
	}
	done(Closed)
	_, err := j.moveOn(ctx, closing)
	if j.sure = err == nil; j.sure {
		done(Begun)
	}
	return err
}

// sealer makes the segments of the next index.
type sealer struct {
	*volume
	done     func(Step)
	erasures Erasures
	made     []Segment
	// spare has the messages that it has stored, while no index can list them.
	spare []uint64
	// lines wait for a segment, since the time of the first of them.
	lines []byte
	from  time.Time
	// next is the first commit that has not been taken.
	next commitSeq
}

// discard gives back the room that a failed try took, or each would take as much again.
func (s *sealer) discard(ctx context.Context) {
	if len(s.spare) == 0 {
		return
	}
	stream, err := s.js.Stream(ctx, sealedName)
	for i := 0; err == nil && i < len(s.spare); i++ {
		err = stream.DeleteMsg(ctx, s.spare[i]) // any that are left are swept after the next seal
	}
}

// carryOver takes the segments that there are. One that an erasure changes is made anew.
func (s *sealer) carryOver(ctx context.Context, start *events.Verified) error {
	kept := s.Segments
	if start != nil {
		if kept = s.index.from(start.Seq); s.Volume > 0 && (len(kept) == 0 || kept[0].Last != start.Seq) {
			return fmt.Errorf("no segment ends at event %d, so the log cannot start there", start.Seq)
		}
		if err := s.store(ctx, slices.Concat(start.Line, newline)); err != nil {
			return err
		}
		kept = kept[min(1, len(kept)):]
	}
	for _, segment := range kept {
		if len(s.erasures) > 0 {
			lines, err := s.Lines(ctx, segment)
			if err != nil {
				return fmt.Errorf("the segment that ends at event %d: %w", segment.Last, err)
			}
			if left := s.erasures.from(lines); !bytes.Equal(left, lines) {
				if err := s.store(ctx, left); err != nil {
					return err
				}
				continue
			}
		}
		s.made = append(s.made, segment)
	}
	return nil
}

// catchUp takes the commits that have been stored so far.
func (s *sealer) catchUp(ctx context.Context) error {
	_, last := s.pages.end()
	return s.each(ctx, s.next, last, func(commit []byte) error {
		if s.next++; isBarrier(commit) {
			return nil
		}
		for seq := range erasuresIn(commit) {
			if _, given := s.erasures[seq]; !given {
				return ErrErasedMeanwhile
			}
		}
		e, _ := events.DecodeEnvelope(lastLine(commit)) // newSegment reports a bad one
		if len(s.lines)+len(commit) > segmentBytes || e.At.Sub(s.from) > segmentSpan {
			if err := s.flush(ctx); err != nil {
				return err
			}
		}
		if len(s.lines) == 0 {
			s.from = e.At
		}
		s.lines = append(append(s.lines, commit...), '\n')
		return nil
	})
}

func (s *sealer) flush(ctx context.Context) error {
	lines := s.lines
	s.lines = s.lines[:0]
	// A restored log may begin with a log.start, which needs a segment of its own.
	first, rest, _ := bytes.Cut(lines, newline)
	if e, _ := events.DecodeEnvelope(first); e.Type == events.TypeLogStart {
		if len(s.made) == 0 {
			if err := s.store(ctx, lines[:len(first)+1]); err != nil {
				return err
			}
		}
		if e.Seq == s.made[0].Last {
			lines = rest
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return s.store(ctx, s.erasures.from(lines))
}

func (s *sealer) store(ctx context.Context, lines []byte) error {
	segment, message, err := newSegment(lines)
	if err != nil {
		return err
	}
	if free := s.DiskFree(); 0 <= free && free < int64(len(message))+keptFree {
		return errors.New("the store's disk has no room for the new segments, which are written before anything is deleted")
	}
	ack, err := s.js.Publish(ctx, s.sealedSubject(), message)
	if err != nil {
		return fmt.Errorf("storing a segment: %w", err)
	}
	segment.Message = ack.Sequence
	s.made, s.spare = append(s.made, segment), append(s.spare, ack.Sequence)
	s.done(StoredSegment)
	return nil
}
