// Package events is the log's vocabulary: the envelope, the event types, the
// hash chain and the signed checkpoints. docs/log-format.md describes the bytes.
//
// Stored bytes are a promise. A new field must be optional and absent when
// unset, and a new type that a writer may safely skip must be ignorable.
package events

import (
	"time"

	"github.com/agent-authority/authority/protocol"
)

// Version is the format of the events that this release writes and reads.
const Version = 1

// Seq is an event's place in its log, from 1 and without gaps.
type Seq uint64

// ID is an event's ULID.
type ID string

// Type names a kind of event, such as "decision.made".
type Type string

// Data is the body of an event of one type.
type Data interface{ Type() Type }

// Subject says who acted, and on what.
type Subject struct {
	// Principal is the one who acted.
	Principal protocol.Principal `json:"principal"`
	// Owner is the principal whose session, grant or project this is about.
	Owner   protocol.Principal `json:"owner,omitempty"`
	Session protocol.SessionID `json:"session,omitempty"`
	Intent  protocol.IntentID  `json:"intent,omitempty"`
	// Redacted says that a secret was masked somewhere in the event.
	Redacted bool `json:"redacted,omitempty"`
}

// Ref returns the session that the event is about.
func (s Subject) Ref() SessionRef { return SessionRef{s.Owner, s.Session} }

// Envelope is everything of an event but its data.
type Envelope struct {
	Seq     Seq       `json:"seq"`
	ID      ID        `json:"id"`
	Type    Type      `json:"type"`
	Version int       `json:"v"`
	At      time.Time `json:"at"`
	Subject
	// Ignorable lets a writer that does not know the type go on without it.
	Ignorable bool `json:"ignorable,omitempty"`
}

// Draft is an event that has no place in the log yet.
type Draft struct {
	Subject
	Data Data
}

// Event is a stored event.
type Event struct {
	Envelope
	// Data is one of this package's event types, as a value. It is Unknown if
	// this release does not know the type or the version, and may be Erased.
	Data Data
	Hash Hash
	// Line is the event as stored, without a newline. Nobody may change it.
	Line []byte
}

// Head returns the head of a log that ends with e.
func (e *Event) Head() Head { return Head{Seq: e.Seq, Hash: e.Hash, At: e.At} }

// Verified is an event known to follow the one before it: only Seal and Verify
// make one.
type Verified struct {
	Event
	_ struct{}
}

// Head is the end of a log. The zero value is that of an empty one.
type Head struct {
	Seq  Seq       `json:"seq"`
	Hash Hash      `json:"hash"`
	At   time.Time `json:"at"`
}
