package journal

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sort"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
)

// Segment is a run of sealed events: one message of the stream sealedName, which
// holds their lines shortened, compressed with zstd, and encrypted with AES-GCM.
//
// JetStream may keep the bytes of a deleted message in its files, on any node and for
// any time. So each segment has a key of its own, which is only in an index: once the
// volumes that listed a segment are deleted, what is left of it is noise.
type Segment struct {
	// Last and At are those of its last event.
	Last    events.Seq `json:"last"`
	At      time.Time  `json:"at"`
	Message uint64     `json:"message"`
	Key     []byte     `json:"key"`
	// Start says that it holds nothing but a log.start.
	Start bool `json:"start,omitempty"`
}

var errBadSegment = errors.New("its segment is changed")

func (s Segment) cipher() (cipher.AEAD, error) {
	block, err := aes.NewCipher(s.Key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// newSegment seals lines, each of which ends with a newline. Message is left to set.
func newSegment(lines []byte) (s Segment, message []byte, err error) {
	last, _ := events.DecodeEnvelope(lastLine(lines)) // Shorten reports a bad one
	short, err := events.Shorten(lines)
	if err != nil {
		return s, nil, fmt.Errorf("sealing the events through %d: %w", last.Seq, err)
	}
	s = Segment{Last: last.Seq, At: last.At, Key: make([]byte, 16), Start: last.Type == events.TypeLogStart}
	rand.Read(s.Key)
	aead, err := s.cipher()
	if err != nil {
		return s, nil, err
	}
	return s, aead.Seal(nil, nil, zstd.EncodeTo(nil, short), nil), nil
}

func lastLine(lines []byte) []byte {
	lines = bytes.TrimSuffix(lines, newline)
	return lines[bytes.LastIndexByte(lines, '\n')+1:]
}

// open returns the lines in the segment's message.
func (s Segment) open(message []byte) ([]byte, error) {
	aead, err := s.cipher()
	if err == nil {
		message, err = aead.Open(nil, nil, message, nil)
	}
	if err == nil {
		message, err = zstd.DecodeTo(nil, message)
	}
	if err != nil {
		return nil, errBadSegment
	}
	return events.Lengthen(message)
}

// Lines returns a segment's events, each with a newline.
func (s *streams) Lines(ctx context.Context, segment Segment) ([]byte, error) {
	stream, err := s.js.Stream(ctx, sealedName)
	var m *jetstream.RawStreamMsg
	if err == nil {
		m, err = stream.GetMsg(ctx, segment.Message)
	}
	// A node may have an index that the leader has since replaced.
	if !s.replica && (errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrMsgNotFound)) {
		return nil, errMissing
	}
	if err != nil {
		return nil, fmt.Errorf("reading the sealed events through %d: %w", segment.Last, err)
	}
	return segment.open(m.Data)
}

// index lists the segments that come before a volume. It is that volume's first
// commit, and the last of the volume before.
type index struct {
	Volume   int       `json:"volume"`
	Segments []Segment `json:"segments"`
}

// through returns the last sealed event, or 0.
func (x index) through() events.Seq {
	if len(x.Segments) == 0 {
		return 0
	}
	return x.Segments[len(x.Segments)-1].Last
}

// from returns the segment that holds seq or stands in for it, and those after.
func (x index) from(seq events.Seq) []Segment {
	return x.Segments[sort.Search(len(x.Segments), func(i int) bool { return x.Segments[i].Last >= seq }):]
}

func (x index) commit() []byte {
	text, _ := json.Marshal(x) // numbers, times and bytes always encode
	return fmt.Appendf(barrier(x.through()+1), "\n%s", text)
}

// indexIn returns the zero index for any other commit.
func indexIn(commit []byte) (x index) {
	if _, text, _ := bytes.Cut(commit, newline); isBarrier(commit) && json.Unmarshal(text, &x) == nil {
		return x
	}
	return index{}
}

// spareIndex is a copy of the open volume's index, by which the sealed events can
// be saved from a store that has lost that volume.
func spareIndex(dir home.Dir) string { return dir.Path("store", "index") }

func (x index) keepSpare(dir home.Dir) error {
	return wholefile.WriteCache(spareIndex(dir), wholefile.Bytes(x.commit()))
}
