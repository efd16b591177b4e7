package events

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/jsonout"
)

// The ways in which a line fails to be the next event.
var (
	ErrMalformed  = errors.New("it is not a well-formed event")
	ErrSequence   = errors.New("it is missing or out of place")
	ErrBrokenHash = errors.New("its hash does not match: it, or an event before it, was changed")
)

// Hash is SHA-256(previous hash ‖ envelope ‖ SHA-256(data)).
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText writes h in hexadecimal.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText reads what MarshalText writes, and no other spelling: every
// changed bit of a line must show.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) || bytes.ContainsAny(text, "ABCDEF") {
		return errors.New("a hash is 64 hexadecimal digits, in lower case")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// A line is one JSON object: the envelope's members, then dataKey and the data,
// then hashKey, the hash and lineEnd. The envelope holds no nested object and a
// quote inside its strings is escaped, so the first dataKey is the right one.
const (
	dataKey    = `,"data":`
	hashKey    = `,"hash":"`
	lineEnd    = `"}`
	trailerLen = len(hashKey) + 2*sha256.Size + len(lineEnd)
)

// Seal makes d the event after prev. Its time is now, or prev's if the clock
// has gone back.
func Seal(prev Head, id ID, now time.Time, d Draft) (Verified, error) {
	at := now.UTC().Truncate(time.Microsecond)
	if at.Before(prev.At) {
		at = prev.At
	}
	e := Event{Data: d.Data, Envelope: Envelope{
		Seq: prev.Seq + 1, ID: id, Type: d.Data.Type(), Version: Version, At: at,
		Subject: d.Subject, Ignorable: vocabulary[d.Data.Type()].ignorable,
	}}

	const usualLine = 1024
	line, err := jsonout.AppendUnescaped(make([]byte, 0, usualLine), &e.Envelope)
	if err != nil {
		return Verified{}, fmt.Errorf("encoding the envelope of %s: %w", e.Type, err)
	}
	envelopeEnd := len(line) - len("}")
	if line, err = jsonout.AppendUnescaped(append(line[:envelopeEnd], dataKey...), d.Data); err != nil {
		return Verified{}, fmt.Errorf("encoding the data of %s: %w", e.Type, err)
	}
	e.Hash = chain(prev.Hash, line[:envelopeEnd], line[envelopeEnd+len(dataKey):])
	e.Line = slices.Clip(withTrailer(line, e.Hash))
	return Verified{Event: e}, nil
}

// Verify reads line as the event after prev, or as a log.start if there is no prev.
// Its errors name that event and wrap ErrMalformed, ErrSequence, ErrBrokenHash or
// ErrBadSignature.
func Verify(prev Head, line []byte) (Verified, error) {
	e, err := VerifyEnvelope(prev, line)
	if err == nil {
		if err = e.DecodeData(); err != nil {
			return Verified{}, fmt.Errorf("event %d: %w", e.Seq, err)
		}
	}
	return Verified{Event: e}, err
}

// VerifyEnvelope is Verify for a reader that needs the data of few events: it
// leaves Data nil until DecodeData is called.
func VerifyEnvelope(prev Head, line []byte) (Event, error) {
	e, err := DecodeEnvelope(line)
	if err == nil {
		envelope, data := parts(line)
		switch {
		case e.Type == TypeLogStart && prev.Seq == 0:
			err = checkStart(&e)
		case e.Seq != prev.Seq+1:
			err = fmt.Errorf("%w (event %d stands there)", ErrSequence, e.Seq)
		case chain(prev.Hash, envelope, data) != e.Hash:
			err = ErrBrokenHash
		case !e.Erasable() && e.IsErased():
			err = fmt.Errorf("%w: its data is erased, and only a call's may be", ErrMalformed)
		case e.At.Before(prev.At):
			err = fmt.Errorf("%w: its time is before that of the event before it", ErrMalformed)
		}
	}
	if err != nil {
		return Event{}, fmt.Errorf("event %d: %w", prev.Seq+1, err)
	}
	return e, nil
}

// Decode reads a line without checking its place in the chain.
func Decode(line []byte) (Event, error) {
	e, err := DecodeEnvelope(line)
	if err == nil {
		err = e.DecodeData()
	}
	return e, err
}

// DecodeEnvelope is Decode, but leaves Data nil until DecodeData is called.
func DecodeEnvelope(line []byte) (Event, error) {
	envelope, _ := parts(line)
	if envelope == nil {
		return Event{}, ErrMalformed
	}
	e := Event{Line: line}
	var closed [512]byte
	if err := json.Unmarshal(append(append(closed[:0], envelope...), '}'), &e.Envelope); err != nil {
		return Event{}, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if err := e.Hash.UnmarshalText(hashText(line)); err != nil {
		return Event{}, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return e, nil
}

func withTrailer(line []byte, hash Hash) []byte {
	return append(hex.AppendEncode(append(line, hashKey...), hash[:]), lineEnd...)
}

// hashText returns the hash in the trailer of a line that has one.
func hashText(line []byte) []byte {
	return line[len(line)-trailerLen+len(hashKey) : len(line)-len(lineEnd)]
}

// DecodeData sets Data from Line.
func (e *Event) DecodeData() (err error) {
	kind, known := vocabulary[e.Type]
	if !known || e.Version != Version {
		e.Data = Unknown{Name: e.Type}
		return nil
	}
	_, data := parts(e.Line)
	if _, erased := keptSum(data); erased {
		e.Data = Erased{Name: e.Type}
	} else if e.Data, err = kind.decode(data); err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return nil
}

// parts returns the two hashed parts of a line, or nil if it has not that shape.
func parts(line []byte) (envelope, data []byte) {
	end := len(line) - trailerLen
	if end < 0 || !bytes.HasPrefix(line[end:], []byte(hashKey)) || !bytes.HasSuffix(line, []byte(lineEnd)) {
		return nil, nil
	}
	envelope, data, found := bytes.Cut(line[:end], []byte(dataKey))
	if !found {
		return nil, nil
	}
	return envelope, data
}

func chain(prev Hash, envelope, data []byte) Hash {
	dataSum := sumOf(data)
	var scratch [512]byte
	return sha256.Sum256(append(append(append(scratch[:0], prev[:]...), envelope...), dataSum[:]...))
}
