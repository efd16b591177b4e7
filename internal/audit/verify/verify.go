// Package verify says whether a log is whole, and whose it is. Package source
// checks the chain and the signatures; this one checks who signed, and how far.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// ErrUnsigned says that an export's last events are in the chain, but that no
// signature covers them.
var ErrUnsigned = errors.New("no signature covers it or the events after it")

// maxKeyChanges bounds the changes of key that are listed.
const maxKeyChanges = 100

// Result is what a verification found. If the log is not whole it describes
// the part that was read.
type Result struct {
	Whole bool `json:"whole"`
	// FirstBad and Problem say where and why the log is not whole.
	FirstBad events.Seq `json:"first_bad,omitempty"`
	Problem  string     `json:"problem,omitempty"`

	Events events.Seq  `json:"events"`
	Head   events.Head `json:"head"`
	// From is the last event that retention dropped. Events counts those after it.
	From events.Head `json:"from,omitzero"`
	// Erased counts the events that lack their data, and Erasures the log.erased events.
	Erased      int            `json:"erased,omitempty"`
	Erasures    int            `json:"erasures,omitempty"`
	Realm       protocol.Realm `json:"realm,omitempty"`
	Checkpoints int            `json:"checkpoints"`
	// Key signed the last checkpoint, and Unsigned counts the events after that.
	Key        events.PublicKey `json:"key,omitempty"`
	Unsigned   events.Seq       `json:"unsigned"`
	KeyChanges []KeyChange      `json:"key_changes,omitempty"`
	// Restored is the latest log.restored event.
	Restored events.Seq `json:"restored,omitempty"`
	// Partial says that the file is all that was whole of a damaged store.
	Partial bool `json:"partial,omitempty"`
}

// KeyChange is a checkpoint signed by another key than the one before it.
type KeyChange struct {
	Seq  events.Seq       `json:"seq"`
	From events.PublicKey `json:"from"`
	To   events.PublicKey `json:"to"`
	// Restored says that a log.restored between the two explains the change.
	Restored bool `json:"restored"`
}

// Verifier follows the events of a walk. Set Pins before the first.
type Verifier struct {
	Pins Pins

	result Result
	// signed is the last event that a signature covers, or that is one; pinned
	// is the same for the pinned key.
	signed, pinned events.Seq
	// unexplained is the first change of key with no restore before it.
	unexplained *KeyChange
	absences    absences
}

// Run verifies a log. If it is not whole the error is a *source.Damage, which
// the Result describes too.
func Run(ctx context.Context, log *source.Log, pins Pins) (Result, error) {
	v := Verifier{Pins: pins}
	end, err := log.Skim(ctx, v.Add)
	if err == nil {
		err = log.CheckDisk()
	}
	return v.Finish(end, err)
}

// Add takes the next event. Its error is a *source.Damage.
func (v *Verifier) Add(e *events.Event) error {
	if e.Seq == v.Pins.Head.Seq && e.Hash != v.Pins.Head.Hash {
		return &source.Damage{First: e.Seq, Cause: errors.New("it is not the event that --head names: it, or an event before it, was rewritten")}
	}
	v.absences.add(e, &v.result)
	switch data := e.Data.(type) {
	case events.Checkpoint:
		return v.checkpoint(e.Seq, data)
	case events.LogStart:
		v.result.Realm = data.Checkpoint.Realm
	}
	if e.Type == events.TypeLogRestored {
		v.result.Restored = e.Seq
	}
	return nil
}

func (v *Verifier) checkpoint(seq events.Seq, c events.Checkpoint) error {
	r := &v.result
	if r.Realm != "" && c.Realm != r.Realm {
		return &source.Damage{First: seq, Cause: fmt.Errorf("it signs for the realm %.64q, and the checkpoints before it for %.64q", c.Realm, r.Realm)}
	}
	if r.Key != "" && c.Key != r.Key {
		change := KeyChange{Seq: seq, From: r.Key, To: c.Key, Restored: r.Restored > v.signed}
		if !change.Restored && v.unexplained == nil {
			v.unexplained = &change
		}
		if len(r.KeyChanges) < maxKeyChanges {
			r.KeyChanges = append(r.KeyChanges, change)
		}
	}
	r.Realm, r.Key, r.Checkpoints, v.signed = c.Realm, c.Key, r.Checkpoints+1, seq
	if c.Key == v.Pins.Key {
		v.pinned = seq
	}
	return nil
}

// Continues reports whether a signature by key would follow from the events so
// far without a change of key that needs explaining.
func (v *Verifier) Continues(key events.PublicKey) bool {
	return v.result.Key == "" || v.result.Key == key || v.result.Restored > v.signed
}

// Finish takes the results of the walk, and returns those of Run.
func (v *Verifier) Finish(end source.End, err error) (Result, error) {
	if closing := end.Closing; closing != nil {
		if v.result.Partial = closing.Partial; closing.Checkpoint != nil {
			err = v.checkpoint(end.Head.Seq, *closing.Checkpoint)
		}
	}
	r := &v.result
	r.Events, r.Head, r.Unsigned = end.Head.Seq-r.From.Seq, end.Head, end.Head.Seq-max(v.signed, r.From.Seq)
	if err == nil {
		err = v.vouch(end.Closing != nil)
	}
	if damage, ok := errors.AsType[*source.Damage](err); ok {
		r.FirstBad, r.Problem = damage.First, damage.Error()
	}
	r.Whole = err == nil
	return *r, err
}

// vouch judges a log whose chain is sound. A store may end in unsigned events,
// since it is signed at intervals; an export may not.
func (v *Verifier) vouch(export bool) error {
	switch r := &v.result; {
	case 0 < v.Pins.Head.Seq && v.Pins.Head.Seq < r.From.Seq:
		return &source.Damage{First: v.Pins.Head.Seq, Cause: fmt.Errorf("--head names it, and the log starts after event %d. "+
			"Pin a later head, or verify the archive and an export together", r.From.Seq)}
	case r.Head.Seq < v.Pins.Head.Seq:
		return &source.Damage{First: r.Head.Seq + 1, Cause: fmt.Errorf("it is missing: the log was shortened, since --head names event %d", v.Pins.Head.Seq)}
	case v.Pins.Key != "" && r.Key != v.Pins.Key:
		return &source.Damage{First: v.pinned + 1, Cause: v.wrongKey()}
	case v.Pins.Key == "" && v.unexplained != nil:
		return &source.Damage{First: v.unexplained.Seq, Cause: fmt.Errorf(
			"the signing key changes from %s to %s, and no restore explains that. If the authority's key was lost and made anew, pin the new one with --key",
			v.unexplained.From, v.unexplained.To)}
	case export && r.Unsigned > 0:
		return cmp.Or[error](v.absences.check(r, r.Head.Seq), &source.Damage{First: v.signed + 1, Cause: ErrUnsigned})
	}
	return v.absences.check(&v.result, v.signed)
}

func (v *Verifier) wrongKey() error {
	const unsigned = "the key that --key names has signed nothing from here on"
	switch r := &v.result; {
	case r.Key == "":
		return errors.New(unsigned)
	case v.pinned > 0 && r.Restored > v.pinned:
		return fmt.Errorf("%s. The log says that it was restored at event %d, under the key %s: if the operator confirms that key, pin it", unsigned, r.Restored, r.Key)
	default:
		return fmt.Errorf("%s: the log is signed by %s, so it was rewritten or is another authority's", unsigned, r.Key)
	}
}
