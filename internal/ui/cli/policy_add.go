package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/config"
	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/ruleset/edit"
	"github.com/agent-authority/authority/internal/service/policyfiles"
	"github.com/agent-authority/authority/internal/ui/policylint"
	"github.com/agent-authority/authority/protocol"
)

type addedRule struct {
	Rule ruleset.Rule `json:"rule"`
	// Notes say where the rule does not decide, or decides more than it seems to.
	Notes []string `json:"notes"`
}

func (a *app) policyAddCommand(action protocol.Action) *cobra.Command {
	var effect, surface string
	var project bool
	cmd := &cobra.Command{
		Use:   action.String() + " PATTERN | --effect KIND [PATTERN]",
		Short: fmt.Sprintf("Add a rule that says %s", action),
		Long: `Add one rule to your policy, and keep the file's comments. It is a rule for shell
commands unless a flag says otherwise. It wins over the rules that cover its pattern;
a stricter rule for only a part of it stays an exception.`,
		Example: strings.ReplaceAll(`  authority policy ACTION 'make seed *'
  authority policy ACTION --effect installs
  authority policy ACTION --effect reaches '*.example.com'
  authority policy ACTION --surface mcp 'github:*' --project`, "ACTION", action.String()),
		RunE: func(cmd *cobra.Command, args []string) error {
			rule := ruleset.Rule{Surface: protocol.Surface(surface), Pattern: "*", Action: action, OnEffect: cmd.Flags().Changed("effect")}
			if rule.OnEffect {
				rule.Surface = protocol.Surface(strings.ToLower(effect))
			}
			if len(args) > 1 || len(args) == 0 && rule.Surface == ruleset.Bash {
				return fmt.Errorf("give one pattern, in quotes, as in `authority policy %s 'git push *'`", action)
			} else if len(args) == 1 {
				rule.Pattern = args[0]
			}
			return a.policyAdd(rule, project)
		},
	}
	cmd.Flags().StringVar(&effect, "effect", "", "a rule for the effect `KIND`, such as installs; the pattern is then its target")
	cmd.Flags().StringVar(&surface, "surface", string(ruleset.Bash), "a rule for this `SURFACE`, such as mcp or path")
	cmd.Flags().BoolVar(&project, "project", false, "add it to this project's policy")
	cmd.MarkFlagsMutuallyExclusive("effect", "surface")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return fmt.Errorf("%w; put the pattern in quotes", err) })
	return cmd
}

// policyPaths returns the scope of the user's policy or the project's, and its files, ours first.
func (a *app) policyPaths(project bool) (protocol.Origin, []string) {
	if project {
		return protocol.OriginProject, inside(facts.Root(""), ".authority/policy.json", ".pi/"+piConfig)
	}
	return protocol.OriginGlobal, policyfiles.Locate(a.home).Global
}

