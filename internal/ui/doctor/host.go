package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/agent/hosts"
	"github.com/agent-authority/authority/internal/agent/install"
	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/ruleset/known"
)

// hook is one installed hook that holds tool calls.
type hook struct {
	file string
	// argv starts at the shim. command is all that the host runs, if no plugin.
	argv    []string
	command string
	// timeout is the host's, or 0 if it has none.
	timeout time.Duration
	// project says that the file may have come with a clone.
	project bool
	managed bool
}

func (h hook) observes() bool {
	return slices.Contains(h.argv, "--observe") || slices.Contains(h.argv, "-observe")
}

// exam is the examination of one host.
type exam struct {
	report
	host known.Host
	at   HostStart
	// args are those that the host is to be started with.
	args  []string
	user  install.Target
	root  string
	hooks []hook
	// caveat follows the news that a hook works, with where the host would not run it.
	caveat string
}

// examine reads a host's settings. It runs nothing.
func examine(host known.Host, at HostStart, args []string) *exam {
	e := &exam{report: report{subject: string(host.Name)}, host: host, at: at, args: args, root: facts.Root(at.CWD)}
	var err error
	if e.user, err = install.ForUser(host, at.Getenv); err != nil {
		e.add(Fault, "set HOME", "%v", err)
		return e
	}
	switch host.Name {
	case known.Claude:
		e.claude()
	case known.Codex:
		e.codex()
	case known.Gemini:
		e.gemini()
	case known.Copilot:
		e.copilot()
	case known.Qwen:
		e.qwen()
	case known.Cursor:
		e.cursor()
	default:
		e.plugin()
	}
	for _, h := range e.hooks {
		e.checkHook(h)
	}
	if len(e.hooks) > 1 {
		e.add(Warning, "uninstall all but one", "the hook is in both %s and %s, so a call may ask twice", e.hooks[0].file, e.hooks[1].file)
	}
	return e
}

func (e *exam) reinstall() string { return "agent-shim install " + string(e.host.Name) }

func (e *exam) present() bool { return e.user.Used() || e.lookPath(e.host.Program) != "" }

// projectDirs lists the host's folders from the project's root down to the
// working directory, weakest first.
func (e *exam) projectDirs() (dirs []string) {
	for dir := e.at.CWD; pathtext.Within(e.root, dir); dir = filepath.Dir(dir) {
		if own := filepath.Join(dir, e.user.ProjectDir); own != e.user.Dir {
			dirs = append(dirs, own)
		}
		if dir == e.root {
			break
		}
	}
	slices.Reverse(dirs)
	return dirs
}

// lookPath returns the program that the host's shell would run for name, or "".
func (e *exam) lookPath(name string) string {
	places := []string{name}
	if !strings.Contains(name, "/") {
		places = nil
		for _, dir := range filepath.SplitList(e.at.Getenv("PATH")) {
			places = append(places, filepath.Join(dir, name))
		}
	}
	for _, place := range places {
		place = pathtext.Absolute(e.at.CWD, place)
		if info, err := os.Stat(place); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return place
		}
	}
	return ""
}

func (e *exam) checkHook(h hook) {
	switch program := e.lookPath(h.argv[0]); {
	case program == "":
		e.add(Fault, e.reinstall(), "the hook in %s runs %s, which is missing or not executable", h.file, h.argv[0])
	case e.foreign(h):
		e.add(Fault, e.reinstall(), "the hook in %s runs %s, which is not an agent-shim from outside the project", h.file, program)
	}
	if h.observes() {
		e.add(Warning, e.reinstall(), "the hook in %s only observes: no call is blocked", h.file)
	} else if h.timeout > 0 && h.timeout <= e.deadline(h) {
		e.add(Fault, e.reinstall(), "%s gives the hook a time-out of %s, so the host would stop waiting before the hook blocks an unanswered call", h.file, h.timeout)
	}
}

// foreign reports whether a project's file names a program of its own choosing.
func (e *exam) foreign(h hook) bool {
	program := e.lookPath(h.argv[0])
	inside := pathtext.Within(e.root, program) && !pathtext.Wide(e.root, e.at.Getenv("HOME"))
	return h.project && (filepath.Base(program) != "agent-shim" || inside)
}

// deadline is the hook's own.
func (e *exam) deadline(h hook) time.Duration {
	for _, text := range flagValues(h.argv, "--deadline") {
		if d, err := time.ParseDuration(text); err == nil {
			return d
		}
	}
	adapter, _ := hosts.Find(e.host.Name) // every known host has one
	return adapter.Deadline
}

func (e *exam) checkWaitLimit(askTimeout time.Duration) {
	for _, h := range e.hooks {
		if !h.observes() && e.deadline(h) < askTimeout {
			e.add(Warning, e.reinstall(), "the hook in %s gives up after %s, before ask.timeout (%s)", h.file, e.deadline(h), askTimeout)
		}
	}
}

// flagValues returns what follows each use of one of the flags, after a blank
// or "=".
func flagValues(args []string, flags ...string) (values []string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return values
		case !slices.Contains(flags, name):
		case joined:
			values = append(values, value)
		case i+1 < len(args):
			values = append(values, args[i+1])
		}
	}
	return values
}

// refuseFlags reports each of the host's flags that turns hooks off.
func (e *exam) refuseFlags(flags ...string) {
	for _, arg := range e.args {
		if name, _, _ := strings.Cut(arg, "="); slices.Contains(flags, name) {
			e.add(Fault, "leave it out", "%s turns the hook off", arg)
		}
	}
}

// refuseVariables reports each environment variable that turns hooks off.
func (e *exam) refuseVariables(names ...string) {
	for _, name := range names {
		if value := strings.ToLower(e.at.Getenv(name)); len(e.hooks) > 0 && value != "" && value != "0" && value != "false" {
			e.add(Fault, "unset it", "the variable %s turns the hook off", name)
		}
	}
}
