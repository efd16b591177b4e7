package service

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/service/bus"
	"github.com/agent-authority/authority/internal/service/policyfiles"
	"github.com/agent-authority/authority/protocol"
)

// lead begins to take requests. The ledger must be writing the log.
func (s *service) lead(ctx context.Context, admit func(context.Context, bus.Request)) (wrote []string, err error) {
	if wrote, err = s.begin(); err != nil {
		return nil, err
	}
	return wrote, s.bus.Serve(func(r bus.Request) { admit(ctx, r) })
}

// doLeadersDuties does what only one process may, until ctx ends.
func (s *service) doLeadersDuties(ctx context.Context) {
	var duties sync.WaitGroup
	for _, duty := range []func(context.Context){s.notify, s.links.Run, s.chat.Run, s.keepLog} {
		duties.Go(func() { duty(ctx) })
	}
	duties.Wait()
}

// begin brings the log up to date with the home and the clock, before any
// client is let in.
func (s *service) begin() (wrote []string, err error) {
	if s.ledger.View().Head.Seq == 0 {
		if wrote, err = s.writeStarter(); err != nil {
			return nil, err
		}
	} else {
		for _, file := range s.keys.Made {
			s.warnings = append(s.warnings, fmt.Sprintf("%s was missing, and has been made anew", file))
		}
	}
	local := decide.LocalKeys{Agent: s.keys.Local[protocol.LocalAgent], Operator: s.keys.Local[protocol.LocalOperator]}
	if err := s.ledger.Do(ledger.Step{Command: local}); err != nil {
		return nil, err
	}
	if s.node != nil { // its ledger has stored a checkpoint, to fence out the last leader
		return nil, errors.Join(s.seedPolicy(), s.ledger.Do(ledger.Step{Command: decide.RecordJudge{}}), s.ledger.Do(ledger.Step{Command: decide.Expire{}}))
	}
	for _, u := range policyfiles.Upgrade(s.Home, policyfiles.Once) {
		s.warnings = append(s.warnings, u.Lines()...)
	}
	if err := s.reloadPolicy(protocol.Service); err != nil {
		return nil, err
	}
	for _, command := range []decide.Command{decide.Expire{}, s.checkpoint(events.AtStart)} {
		if err := s.ledger.Do(ledger.Step{Command: command}); err != nil {
			return nil, err
		}
	}
	return wrote, s.journal.Sync()
}

// finish answers the requests under way, and signs the log if it is the writer.
func (s *service) finish() (err error) {
	writes := s.node == nil || s.node.stopServing()
	s.gates.close()
	if writes {
		if err := s.ledger.Do(ledger.Step{Command: s.checkpoint(events.AtStop)}); err != nil {
			s.Logger.Warn("stopping without a closing checkpoint", "error", err)
		}
	}
	if s.node != nil {
		err = s.node.resign()
	}
	_ = s.snapshotAfter(1) // it is only a cache
	return err
}

func (s *service) checkpoint(cause events.CheckpointCause) decide.Command {
	return decide.Checkpoint{Key: s.keys.Signing, Realm: s.first.Realm, Cause: cause}
}
