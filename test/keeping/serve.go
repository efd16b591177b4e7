// Package keeping tests how a log is sealed, dropped and erased, for a single server
// and for a cluster. Its authorities run in the test's own program, so that their
// clock can be put forward, and they can be killed at an exact step.
package keeping

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/service"
	"github.com/agent-authority/authority/internal/service/settings"
	"github.com/agent-authority/authority/test/testbed"
)

const controlsVariable = "KEEPING_TEST_CONTROLS"

// Controls is a folder that steers some authorities. The file "ahead" says how far
// their clock is put forward, and "die" the step after which one of them is killed.
type Controls string

func (c Controls) path(name string) string { return filepath.Join(string(c), name) }

// Serve starts an authority in the home of b.
func (c Controls) Serve(b *testbed.Bed) *testbed.Process {
	program, _ := os.Executable() // Start reports a missing one
	cmd := exec.Command(program)
	cmd.Env = b.With(controlsVariable + "=" + string(c)).Env
	p := testbed.Start(b.T, cmd)
	b.T.Cleanup(func() {
		if b.T.Failed() {
			b.T.Log(p.Output().Stderr)
		}
	})
	return p
}

// Pass puts the clock forward.
func (c Controls) Pass(b *testbed.Bed, span time.Duration) {
	b.Write(c.path("ahead"), (c.ahead() + span).String())
}

func (c Controls) ahead() time.Duration {
	text, _ := os.ReadFile(c.path("ahead"))
	span, _ := time.ParseDuration(string(text)) // without the file, it is 0
	return span
}

// Write reads the authority's diagnostics, and kills it at the step.
func (c Controls) Write(line []byte) (int, error) {
	if _, step, is := strings.Cut(string(line), " step="); is {
		if fatal, _ := os.ReadFile(c.path("die")); step == fmt.Sprintf("%q\n", fatal) && os.Remove(c.path("die")) == nil {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	} else if strings.Contains(string(line), "level=DEBUG") {
		return len(line), nil
	}
	return os.Stderr.Write(line)
}

// ServeIfAsked does not return in a process that Serve started. TestMain calls it.
func ServeIfAsked() {
	c := Controls(os.Getenv(controlsVariable))
	if c == "" {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	dir, err := home.Find()
	if err == nil {
		err = service.Run(ctx, service.Config{
			Home: dir, Settings: func() (settings.Settings, error) { return settings.Load(dir, nil) },
			Logger: slog.New(slog.NewTextHandler(c, &slog.HandlerOptions{Level: slog.LevelDebug})),
			Now:    func() time.Time { return time.Now().Add(c.ahead()) },
		})
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
