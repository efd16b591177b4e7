// Package supervisor runs the programs of the links that the settings name: it starts
// each with its key, starts it again when it ends, and stops it with the service.
package supervisor

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

const (
	// The pause before a new start doubles from firstPause to longestPause. A run that
	// outlasts the longest makes it short again.
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
	// startTime is how long asks wait for a link's first start.
	startTime = 5 * time.Second
)

// Enrol registers a link's key, and returns the path of its credentials file.
type Enrol func(protocol.Principal) (path string, err error)

// Supervisor holds the links of the settings. They run while Run does.
type Supervisor struct {
	home    home.Dir
	enrol   Enrol
	logger  *slog.Logger
	changed chan struct{}

	mu    sync.Mutex
	links map[protocol.Principal]*link
}

type link struct {
	argv []string
	// dueAt is when it was to start.
	dueAt  time.Time
	status admin.Link
}

// New returns a Supervisor without links.
func New(dir home.Dir, enrol Enrol, logger *slog.Logger) *Supervisor {
	return &Supervisor{home: dir, enrol: enrol, logger: logger, changed: make(chan struct{}, 1)}
}

// Configure sets each link's command. One whose command is the same keeps running.
func (s *Supervisor) Configure(commands map[protocol.Principal][]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	links := map[protocol.Principal]*link{}
	for name, argv := range commands {
		if links[name] = s.links[name]; links[name] == nil || !slices.Equal(links[name].argv, argv) {
			links[name] = &link{argv: argv, dueAt: time.Now(), status: admin.Link{Name: name, Supervised: true, State: admin.LinkStarting}}
		}
	}
	s.links = links
	wait.Wake(s.changed)
}

// Run keeps the links running until ctx ends, and returns once they have stopped.
func (s *Supervisor) Run(ctx context.Context) {
	running := map[*link]func(){}
	for more := true; more; {
		more = ctx.Err() == nil
		s.mu.Lock()
		links := maps.Clone(s.links)
		s.mu.Unlock()
		for l, stop := range running {
			if !more || !slices.Contains(slices.Collect(maps.Values(links)), l) {
				stop()
				delete(running, l)
			}
		}
		for name, l := range links {
			if more && running[l] == nil {
				ctx, cancel := context.WithCancel(ctx)
				var kept sync.WaitGroup
				kept.Go(func() { s.keep(ctx, name, l) })
				running[l] = func() { cancel(); kept.Wait() }
			}
		}
		wait.On(ctx, s.changed)
	}
}

func (s *Supervisor) keep(ctx context.Context, name protocol.Principal, l *link) {
	note := func(change func(*admin.Link)) {
		s.mu.Lock()
		defer s.mu.Unlock()
		change(&l.status)
	}
	note(func(status *admin.Link) { l.dueAt, status.State, status.Fault = time.Now(), admin.LinkStarting, "" })
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		credentials, err := s.enrol(name)
		if err == nil {
			err = run(ctx, l.argv, s.home, credentials, func(pid int) {
				note(func(status *admin.Link) { status.State, status.PID = admin.LinkStarting, pid })
			})
			_ = os.Remove(credentials) // it lies among the home's other keys
		}
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		s.logger.Warn("a link is down", "link", name, "error", err, "next try in", pause)
		note(func(status *admin.Link) {
			status.State, status.PID, status.Fault = admin.LinkRestarting, 0, err.Error()
		})
		if !wait.For(ctx, pause) {
			return
		}
		note(func(status *admin.Link) { status.Restarts++ })
	}
}

// Starting reports whether a link has only just been due to start, and has not failed to.
func (s *Supervisor) Starting(name protocol.Principal) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.links[name]
	return l != nil && l.status.Fault == "" && time.Since(l.dueAt) < startTime
}

// Links describes the programs. Whether one has connected is not known here.
func (s *Supervisor) Links() map[protocol.Principal]admin.Link {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := map[protocol.Principal]admin.Link{}
	for name, l := range s.links {
		all[name] = l.status
	}
	return all
}
