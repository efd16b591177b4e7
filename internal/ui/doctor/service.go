package doctor

import (
	"context"
	"errors"
	"os"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/base/version"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/service/policyfiles"
	"github.com/agent-authority/authority/internal/service/settings"
	"github.com/agent-authority/authority/protocol"
)

// remote reports whether the authority's own files lie on another machine.
func remote() bool {
	dir, err := home.Find()
	return os.Getenv(creds.EnvCreds) != "" || err == nil && dir.Joined()
}

func checkSettings(dir home.Dir) (settings.Settings, []Finding) {
	if remote() {
		return settings.Settings{}, nil
	}
	r := report{subject: "settings"}
	s, err := settings.Load(dir, nil)
	if err != nil {
		r.add(Fault, "correct that; the service does not start until then", "%v", err)
	}
	for _, warning := range s.Warnings {
		r.add(Warning, "", "%s", warning)
	}
	if s.Guard.Mode == ruleset.GuardOff {
		r.add(Warning, "remove guard.mode from "+dir.Settings(), "the guard is off, so nothing protects the hooks' own files")
	}
	return s, r.findings
}

func checkPolicy(dir home.Dir, cwd string) []Finding {
	r := report{subject: "policy"}
	var sources []ruleset.Source
	if !remote() {
		sources = policyfiles.Read(dir)
	}
	if gathered, err := facts.Gather(&protocol.Intent{CWD: cwd}); err == nil {
		for _, file := range gathered.Policies {
			sources = append(sources, policyfiles.ReadFile(file.Scope, "", file.Path))
		}
	}
	for _, source := range sources {
		if file := ruleset.Parse(source); file.Err != nil {
			r.add(Fault, "correct the file, and check it with `authority policy lint`", "invalid, so none of its allows is in force: %v", file.Err)
		} else if yolo := file.Settings.YoloMode; yolo != nil && *yolo && source.Scope != protocol.OriginPersonal {
			r.add(Warning, "remove it, and use `authority yolo on` when you leave", "%s sets yoloMode, which allows every ask for good", source.Path)
		}
	}
	if len(sources) > 0 && Healthy(r.findings) {
		r.add(OK, "", "every policy file is valid")
	}
	return r.findings
}

func checkService(ctx context.Context, dir home.Dir, autostart bool) []Finding {
	r := report{subject: "service"}
	status, err := askStatus(ctx)
	switch known, _ := errors.AsType[*protocol.Error](err); {
	case err == nil:
		r.status(status)
	case known != nil && known.Code == protocol.CodeRefused:
		r.add(OK, "", "the authority answers; only an operator's key is told more")
	case dir.Joined():
		r.add(Fault, "do as that says; until then your commands fail", "%v", err)
	case !remote() && dir.Running():
		r.add(Fault, "if that lasts, end the process whose id is in "+dir.Lock(), "%v", err)
	case autostart && !dir.Stopped():
		r.add(Warning, "run `authority serve`, or leave it to the first hook", "%v", err)
	default:
		r.add(Fault, "start the service; until then every tool call is blocked", "%v", err)
	}
	return r.findings
}

func askStatus(ctx context.Context) (admin.Status, error) {
	operator, err := admin.Connect(ctx)
	if err != nil {
		return admin.Status{}, err
	}
	defer operator.Close()
	if file, err := creds.ForOperator(); err == nil && file.Role == protocol.RoleAgent {
		// The bus drops an agent's request for the status, which would look like silence.
		return admin.Status{}, askAsAgent(ctx)
	}
	return operator.Status(ctx)
}

func askAsAgent(ctx context.Context) error {
	agent, err := client.ConnectContext(ctx)
	if err != nil {
		return err
	}
	defer agent.Close()
	if _, err := agent.Notice(ctx, "doctor", ""); err != nil {
		return err
	}
	return &protocol.Error{Code: protocol.CodeRefused}
}

func (r *report) status(s admin.Status) {
	const restart = "run `authority restart`"
	if s.Serving {
		r.add(OK, "", "serving, as process %d", s.PID)
	} else {
		r.add(Fault, "put that right; it then recovers by itself", "it runs, but denies every call: %s", s.Fault)
	}
	if !remote() && s.Built.Before(version.Built()) {
		r.add(Warning, restart, "an older service is still running: %s, built %s; this program is %s",
			s.Version, s.Built.Local().Format("2006-01-02 15:04"), version.String())
	}
	for _, problem := range s.Policy.Problems {
		r.add(Fault, "correct the file, and run `authority policy reload`", "%s", problem)
	}
	for _, warning := range s.Warnings {
		r.add(Warning, "", "%s", warning)
	}
}
