package journal

import (
	"bytes"
	"errors"

	"github.com/agent-authority/authority/internal/events"
)

// Check reads the store's files and returns a *DamageError if a record is bad or
// missing. Call it before the server starts: JetStream's own recovery cuts a file
// off at the first bad record, and would destroy the sound events behind it.
// Check leaves the hash chain to Replay.
func (l *StoreLock) Check() error {
	marks, err := readMark(l.dir)
	if err != nil {
		return err
	}
	v := verifier{noted: marks.mark}
	err = eachRecord(l.dir, func(commit []byte) error {
		v.head.Seq += events.Seq(bytes.Count(commit, []byte("\n")) + 1)
		return nil
	})
	return v.conclude(marks, err)
}

// Salvage is Replay without a server, and changes nothing: it calls apply with
// each event that is whole, and returns the last one's head. On a damaged store
// it does so too, and the error is a *DamageError.
func (l *StoreLock) Salvage(apply func(events.Verified) error) (events.Head, error) {
	marks, err := readMark(l.dir)
	if err != nil {
		return events.Head{}, err
	}
	v := verifier{noted: marks.mark, apply: apply}
	err = v.conclude(marks, eachRecord(l.dir, v.commit))
	return v.head, err
}

// conclude judges how a walk over the store's files ended.
func (v *verifier) conclude(marks *markFile, err error) error {
	if _, judged := errors.AsType[*DamageError](err); judged {
		return err
	}
	bad, isBad := errors.AsType[*badRecord](err)
	switch {
	case isBad && bad.final && marks.valid && v.head.Seq >= marks.Seq:
		// A crash or a full disk cut this write short, and nobody was told of it.
		return nil
	case isBad || errors.Is(err, errMissing):
		return v.damage(err)
	case err != nil:
		return err
	case v.head.Seq == 0 && marks.expectsEvents():
		return v.damage(errMissing)
	}
	return v.finish()
}
