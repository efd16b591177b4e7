package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

type approveFlags struct {
	scope    string
	patterns []string
	span     spanFlag
}

func (a *app) approveCommand() *cobra.Command {
	var flags approveFlags
	cmd := &cobra.Command{
		Use:   "approve ID",
		Short: "Allow a waiting call, and with --scope grant others like it",
		Long: "Allow a waiting call. A unique prefix or suffix of its id will do. The command fails\n" +
			"if another answer came first, or if the policy has come to deny the call.",
		Example: "  authority approve 7QK2\n  authority approve 7QK2 --scope project --pattern 'npm run *' --for 8h",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.approve(cmd, protocol.IntentID(args[0]), flags)
		},
	}
	cmd.Flags().StringVar(&flags.scope, "scope", "", "also grant the suggested patterns, for the session, tree or project")
	cmd.Flags().StringArrayVar(&flags.patterns, "pattern", nil, "grant this in place of the suggested patterns; may be repeated")
	cmd.Flags().Var(&flags.span, "for", "end the grant after this long, such as 1h")
	return cmd
}

func (f approveFlags) choice() (protocol.Choice, error) {
	scopes := []protocol.Choice{protocol.ChoiceSession, protocol.ChoiceTree, protocol.ChoiceProject}
	switch choice := protocol.Choice(f.scope); {
	case slices.Contains(scopes, choice):
		return choice, nil
	case choice != "":
		return "", fmt.Errorf("unknown scope %.40q: want session, tree or project, or no --scope to allow this call alone", f.scope)
	case len(f.patterns) > 0 || f.span != 0:
		return protocol.ChoiceSession, nil
	}
	return protocol.ChoiceAllow, nil
}

func (a *app) approve(cmd *cobra.Command, id protocol.IntentID, flags approveFlags) error {
	choice, err := flags.choice()
	if err != nil {
		return err
	}
	answer := protocol.Answer{ID: id, Choice: choice, GrantForMS: flags.span.milliseconds()}
	var granted []protocol.GrantPattern
	if choice != protocol.ChoiceAllow {
		asks, err := request(cmd, (*admin.Client).Asks)
		if err != nil {
			return err
		}
		// Unless its surfaces are needed, the authority says best why an ask is not there.
		ask, err := pickAsk(asks, id)
		if err != nil && len(flags.patterns) > 0 {
			return err
		}
		answer.ID, granted = cmp.Or(ask.ID, id), askview.Suggested(ask)
		for _, pattern := range flags.patterns {
			answer.Grants = append(answer.Grants, protocol.GrantPattern{Surface: a.surfaceFor(ask, pattern), Pattern: pattern})
			granted = answer.Grants
		}
	}
	decision, err := sendAnswer(cmd, answer)
	if err != nil {
		return err
	}
	if decision.Result != protocol.Allow {
		return a.overruled(decision)
	}
	if choice != protocol.ChoiceAllow && decision.Resolution == protocol.UserApproved {
		a.warnf("note: nothing was granted, because no grant may cover such a call, or what it touches has changed")
	}
	if decision.GrantLimitMS > 0 {
		a.noteLongest("grant", time.Duration(decision.GrantLimitMS)*time.Millisecond)
	}
	return show(a, decision, func() {
		if decision.Resolution != protocol.UserApprovedForSession {
			a.printf("Allowed %s, this once.\n", decision.ID)
			return
		}
		a.printf("Allowed %s, and granted for the %s:\n", decision.ID, choice)
		for _, pattern := range granted {
			a.printf("  %s\n", askview.Pattern(pattern))
		}
	})
}

// surfaceFor returns the surface of the first access that pattern is about.
func (a *app) surfaceFor(ask protocol.OpenAsk, pattern string) protocol.Surface {
	surfaceOf := func(access protocol.Access) protocol.Surface {
		if len(access.Grants) > 0 {
			return access.Grants[0].Surface // it has the direction, which the access lacks
		}
		return access.Surface
	}
	compiled := ruleset.Compile(pattern, "")
	_, conditions := ruleset.CutConditions(ruleset.MCP, pattern)
	for _, access := range ask.Accesses {
		_, onEffect := ruleset.NamedEffect(string(surfaceOf(access)))
		switch {
		case access.Surface == ruleset.MCP && conditions != nil:
			return ruleset.MCP
		case compiled.Match(access.Suggest), compiled.Match(access.Value) && !onEffect:
			return surfaceOf(access)
		case compiled.Match(access.Value): // it is for the command, and not for the host that is suggested
			return access.Surface
		}
	}
	surface := protocol.Surface(ask.Tool)
	if len(ask.Accesses) > 0 {
		surface = surfaceOf(ask.Accesses[0])
	}
	a.warnf("warning: %q does not seem to match this call; it is granted on %s", pattern, surface)
	return surface
}

func (a *app) denyCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:     "deny ID",
		Short:   "Deny a waiting call",
		Long:    "Deny a waiting call. A unique prefix or suffix of its id will do. The command fails\nif another answer came first.",
		Example: "  authority deny 7QK2 --reason 'open a pull request instead'",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			decision, err := sendAnswer(cmd, protocol.Answer{ID: protocol.IntentID(args[0]), Choice: protocol.ChoiceDeny, Reason: reason})
			if err != nil {
				return err
			}
			if decision.Resolution != protocol.UserDenied {
				return a.overruled(decision)
			}
			return show(a, decision, func() { a.printf("Denied %s.\n", decision.ID) })
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "tell the model why, or what to do instead")
	return cmd
}

func sendAnswer(cmd *cobra.Command, answer protocol.Answer) (protocol.Decision, error) {
	c, err := connectToAnswer(cmd)
	if err != nil {
		return protocol.Decision{}, err
	}
	defer c.Close()
	return c.Answer(cmd.Context(), answer)
}

// overruled fails a command whose answer was heard, but did not decide.
func (a *app) overruled(d protocol.Decision) error {
	return errors.Join(show(a, d, func() {}), overruledError(d))
}

func overruledError(d protocol.Decision) *protocol.Error {
	return fail.Conflict("the answer did not count, and the call is denied: ask %s ended as %s. %s", d.ID, d.Resolution, d.Reason)
}
