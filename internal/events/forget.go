package events

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agent-authority/authority/protocol"
)

// LogErased says that the data of some calls' earlier events is removed. The
// envelope's principal is who asked for that.
type LogErased struct {
	Calls    []protocol.IntentID `json:"calls,omitempty" redact:"-"`
	Sessions []SessionRef        `json:"sessions,omitempty" redact:"-"`
	// Owners are the principals all of whose calls are erased.
	Owners []protocol.Principal `json:"owners,omitempty" redact:"-"`
	Why    string               `json:"why,omitempty"`
	// Strikes has those of each window, which erased denials no longer show.
	Strikes map[SessionRef]int `json:"strikes,omitempty" redact:"-"`
}

// Covers reports whether l names the call that s is about.
func (l LogErased) Covers(s Subject) bool {
	return s.Intent != "" && (slices.Contains(l.Calls, s.Intent) || slices.Contains(l.Sessions, s.Ref()) || slices.Contains(l.Owners, s.Owner))
}

// Erasable reports whether the event's data is a call's, and so may be erased.
// Such an event can give a right, but never ends one.
func (e *Envelope) Erasable() bool { return e.Intent != "" && vocabulary[e.Type].erasable }

// Erased is the data of an event of which only the envelope is left.
type Erased struct{ Name Type }

// Type implements Data.
func (e Erased) Type() Type { return e.Name }

// Erased data is erasedKey, the SHA-256 of what stood there, and lineEnd.
const erasedKey = `{"erased":"`

// Erase returns line without its data. Its hash still holds.
func Erase(line []byte) []byte {
	envelope, data := parts(line)
	sum := sumOf(data)
	return fmt.Appendf(nil, "%s%s%s%x%s%s", envelope, dataKey, erasedKey, sum[:], lineEnd, line[len(line)-trailerLen:])
}

// IsErased reports whether the event's data is erased, without decoding it.
func (e *Event) IsErased() bool {
	_, data := parts(e.Line)
	_, erased := keptSum(data)
	return erased
}

// sumOf returns the SHA-256 of data, or of the data that was erased there.
func sumOf(data []byte) Hash {
	if sum, erased := keptSum(data); erased {
		return sum
	}
	return sha256.Sum256(data)
}

func keptSum(data []byte) (sum Hash, erased bool) {
	digits, erased := bytes.CutPrefix(data, []byte(erasedKey))
	erased = erased && bytes.HasSuffix(digits, []byte(lineEnd)) && sum.UnmarshalText(digits[:len(digits)-len(lineEnd)]) == nil
	return sum, erased
}

// LogStart stands in for all the events that retention has dropped. Its line has
// the number, time and hash of the last of them, so the chain goes on from it.
type LogStart struct {
	// Checkpoint signs that event and, through its cause, State.
	Checkpoint Checkpoint `json:"checkpoint"`
	// State is their fold, as package projection writes it.
	State json.RawMessage `json:"state,omitempty"`
}

func (s LogStart) cause() CheckpointCause {
	return CheckpointCause(fmt.Sprintf("state %x", sha256.Sum256(s.State)))
}

// Start returns the log.start that stands for the events through last, whose fold
// is state, in compact JSON.
func Start(key ed25519.PrivateKey, realm protocol.Realm, last *Event, state []byte) (Verified, error) {
	data := LogStart{State: state}
	data.Checkpoint = Sign(key, realm, last.Head(), data.cause())
	e, err := Seal(Head{Seq: last.Seq - 1}, last.ID, last.At, Draft{Subject: Subject{Principal: protocol.Service}, Data: data})
	if err != nil {
		return Verified{}, err
	}
	return Verify(Head{}, withTrailer(e.Line[:len(e.Line)-trailerLen], last.Hash))
}

// checkStart is what the hash is to any other event.
func checkStart(e *Event) error {
	if err := e.DecodeData(); err != nil {
		return err
	}
	start, known := e.Data.(LogStart)
	if !known || start.Checkpoint.Cause != start.cause() {
		return ErrBadSignature
	}
	return start.Checkpoint.Check(e.Head())
}

// LogDropped says that retention lets the log start with a log.start. Without it,
// a log that lacks its first events has lost them.
type LogDropped struct {
	Through Seq `json:"through"`
	// Start is the SHA-256 of that log.start's line.
	Start Hash `json:"start"`
	// Archived says that the events were copied to a folder first.
	Archived bool `json:"archived,omitempty"`
}

// Dropped returns the LogDropped that vouches for start.
func Dropped(start *Event) LogDropped {
	return LogDropped{Through: start.Seq, Start: sha256.Sum256(start.Line)}
}
