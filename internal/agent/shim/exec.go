package shim

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/agent-authority/authority/internal/agent/confine"
	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/protocol"
)

// The statuses by which a shell says that a command could not be run.
const (
	exitNotAllowed = 126
	exitNotFound   = 127
)

func runExec(ctx context.Context, s streams, args []string) int {
	in := protocol.Intent{Tool: "bash", Host: "exec"}
	flags := flag.NewFlagSet("agent-shim exec", flag.ContinueOnError)
	flags.SetOutput(s.stderr)
	flags.StringVar((*string)(&in.Session), "session", "", "the session that the command belongs to (default: a fresh one)")
	flags.StringVar(&in.Agent, "agent", "", "the agent whose policy applies")
	flags.BoolVar(&in.Wait, "wait", false, "if it needs a person and none is attached, wait for one")
	refuseSecondValues(flags)
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return exitNotAllowed
	}
	argv := flags.Args()
	if len(argv) == 0 {
		fmt.Fprintln(s.stderr, "agent-shim exec: no command given; try: agent-shim exec -- git status")
		return exitNotAllowed
	}

	line := shellquote.Command(argv)
	in.Input, in.CanConfine = protocol.TextInput("command", line), confine.Works()
	decision := ask(ctx, s, in)
	if decision.Result != protocol.Allow {
		fmt.Fprintf(s.stderr, "agent-shim: not run (%s): %s\n", decision.Resolution, visible.Line(decision.Reason))
		return exitNotAllowed
	}
	if decision.Confined {
		return execConfined(s, decision.Sandbox, argv)
	}
	return become(s, argv)
}

// become replaces this process, which leaves the command's signals and exit status to it.
func become(s streams, argv []string) int {
	path, err := exec.LookPath(argv[0])
	if err == nil {
		err = syscall.Exec(path, argv, os.Environ())
	}
	fmt.Fprintln(s.stderr, "agent-shim:", visible.Line(err.Error()))
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return exitNotFound
	}
	return exitNotAllowed
}
