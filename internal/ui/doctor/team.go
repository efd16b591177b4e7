package doctor

import (
	"context"
	"os"
	"strings"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/service/settings"
)

// checkTeam checks, on a joined machine, the team's policy as its agents are given it.
// It puts in config the team's settings that bear on hooks.
func checkTeam(ctx context.Context, dir home.Dir, config *settings.Settings) []Finding {
	if !dir.Joined() {
		return nil
	}
	r := report{subject: "team"}
	for _, variable := range []string{creds.EnvCreds, creds.EnvOperatorCreds} {
		if os.Getenv(variable) != "" {
			r.add(Warning, "unset it", "%s is set, and is used in place of the key with which this machine joined", variable)
		}
	}
	policy, err := admin.TeamPolicy(ctx)
	if err != nil {
		r.add(Fault, "do as that says; until then every tool call is blocked", "%v", err)
		return r.findings
	}
	if key, err := creds.ForAgent(); err == nil {
		r.add(OK, "", "agents here ask %s as %s, under the team's policy %.12s", strings.Join(key.Addresses, ", "), key.Name, policy.Digest)
	}
	for _, source := range policy.Files {
		if file := ruleset.Parse(source); file.Err != nil {
			r.add(Fault, "tell a lead", "the team's policy is invalid, so none of its allows is in force: %v", file.Err)
		} else if yolo := file.Settings.YoloMode; yolo != nil && *yolo {
			r.add(Warning, "tell a lead", "%s sets yoloMode, which allows every ask for good", source.Path)
		}
	}
	if policy.Settings.Guard.Mode == ruleset.GuardOff {
		r.add(Warning, "tell a lead", "the team's guard is off, so nothing protects the hooks' own files")
	}
	config.Ask.Timeout = policy.AskTimeout()
	return r.findings
}
