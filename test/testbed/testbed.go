// Package testbed runs the built programs in throw-away homes, for the tests of
// any package.
package testbed

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Bed is a user's machine: a home directory with a project in it, and a home
// for an authority, which Serve starts.
type Bed struct {
	T testing.TB
	// Dir holds all of it.
	Dir, UserHome, Project string
	Home                   home.Dir
	// Env is the whole environment of the programs that it runs.
	Env []string
	// Server is the latest `authority serve`.
	Server *Process
}

// New lays out a machine. No authority runs on it yet, and none starts by itself.
func New(t testing.TB) *Bed {
	t.Helper()
	spareHome()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	b := &Bed{T: t, Dir: dir, UserHome: dir + "/home", Project: dir + "/home/project", Home: home.Dir(dir + "/authority")}
	b.Write(b.Project+"/.git/HEAD", "ref: refs/heads/main\n")
	b.Env = []string{
		"HOME=" + b.UserHome, "AUTHORITY_HOME=" + string(b.Home), "AUTHORITY_AUTOSTART=false",
		"PATH=" + Bin(t) + ":/usr/bin:/bin",
	}
	return b
}

// Serving returns a machine whose authority serves this global policy.
func Serving(t testing.TB, policy string, serveArgs ...string) *Bed {
	t.Helper()
	b := New(t)
	b.Write(b.Home.Policy(), policy)
	b.Serve(serveArgs...)
	return b
}

// With returns the same machine with more environment variables.
func (b *Bed) With(env ...string) *Bed {
	with := *b
	with.Env = slices.Concat(b.Env, env)
	return &with
}

// Write writes a file, and the folders above it. A service that watches the file
// never sees it empty or half written.
func (b *Bed) Write(path, text string) {
	b.T.Helper()
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = wholefile.Write(path, wholefile.Bytes([]byte(text)))
	}
	if err != nil {
		b.T.Fatal(err)
	}
}

// Command returns a command for "authority" or "agent-shim", run in the project.
func (b *Bed) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(Bin(b.T), program), args...)
	cmd.Dir, cmd.Env = b.Project, b.Env
	return cmd
}

// Start starts a program, with a pipe for its input.
func (b *Bed) Start(program string, args ...string) *Process {
	b.T.Helper()
	return Start(b.T, b.Command(program, args...))
}

// Feed starts a program with all its input.
func (b *Bed) Feed(stdin, program string, args ...string) *Process {
	b.T.Helper()
	cmd := b.Command(program, args...)
	cmd.Stdin = strings.NewReader(stdin)
	return Start(b.T, cmd)
}

// Try runs `authority` to its end.
func (b *Bed) Try(args ...string) Result {
	b.T.Helper()
	return b.Feed("", "authority", args...).Wait()
}

// Run runs `authority`, which must succeed, and returns its standard output.
func (b *Bed) Run(args ...string) string {
	b.T.Helper()
	result := b.Try(args...)
	if result.Exit != 0 {
		b.T.Fatalf("authority %q: %v", args, result)
	}
	return result.Stdout
}

// Serve starts the authority and waits until it serves.
func (b *Bed) Serve(args ...string) admin.Status {
	b.T.Helper()
	server := b.Feed("", "authority", append([]string{"serve", "--json"}, args...)...)
	b.Server = server
	b.T.Cleanup(func() {
		if b.T.Failed() {
			b.T.Logf("authority serve: %s", server.Output().Stderr)
		}
	})
	return Parse[admin.Status](b.T, server.Line())
}

// Stop stops the authority gracefully.
func (b *Bed) Stop() {
	b.T.Helper()
	b.Server.Signal(syscall.SIGTERM)
	if result := b.Server.Wait(); result.Exit != 0 {
		b.T.Fatalf("authority serve: %v", result)
	}
}

// Bash returns the intent of a shell command in the project.
func (b *Bed) Bash(session protocol.SessionID, command string) protocol.Intent {
	return protocol.Intent{Session: session, CWD: b.Project, Tool: "bash", Input: protocol.TextInput("command", command)}
}

// Asking starts `agent-shim ask`; Decision waits for what it prints.
func (b *Bed) Asking(in protocol.Intent) *Process {
	b.T.Helper()
	return b.Feed(JSON(b.T, in), "agent-shim", "ask")
}

// Ask runs `agent-shim ask` to its end.
func (b *Bed) Ask(in protocol.Intent) protocol.Decision {
	b.T.Helper()
	return b.Asking(in).Decision()
}

// Decision waits for `agent-shim ask` to end, and checks that its exit status
// agrees with what it printed.
func (p *Process) Decision() protocol.Decision {
	p.t.Helper()
	result := p.Wait()
	decision := Parse[protocol.Decision](p.t, result.Stdout)
	if want := map[bool]int{true: 0, false: 2}[decision.Result == protocol.Allow]; result.Exit != want {
		p.t.Fatalf("agent-shim ask: want exit %d, got %v", want, result)
	}
	return decision
}

// Client connects with a credentials file, until the test ends. The facts of
// its calls come from the test's own environment.
func (b *Bed) Client(credentials string) *client.Client {
	b.T.Helper()
	c, err := client.Connect(client.WithCredentials(credentials))
	if err != nil {
		b.T.Fatal(err)
	}
	b.T.Cleanup(c.Close)
	return c
}

// Agent connects as the local agent.
func (b *Bed) Agent() *client.Client { return b.Client(creds.LocalPath(b.Home, protocol.LocalAgent)) }

// Operator connects as the local operator.
func (b *Bed) Operator() *client.Client {
	return b.Client(creds.LocalPath(b.Home, protocol.LocalOperator))
}

// Admin connects as the local operator, for the requests that are not public.
func (b *Bed) Admin() *admin.Client {
	b.T.Helper()
	c, err := admin.Dial(context.Background(), func() (creds.File, error) { return creds.Local(b.Home, protocol.LocalOperator) })
	if err != nil {
		b.T.Fatal(err)
	}
	b.T.Cleanup(c.Close)
	return c
}

// Events returns the log's events of these types, or with none the whole log,
// having verified its chain.
func (b *Bed) Events(types ...events.Type) []events.Event {
	b.T.Helper()
	c := b.Admin()
	defer c.Close()
	var found []events.Event
	var head events.Head
	err := c.Read(context.Background(), 0, func(line []byte) error {
		e, err := events.Verify(head, line)
		if head = e.Head(); len(types) == 0 || slices.Contains(types, e.Type) {
			found = append(found, e.Event)
		}
		return err
	})
	if err != nil {
		b.T.Fatal(err)
	}
	return found
}

// OpenAsks waits until exactly n asks are open, and returns them.
func (b *Bed) OpenAsks(n int) []protocol.OpenAsk {
	b.T.Helper()
	c := b.Admin()
	defer c.Close()
	var asks []protocol.OpenAsk
	Eventually(b.T, "the right number of asks are open", func() bool {
		var err error
		asks, err = c.Asks(context.Background())
		return err == nil && len(asks) == n
	})
	return asks
}
