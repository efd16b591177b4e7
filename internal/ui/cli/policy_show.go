package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

type shownPolicy struct {
	Fallback *ruleset.Rule  `json:"fallback"`
	Rules    []ruleset.Rule `json:"rules"`
	// Effects are the rules under "effects", the preset's first.
	Effects []ruleset.Rule `json:"effects"`
	// Sets has the patterns of the named sets that were asked for.
	Sets     map[string][]string `json:"sets,omitempty"`
	Programs []string            `json:"programs,omitempty"`
	// Untrusted are the project's rules while they only tighten.
	Untrusted []ruleset.Rule `json:"untrusted"`
	// Personal are the user's own rules on a machine that has joined a team, and
	// PersonalPreset the preset that they extend.
	Personal       []ruleset.Rule     `json:"personal,omitempty"`
	PersonalPreset string             `json:"personal_preset,omitempty"`
	Managed        []ruleset.Rule     `json:"managed"`
	Limits         ruleset.Limits     `json:"limits,omitzero"`
	Settings       ruleset.Settings   `json:"settings"`
	Invalid        []*ruleset.Problem `json:"invalid"`
}

func (a *app) policyShowCommand() *cobra.Command {
	var o offlineFlags
	cmd := &cobra.Command{
		Use:   "show [SURFACE|EFFECT|@SET...]",
		Short: "List the rules for a project and agent, each with its origin",
		Long: `List the rules that the policy files give for this project and an agent, merged and
in order, the preset's first. Name a set, such as @secrets, to see what it holds.
Grants and yolo windows are not shown.`,
		Example: "  authority policy show\n  authority policy show --agent reviewer bash\n  authority policy show reads @secrets",
		RunE: func(_ *cobra.Command, surfaces []string) error {
			o.noGuard = true
			j, err := a.offlineJudge(o)
			if err != nil {
				return err
			}
			files, err := j.Files(o.cwd, o.agent)
			if err != nil {
				return err
			}
			for _, line := range remarks(files, o.agent) {
				a.warnf("%s", line)
			}
			p := composeShown(files, j.Env.Home, surfaces)
			if len(surfaces) > 0 && len(p.Rules)+len(p.Effects)+len(p.Sets)+len(p.Untrusted)+len(p.Personal)+len(p.Managed) == 0 {
				a.warnf("note: no rule is on %s; without an argument, every surface is listed", visible.Line(strings.Join(surfaces, " or ")))
			}
			return show(a, p, func() { a.printPolicy(p, j.Env.Home) })
		},
	}
	o.addScope(cmd)
	return cmd
}

func composeShown(f judge.Files, userHome string, surfaces []string) shownPolicy {
	set := ruleset.Compose(userHome, f.Global, f.Project, f.Agent, f.ProjectAgent)
	var untrusted []ruleset.Rule
	if !f.Trusted {
		untrusted = slices.DeleteFunc(slices.Concat([]ruleset.Rule{*set.Fallback()}, set.EffectRules(), set.Rules()), func(r ruleset.Rule) bool {
			return r.Origin != protocol.OriginProject && r.Origin != protocol.OriginProjectAgent
		})
		set = ruleset.Compose(userHome, f.Global, f.Agent)
	}
	managed := ruleset.Managed(userHome, f.Managed)
	p := shownPolicy{
		Fallback: set.Fallback(), Settings: set.Settings(), Invalid: []*ruleset.Problem{},
		Rules:     onSurfaces(set.Rules(), surfaces),
		Untrusted: onSurfaces(untrusted, surfaces),
		Managed:   onSurfaces(slices.Concat(managed.EffectRules(), managed.Rules()), surfaces),
		Effects:   onSurfaces(set.EffectRules(), surfaces),
		Sets:      map[string][]string{},
	}
	if f.Managed != nil {
		p.Limits = f.Managed.Limits
	}
	if f.Personal != nil {
		p.Personal, p.PersonalPreset = onSurfaces(f.Personal.Rules(), surfaces), f.Personal.Settings.Extends
	}
	for _, name := range surfaces {
		if slices.Contains(ruleset.SetNames(), name) {
			p.Sets[name] = append([]string{}, ruleset.SetPatterns(name)...)
		}
	}
	if own := set.Settings().Programs; own != nil {
		p.Programs = own.Names()
	}
	for _, file := range inOrder(f) {
		if file.Err != nil {
			p.Invalid = append(p.Invalid, file.Err)
		}
	}
	return p
}

