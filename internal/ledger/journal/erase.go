package journal

import (
	"bytes"
	"context"
	"maps"

	"github.com/agent-authority/authority/internal/events"
)

// Erasures are log.erased events, by their numbers.
type Erasures map[events.Seq]events.LogErased

// Erasures returns those that are still to be carried out: all in the open volume.
func (j *Journal) Erasures(ctx context.Context) (Erasures, error) {
	v, found := j.open.Load(), Erasures{}
	_, last := v.pages.end()
	err := v.each(ctx, 1, last, func(commit []byte) error {
		maps.Copy(found, erasuresIn(commit))
		return nil
	})
	return found, err
}

func erasuresIn(commit []byte) Erasures {
	if !bytes.Contains(commit, []byte(events.TypeLogErased)) {
		return nil
	}
	found := Erasures{}
	for line := range bytes.SplitSeq(commit, newline) {
		e, _ := events.Decode(bytes.Clone(line))
		if data, is := e.Data.(events.LogErased); is {
			found[e.Seq] = data
		}
	}
	return found
}

// Cover reports whether one that came after the event seq names the call that it is about.
func (all Erasures) Cover(seq events.Seq, about events.Subject) bool {
	for at, erasure := range all {
		if seq < at && erasure.Covers(about) {
			return true
		}
	}
	return false
}

// from returns lines as the erasures leave them, each with a newline.
func (all Erasures) from(lines []byte) []byte {
	if len(all) == 0 {
		return lines
	}
	left := make([]byte, 0, len(lines))
	for line := range bytes.Lines(lines) {
		line = bytes.TrimSuffix(line, newline)
		// A bad one is kept, for newSegment to refuse.
		if e, _ := events.DecodeEnvelope(line); e.Erasable() && all.Cover(e.Seq, e.Subject) {
			line = events.Erase(line)
		}
		left = append(append(left, line...), '\n')
	}
	return left
}
