package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/service/policyfiles"
	"github.com/agent-authority/authority/internal/service/settings"
	"github.com/agent-authority/authority/internal/ui/offline"
	"github.com/agent-authority/authority/protocol"
)

// offlineFlags choose the policy for a command that needs no service.
type offlineFlags struct {
	agent, cwd, policy          string
	trustProject, yolo, noGuard bool
	// ownFiles keeps to the files of this machine, though it has joined a team.
	ownFiles bool
}

func (o *offlineFlags) addScope(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.agent, "agent", "", "use the files of the agent called `NAME` too")
	flags.StringVar(&o.cwd, "cwd", "", "work from `DIR`, and use its project's files")
	flags.StringVar(&o.policy, "policy", "", "use `FILE` in place of the global policy")
	flags.BoolVar(&o.trustProject, "trust-project", false, "let the project's files loosen, as they do once trusted")
}

func (o *offlineFlags) addJudging(cmd *cobra.Command) {
	o.addScope(cmd)
	cmd.Flags().BoolVar(&o.yolo, "yolo", false, "judge as if yolo were armed")
	cmd.Flags().BoolVar(&o.noGuard, "no-guard", false, "judge by the policy alone, without the guard")
}

// policyInForce returns the authority's own files and the guard's settings: the team's
// on a joined machine, or on one that has an agent's key in place of any policy, as a
// CI job does; and else those of the home.
func (a *app) policyInForce(o offlineFlags, env facts.Env) ([]ruleset.Source, ruleset.GuardSettings, error) {
	var s settings.Settings
	own := policyfiles.At(a.home, env.PiDir).Read()
	key, _ := creds.ForAgent() // one that is unusable has no role
	_, socket := key.Socket()
	onlyKey := len(own) == 0 && o.policy == "" && key.Role == protocol.RoleAgent && !socket
	if !o.ownFiles && (a.home.Joined() || onlyKey) {
		team, err := admin.TeamPolicy(a.ctx)
		if team.Masked {
			a.warnf("note: a secret in the team's policy is masked here, so the rule that holds it may match otherwise")
		}
		return team.Files, team.Settings.Guard, err
	}
	if !o.noGuard {
		var err error
		if s, err = settings.Load(a.home, nil); err != nil {
			return nil, s.Guard, err
		}
	}
	for _, warning := range s.Warnings {
		a.warnf("warning: %s", warning)
	}
	return own, s.Guard, nil
}

// offlineJudge judges by the policy in force, without asking the service to.
func (a *app) offlineJudge(o offlineFlags) (*offline.Judge, error) {
	env, err := facts.FromEnvironment()
	if err != nil {
		return nil, err
	}
	j := &offline.Judge{Env: env, TrustProject: o.trustProject, Yolo: o.yolo, Guard: ruleset.GuardSettings{Mode: ruleset.GuardOff}}
	if info, err := os.Stat(o.cwd); o.cwd != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("--cwd: %s is not a directory", o.cwd)
	}
	sources, guard, err := a.policyInForce(o, env)
	if err != nil {
		return nil, err
	}
	if o.policy != "" {
		if _, err := os.Stat(o.policy); err != nil {
			return nil, fmt.Errorf("--policy: %w", err)
		}
		sources = slices.DeleteFunc(sources, func(s ruleset.Source) bool { return s.Scope == protocol.OriginGlobal })
		sources = slices.Insert(sources, 0, policyfiles.ReadFile(protocol.OriginGlobal, "", o.policy))
	}
	for _, src := range sources {
		j.Home = append(j.Home, ruleset.Parse(src))
	}
	if !o.noGuard {
		j.Guard = guard
	}
	return j, nil
}

// inOrder lists the files that are there, weakest first.
func inOrder(f judge.Files) []*ruleset.File {
	all := []*ruleset.File{f.Global, f.Project, f.Agent, f.ProjectAgent, f.Personal, f.Managed}
	return slices.DeleteFunc(all, func(file *ruleset.File) bool { return file == nil })
}

// remarks returns what a person should know of the files behind an answer.
func remarks(files judge.Files, agent string) []string {
	var lines []string
	for _, file := range inOrder(files) {
		if file.Err != nil {
			lines = append(lines, fmt.Sprintf("invalid policy: %v\n  Until it is mended, the service keeps its last valid text. "+
				"Without one, as here, every answer is at least ask, and the denies that can be read still deny.", file.Err))
		}
		for _, warning := range file.Warnings {
			lines = append(lines, "warning: "+warning.Error())
		}
	}
	if len(inOrder(files)) == 0 {
		lines = append(lines, "note: there is no policy, so every call asks here; `authority policy init` writes one. "+
			"The service keeps a deleted file in force until `authority policy reload`")
	}
	if agent != "" && files.Agent == nil && files.ProjectAgent == nil {
		lines = append(lines, fmt.Sprintf("note: the agent %q has no policy file of its own", agent))
	}
	if !files.Trusted && (files.Project != nil || files.ProjectAgent != nil) {
		lines = append(lines, "note: the project's files count as untrusted here, so they only tighten; --trust-project shows them as they are after `authority policy trust`")
	}
	return lines
}

// ruleSource says where a rule stands, with the user's home written as ~.
func ruleSource(rule *ruleset.Rule, userHome string) string {
	if rule.Origin == protocol.OriginPreset {
		return strings.TrimSpace(rule.File + " preset")
	} else if rule.File == "" {
		return string(rule.Origin)
	}
	file := rule.File
	if rest, ok := strings.CutPrefix(file, userHome+string(filepath.Separator)); ok {
		file = "~/" + rest
	}
	if rule.Line > 0 {
		file += fmt.Sprint(":", rule.Line)
	}
	return fmt.Sprintf("%s, %s", rule.Origin, file)
}
