package hosts_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/test/testbed"
)

// atTerminal starts a host as a person does, on a screen.
func (r *rig) atTerminal(m *model, args ...string) run {
	command := "stty cols 160 rows 50; " + shellquote.Command(append([]string{string(r.name)}, args...))
	return r.start(m, true, "env", "TERM=xterm", "script", "-qfc", command, "/dev/null")
}

// layout is what a host draws its screen with, blanks included.
var layout = regexp.MustCompile(`\x1b\[[0-9;?<>]*[a-zA-Z]|\s`)

// see waits until the screen has shown text.
func (r *rig) see(turn run, text string) {
	r.T.Helper()
	shown := func() bool {
		return strings.Contains(layout.ReplaceAllString(turn.Output().Stdout, ""), layout.ReplaceAllString(text, ""))
	}
	if turn.until(shown); !shown() {
		r.T.Fatalf("the screen never showed %q", text)
	}
}

func TestClaudeCodesDontAskAgainIsAGrant(t *testing.T) {
	r := newRig(t, known.Claude)
	r.serve(`{"permission": {"*": "allow", "mcp": {"rig": "ask"}}}`)
	r.install()
	operator := r.Admin()
	granted := func() bool {
		grants, _ := operator.Grants(t.Context())
		return len(grants) == 1 && grants[0].Pattern == "rig:echo" && grants[0].Project == r.Project
	}
	m := newModel([]step{r.mcp, r.mcp}, nil)
	var turn run
	m.ponder = func(request string) {
		if strings.Contains(request, "echo: hi") {
			turn.until(granted) // no real model answers so soon
		}
	}
	turn = r.atTerminal(m, "--permission-mode", "default", mainPrompt)
	r.see(turn, "don't ask again")
	// Claude Code ignores keys for a moment after it shows a prompt.
	turn.until(func() bool {
		fmt.Fprint(turn.Stdin, "2")
		return turn.heard("echo: hi")
	})
	turn.until(func() bool { return len(r.resolutions()) == 2 })
	r.wantResolutions("mcp host_prompt", "mcp session_approved")
}

func TestClaudeCodeSaysWhereAnAskWaits(t *testing.T) {
	r := newRig(t, known.Claude)
	r.serve(policy)
	r.install()
	r.Start("authority", "attend", "--json")
	testbed.Eventually(t, "the console is attached", func() bool {
		status, _ := r.Admin().Status(t.Context())
		return status.Terminals == 1
	})
	turn := r.atTerminal(newModel([]step{r.touch("asked")}, nil), "--permission-mode", "default", mainPrompt)
	r.openAsk(turn)
	r.see(turn, "authority attend")
}

// Even when told to allow everything, these hosts put the hook's ask to the person.
func TestOwnPromptHoldsAnAsk(t *testing.T) {
	t.Parallel()
	for name, flag := range map[known.Name]string{known.Copilot: "--allow-all", known.Qwen: "--yolo"} {
		t.Run(string(name), func(t *testing.T) {
			r := newRig(t, name)
			r.serve(policy)
			r.install()
			turn := r.atTerminal(newModel([]step{r.touch("asked")}, nil), flag, "-i", mainPrompt)
			r.see(turn, "1. Yes")
			r.want(false, "asked")
			turn.until(func() bool {
				fmt.Fprint(turn.Stdin, "\r")
				return len(r.Events("call.reported")) > 0
			})
			r.want(true, "asked")
			r.wantResolutions("bash host_prompt")
		})
	}
}
