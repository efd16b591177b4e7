// Package service is the running authority: it opens the home, replays the log,
// and answers the bus. Deciding is package decide's job, storing the ledger's,
// and waiting for links and people the chain's.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-authority/authority/internal/admin"
	"github.com/agent-authority/authority/internal/bus"
	"github.com/agent-authority/authority/internal/chain"
	"github.com/agent-authority/authority/internal/decide"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/home"
	"github.com/agent-authority/authority/internal/journal"
	"github.com/agent-authority/authority/internal/keys"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/monitor"
	"github.com/agent-authority/authority/internal/notify"
	"github.com/agent-authority/authority/internal/settings"
	"github.com/agent-authority/authority/internal/version"
	"github.com/agent-authority/authority/protocol"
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
}

// Started describes an authority that has just begun to serve.
type Started struct {
	admin.Status
	// Wrote lists the starter policy's files, on a first start.
	Wrote []string
}

// service is one run of an authority.
type service struct {
	Config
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
	monitor  *monitor.Monitor
	policy   policyWatch
	gates    gates
	// snapshotAt is the last event in the latest snapshot.
	snapshotAt atomic.Uint64
	// warnings are those of the start.
	warnings   []string
	metricsURL string
}

// Run serves until ctx ends or an operator stops it. It refuses a home that is
// in use, and a log that is not whole.
func Run(ctx context.Context, config Config) error {
	if config.Now == nil {
		config.Now = time.Now
	}
	s := &service{Config: config, startedAt: config.Now().UTC(), built: version.Built()}
	ctx, s.stop = context.WithCancel(ctx)
	defer s.stop()

	var err error
	if s.first, err = config.Settings(); err != nil {
		return err
	}
	if err := config.Home.Make(); err != nil {
		return err
	}
	lock, err := journal.Lock(config.Home)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := lock.Check(); err != nil {
		return err
	}
	if s.keys, err = keys.Ensure(config.Home, s.first.Realm); err != nil {
		return err
	}
	s.bus, err = bus.Start(bus.Options{
		Home: config.Home, Realm: s.first.Realm, Listen: s.first.Listen, Advertise: s.first.Advertise,
		TLS: s.keys.TLS, Lookup: s.lookup, Logger: config.Logger,
	})
	if err != nil {
		return err
	}
	defer s.bus.Close()
	if s.journal, err = journal.Open(ctx, s.bus.Log(), config.Home, s.first.Realm); err != nil {
		return err
	}
	return errors.Join(s.serve(ctx), s.journal.Close())
}

// serve replays the log and answers requests. The ledger outlives everything
// that uses it, so that the last thing stored is the closing checkpoint.
func (s *service) serve(ctx context.Context) (err error) {
	if s.first.MetricsListen != "" {
		s.monitor = monitor.New()
	}
	s.decider = decide.New(s.keys.Secret)
	s.ledger, err = ledger.Open(ctx, ledger.Config{
		Load: s.load, Append: s.append, Decider: s.decider, Now: s.Now, Logger: s.Logger, Probe: s.checkpoint(events.AtStart),
	})
	if err != nil {
		return err
	}
	s.desk = chain.New(ctx, s.first.Realm, s.bus, s.ledger, s.decider)
	s.notifier = notify.New(s.first.Notify, s.Logger, nil)

	var loop, workers sync.WaitGroup
	loopCtx, stopLoop := context.WithCancel(context.WithoutCancel(ctx))
	loop.Go(func() { s.ledger.Run(loopCtx, s.desk) })
	defer loop.Wait()
	defer stopLoop()

	wrote, err := s.begin()
	if err != nil {
		return err
	}
	stopMetrics, err := s.serveMetrics()
	if err != nil {
		return err
	}
	defer stopMetrics()
	err = s.bus.Serve(func(r bus.Request) { s.admit(ctx, r) })
	if err == nil {
		err = s.bus.Open()
	}
	if err != nil {
		return err
	}
	workers.Go(s.desk.Run)
	workers.Go(func() { s.upkeep(ctx) })
	workers.Go(func() { s.keepSnapshots(ctx) })
	workers.Go(func() { s.notify(ctx) })
	if s.Ready != nil {
		s.Ready(Started{Status: s.ownStatus(), Wrote: wrote})
	}

	<-ctx.Done()
	workers.Wait()
	s.gates.close()
	if err := s.ledger.Do(ledger.Step{Command: s.checkpoint(events.AtStop)}); err != nil {
		s.Logger.Warn("stopping without a closing checkpoint", "error", err)
	}
	s.snapshotAfter(1)
	return nil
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
	if err := s.reloadPolicy(protocol.Service, true); err != nil {
		return nil, err
	}
	for _, command := range []decide.Command{decide.Expire{}, s.checkpoint(events.AtStart)} {
		if err := s.ledger.Do(ledger.Step{Command: command}); err != nil {
			return nil, err
		}
	}
	return wrote, s.journal.Sync()
}

func (s *service) checkpoint(cause events.CheckpointCause) decide.Command {
	return decide.Checkpoint{Key: s.keys.Signing, Realm: s.first.Realm, Cause: cause}
}

// lookup tells the bus who holds a key.
func (s *service) lookup(key string) (bus.Identity, bool) {
	p, _ := s.ledger.View().Principals.ByKey(key)
	return bus.Identity{Name: p.Name, Role: p.Role, ExpiresAt: p.ExpiresAt}, p.Live(s.Now())
}
