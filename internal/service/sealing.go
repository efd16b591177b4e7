package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/internal/projection"
)

const (
	// The log's newest events are sealed once they take sealBytes, or the first of
	// them is sealAge old.
	sealBytes = 64 << 20
	sealAge   = 24 * time.Hour
	// storeFormat is what a node tells the others that it can read.
	storeFormat = 2
)

// keepLog seals, drops and erases, for as long as this process leads. After a failure
// it waits longer each time, unless an erasure is logged.
func (s *service) keepLog(ctx context.Context) {
	const often, seldom = 250 * time.Millisecond, 5 * time.Minute
	defer s.logFault.Store(nil)
	var next time.Time
	var erased events.Seq
	for pause := often; wait.For(ctx, often); {
		if time.Now().Before(next) && erased == s.ledger.View().Erased {
			continue
		}
		if latest := s.ledger.View().Erased; latest != erased {
			erased, pause = latest, often
		}
		err := s.tendLog(ctx)
		if err == nil || errors.Is(err, journal.ErrErasedMeanwhile) || ctx.Err() != nil {
			next, pause = time.Time{}, often
			s.logFault.Store(nil)
			continue
		}
		s.Logger.Warn("cannot seal, drop or erase events just now", "error", err)
		s.logFault.Store(new(fmt.Sprintf("events cannot be sealed, dropped or erased just now: %v", err)))
		pause = min(2*pause, seldom)
		next = time.Now().Add(pause)
	}
}

func (s *service) tendLog(ctx context.Context) error {
	done := func(step journal.Step) { s.Logger.Debug("sealing", "step", step) }
	// A round after its Seal, so that the other nodes have read on in time.
	if err := s.journal.Sweep(ctx, done); err != nil || s.ledger.View().Fault != nil {
		return err
	}
	if _, sealed := s.journal.Bounds(); sealed < s.ledger.View().Erased {
		return s.carryOutErasures(ctx, done)
	}
	// A node that is not heard may be in the middle of its upgrade.
	if s.node != nil && slices.ContainsFunc(s.node.peers.Nodes(), func(n admin.Node) bool { return n.StoreFormat < storeFormat }) {
		return nil
	}
	start, dropErr := s.expire(ctx, done)
	size, since, err := s.journal.Unsealed(ctx)
	if err == nil && (start != nil || size >= sealBytes || size > 0 && s.Now().Sub(since) >= sealAge) {
		err = s.seal(ctx, nil, start, done)
	}
	return errors.Join(dropErr, err)
}

// seal signs the log first, so that nothing is removed before a signature covers
// the event that accounts for it.
func (s *service) seal(ctx context.Context, erasures journal.Erasures, start *events.Verified, done func(journal.Step)) error {
	if err := s.ledger.Do(ledger.Step{Command: s.checkpoint(events.AtInterval)}); err != nil {
		return err
	}
	return s.journal.Seal(ctx, erasures, start, done)
}

func (s *service) carryOutErasures(ctx context.Context, done func(journal.Step)) error {
	erasures, err := s.journal.Erasures(ctx)
	if err != nil {
		return err
	}
	start, err := s.startWithout(ctx, erasures)
	if err != nil {
		return err
	}
	return s.seal(ctx, erasures, start, done)
}

// erase logs an erasure, and returns its event. keepLog carries it out.
func (s *service) erase(r *request, body admin.Erase) (events.Seq, error) {
	if s.node != nil {
		for _, node := range s.node.peers.Nodes() {
			if node.Up && node.StoreFormat < storeFormat {
				return 0, fail.Invalid("node %d is an older release, which would stop at an erasure; upgrade it first", node.Node)
			}
		}
	}
	step := r.widening(decide.Erase{By: r.by, LogErased: body.LogErased}, body.Deadline)
	return ledger.GetAfter(s.ledger, step, func(state *projection.State, _ time.Time) (events.Seq, error) { return state.Erased, nil })
}

// erasedThrough returns an event up to which every erasure has left no trace in this home.
func (s *service) erasedThrough() events.Seq {
	if s.ledger.View().Erased == 0 {
		return 0
	}
	return min(s.journal.SweptThrough(), events.Seq(s.snapshotAt.Load()))
}

// logWarnings adds to status how the log is kept, and returns what is wrong with that.
func (s *service) logWarnings(status *admin.Status) (warnings []string) {
	if fault := s.logFault.Load(); fault != nil {
		status.LogFault, warnings = *fault, append(warnings, *fault)
	}
	erased := s.ledger.View().Erased
	if status.ErasedThrough = s.erasedThrough(); s.node == nil && status.ErasedThrough < erased {
		warnings = append(warnings, fmt.Sprintf("the erasure of event %d is not finished yet", erased))
	}
	for _, node := range status.Nodes {
		if node.Up && node.ErasedThrough < erased {
			warnings = append(warnings, fmt.Sprintf("node %d has not finished the erasure of event %d yet", node.Node, erased))
		}
	}
	return warnings
}
