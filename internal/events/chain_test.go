package events_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/events"
)

var (
	key  = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
)

// frozen returns a log as the first release stores it. The file may be added
// to, and never made again.
func frozen(t testing.TB) [][]byte {
	raw, err := os.ReadFile("testdata/v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Split(bytes.TrimSpace(raw), []byte("\n"))
}

func verifyAll(lines [][]byte) (head events.Head, err error) {
	for _, line := range lines {
		e, err := events.Verify(head, line)
		if c, ok := e.Data.(events.Checkpoint); ok && err == nil {
			err = c.Check(head)
		}
		if err != nil {
			return head, err
		}
		head = e.Head()
	}
	return head, nil
}

// byHand makes a line from the documented formula, with none of the package's code.
func byHand(prev events.Hash, envelope, data string) []byte {
	dataSum := sha256.Sum256([]byte(data))
	sum := sha256.Sum256(slices.Concat(prev[:], []byte(envelope), dataSum[:]))
	return fmt.Appendf(nil, `%s,"data":%s,"hash":"%x"}`, envelope, data, sum)
}

func envelope(seq int, kind string, version int, at string) string {
	return fmt.Sprintf(`{"seq":%d,"id":"x","type":%q,"v":%d,"at":%q,"principal":"local"`, seq, kind, version, at)
}

func TestStoredBytesKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	var head events.Head
	for _, line := range frozen(t) {
		e, err := events.Verify(head, line)
		if err != nil {
			t.Fatal(err)
		}
		again, err := events.Seal(head, e.ID, e.At, events.Draft{Subject: e.Subject, Data: e.Data})
		if err != nil || !bytes.Equal(again.Line, line) {
			t.Errorf("%v\n got %s\nwant %s", err, again.Line, line)
		}
		head = e.Head()
	}
	if _, err := verifyAll(frozen(t)); err != nil {
		t.Error(err)
	}
}

func TestEachKindOfTampering(t *testing.T) {
	t.Parallel()
	replace := func(i int, old, with string) func([][]byte) [][]byte {
		return func(lines [][]byte) [][]byte {
			lines[i] = bytes.Replace(lines[i], []byte(old), []byte(with), 1)
			return lines
		}
	}
	rehashed := func(envelope, data string) func([][]byte) [][]byte {
		return func(lines [][]byte) [][]byte {
			head, _ := verifyAll(lines[:1])
			lines[1] = byHand(head.Hash, envelope, data)
			return lines
		}
	}
	for name, c := range map[string]struct {
		tamper func([][]byte) [][]byte
		event  int
		want   error
	}{
		"data changed":     {replace(1, `git push`, `git pull`), 2, events.ErrBrokenHash},
		"envelope changed": {replace(1, `"operator"`, `"local"`), 2, events.ErrBrokenHash},
		"space added":      {replace(1, `"data":{`, `"data": {`), 2, events.ErrBrokenHash},
		"member added":     {replace(1, `,"hash":"`, `,"seq":9,"hash":"`), 2, events.ErrBrokenHash},
		"first removed":    {func(l [][]byte) [][]byte { return l[1:] }, 1, events.ErrSequence},
		"one removed":      {func(l [][]byte) [][]byte { return slices.Delete(l, 1, 2) }, 2, events.ErrSequence},
		"one repeated":     {func(l [][]byte) [][]byte { return slices.Insert(l, 1, l[1]) }, 3, events.ErrSequence},
		"two swapped":      {func(l [][]byte) [][]byte { l[1], l[2] = l[2], l[1]; return l }, 2, events.ErrSequence},
		"cut short":        {func(l [][]byte) [][]byte { l[1] = l[1][:100]; return l }, 2, events.ErrMalformed},
		"one rehashed":     {rehashed(envelope(2, "session.idle", 1, "2026-01-02T12:00:00Z"), "{}"), 3, events.ErrBrokenHash},
		"time goes back":   {rehashed(envelope(2, "session.idle", 1, "2020-01-01T00:00:00Z"), "{}"), 2, events.ErrMalformed},
		"data of no type":  {rehashed(envelope(2, "session.idle", 1, "2026-01-02T12:00:00Z"), "[]"), 2, events.ErrMalformed},
	} {
		_, err := verifyAll(c.tamper(frozen(t)))
		if !errors.Is(err, c.want) || !strings.HasPrefix(err.Error(), fmt.Sprintf("event %d: ", c.event)) {
			t.Errorf("%s: got %v, want event %d: %v", name, err, c.event, c.want)
		}
	}
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	t.Parallel()
	line := frozen(t)[0]
	for bit := range 8 * len(line) {
		changed := bytes.Clone(line)
		changed[bit/8] ^= 1 << (bit % 8)
		if _, err := events.Verify(events.Head{}, changed); err == nil {
			t.Fatalf("this passed: %s", changed)
		}
	}
}