func (a *app) policyAdd(rule ruleset.Rule, project bool) error {
	scope, paths := a.policyPaths(project)
	rule.Origin, rule.File = scope, paths[0]
	alone, _ := edit.Put("{}", rule, "") // that is a valid policy
	if bad := ruleset.Parse(ruleset.NewSource(scope, "", "", []byte(alone))).Err; bad != nil {
		return errors.New(bad.Detail())
	}
	if strings.TrimSpace(rule.Pattern) != rule.Pattern {
		return fmt.Errorf("the pattern %q has a blank at one end, and so would match nothing", rule.Pattern)
	}
	if rule.Surface == "*" && !rule.OnEffect {
		return errors.New(`"*" is the fallback, not a surface; set it in ` + paths[0])
	}
	file := policyfiles.InForce(scope, paths...)
	if file == nil && !project {
		if _, err := policyfiles.Init(a.home, config.DefaultPreset, false); err != nil {
			return err
		}
		file = policyfiles.InForce(scope, paths...)
	}
	file = cmp.Or(file, &ruleset.File{Source: ruleset.Source{Text: "{\n}\n"}})
	if file.Err != nil {
		return fmt.Errorf("%w\nMend it before you add a rule", file.Err)
	}
	preset := file.Settings.Extends
	if _, own := a.policyPaths(false); project && preset == "" {
		preset = cmp.Or(policyfiles.InForce(protocol.OriginGlobal, own...), &ruleset.File{Settings: ruleset.Settings{Extends: config.DefaultPreset}}).Settings.Extends
	}
	text, err := edit.Add(file, preset, rule)
	if err != nil {
		return err
	}
	edited := ruleset.Parse(ruleset.NewSource(scope, "", paths[0], []byte(text)))
	if edited.Err != nil {
		return edited.Err
	}
	added := addedRule{Rule: rule, Notes: []string{}}
	if file.Source.Path == paths[0] {
		err = policyfiles.Save(file.Source, text)
	} else if err = a.makeFolder(project, paths[0]); err == nil {
		if err = wholefile.Create(paths[0], []byte(text)); file.Source.Path != "" {
			added.Notes = append(added.Notes, "the file starts as a copy of "+file.Source.Path+", which is no longer read")
		}
	}
	if err != nil {
		return err
	}
	if project && slices.ContainsFunc(edited.Rules(), func(r ruleset.Rule) bool { return r.Action == protocol.Allow }) {
		added.Notes = append(added.Notes, "a project's allows count only after `authority policy trust`, which each edit needs again")
	}
	if !project && a.home.Joined() && rule.Action == protocol.Allow {
		added.Notes = append(added.Notes, "this machine has joined a team, so the rule only makes an exception to your own; a lead can loosen the team's policy")
	}
	added.Notes = append(added.Notes, a.limitsOf(rule, edited)...)
	return show(a, added, func() {
		a.printf("Added to %s: %s\n", visible.Line(paths[0]), visible.Line(fmt.Sprintf("%s %s %q", rule.Action, rule.Surface, rule.Pattern)))
		for _, note := range added.Notes {
			a.printf("note: %s\n", visible.Line(note))
		}
	})
}

func (a *app) makeFolder(project bool, file string) error {
	if project {
		return os.MkdirAll(filepath.Dir(file), 0o755)
	}
	return a.home.Make()
}

// limitsOf says where a rule that is in its file does not do what it seems to.
func (a *app) limitsOf(rule ruleset.Rule, file *ruleset.File) (notes []string) {
	say := func(format string, args ...any) {
		if note := fmt.Sprintf(format, args...); !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	if why := policylint.RuleFault(rule); why != "" {
		say("%s", why)
	}
	j, err := a.offlineJudge(offlineFlags{trustProject: rule.Origin == protocol.OriginProject})
	if err != nil {
		return append(notes, err.Error())
	}
	files, _ := j.Files("", "") // without them there is less to say
	later := false
	for _, other := range file.Rules() {
		if other.OnEffect == rule.OnEffect && other.Surface == rule.Surface && other.Action < rule.Action && later && ruleset.Covers(rule, other) {
			say("the %s of %q stays, as an exception", other.Action, other.Pattern)
		}
		later = later || other.Surface == rule.Surface && other.Pattern == rule.Pattern
	}
	if rule.OnEffect {
		for _, other := range ruleset.Managed(j.Env.Home, files.Managed).EffectRules() {
			if other.Surface == rule.Surface && other.Action < rule.Action && ruleset.MayOverlap(other.Pattern, rule.Pattern) {
				say("it does not lift the %s of %s %q (%s)", other.Action, other.Surface, other.Pattern, ruleSource(&other, j.Env.Home))
			}
		}
		return notes
	}
	sample, obstacles := j.Try(rule, "")
	for _, f := range obstacles {
		say("the answer to %s is still %s, for this: %s. That is %s%s", shellquote.Word(sample), f.Action, accessText(f, facts.Root(""), j.Env.Home), findingRule(f, j.Env.Home), remedy(f))
	}
	return notes
}

// remedy names the command that lifts a preset's rule, after a semicolon.
func remedy(f judge.JudgedAccess) string {
	if f.Rule == nil || f.Rule.Origin != protocol.OriginPreset {
		return ""
	}
	return fmt.Sprintf("; a rule with --effect %s changes it", f.Effect.Kind)
}
