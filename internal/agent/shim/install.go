package shim

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/agent/hook"
	"github.com/agent-authority/authority/internal/agent/install"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/ruleset/known"
)

// installer is a run of install or uninstall.
type installer struct {
	streams
	verb                 string
	all, project, dryRun bool
	options              install.Options
}

func runInstall(ctx context.Context, s streams, args []string) int {
	return (&installer{streams: s, verb: "install"}).run(ctx, args)
}

func runUninstall(ctx context.Context, s streams, args []string) int {
	return (&installer{streams: s, verb: "uninstall"}).run(ctx, args)
}

func (in *installer) run(ctx context.Context, args []string) int {
	named, err := in.parse(args)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err == nil && in.verb == "install" {
		err = in.findPrograms(ctx)
	}
	if err != nil {
		in.complain(err)
		return 1
	}
	status := 0
	for _, host := range named {
		if err := in.one(host); err != nil {
			in.complain(fmt.Errorf("%s: %w", host.Title, err))
			status = 1
		}
	}
	if status == 0 && in.verb == "install" && !in.dryRun {
		fmt.Fprintln(in.stdout, "Restart any agent that is running, then check with `authority doctor`.")
	}
	return status
}

func (in *installer) complain(err error) {
	fmt.Fprintf(in.stderr, "agent-shim %s: %s\n", in.verb, visible.Block(err.Error()))
}

func (in *installer) parse(args []string) ([]known.Host, error) {
	flags := flag.NewFlagSet("agent-shim "+in.verb+" HOST…", flag.ContinueOnError)
	flags.SetOutput(in.stderr)
	flags.BoolVar(&in.all, "all", false, "every host that is on PATH or has its folder in your home")
	flags.BoolVar(&in.project, "project", false, "in the current project's settings, not your own")
	flags.BoolVar(&in.dryRun, "dry-run", false, "say what would change, and change nothing")
	if in.verb == "install" {
		flags.BoolVar(&in.options.Observe, "observe", false, "only watch: judge and log calls, and never block one")
	}
	named, err := parseHosts(flags, args)
	switch {
	case err != nil:
		return nil, err
	case in.all == (len(named) > 0):
		return nil, errors.New("give either --all or the hosts: " + strings.Join(hostNames(), ", "))
	case in.all:
		named = slices.DeleteFunc(known.Hosts(), func(host known.Host) bool {
			_, missing := exec.LookPath(host.Program)
			user, err := install.ForUser(host, os.Getenv)
			return missing != nil && (err != nil || !user.Used()) || in.project && user.ProjectDir == ""
		})
	}
	if len(named) == 0 && in.verb == "install" {
		return nil, errors.New("no agent host was found on PATH or in your home; name one: " + strings.Join(hostNames(), ", "))
	}
	return named, nil
}

func (in *installer) findPrograms(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if strings.Contains(self, "/go-build") {
		return errors.New("`go run` deletes this program when it ends, and the hook would block every call; use `go install ./cmd/...` first")
	}
	in.options.Shim = lastingName(self)
	if program, found := hook.FindAuthority(); found {
		in.options.Authority = lastingName(program)
		// Settings that cannot be read leave the usual time-out, a day.
		out, _ := exec.CommandContext(ctx, program, "host", "ask-timeout").Output()
		in.options.AskTimeout, _ = time.ParseDuration(strings.TrimSpace(string(out)))
	}
	return nil
}

// lastingName prefers a link on PATH to the file behind it, which a package
// manager moves at each upgrade.
func lastingName(program string) string {
	link, err := exec.LookPath(filepath.Base(program))
	if err != nil {
		return program
	}
	a, _ := os.Stat(link) // a file that is not there is the same as no other
	b, _ := os.Stat(program)
	if os.SameFile(a, b) {
		return link
	}
	return program
}

func (in *installer) plan(host known.Host) (install.Plan, error) {
	target, err := install.ForUser(host, os.Getenv)
	if in.project {
		target, err = install.ForProject(host, facts.Root("."))
	}
	if err != nil {
		return install.Plan{}, err
	}
	if in.verb == "install" {
		return target.Install(in.options)
	}
	return target.Uninstall()
}

func (in *installer) one(host known.Host) error {
	plan, err := in.plan(host)
	if err != nil {
		return fmt.Errorf("%w\nNothing was changed. Put that right, and run this again", err)
	}
	var report []string
	for _, change := range plan.Changes {
		line, err := in.apply(change)
		if err != nil {
			return err
		}
		report = append(report, line)
	}
	for _, step := range plan.Steps {
		report = append(report, "Left to you: "+step)
	}
	fmt.Fprintf(in.stdout, "%s: %s\n", host.Title, in.summary(len(plan.Changes) > 0))
	for _, line := range report {
		fmt.Fprintln(in.stdout, " ", visible.Line(line))
	}
	return nil
}

func (in *installer) apply(change install.Change) (report string, err error) {
	would, did := "change", "changed"
	if change.New == nil {
		would, did = "remove", "removed"
	} else if change.Old == nil {
		would, did = "create", "created"
	}
	if in.dryRun {
		return "would " + would + " " + change.Path, nil
	}
	backup, err := change.Apply()
	if report = did + " " + change.Path; backup != "" {
		report += " (backup: " + filepath.Base(backup) + ")"
	}
	return report, err
}

func (in *installer) summary(changes bool) string {
	state := in.verb + "ed"
	if in.options.Observe {
		state += " to observe only: no call is blocked"
	}
	switch {
	case !changes && in.verb == "uninstall":
		return "not installed; nothing to do"
	case !changes:
		return "already " + state
	case in.dryRun:
		return "would be " + state
	}
	return state
}