func TestALaterReleasesEventsVerifyAsUnknown(t *testing.T) {
	t.Parallel()
	const at = "2026-01-02T12:00:00Z"
	for _, c := range []struct {
		envelope  string
		want      events.Data
		ignorable bool
	}{
		{envelope(1, "later.type", 1, at), events.Unknown{Name: "later.type"}, false},
		{envelope(1, "later.type", 1, at) + `,"ignorable":true`, events.Unknown{Name: "later.type"}, true},
		{envelope(1, "session.idle", 2, at), events.Unknown{Name: events.TypeSessionIdle}, false},
		{envelope(1, "session.idle", 1, at) + `,"later":1`, events.SessionIdle{Armed: true}, false},
	} {
		e, err := events.Verify(events.Head{}, byHand(events.Hash{}, c.envelope, `{"armed":true,"later":{}}`))
		if err != nil || e.Data != c.want || e.Ignorable != c.ignorable {
			t.Errorf("%s: %#v, ignorable %v, %v", c.envelope, e.Data, e.Ignorable, err)
		}
	}
}

func TestTimeNeverGoesBack(t *testing.T) {
	t.Parallel()
	head := events.Head{Seq: 1, At: noon}
	for now, want := range map[time.Time]time.Time{
		noon.Add(-time.Hour): noon,
		noon.Add(1500 * time.Nanosecond).In(time.FixedZone("east", 3600)): noon.Add(time.Microsecond),
	} {
		e, err := events.Seal(head, "id", now, events.Draft{Data: events.SessionIdle{}})
		if err != nil || !e.At.Equal(want) || e.At.Location() != time.UTC {
			t.Errorf("at %v: %v, %v", now, e.At, err)
		}
	}
}

func TestACheckpointVouchesForOneHeadOnly(t *testing.T) {
	t.Parallel()
	head := events.Head{Seq: 7, Hash: events.Hash{1}}
	signed := events.Sign(key, "default", head, events.AtStop)
	if err := signed.Check(head); err != nil || signed.Key != events.PublicKeyOf(key) {
		t.Fatal(err, signed.Key)
	}
	other := events.PublicKeyOf(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize)))
	for name, change := range map[string]func(*events.Checkpoint, *events.Head){
		"another place":   func(_ *events.Checkpoint, h *events.Head) { h.Seq++ },
		"another log":     func(_ *events.Checkpoint, h *events.Head) { h.Hash[0]++ },
		"moved":           func(c *events.Checkpoint, h *events.Head) { c.Seq++; h.Seq++ },
		"log rewritten":   func(c *events.Checkpoint, h *events.Head) { c.Hash[0]++; h.Hash[0]++ },
		"another realm":   func(c *events.Checkpoint, _ *events.Head) { c.Realm = "other" },
		"another cause":   func(c *events.Checkpoint, _ *events.Head) { c.Cause = events.AtInterval },
		"another key":     func(c *events.Checkpoint, _ *events.Head) { c.Key = other },
		"short key":       func(c *events.Checkpoint, _ *events.Head) { c.Key = c.Key[2:] },
		"no signature":    func(c *events.Checkpoint, _ *events.Head) { c.Signature = "" },
		"not hexadecimal": func(c *events.Checkpoint, _ *events.Head) { c.Signature += "zz" },
	} {
		c, h := signed, head
		if change(&c, &h); !errors.Is(c.Check(h), events.ErrBadSignature) {
			t.Errorf("%s passed", name)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, line := range frozen(f) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		e, err := events.Decode(line)
		if err != nil {
			if !errors.Is(err, events.ErrMalformed) {
				t.Fatalf("an error of no known kind: %v", err)
			}
			return
		}
		if _, unknown := e.Data.(events.Unknown); unknown {
			return
		}
		sealed, err := events.Seal(events.Head{}, e.ID, noon, events.Draft{Subject: e.Subject, Data: e.Data})
		if err != nil {
			return // JSON reads some times that it will not write
		}
		again, err := events.Verify(events.Head{}, sealed.Line)
		if err != nil || !json.Valid(line) || again.Subject != e.Subject || again.Type != e.Type {
			t.Fatalf("%s became %s: %v", line, sealed.Line, err)
		}
	})
}
