package decide_test

import (
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// recalled is dump with what each id recalls, in place of how that is kept.
func (w *world) recalled(s *projection.State) (text string) {
	for _, line := range w.lines {
		e, _ := events.DecodeEnvelope(line)
		r, found := s.Decided.Find(e.Intent)
		text += fmt.Sprintln(r, found)
	}
	s = s.Clone()
	s.Decided.Generations = nil
	for _, session := range s.Sessions {
		session.Disarmed.Strikes = 0 // only a message counts those of a window that has ended
	}
	return text + dump(w.t, s)
}

func TestAnErasedLogGivesTheStateThatTheErasureLeft(t *testing.T) {
	t.Parallel()
	erased := map[events.Type]bool{}
	for seed := range byte(20) {
		w, r := newWorld(t, seed), rand.New(rand.NewPCG(uint64(seed), 1))
		var sent []protocol.Intent
		for range 4 {
			for range 60 {
				w.step(r, &sent)
			}
			call := pick(r, sent...)
			erasure := pick(r, events.LogErased{Calls: []protocol.IntentID{call.ID}}, events.LogErased{Owners: []protocol.Principal{protocol.LocalAgent}},
				events.LogErased{Sessions: []events.SessionRef{{Principal: protocol.LocalAgent, ID: call.Session}}})
			w.must(decide.Erase{By: w.operator(), LogErased: erasure})
			for i, line := range w.lines {
				if e, _ := events.DecodeEnvelope(line); e.Erasable() && erasure.Covers(e.Subject) {
					w.lines[i], erased[e.Type] = events.Erase(line), true
				}
			}
			if live, replayed := w.recalled(w.state), w.recalled(w.replay(projection.New())); live != replayed {
				t.Fatalf("seed %d: replayed:\n%s\nlive:\n%s", seed, replayed, live)
			}
		}
	}
	if len(erased) < 4 {
		t.Errorf("only these were erased: %v", erased)
	}
}

func TestALogGivesTheSameStateFromAnyStart(t *testing.T) {
	t.Parallel()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	for seed := range byte(10) {
		w, r := newWorld(t, seed), rand.New(rand.NewPCG(uint64(seed), 2))
		w.must(decide.Trust{By: w.operator(), Project: "/p", Files: []events.TrustedFile{{Scope: protocol.OriginProject, Digest: "d"}}})
		var sent []protocol.Intent
		var starts []events.Verified
		for i := range 200 {
			if w.step(r, &sent); i%10 == 0 {
				last, _ := events.DecodeEnvelope(w.lines[len(w.lines)-1])
				statement, err := w.state.Statement()
				start, startErr := events.Start(key, protocol.DefaultRealm, &last, statement)
				if err != nil || startErr != nil {
					t.Fatal(err, startErr)
				}
				starts = append(starts, start)
			}
		}
		for _, command := range []decide.Command{decide.Expire{}, decide.Drop{}} { // retention is longer than any ask or memory of ids
			w.now = w.state.Head.At.Add(time.Hour)
			w.must(command)
		}
		for _, start := range starts {
			state := projection.New()
			if err := state.Apply(start); err != nil {
				t.Fatal(err)
			}
			if live, replayed := dump(t, w.state), dump(t, w.replay(state)); live != replayed {
				t.Fatalf("seed %d: from event %d:\n%s\nlive:\n%s", seed, start.Seq, replayed, live)
			}
		}
	}
}
