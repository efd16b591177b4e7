package journal_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/protocol"
)

// decide stores one commit, with a decision of about size bytes for each session.
func (r *rig) decide(size int, sessions ...protocol.SessionID) {
	r.t.Helper()
	var evs []events.Verified
	for head := r.head; len(evs) < len(sessions); head = evs[len(evs)-1].Head() {
		about := events.Subject{Owner: protocol.LocalAgent, Session: sessions[len(evs)], Intent: protocol.IntentID(fmt.Sprint(head.Seq))}
		data := events.DecisionMade{Result: protocol.Allow, Reason: strings.Repeat(string(about.Session), size)}
		evs = append(evs, must(events.Seal(head, "id", time.Now(), events.Draft{Subject: about, Data: data})))
	}
	r.commit(evs...)
}

func (r *rig) seal(during func(journal.Step)) {
	r.t.Helper()
	check(r.t, errors.Join(r.Seal(r.t.Context(), nil, nil, during), r.Sweep(r.t.Context(), during)))
}

func idle(journal.Step) {}

func TestPackedAndSealedEventsReadBackFromAnyPlace(t *testing.T) {
	t.Parallel()
	r, random := start(t, newHome(t)), rand.New(rand.NewPCG(1, 1))
	var heads []events.Head
	work := func() {
		for range 12 {
			sessions := []protocol.SessionID{"a", "b", "c", "a"}[random.IntN(4):]
			r.decide([]int{1, 200, 300 << 10}[random.IntN(3)], sessions[:1+random.IntN(len(sessions))]...)
			if heads = append(heads, r.head); random.IntN(3) == 0 {
				check(t, r.Confirm(t.Context()))
			}
		}
	}
	for range 2 {
		work()
		busy := true
		r.seal(func(step journal.Step) {
			if step == journal.StoredSegment && busy { // the writer does not wait for it
				busy = false
				work()
			}
		})
	}
	work()
	log, lines := r.log, bytes.SplitAfter(r.log, []byte("\n"))
	for range 2 {
		for _, after := range random.Perm(len(lines))[:12] {
			if got := must(r.readAll(events.Seq(after), 1<<20)); !bytes.Equal(got, bytes.Join(lines[after:], nil)) {
				t.Fatalf("the events after %d differ", after)
			}
		}
		dir := r.crash()
		if got := must(salvage(dir)); !bytes.Equal(got, log) {
			t.Fatal("the files hold another log")
		}
		r = start(t, dir)
	}
	for i := 0; i < len(heads); i += 6 {
		count := heads[i].Seq
		if head, err := r.Resume(t.Context(), heads[i], func(events.Verified) error { count++; return nil }); err != nil || head != r.head || count != head.Seq {
			t.Errorf("resuming after event %d: %v, at event %d", heads[i].Seq, err, count)
		}
	}
}

func TestASessionsRepeatsAreStoredOnce(t *testing.T) {
	t.Parallel()
	r := start(t, newHome(t))
	noise := make([]byte, 2000)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	for range 20 {
		r.decide(1, protocol.SessionID(fmt.Sprintf("%x", noise[:1000])))
		r.decide(1, protocol.SessionID(fmt.Sprintf("%x", noise[1000:])))
	}
	if r.Size() > int64(len(r.log))/5 {
		t.Errorf("%d bytes of events take %d", len(r.log), r.Size())
	}
}

