package restore

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/audit/verify"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/service/keys"
	"github.com/agent-authority/authority/protocol"
)

// atRestore is the cause of the checkpoint that follows log.restored.
const atRestore events.CheckpointCause = "restore"

const (
	// commitBytes is when a commit is full. One more event of the largest size
	// still fits in a message.
	commitBytes = 512 << 10
	// commitSpan keeps old events apart from newer ones: retention drops whole commits.
	commitSpan = time.Hour
)

// Journal is a log's store, with the contract of journal.Journal.
type Journal interface {
	Replay(ctx context.Context, apply func(events.Verified) error) (events.Head, error)
	Append(ctx context.Context, evs []events.Verified) error
}

// Terms say what the operator knows of an export.
type Terms struct {
	Pins verify.Pins
	// Complete vouches that no event came after the export's last. Otherwise
	// every grant, window, trust and remote principal ends.
	Complete bool
	// Unsigned accepts an export whose last events no signature covers.
	Unsigned bool
}

// Export is a log that has been verified, and that this release can serve.
type Export struct {
	verify.Result
	log      *source.Log
	complete bool
	// policy is the last of the authority's own policies.
	policy events.PolicyLoaded
	// lost are the drop and the erasures that the damage to a store took. Without them the
	// new log would never verify.
	lost []events.Data
}

// Check reads a whole export, and writes nothing.
func Check(ctx context.Context, log *source.Log, terms Terms) (*Export, error) {
	x := &Export{log: log, complete: terms.Complete}
	v := verify.Verifier{Pins: terms.Pins}
	var err error
	x.Result, err = v.Finish(log.Walk(ctx, func(e *events.Verified) error {
		if _, unknown := e.Data.(events.Unknown); unknown && !e.Ignorable {
			return &projection.UnknownEventError{Envelope: e.Envelope}
		}
		switch data := e.Data.(type) {
		case events.PolicyLoaded:
			if data.Settings != nil {
				x.policy = data
			}
		case events.LogStart:
			state, err := projection.StateAt(data)
			if err != nil {
				return err
			}
			if own := state.Policy.Own; own != nil {
				x.policy = own.PolicyLoaded
			}
		}
		return v.Add(&e.Event)
	}))
	switch unsigned := errors.Is(err, verify.ErrUnsigned); {
	case unsigned && !terms.Unsigned:
		return nil, fmt.Errorf("%w. If you made this export from a store whose signing key is lost, add --unsigned", err)
	case errors.Is(err, verify.ErrNoErasure) && x.Partial && x.Unsigned == 0: // the damage took the erasure
	case err != nil && !unsigned:
		return nil, err
	case x.Events == 0:
		return nil, errors.New("the export holds no event")
	case x.Partial && terms.Complete:
		return nil, errors.New("the export is the whole part of a damaged store, so it is not --complete: a lost event may have revoked something")
	}
	x.lost = v.Unaccounted()
	return x, nil
}

// Write stores the export in an empty journal of its realm, then log.restored
// and a checkpoint by key, and returns the head. After an error the journal may
// hold a part, and must be thrown away.
func (x *Export) Write(ctx context.Context, j Journal, realm protocol.Realm, key ed25519.PrivateKey, now time.Time) (events.Head, error) {
	if x.Realm != "" && x.Realm != realm {
		return events.Head{}, fmt.Errorf("the export is of the realm %q, not %q", x.Realm, realm)
	}
	if _, err := j.Replay(ctx, func(events.Verified) error { return errors.New("the log is not empty") }); err != nil {
		return events.Head{}, err
	}
	var commit []events.Verified
	size := 0
	end, err := x.log.Walk(ctx, func(e *events.Verified) error {
		if size >= commitBytes || size > 0 && e.At.Sub(commit[0].At) > commitSpan {
			if err := j.Append(ctx, commit); err != nil {
				return err
			}
			commit, size = nil, 0
		}
		commit, size = append(commit, *e), size+len(e.Line)
		return nil
	})
	if err == nil && end.Head.Hash != x.Head.Hash {
		err = errors.New("the export changed while it was being read")
	}
	if err == nil {
		err = j.Append(ctx, commit)
	}
	if err != nil {
		return events.Head{}, err
	}

	head := end.Head
	for _, data := range append([]events.Data{events.LogRestored{Complete: x.complete}}, x.lost...) {
		if head, err = add(ctx, j, head, now, protocol.LocalOperator, data); err != nil {
			return events.Head{}, err
		}
	}
	return add(ctx, j, head, now, protocol.Service, events.Sign(key, realm, head, atRestore))
}

func add(ctx context.Context, j Journal, prev events.Head, now time.Time, by protocol.Principal, data events.Data) (events.Head, error) {
	id := events.ID(ulid.MustNewDefault(now).String())
	e, err := events.Seal(prev, id, now, events.Draft{Subject: events.Subject{Principal: by}, Data: data})
	if err != nil {
		return events.Head{}, err
	}
	return e.Head(), j.Append(ctx, []events.Verified{e})
}

// Fill makes the export the log of a new cluster. It is a cluster.Filler.
func (x *Export) Fill(ctx context.Context, j *journal.Journal, realm protocol.Realm, k *keys.Keys) (events.Head, error) {
	return x.Write(ctx, j, realm, k.Signing, time.Now())
}

// Masked warns of each part of the log's last policy that held a secret. A new
// cluster serves that policy, but lacks the key to the secret.
func (x *Export) Masked() (warnings []string) {
	const remedy = "%s held a secret, which the log keeps masked, so a rule of it matches nothing until you run `authority policy reload`"
	for _, file := range x.policy.Files {
		if file.Sealed != "" {
			warnings = append(warnings, fmt.Sprintf(remedy, file.Path))
		}
	}
	if x.policy.Settings != nil && x.policy.Settings.SealedGuard != "" {
		warnings = append(warnings, fmt.Sprintf(remedy, "the guard's configuration"))
	}
	return warnings
}
