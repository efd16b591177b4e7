// Package service is the running authority: it opens the home, replays the log,
// and answers the bus. Deciding is package decide's job, storing the ledger's,
// and waiting for links and people the chain's.
package service

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-authority/authority/internal/chain"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/internal/service/bus"
	"github.com/agent-authority/authority/internal/service/chat"
	"github.com/agent-authority/authority/internal/service/cluster"
	"github.com/agent-authority/authority/internal/service/keys"
	"github.com/agent-authority/authority/internal/service/monitor"
	"github.com/agent-authority/authority/internal/service/notify"
	"github.com/agent-authority/authority/internal/service/settings"
	"github.com/agent-authority/authority/internal/service/supervisor"
)

// Config says how to run an authority.
type Config struct {
	Home home.Dir
	// Settings reads the settings: at the start, and when their file changes.
	Settings func() (settings.Settings, error)
	Logger   *slog.Logger
	// Now is the clock of events and expiry; by default the system's.
	Now func() time.Time
	// Ready, if set, is called once clients are served.
	Ready func(Started)
	// Program, if set, lets an operator restart the authority.
	Program Program
	// Arriving is the file that Program.Become handed on, if this is a restart.
	Arriving *os.File
}

// Started describes an authority that has just begun to serve.
type Started struct {
	admin.Status
	// Wrote lists the starter policy's files, on a first start.
	Wrote []string
}

// service is one run of an authority on its store. A process has another after a
// write to the store has failed.
type service struct {
	Config
	*process
	// first is the settings as they were at the start; some need a restart.
	first     settings.Settings
	startedAt time.Time
	built     time.Time
	// stop ends the run, as the end of its context does.
	stop context.CancelFunc

	keys     *keys.Keys
	bus      *bus.Bus
	journal  *journal.Journal
	decider  *decide.Decider
	ledger   *ledger.Ledger
	desk     *chain.Desk
	notifier *notify.Notifier
	links    *supervisor.Supervisor
	chat     *chat.Chat
	monitor  *monitor.Monitor
	// node is nil for a single server.
	node   *node
	policy policyWatch
	gates  gates
	pool   pool
	// snapshotAt is the last event in the latest snapshot.
	snapshotAt atomic.Uint64
	// logFault is why keepLog last failed, or nil.
	logFault atomic.Pointer[string]
	// warnings are those of the start.
	warnings   []string
	metricsURL string
}

// run opens the store and serves, until ctx ends or s.stop is called.
func (s *service) run(ctx context.Context, lock *journal.StoreLock) error {
	ctx, s.stop = context.WithCancel(ctx)
	defer s.stop()
	s.pool = newPool(ctx)
	err := s.open(ctx, lock)
	if s.bus != nil {
		defer s.bus.Close()
	}
	if err != nil {
		return err
	}
	return errors.Join(s.serve(ctx), s.journal.Close())
}

// serve replays the log and answers requests. The ledger outlives everything
// that uses it, so that the last thing stored is the closing checkpoint.
func (s *service) serve(ctx context.Context) error {
	if err := s.assemble(ctx); err != nil {
		return err
	}
	var loop, workers sync.WaitGroup
	loopCtx, stopLoop := context.WithCancel(context.WithoutCancel(ctx))
	loop.Go(func() { s.ledger.Run(loopCtx, s.desk) })
	defer loop.Wait()
	defer stopLoop()

	// A single server leads for its whole run, and a node for a term at a time.
	var wrote []string
	var err error
	if s.node == nil {
		wrote, err = s.lead(ctx, s.admit)
	} else {
		err = s.node.join(ctx)
	}
	if err != nil && s.node == nil && s.reopened && s.bus.Writable().Err() != nil {
		err = s.bus.Serve(func(r bus.Request) { s.admit(ctx, r) }) // to tell why it denies, until the next try
	}
	if err != nil {
		return err
	}
	stopMetrics, err := s.serveMetrics()
	if err != nil {
		return err
	}
	defer stopMetrics()
	if err := s.bus.Open(); err != nil {
		return err
	}
	s.arriving.Close()
	workers.Go(s.desk.Run)
	workers.Go(func() { s.reopenWithRoom(ctx) })
	workers.Go(func() { s.upkeep(ctx) })
	workers.Go(func() { s.keepSnapshots(ctx) })
	if s.node != nil {
		loop.Go(func() { s.node.attend(loopCtx) })
		workers.Go(func() { s.node.serveTerms(ctx) })
	} else {
		workers.Go(func() { s.doLeadersDuties(ctx) })
		if s.Ready != nil {
			s.Ready(Started{Status: s.ownStatus(), Wrote: wrote})
		}
	}

	<-ctx.Done()
	s.expectAgain()
	workers.Wait()
	return s.finish()
}

// assemble makes the parts that work with the journal. None of them runs yet.
func (s *service) assemble(ctx context.Context) (err error) {
	if s.first.MetricsListen != "" {
		s.monitor = monitor.New()
	}
	s.decider = decide.New(s.keys.Secret)
	s.notifier = notify.New(s.first.Notify, s.Logger, nil)
	s.chat = chat.New(chatDesk{s}, s.first.Realm, s.Home, s.Logger)
	config := ledger.Config{Load: s.loadIfWritable, Append: s.appendIfWritable, Decider: s.decider, Now: s.Now, Logger: s.Logger, Probe: s.checkpoint(events.AtStart)}
	if s.node != nil {
		config.Load, config.Shared = s.node.load, s.node
	}
	if s.ledger, err = ledger.Open(ctx, config); err != nil {
		return err
	}
	reach, attendedFile := cluster.Reach{Bus: s.bus}, s.Home.Path("attended")
	if n := s.node; n != nil {
		n.peers, err = cluster.Meet(s.bus.Log(), n.member, n.describe)
		reach.Peers, attendedFile = n.peers, ""
	}
	s.desk = chain.New(ctx, s.first.Realm, s.chat.Before(reach), s.ledger, s.decider, attendedFile)
	s.links = supervisor.New(s.Home, s.enrolLink, s.Logger)
	s.desk.Starting = s.links.Starting
	return err
}
