package hook

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// typed returns the way to the user's prompts, or nil if the event has none to pass on.
func typed(e hosts.Event) func() []protocol.Prompt {
	if e.Prompts.Typed == nil || e.Base.Observe {
		return nil
	}
	return func() []protocol.Prompt {
		if startedByAgent() {
			return nil
		}
		return e.Prompts.Typed()
	}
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
