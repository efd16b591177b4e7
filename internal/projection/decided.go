package projection

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Remembered is how long an id keeps its decision: far longer than any client
// goes on retrying.
const Remembered = 15 * time.Minute

const (
	maxSettledAsks = 256
	// A generation is closed after this long, or with this many decisions.
	generationSpan = time.Minute
	generationSize = 4096
)

// Decided remembers recent decisions by their intent's id. There may be
// millions, so each takes 34 bytes, and they are forgotten a generation at a time.
type Decided struct {
	// Generations are oldest first. Only the last one, if it is open, changes.
	Generations []*Generation `json:"generations,omitempty"`
	// Asks holds the ids of the latest asks to be settled, by which a late
	// answer that names only part of one is told what happened.
	Asks []protocol.IntentID `json:"asks,omitempty"`
}

// Generation is the decisions of a short while.
type Generation struct {
	End      time.Time
	FirstSeq events.Seq
	// Outcomes holds what the decisions say, once for all that say the same.
	Outcomes []SharedDecision
	// Records holds a record for each decision, sorted by id. Ids grow with
	// time, so a new one nearly always goes at the end.
	Records []byte
}

// A record is an intent's id, the start of its call's digest, a sum of its session,
// its decision's sequence number less FirstSeq, and its index in Outcomes. The
// digest is keyed, so nobody can search for two calls that share its start.
const (
	idEnd      = 16
	callEnd    = idEnd + 8
	sessionEnd = callEnd + 4
	seqEnd     = sessionEnd + 4
	recordSize = seqEnd + 2
)

// SharedDecision is the part of a decision that many calls share.
type SharedDecision struct {
	// Decision has no id or sequence number.
	Decision protocol.Decision
	Owner    protocol.Principal
	By       protocol.Principal
	Nonce    string
}

// Recalled is a remembered decision.
type Recalled struct {
	SharedDecision
	call [callEnd - idEnd]byte
}

// IsOf reports whether the decision was of the call with this digest.
func (r Recalled) IsOf(call protocol.Digest) bool { return r.call == keyOfCall(call) }

// Find returns the decision of id, if it is remembered.
func (d *Decided) Find(id protocol.IntentID) (Recalled, bool) {
	key, ok := keyOfIntent(id)
	for i := len(d.Generations) - 1; ok && i >= 0; i-- {
		g := d.Generations[i]
		if at, found := g.search(key); found {
			record := g.Records[at : at+recordSize]
			r := Recalled{SharedDecision: g.outcome(record), call: [callEnd - idEnd]byte(record[idEnd:])}
			r.Decision.ID, r.Decision.Seq = id, uint64(g.FirstSeq)+uint64(binary.BigEndian.Uint32(record[sessionEnd:]))
			return r, true
		}
	}
	return Recalled{}, false
}

// search returns the offset at which the record of key is, or would go.
func (g *Generation) search(key [idEnd]byte) (at int, found bool) {
	count := len(g.Records) / recordSize
	compare := func(i int) int { return bytes.Compare(g.Records[i*recordSize:][:idEnd], key[:]) }
	if count == 0 || compare(count-1) < 0 {
		return len(g.Records), false
	}
	i, found := sort.Find(count, func(i int) int { return -compare(i) })
	return i * recordSize, found
}

func (d *Decided) add(e *events.Envelope, call protocol.Digest, data events.DecisionMade) {
	key, ok := keyOfIntent(e.Intent)
	if !ok {
		return // no client can send such an id again
	}
	g := d.open(e)
	var record [recordSize]byte
	callKey := keyOfCall(call)
	copy(record[:], key[:])
	copy(record[idEnd:], callKey[:])
	binary.BigEndian.PutUint32(record[callEnd:], sumOfSession(e.Ref()))
	binary.BigEndian.PutUint32(record[sessionEnd:], uint32(e.Seq-g.FirstSeq))
	g.setOutcome(record[:], sharedOf(e.Owner, data))
	at, _ := g.search(key)
	g.Records = slices.Insert(g.Records, at, record[:]...)
}