// onSurfaces returns the rules that bear on any of surfaces, or all if there is none.
func onSurfaces(rules []ruleset.Rule, surfaces []string) []ruleset.Rule {
	return slices.DeleteFunc(append([]ruleset.Rule{}, rules...), func(r ruleset.Rule) bool {
		key := ruleset.Compile(string(r.Surface), "")
		return len(surfaces) > 0 && !slices.ContainsFunc(surfaces, func(name string) bool {
			surface := protocol.Surface(name)
			if r.OnEffect {
				return slices.Contains(r.Sets(), name) || key.Match(name) && slices.Contains(protocol.EffectKinds(), protocol.EffectKind(name))
			}
			return key.Match(name) || r.Surface == ruleset.Read.On(surface) || r.Surface == ruleset.Write.On(surface)
		})
	})
}

func (a *app) printPolicy(p shownPolicy, userHome string) {
	if p.Settings.Extends != "" && p.Fallback.Origin == protocol.OriginBuiltin {
		a.printf("The last rule that matches decides, and the strictest effect of a call.\n")
		p.Rules = slices.DeleteFunc(p.Rules, func(r ruleset.Rule) bool { return r.Origin == protocol.OriginBuiltin && r.Surface != ruleset.Sandbox })
	} else {
		a.printf("The last rule that matches decides. Where none does: %s (%s)\n", p.Fallback.Action, visible.Line(ruleSource(p.Fallback, userHome)))
	}
	if len(p.Effects) > 0 {
		// Each kind is listed once, with the user's rules after the preset's.
		slices.SortStableFunc(p.Effects, func(x, y ruleset.Rule) int {
			return slices.Index(protocol.EffectKinds(), protocol.EffectKind(x.Surface)) - slices.Index(protocol.EffectKinds(), protocol.EffectKind(y.Surface))
		})
		a.printf("\nEffects:\n")
		a.printRules(p.Effects, userHome)
		if len(p.Rules) > 0 {
			a.printf("\nCommands, tools and paths:\n")
		}
	}
	a.printRules(p.Rules, userHome)
	if len(p.Untrusted) > 0 {
		a.printf("\nThe project's rules. Untrusted, they count only where they are stricter:\n")
		a.printRules(p.Untrusted, userHome)
	}
	if len(p.Personal) > 0 || p.PersonalPreset != "" {
		a.printf("\nYour own rules. They count only where they are stricter than the team's:\n")
		if p.PersonalPreset != "" {
			a.printf("those of the %s preset, which your file extends\n", p.PersonalPreset)
		}
		a.printRules(p.Personal, userHome)
	}
	if len(p.Managed) > 0 {
		a.printf("\nManaged rules. They only tighten, and their asks need a person:\n")
		a.printRules(p.Managed, userHome)
	}
	if limits := p.Limits.String(); limits != "" {
		a.printf("\nLimits: %s\n", limits)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Sets)) {
		a.printf("\n%s holds %s\n", name, cmp.Or(ruleset.TagMeaning(name), "what the last match says; ! takes out:\n  "+strings.Join(p.Sets[name], "\n  ")))
	}
	if len(p.Programs) > 0 {
		a.printf("\nYour own programs: %s\n", visible.Line(strings.Join(p.Programs, ", ")))
	}
	if text, _ := json.Marshal(p.Settings); string(text) != "{}" {
		a.printf("\nSettings: %s\n", visible.Line(string(text)))
	}
}

func (a *app) printRules(rules []ruleset.Rule, userHome string) {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for i, rule := range rules {
		if i == 0 || rule.Surface != rules[i-1].Surface {
			fmt.Fprintf(table, "%s\n", visible.Line(string(rule.Surface)))
		}
		source := ruleSource(&rule, userHome)
		if rule.Reason != "" {
			source += fmt.Sprintf("  %q", rule.Reason)
		}
		if rule.Approvers != nil {
			source += "  allowed only by " + protocol.AllOf(*rule.Approvers)
		}
		fmt.Fprintf(table, "  %-5s\t%s\t%s\n", rule.Word(), visible.Line(rule.Pattern), visible.Line(source))
	}
	_ = table.Flush() // like printf, it has nowhere to report a closed pipe
}
