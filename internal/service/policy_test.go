package service

import (
	"context"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/service/chat"
	"github.com/agent-authority/authority/internal/service/notify"
	"github.com/agent-authority/authority/internal/service/settings"
	"github.com/agent-authority/authority/internal/service/supervisor"
)

type unobserved struct{}

func (unobserved) Loaded(*projection.State) {}
func (unobserved) Stored([]events.Verified) {}

// watching returns as much of a service as reads the policy, in an empty home.
func watching(t *testing.T) *service {
	s := &service{Config: Config{Home: home.Dir(t.TempDir()), Logger: slog.New(slog.DiscardHandler)}, decider: decide.New(redact.Key{})}
	s.notifier, s.links = notify.New(notify.Config{}, s.Logger, nil), supervisor.New(s.Home, s.enrolLink, s.Logger)
	s.chat = chat.New(chatDesk{s}, "", s.Home, s.Logger)
	var err error
	s.ledger, err = ledger.Open(t.Context(), ledger.Config{
		Load:    func(context.Context) (*projection.State, error) { return projection.New(), nil },
		Append:  func(context.Context, []events.Verified) error { return nil },
		Decider: s.decider, Now: time.Now, Logger: s.Logger,
	})
	if err != nil {
		t.Fatal(err)
	}
	go s.ledger.Run(t.Context(), unobserved{})
	return s
}

// A second edit in the same tick of the files' clock may leave their stamp as it was.
func TestAFileReadAsItWasWrittenIsReadAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// The clock, from the file's time: at first, when next read, and after the files are read.
		first, next, last time.Duration
		reads             int
	}{
		"written long ago":             {time.Hour, time.Hour, time.Hour, 1},
		"dated in the future":          {-time.Hour, -time.Hour, -time.Hour, 1},
		"just written":                 {0, 0, 0, 2},
		"held up in reading":           {0, 0, time.Second, 2},
		"held up after the stamp":      {0, time.Second, time.Second, 2},
		"held up until it was written": {-time.Second, 0, 0, 2},
	} {
		for _, file := range []func(home.Dir) string{home.Dir.Policy, home.Dir.Settings} {
			s := watching(t)
			if err := os.WriteFile(file(s.Home), []byte("{}"), 0o600); err != nil {
				t.Fatal(err)
			}
			seen := s.stamp()
			written := seen.settingsTime
			if written.IsZero() {
				written = seen.policy.Newest()
			}
			now, next, reads := c.first, c.next, 0
			s.policy.clock = func() time.Time {
				defer func() { now = next }()
				return written.Add(now)
			}
			s.Settings = func() (settings.Settings, error) {
				now, next, reads = c.last, c.last, reads+1
				return settings.Defaults(), nil
			}
			for range 2 {
				if err := s.refreshPolicy(time.Now().Add(time.Hour)); err != nil {
					t.Fatal(err)
				}
			}
			if reads != c.reads {
				t.Errorf("%s: %s was read %d times, want %d", name, file(""), reads, c.reads)
			}
		}
	}
}
