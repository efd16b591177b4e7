package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/agent/intake"
	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/ui/offline"
	"github.com/agent-authority/authority/internal/ui/policylint"
	"github.com/agent-authority/authority/protocol"
)

type checkResult struct {
	Action         protocol.Action   `json:"action"`
	Surface        protocol.Surface  `json:"surface"`
	Pattern        string            `json:"pattern"`
	Origin         protocol.Origin   `json:"origin"`
	Reason         string            `json:"reason"`
	Suggest        string            `json:"suggest"`
	SuggestSurface protocol.Surface  `json:"suggest_surface"`
	Effects        []protocol.Effect `json:"effects"`
	// Checkpoint says that one would be taken first.
	Checkpoint bool                  `json:"checkpoint,omitempty"`
	Confined   bool                  `json:"confined,omitempty"`
	Held       []protocol.EffectKind `json:"held,omitempty"`
}

func (a *app) policyCheckCommand() *cobra.Command {
	var o offlineFlags
	var tool, shell string
	cmd := &cobra.Command{
		Use:   "check COMMAND | --tool TOOL [VALUE] | -",
		Short: "Explain what the policy says of a call, without running it",
		Long: `Explain what the policy says of a call: each command and path in it, and the rule
that meets it. Nothing is run or logged, and grants and yolo windows do not count.
No service is needed, but a machine that has joined a team fetches the team's policy.
The exit status is 0 whatever the answer.`,
		Example: `  authority policy check 'git push --force'
  authority policy check --tool read .env
  authority policy check --agent reviewer --tool mcp 'github:create_issue(repo=docs)'
  echo '{"tool":"bash","input":{"command":"ls"}}' | authority policy check --json -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			q, err := a.checkQuery(cmd.Context(), protocol.Surface(tool), args)
			if err != nil {
				return err
			}
			if err := q.Shell.UnmarshalText([]byte(cmp.Or(shell, string(q.Shell)))); err != nil {
				return err
			}
			q.Agent, q.CWD = cmp.Or(o.agent, q.Agent), cmp.Or(o.cwd, q.CWD)
			return a.policyCheck(o, q)
		},
	}
	o.addJudging(cmd)
	cmd.Flags().StringVar(&tool, "tool", "", "judge a call of `TOOL`, or a value on that surface, in place of a shell command")
	cmd.Flags().StringVar(&shell, "shell", "", "read the command as `SHELL` would: bash (the default) or zsh")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; put the command to check in quotes", err)
	})
	return cmd
}

func (a *app) checkQuery(ctx context.Context, tool protocol.Surface, args []string) (protocol.Query, error) {
	switch {
	case tool == "" && len(args) == 0:
		return protocol.Query{}, errors.New("give a command in quotes, as in `authority policy check 'git push'`, or - to read an intent from standard input")
	case tool == "" && len(args) == 1 && args[0] == "-":
		return intake.Read(a.input(ctx))
	case len(args) > 1 && cmp.Or(tool, ruleset.Bash) == ruleset.Bash:
		return offline.Call(ruleset.Bash, shellquote.Command(args)), nil
	case len(args) > 1:
		return protocol.Query{}, fmt.Errorf("--tool %s takes one value, not %d", tool, len(args))
	}
	tool = cmp.Or(tool, ruleset.Bash)
	if why := policylint.NameFault(tool); why != "" {
		a.warnf("warning: %s", why)
	}
	return offline.Call(tool, strings.Join(args, "")), nil
}

func (a *app) policyCheck(o offlineFlags, q protocol.Query) error {
	j, err := a.offlineJudge(o)
	if err != nil {
		return err
	}
	v, files := j.Check(q)
	for _, line := range remarks(files, q.Agent) {
		a.warnf("%s", line)
	}
	grant, _ := v.Suggestion()
	result := checkResult{
		v.Action, v.Surface, v.Pattern, v.Origin, v.Reason, grant.Pattern, grant.Surface,
		append([]protocol.Effect{}, v.Effects...), v.Checkpoint != nil, v.Sandbox != nil, v.Held,
	}
	return show(a, result, func() {
		a.printf("%s\n", v.Action)
		a.explainVerdict(&v, cmp.Or(q.Root, facts.Root(q.CWD)), j.Env.Home)
	})
}

// maxAllowed bounds the allowed effects that are listed.
const maxAllowed = 8

// explainVerdict prints each access and effect with its rule, and then the reason.
func (a *app) explainVerdict(v *judge.Verdict, root, userHome string) {
	printed, allowed := map[string]bool{}, 0
	for _, f := range v.Accesses {
		what := visible.Line(visible.Clip(accessText(f, root, userHome), 200))
		text := fmt.Sprintf("  %-5s  %s\n         %s\n", f.Action, what, visible.Line(findingRule(f, userHome)))
		// A path is looked up on two surfaces; where it met no rule, once is enough.
		if printed[text] || f.Rule == nil && f.Action == protocol.Allow && printed[what] {
			continue
		}
		if printed[text], printed[what] = true, true; f.Kind == judge.KindEffect && f.Action == protocol.Allow {
			if allowed++; allowed > maxAllowed {
				continue
			}
		}
		a.printf("%s", text)
	}
	// The rest share a rule with one above, or have none, as in a policy without "effects".
	for _, e := range v.Effects {
		if what := visible.Line(visible.Clip(e.Describe(root, userHome), 200)); !printed[what] {
			if allowed++; allowed <= maxAllowed {
				a.printf("  It %s.\n", what)
			}
		}
	}
	if allowed > maxAllowed {
		a.printf("  And %d more.\n", allowed-maxAllowed)
	}
	if len(v.Accesses)+len(v.Effects) == 0 && v.Action == protocol.Allow {
		a.printf("  It does nothing that needs a rule.\n")
	}
	if v.Checkpoint != nil {
		a.printf("  A checkpoint is taken first.\n")
	}
	if v.Reason != "" {
		a.printf("\nThe agent is told: %s\n", visible.Line(v.Reason))
	}
	if v.PersonOnly {
		a.printf("Only a person can allow it: no grant, link or yolo does.\n")
		return
	}
	for _, ask := range v.Asking {
		for _, grant := range ask.Grants {
			line := fmt.Sprintf("Suggested grant: %s %s\n", visible.Line(string(grant.Surface)), visible.Line(shellquote.Word(grant.Pattern)))
			if !printed[line] {
				printed[line] = true
				a.printf("%s", line)
			}
		}
	}
}

// accessText says what an access is, or for an effect what it does.
func accessText(f judge.JudgedAccess, root, userHome string) string {
	if f.Kind == judge.KindEffect {
		return f.Effect.Describe(root, userHome)
	}
	return fmt.Sprintf("%s: %s", f.Kind, f.Value)
}

func findingRule(f judge.JudgedAccess, userHome string) string {
	var text string
	switch {
	case f.Kind == judge.KindInvalidFile:
		return "a file that cannot be read may hold a deny"
	case f.Kind == judge.KindUnseen:
		return "too many files to check, and one may be denied"
	case f.Origin == protocol.OriginGuard && f.Action == protocol.Ask:
		return fmt.Sprintf("the guard asks: %s", f.Pattern)
	case f.Origin == protocol.OriginGuard:
		return fmt.Sprintf("stopped by the guard: %s", f.Pattern)
	case f.Rule == nil:
		return fmt.Sprintf("no %s rule matches, and none is needed", f.Surface)
	case f.Rule.Position < 0:
		text = fmt.Sprintf("no %s rule matches, so the fallback decides", f.Surface)
	case f.Rule.OnEffect && f.Rule.CatchAll():
		text = fmt.Sprintf("the rule for %s", strings.Replace(string(f.Rule.Surface), "*", "every other effect", 1))
	default:
		text = fmt.Sprintf("%s rule %q", f.Rule.Surface, f.Rule.Pattern)
	}
	text += " (" + ruleSource(f.Rule, userHome) + ")"
	switch {
	case f.Confined:
		text += "; it runs in a sandbox"
	case f.Origin == protocol.OriginYolo:
		text += "; yolo lifts its ask"
	case f.Rule.Confine && f.Action == protocol.Ask:
		text += "; a sandbox can stand in for this ask"
	}
	return text
}
