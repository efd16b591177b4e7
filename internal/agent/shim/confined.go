package shim

import (
	"context"
	"errors"
	"fmt"

	"github.com/agent-authority/authority/internal/agent/confine"
	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/protocol"
)

func runConfined(_ context.Context, s streams, args []string) int {
	if len(args) < 3 || args[1] != "--" {
		fmt.Fprintln(s.stderr, "agent-shim confined: a hook writes this, as `confined PROFILE -- CMD…`; to have a command judged, try: agent-shim exec -- CMD…")
		return exitNotAllowed
	}
	return runIn(s, args[0], args[2:])
}

func runIn(s streams, name string, argv []string) int {
	// A model may have typed the wrapper again. Another sandbox than the one named may be wider.
	if inside := confine.Inside(); inside != "" && inside == name {
		return become(s, argv)
	} else if inside != "" {
		return noSandbox(s, errors.New("it is in another already; give the command by itself, without `agent-shim confined`"))
	}
	box, err := confine.Load(name)
	if err != nil {
		return noSandbox(s, err)
	}
	status, err := confine.Run(name, box, argv, s.stderr)
	if err != nil {
		return noSandbox(s, err)
	}
	return status
}

func noSandbox(s streams, err error) int {
	fmt.Fprintln(s.stderr, "agent-shim: not run, since its sandbox did not start:", visible.Line(err.Error()))
	return exitNotAllowed
}

// execConfined runs a command that is allowed only confined: all of it, or what it wraps.
func execConfined(s streams, box *protocol.Sandbox, argv []string) int {
	name, err := confine.Save(box)
	if err != nil {
		return noSandbox(s, err)
	}
	if len(box.At) == 0 || box.At[0] == 0 {
		return runIn(s, name, argv)
	}
	line, err := confine.Wrap(shellquote.Command(argv), protocol.Bash, box, false)
	if err != nil {
		return noSandbox(s, err)
	}
	return become(s, []string{"/bin/sh", "-c", line})
}

// runUnconfined only runs the command. Its name in a line is what makes a hook ask.
func runUnconfined(_ context.Context, s streams, args []string) int {
	if len(args) < 2 || args[0] != "--" {
		fmt.Fprintln(s.stderr, "agent-shim unconfined: give the command after --, as in: agent-shim unconfined -- python3 fetch.py")
		return exitNotAllowed
	}
	return become(s, args[1:])
}

func runTidy(s streams) int {
	if err := confine.Tidy(s.stdin); err != nil {
		fmt.Fprintln(s.stderr, "agent-shim tidy:", err)
		return exitBlocked
	}
	return 0
}