func sharedOf(owner protocol.Principal, data events.DecisionMade) SharedDecision {
	return SharedDecision{Owner: owner, By: data.By, Nonce: data.Nonce, Decision: data.Decision("", 0)}
}

func (g *Generation) outcome(record []byte) SharedDecision {
	return g.Outcomes[binary.BigEndian.Uint16(record[seqEnd:])]
}

func (g *Generation) setOutcome(record []byte, shared SharedDecision) {
	const lookBack = 64 // far enough to find the few that most calls share
	from := max(0, len(g.Outcomes)-lookBack)
	index := from + slices.Index(g.Outcomes[from:], shared)
	if index < from {
		index, g.Outcomes = len(g.Outcomes), append(g.Outcomes, shared)
	}
	binary.BigEndian.PutUint16(record[seqEnd:], uint16(index))
}

// erase forgets what the decisions of some calls said, but not that they were made.
func (d *Decided) erase(erasure events.LogErased) {
	calls, sessions, noCall := map[[idEnd]byte]bool{}, map[uint32]bool{}, keyOfCall("")
	for _, id := range erasure.Calls {
		key, valid := keyOfIntent(id)
		calls[key] = calls[key] || valid
	}
	for _, ref := range erasure.Sessions {
		sessions[sumOfSession(ref)] = true
	}
	for i, old := range d.Generations { // a clone shares it
		g := &Generation{End: old.End, FirstSeq: old.FirstSeq, Records: bytes.Clone(old.Records)}
		for record := range slices.Chunk(g.Records, recordSize) {
			shared := old.outcome(record)
			if calls[[idEnd]byte(record)] || sessions[binary.BigEndian.Uint32(record[callEnd:])] || slices.Contains(erasure.Owners, shared.Owner) {
				copy(record[idEnd:], noCall[:])
				shared = sharedOf(shared.Owner, erasedDecision)
			}
			g.setOutcome(record, shared)
		}
		d.Generations[i] = g
	}
}

func sumOfSession(ref events.SessionRef) uint32 {
	sum := sha256.Sum256([]byte(ref.String()))
	return binary.BigEndian.Uint32(sum[:])
}

// open returns the generation that takes a decision made by e.
func (d *Decided) open(e *events.Envelope) *Generation {
	if n := len(d.Generations); n > 0 {
		last := d.Generations[n-1]
		if e.At.Before(last.End) && len(last.Records) < generationSize*recordSize {
			return last
		}
		last.Records = bytes.Clone(last.Records) // without the room left to grow
	}
	d.Generations = append(d.Generations, &Generation{End: e.At.Add(generationSpan), FirstSeq: e.Seq})
	return d.Generations[len(d.Generations)-1]
}

func (d *Decided) forget(now time.Time) {
	for len(d.Generations) > 0 && now.Sub(d.Generations[0].End) >= Remembered {
		d.Generations = slices.Delete(d.Generations, 0, 1)
	}
}

func (d *Decided) clone() Decided {
	clone := Decided{Generations: slices.Clone(d.Generations), Asks: slices.Clone(d.Asks)}
	if n := len(d.Generations); n > 0 {
		last := *d.Generations[n-1]
		last.Outcomes, last.Records = slices.Clone(last.Outcomes), bytes.Clone(last.Records)
		clone.Generations[n-1] = &last
	}
	return clone
}

// keyOfIntent returns the 128 bits that a ULID spells, which must be in capitals.
func keyOfIntent(id protocol.IntentID) (key [idEnd]byte, ok bool) {
	key, err := ulid.ParseStrict(string(id))
	return key, err == nil && string(id) == strings.ToUpper(string(id))
}

// ValidID reports whether id is a ULID in its canonical spelling, the only one
// that is accepted, so that one id has one key.
func ValidID[ID ~string](id ID) bool {
	_, ok := keyOfIntent(protocol.IntentID(id))
	return ok
}

func keyOfCall(call protocol.Digest) [callEnd - idEnd]byte {
	sum := sha256.Sum256([]byte(call))
	return [callEnd - idEnd]byte(sum[:])
}
