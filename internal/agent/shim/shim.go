// Package shim is the agent-shim command. It starts on every tool call, so it
// imports nothing heavy and does nothing at start that it may not need.
package shim

import (
	"context"
	"flag"
	"fmt"
	"io"

	"github.com/agent-authority/authority/internal/base/onceflag"
	"github.com/agent-authority/authority/internal/base/version"
	"github.com/agent-authority/authority/internal/base/visible"
)

// exitBlocked is the status of anything but an allow. Hosts read 2 as a block,
// and most read 1 as leave to go on.
const exitBlocked = 2

// streams are the process's standard files.
type streams struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

type command struct {
	name, usage, summary string
	run                  func(ctx context.Context, s streams, args []string) int
}

func commands() []command {
	return []command{
		{"ask", "< INTENT", "have a tool call judged and logged; exit 0 only if it is allowed", runAsk},
		{"query", "< INTENT", "print what the policy would say; asks nobody and logs nothing", runQuery},
		{"exec", "[flags] -- CMD…", "run CMD if it is allowed, else exit 126", runExec},
		{"unconfined", "-- CMD…", "run CMD outside the sandbox; the agent's hook asks a person first", runUnconfined},
		{"confined", "PROFILE -- CMD…", "run CMD in a sandbox; a hook writes this", runConfined},
		{"mcp", "NAME [flags] -- CMD…", "run the MCP server CMD, and pass it only the calls that are allowed", runMCP},
		{"hook", "HOST < PAYLOAD", "answer an agent host's hook, in its own format", runHook},
		{"install", "HOST|--all", "put an agent host under the authority; --observe only watches", runInstall},
		{"uninstall", "HOST|--all", "take the hook out again", runUninstall},
	}
}

// Run runs the command line args and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	s := streams{stdin, stdout, stderr}
	if len(args) == 0 {
		usage(stderr)
		return exitBlocked
	}
	for _, c := range commands() {
		if c.name == args[0] {
			return c.run(ctx, s, args[1:])
		}
	}
	switch args[0] {
	case "help", "-h", "--help":
		usage(stdout)
		return 0
	case "tidy": // only a sandbox's own janitor runs it
		return runTidy(s)
	case "version", "--version":
		fmt.Fprintln(stdout, "agent-shim version", version.String())
		return 0
	}
	fmt.Fprintf(stderr, "agent-shim: unknown command \"%s\"\n\n", visible.Line(args[0]))
	usage(stderr)
	return exitBlocked
}

func usage(w io.Writer) {
	fmt.Fprint(w, "agent-shim asks the authority about an agent's tool calls.\n\n")
	for _, c := range commands() {
		fmt.Fprintf(w, "  agent-shim %-28s %s\n", c.name+" "+c.usage, c.summary)
	}
	fmt.Fprint(w, "\nAn intent is JSON, such as {\"tool\":\"bash\",\"input\":{\"command\":\"git push\"}}.\n")
}

// singleValue is an onceflag.Value as package flag wants it.
type singleValue struct{ onceflag.Value }

func (v *singleValue) IsBoolFlag() bool {
	_, is := v.Value.Value.(interface{ IsBoolFlag() bool })
	return is
}

// refuseSecondValues covers every flag of the set.
func refuseSecondValues(flags *flag.FlagSet) {
	usage := flags.Usage
	flags.VisitAll(func(f *flag.Flag) { f.Value = &singleValue{onceflag.Value{Value: f.Value}} })
	flags.Usage = func() {
		// The help names a flag's type and default by the type of its value.
		flags.VisitAll(func(f *flag.Flag) { f.Value = f.Value.(*singleValue).Value.Value })
		usage()
	}
}
