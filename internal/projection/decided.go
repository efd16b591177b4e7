package projection

import (
	"crypto/sha256"
	"slices"
	"time"
	"unique"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Remembered is how long an id keeps its decision: far longer than any client
// goes on retrying.
const Remembered = 15 * time.Minute

// Decided remembers recent decisions by their intent's id. There may be
// millions, so an entry is small, and they are forgotten a minute at a time.
type Decided struct {
	minutes []minute
	// Asks holds the ids of the latest asks to be settled, by which a late
	// answer that names only part of one is told what happened.
	Asks []protocol.IntentID
}

const maxSettledAsks = 256

type minute struct {
	end     time.Time
	entries map[intentKey]entry
}

// intentKey holds a ULID's text in place, so that it costs no allocation.
type intentKey [26]byte

type callKey [14]byte

type entry struct {
	call    callKey
	seq     events.Seq
	outcome unique.Handle[Outcome]
}

// Outcome is the part of a decision that many calls share.
type Outcome struct {
	// Decision has no id or sequence number.
	Decision protocol.Decision
	Owner    protocol.Principal
	By       protocol.Principal
	Nonce    string
}

// Recalled is a remembered decision.
type Recalled struct {
	Outcome
	call callKey
}

// IsOf reports whether the decision was of the call with this digest.
func (r Recalled) IsOf(call protocol.Digest) bool { return r.call == keyOfCall(call) }

// Find returns the decision of id, if it is remembered.
func (d *Decided) Find(id protocol.IntentID) (Recalled, bool) {
	if len(id) != len(intentKey{}) {
		return Recalled{}, false
	}
	key := keyOfIntent(id)
	for _, m := range slices.Backward(d.minutes) {
		if e, ok := m.entries[key]; ok {
			return e.recall(id), true
		}
	}
	return Recalled{}, false
}

func (e entry) recall(id protocol.IntentID) Recalled {
	r := Recalled{Outcome: e.outcome.Value(), call: e.call}
	r.Decision.ID, r.Decision.Seq = id, uint64(e.seq)
	return r
}

func (d *Decided) add(e *events.Envelope, call protocol.Digest, data events.DecisionMade) {
	if n := len(d.minutes); n == 0 || !e.At.Before(d.minutes[n-1].end) {
		d.minutes = append(d.minutes, minute{end: e.At.Add(time.Minute), entries: map[intentKey]entry{}})
	}
	outcome := Outcome{Owner: e.Owner, By: data.By, Nonce: data.Nonce, Decision: data.Decision("", 0)}
	d.minutes[len(d.minutes)-1].entries[keyOfIntent(e.Intent)] = entry{keyOfCall(call), e.Seq, unique.Make(outcome)}
}

func (d *Decided) forget(now time.Time) {
	for len(d.minutes) > 0 && now.Sub(d.minutes[0].end) >= Remembered {
		d.minutes = slices.Delete(d.minutes, 0, 1)
	}
}

func keyOfIntent(id protocol.IntentID) (key intentKey) {
	copy(key[:], id)
	return key
}

func keyOfCall(call protocol.Digest) callKey {
	sum := sha256.Sum256([]byte(call))
	return callKey(sum[:len(callKey{})])
}
