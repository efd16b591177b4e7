package hook

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/agent/hosts"
	"github.com/agent-authority/authority/protocol"
)

// agentMarks are the variables that hosts set for the commands that their agents run.
var agentMarks = []string{
	"CLAUDECODE", "CODEX_THREAD_ID", "CODEX_SANDBOX", "GEMINI_CLI", "PI_CODING_AGENT", "OPENCODE", "DSH_SHELL", "COPILOT_CLI", "QWEN_CODE", "CURSOR_AGENT",
}

// process is one that the hook descends from, as it was started.
type process struct {
	parent    int
	args, env []string
}

// tellPrompts passes on the user's prompts. It comes before a call is judged, so that a
// link that is asked about the call has them.
func tellPrompts(ctx context.Context, c *client.Client, e hosts.Event) {
	p := e.Prompts
	if p.Typed == nil || e.Base.Observe {
		return
	}
	_ = c.Prompt(ctx, p.Session, p.Parent, func() []protocol.Prompt { // without them a link allows less
		if startedByAgent() {
			return nil
		}
		return p.Typed()
	})
}

// startedByAgent reports whether the hook's host may have been started by an agent, which
// then wrote its prompt. A host marks its hooks too, so it is the host's own environment
// that tells. If an agent's script runs the hook, what is taken for the host has the mark.
func startedByAgent() bool {
	host, err := processOf(os.Getppid())
	for err == nil && host.runsHook() {
		host, err = processOf(host.parent)
	}
	return err != nil || slices.ContainsFunc(host.env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(agentMarks, name)
	})
}

// runsHook reports whether p is one of the shells in which a host runs the hook. The
// guard denies an agent such a command.
func (p process) runsHook() bool {
	line := strings.Join(p.args, " ")
	return len(p.args) > 0 && strings.HasSuffix(p.args[0], "sh") && strings.Contains(line, filepath.Base(os.Args[0])) && strings.Contains(line, " hook ")
}
