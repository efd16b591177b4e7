package shim

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/agent-authority/authority/internal/agent/mcp"
	"github.com/agent-authority/authority/internal/base/visible"
)

func runMCP(ctx context.Context, s streams, args []string) int {
	var server mcp.Server
	flags := flag.NewFlagSet("agent-shim mcp NAME [flags] -- CMD…", flag.ContinueOnError)
	flags.SetOutput(s.stderr)
	flags.StringVar(&server.Root, "root", "", "the project, in which the server is started (default: that of the working directory; none in / or the home)")
	flags.StringVar(&server.Agent, "agent", "", "the agent whose policy applies")
	flags.BoolVar(&server.Wait, "wait", false, "if a call needs a person and none is attached, wait for one")
	refuseSecondValues(flags)
	if at := slices.Index(args, "--"); at >= 0 {
		args, server.Command = args[:at], args[at+1:]
	}
	err := flags.Parse(args)
	if server.Name = flags.Arg(0); err == nil && server.Name != "" {
		err = flags.Parse(flags.Args()[1:])
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return exitNotAllowed
	case server.Name == "" || flags.NArg() > 0 || len(server.Command) == 0:
		fmt.Fprintln(s.stderr, "agent-shim mcp: give the server's name, then --, then its command; try: agent-shim mcp github -- github-mcp-server stdio")
		return exitNotAllowed
	}

	status, err := server.Run(ctx, s.stdin, s.stdout, s.stderr)
	if err == nil {
		return status
	}
	fmt.Fprintln(s.stderr, "agent-shim mcp:", visible.Line(err.Error()))
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return exitNotFound
	}
	return exitNotAllowed
}
