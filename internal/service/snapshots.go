package service

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/internal/ledger/snapshot"
	"github.com/agent-authority/authority/internal/projection"
)

// snapshotEvery is about how many events a start after a crash has to replay.
const snapshotEvery = 25000

func (s *service) snapshots() snapshot.Store { return snapshot.Store{Home: s.Home, Key: s.keys.Secret} }

// load reads the state from the log, from the snapshot on if that is of this log.
func (s *service) load(ctx context.Context) (*projection.State, error) {
	state, err := s.snapshots().Read()
	if err == nil {
		from := state.Head
		if _, err = s.journal.Resume(ctx, from, state.Apply); !errors.Is(err, journal.ErrNotInLog) {
			s.snapshotAt.Store(uint64(from.Seq))
			return state, err
		}
	}
	if !errors.Is(err, fs.ErrNotExist) {
		s.Logger.Info("ignoring the snapshot, and replaying the whole log", "why", err)
	}
	s.snapshotAt.Store(0)
	state = projection.New()
	_, err = s.journal.Replay(ctx, state.Apply)
	return state, err
}

// snapshotAfter writes a snapshot if the log has grown by at least so many events
// since the last, or if that may hold what has been erased.
func (s *service) snapshotAfter(growth events.Seq) (err error) {
	at := events.Seq(s.snapshotAt.Load())
	if view := s.ledger.View(); view.Head.Seq < at+growth && view.Erased <= at {
		return nil
	}
	state := s.ledger.Copy()
	if state == nil {
		return nil // the ledger has reported its fault
	}
	if state.Erased > at { // first, since the snapshot is what says that the home is rid of the data
		err = s.chat.Forget()
	}
	if err == nil {
		err = s.snapshots().Write(state)
	}
	if err != nil {
		s.Logger.Warn("the next start will be slower", "error", err)
		return err
	}
	s.snapshotAt.Store(uint64(state.Head.Seq))
	return nil
}

// keepSnapshots runs apart from upkeep, which a large state would hold up.
func (s *service) keepSnapshots(ctx context.Context) {
	const often = 250 * time.Millisecond
	for pause := often; wait.For(ctx, pause); {
		if pause = often; s.snapshotAfter(snapshotEvery) != nil {
			pause = 10 * time.Second
		}
	}
}
