// Package mcp stands between an MCP client and a server on standard input and
// output, and passes on only the tool calls and resource reads that are allowed.
// It governs what the client asks for, and does not confine the server.
package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/agent-authority/authority/internal/agent/hook"
	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/protocol"
)

const (
	// noProject is the root where there is none, so that every file is outside it.
	noProject = "/var/empty"
	// grace is how long a server has to end once its client has gone, and again after SIGTERM.
	grace = 2 * time.Second
	// lastWords is how long the output of a server that has ended may pause. One of
	// its children may hold it open for good.
	lastWords = 200 * time.Millisecond
)

// Server is an MCP server to run and govern.
type Server struct {
	// Name is the server's in the rules.
	Name    string
	Command []string
	// Root may be empty. Agent and Wait are those of each intent.
	Root, Agent string
	Wait        bool
}

// Run runs the server to its end, and returns its exit status. If a signal to
// stop ended it, that ends this process too. An error says why it did not start.
func (s Server) Run(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	base, err := s.intent()
	if err != nil {
		return 0, err
	}
	if out, isFile := stdout.(*os.File); isFile {
		var stop context.CancelFunc
		ctx, stop = hook.WhileRead(ctx, out)
		defer stop()
	}
	output, theirs, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer output.Close()
	cmd := exec.Command(s.Command[0], s.Command[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = theirs, stderr, endsWithParent()
	if s.Root != "" {
		cmd.Dir = base.Root
	}
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, creds.EnvOperatorCreds+"=") || strings.HasPrefix(entry, creds.EnvCreds+"=")
	})
	input, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 8)
	for _, one := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGPIPE} {
		if !signal.Ignored(one) {
			signal.Notify(signals, one)
		}
	}
	defer signal.Stop(signals)
	runtime.LockOSThread() // for endsWithParent
	defer runtime.UnlockOSThread()
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return 0, err
	}

	asking, withdraw := context.WithCancel(ctx)
	p := &proxy{name: s.Name, base: base, server: &lines{w: input}, client: &lines{w: stdout}}
	ended, relayed := make(chan struct{}), make(chan struct{})
	go func() { p.fromClient(asking, stdin); input.Close() }()
	go func() { p.fromServer(draining{output, ended}); close(relayed) }()
	go supervise(ctx, cmd.Process, signals, ended)
	_ = cmd.Wait() // its state says how it ended
	close(ended)
	withdraw()
	_ = output.SetReadDeadline(time.Now().Add(lastWords)) // a pipe takes one
	<-relayed
	p.closeSession(ctx)
	return endLike(cmd.ProcessState), nil
}

// intent returns what all calls have in common.
func (s Server) intent() (protocol.Intent, error) {
	in := protocol.Intent{Tool: "mcp", Host: "mcp", Agent: s.Agent, Wait: s.Wait, Session: protocol.SessionID("mcp-" + strings.ToLower(rand.Text()[:12]))}
	if s.Name != strings.TrimSpace(s.Name) || strings.ContainsAny(s.Name, ":*?()") {
		return in, fmt.Errorf("no rule could name the server %q: leave out : * ? ( ) and blanks at its ends", s.Name)
	}
	env, err := facts.FromEnvironment()
	if err != nil {
		return in, err
	}
	// No shell stands between a client's settings and this program, to expand a "~".
	if in.CWD, err = filepath.Abs(pathtext.ExpandHome(s.Root, env.Home)); err != nil {
		return in, err
	}
	actual, _ := filepath.EvalSymlinks(in.CWD)
	home, _ := filepath.EvalSymlinks(env.Home)
	switch info, err := os.Stat(actual); {
	case err != nil || !info.IsDir():
		return in, fmt.Errorf("%s is not a folder", in.CWD)
	case s.Root != "":
		in.Root = in.CWD
	case pathtext.Wide(actual, cmp.Or(home, env.Home)): // where desktop programs start their servers
		in.Root = noProject
	default:
		in.Root = facts.Root(in.CWD)
	}
	return in, nil
}

// supervise passes signals on, and stops a server that outlasts ctx.
func supervise(ctx context.Context, server *os.Process, signals <-chan os.Signal, ended <-chan struct{}) {
	var late <-chan time.Time
	for gone, next := ctx.Done(), syscall.SIGTERM; ; {
		select {
		case one := <-signals:
			if one != syscall.SIGPIPE { // that is about a write of ours
				_ = server.Signal(one) // it may have just ended
			}
		case <-gone:
			gone, late = nil, time.Tick(grace)
		case <-late:
			_ = server.Signal(next)
			next = syscall.SIGKILL
		case <-ended:
			return
		}
	}
}

// draining reads a server's output. Once that has ended, a pause ends the output too.
type draining struct {
	file  *os.File
	ended <-chan struct{}
}

func (d draining) Read(p []byte) (int, error) {
	select {
	case <-d.ended:
		_ = d.file.SetReadDeadline(time.Now().Add(lastWords)) // a pipe takes one
	default:
	}
	return d.file.Read(p)
}

// endLike dies of the signal that the server died of. Go would answer the other
// signals with a stack trace or not at all, so for those it returns a shell's status.
func endLike(state *os.ProcessState) int {
	status, _ := state.Sys().(syscall.WaitStatus)
	if !status.Signaled() {
		return state.ExitCode()
	}
	if one := status.Signal(); one == syscall.SIGHUP || one == syscall.SIGINT || one == syscall.SIGTERM || one == syscall.SIGKILL {
		signal.Reset(one)
		_ = syscall.Kill(os.Getpid(), one)
		time.Sleep(time.Second) // another thread may be the one to take it
	}
	return 128 + int(status.Signal())
}
