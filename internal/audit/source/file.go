package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"

	"github.com/agent-authority/authority/internal/events"
)

const (
	// maxLineBytes is the bus's largest message, which no event exceeds.
	maxLineBytes = 16 << 20
	batchBytes   = 256 << 10
)

// file reads an export.
type file struct {
	*os.File
	size   int64
	passes int
}

// File opens an export. It may have passed through another system's hands: a
// byte order mark, UTF-16, other line endings and blank lines do no harm.
func File(path string) (*Log, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a folder, not an export; `authority audit export -o FILE` writes one", path)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return &Log{Kind: FromFile, Name: path, reader: &file{File: f, size: max(info.Size(), 1)}}, nil
}

func (f *file) close() { f.Close() }

// tail is what a pass found beside events.
type tail struct {
	closing []byte
	// lines counts those read; closingAt and extraAt are places among them.
	lines, closingAt, extraAt int
}

func (f *file) walk(ctx context.Context, p pass) (End, error) {
	if f.passes++; f.passes > 1 {
		if _, err := f.Seek(0, io.SeekStart); err != nil {
			return End{}, fmt.Errorf("%s must be read twice, which a pipe cannot be; save it to a file: %w", p.Name, err)
		}
	}
	var t tail
	head, err := p.follow(ctx, func(_ context.Context, use func(batch) error) error { return f.read(&t, use) })
	end, damage := End{Head: head}, &Damage{First: head.Seq + 1}
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		damage.Line, damage.Cause = t.lines+1, fmt.Errorf("%w: the line is longer than the limit of %d bytes", events.ErrMalformed, maxLineBytes)
	case head.Seq == 0 && errors.Is(err, events.ErrMalformed):
		damage.Cause = fmt.Errorf("%w. The file must be JSON Lines just as `authority audit export` wrote them: "+
			"not compressed, and not laid out anew by a JSON tool, since the hashes are of the bytes", events.ErrMalformed)
	case err != nil:
		return end, err
	case t.closing == nil:
		damage.Cause = errCutShort
	case t.extraAt > 0:
		damage.Line, damage.Cause = t.extraAt, errAfterEnd
	default:
		closing, err := readClosing(t.closing, head)
		if err == nil {
			return End{Head: head, Closing: closing}, nil
		}
		damage.Line, damage.Cause = t.closingAt, err
	}
	return end, damage
}

func (f *file) read(t *tail, use func(batch) error) error {
	lines := bufio.NewScanner(text(f))
	lines.Buffer(make([]byte, batchBytes), maxLineBytes)
	lines.Split(splitLines)
	var b batch
	for size := 0; t.extraAt == 0 && lines.Scan(); {
		t.lines++
		switch line := bytes.Clone(bytes.Trim(lines.Bytes(), " \t")); {
		case len(line) == 0:
		case t.closing != nil:
			t.extraAt = t.lines
		case isClosing(line):
			t.closing, t.closingAt = line, t.lines
		default:
			b.lines, b.numbers, size = append(b.lines, line), append(b.numbers, t.lines), size+len(line)
		}
		if size >= batchBytes {
			at, _ := f.Seek(0, io.SeekCurrent) // a pipe shows no progress
			b.done = float64(at) / float64(f.size)
			if err := use(b); err != nil {
				return err
			}
			b, size = batch{}, 0
		}
	}
	b.done = 1
	return errors.Join(use(b), lines.Err())
}

// text returns r as UTF-8 without a byte order mark. UTF-8 itself is passed on
// as it is, since a decoder would mend a damaged byte.
func text(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	switch start, _ := buffered.Peek(3); {
	case bytes.HasPrefix(start, []byte{0xFF, 0xFE}), bytes.HasPrefix(start, []byte{0xFE, 0xFF}):
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Reader(buffered)
	case bytes.Equal(start, []byte("\uFEFF")):
		_, _ = buffered.Discard(len(start)) // they are in the buffer
	}
	return buffered
}

// splitLines ends a line at LF, CRLF or CR. An event holds neither byte.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	line, _, whole := bytes.Cut(data, []byte("\n"))
	if at := bytes.IndexByte(line, '\r'); at >= 0 && at < len(line)-1 {
		return at + 1, line[:at], nil
	}
	if !whole && (!atEOF || len(data) == 0) {
		return 0, nil, nil
	}
	return min(len(line)+1, len(data)), bytes.TrimSuffix(line, []byte("\r")), nil
}