func TestSealingFencesOutAnotherWriter(t *testing.T) {
	t.Parallel()
	r := start(t, newHome(t))
	r.fill(2, 1, 10)
	dir := newHome(t)
	check(t, os.Mkdir(dir.Store(), 0o700))
	other := must(journal.Open(t.Context(), r.bus.Log(), dir, realm))
	defer other.Close()
	replay := func() { must(other.Replay(t.Context(), func(events.Verified) error { return nil })) }

	replay()
	r.fill(1, 1, 10)
	if err := other.Seal(t.Context(), nil, nil, idle); !errors.Is(err, journal.ErrConflict) {
		t.Errorf("a writer that was overtaken sealed: %v", err)
	}
	replay()
	check(t, r.Seal(t.Context(), nil, nil, idle))
	if err := other.Append(t.Context(), r.next(1, 10)); !errors.Is(err, journal.ErrConflict) {
		t.Errorf("a writer appended to a closed volume: %v", err)
	}
	check(t, errors.Join(r.Sweep(t.Context(), idle), other.Sweep(t.Context(), idle)))
	if log := r.log; !bytes.Equal(start(t, r.crash()).log, log) {
		t.Error("the log has changed")
	}
}

func TestAStreamThatWasHalfMadeIsMadeWhole(t *testing.T) {
	t.Parallel()
	r := start(t, newHome(t))
	r.fill(2, 1, 10)
	for _, name := range []string{"_1", "_SEALED"} { // as a kill before its checksum leaves it
		check(t, os.Mkdir(streamFile(r.dir)+name, 0o700))
		check(t, os.WriteFile(streamFile(r.dir)+name+"/meta.inf", must(os.ReadFile(streamFile(r.dir, "meta.inf"))), 0o600))
	}
	r.seal(idle)
	r.fill(2, 1, 10)
	if log := r.log; !bytes.Equal(start(t, r.crash()).log, log) {
		t.Error("the log has changed")
	}
}

func TestASealThatMeetsANewErasureKeepsNoSegment(t *testing.T) {
	t.Parallel()
	r := start(t, newHome(t))
	r.fill(2, 1, 10)
	err := r.Seal(t.Context(), nil, nil, func(step journal.Step) {
		if step == journal.StoredSegment {
			r.commit(seal(r.head, events.LogErased{Calls: []protocol.IntentID{"x"}}))
		}
	})
	sealed := must(r.js().Stream(t.Context(), journal.StreamName+"_SEALED")).CachedInfo().State
	if !errors.Is(err, journal.ErrErasedMeanwhile) || sealed.LastSeq != 1 || sealed.Msgs != 0 {
		t.Errorf("%v, and left %+v", err, sealed)
	}
}

func TestDamageToASealedLogIsRefusedAndWhatIsWholeCanBeSaved(t *testing.T) {
	t.Parallel()
	r := start(t, newHome(t))
	for range 2 {
		r.fill(3, 1, 10)
		r.seal(idle)
	}
	r.fill(2, 1, 10)
	sound := r.crash()
	stream := func(dir home.Dir, name string) string {
		return filepath.Join(streamFile(dir), "..", journal.StreamName+name)
	}
	flip := func(name string, at func(size int) int) func(home.Dir) error {
		return func(dir home.Dir) error {
			path := stream(dir, name) + "/msgs/1.blk"
			data := must(os.ReadFile(path))
			data[at(len(data))] ^= 1
			return os.WriteFile(path, data, 0o600)
		}
	}
	for name, c := range map[string]struct {
		first  events.Seq
		damage func(home.Dir) error
	}{
		"the first segment": {1, flip("_SEALED", func(int) int { return 100 })},
		"the last segment":  {4, flip("_SEALED", func(size int) int { return size - 20 })},
		"all segments":      {1, func(dir home.Dir) error { return os.RemoveAll(stream(dir, "_SEALED")) }},
		"the index":         {7, flip("_2", func(int) int { return 150 })},
		"the open volume":   {7, func(dir home.Dir) error { return os.RemoveAll(stream(dir, "_2")) }},
		"the last commit":   {8, flip("_2", func(size int) int { return size - 20 })},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyHome(t, sound)
			check(t, c.damage(dir))
			_, err := tryStart(t, dir, realm, true)
			wantDamage(t, err, c.first)
			saved, err := salvage(dir)
			if wantDamage(t, err, c.first); bytes.Count(saved, []byte("\n")) != int(c.first)-1 {
				t.Errorf("saved %s", saved)
			}
		})
	}
}
