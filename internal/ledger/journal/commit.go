package journal

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/agent-authority/authority/internal/events"
)

// A commit is one message of a volume. It is its events, one on each line, unless
// it starts with one of these signs and the number of its first event, or the next.
const (
	// A barrier has no events. It shows its writer that nobody else has written, and
	// readers pass over it. One with a second line holds an index.
	barrierSign = "#"
	// A packed commit is described in pack.go.
	packedSign = "~"
)

var newline = []byte("\n")

func barrier(next events.Seq) []byte {
	return strconv.AppendUint([]byte(barrierSign), uint64(next), 10)
}

func isBarrier(commit []byte) bool { return bytes.HasPrefix(commit, []byte(barrierSign)) }

// firstEvent returns the number of a commit's first event, or of the one that
// follows a barrier. It returns 0 for anything else.
func firstEvent(commit []byte) events.Seq {
	if p, packed := parsePacked(commit); packed {
		return p.first
	}
	line, _, _ := bytes.Cut(commit, newline)
	if isBarrier(line) {
		next, _ := strconv.ParseUint(string(line[len(barrierSign):]), 10, 64)
		return events.Seq(next)
	}
	e, _ := events.DecodeEnvelope(line)
	return e.Seq
}

func countEvents(commit []byte) events.Seq {
	if isBarrier(commit) {
		return 0
	}
	if p, packed := parsePacked(commit); packed {
		return p.count
	}
	return events.Seq(bytes.Count(commit, newline) + 1)
}

// join makes a commit of the events that follow after.
func join(after events.Seq, evs []events.Verified) ([]byte, error) {
	if after == 0 && evs[0].Type == events.TypeLogStart {
		after = evs[0].Seq - 1
	}
	size := 0
	for i := range evs {
		if want := after + events.Seq(i) + 1; evs[i].Seq != want {
			return nil, fmt.Errorf("event %d cannot stand where event %d belongs: %w", evs[i].Seq, want, ErrConflict)
		}
		size += len(evs[i].Line) + 1
	}
	data := make([]byte, 0, size)
	for i := range evs {
		data = append(append(data, evs[i].Line...), '\n')
	}
	return data[:size-1], nil
}
