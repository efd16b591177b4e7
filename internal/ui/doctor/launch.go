package doctor

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/ruleset/known"
)

// CheckLaunch returns an error if argv starts an agent host whose calls would
// not be judged. It sees through the usual launchers and `sh -c`, but not into
// a script. Any other command passes.
func CheckLaunch(argv []string, at HostStart) error {
	if len(argv) == 0 {
		return nil
	}
	if host, ok := hostOf(argv[0]); ok {
		return checkHost(host, argv[1:], at)
	}
	return checkLaunched(argv, at)
}

func (at HostStart) with(name, value string) HostStart {
	outer := at.Getenv
	at.Getenv = func(wanted string) string {
		if wanted == name {
			return value
		}
		return outer(wanted)
	}
	return at
}

func (at HostStart) assigned(config *expand.Config, assigns []*syntax.Assign) HostStart {
	for _, assign := range assigns {
		if assign.Name != nil && !assign.Naked {
			value, _ := expand.Literal(config, assign.Value) // a substitution is not run
			at = at.with(assign.Name.Value, value)
		}
	}
	return at
}

func checkScript(script string, at HostStart) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil // the shell will say so
	}
	config := &expand.Config{Env: expand.FuncEnviron(func(name string) string { return at.Getenv(name) })}
	for node := range syntax.Preorder(file) {
		if export, ok := node.(*syntax.DeclClause); ok && export.Variant.Value == "export" {
			at = at.assigned(config, export.Args)
		}
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		var argv []string
		for _, word := range call.Args {
			fields, _ := expand.Fields(config, word) // a substitution is not run, and so is left out
			argv = append(argv, fields...)
		}
		switch {
		case len(argv) == 0:
			at = at.assigned(config, call.Assigns)
		case len(argv) > 1 && (argv[0] == "cd" || argv[0] == "pushd"):
			at.CWD = pathtext.Absolute(at.CWD, argv[len(argv)-1])
		case argv[0] == "unset":
			for _, name := range argv[1:] {
				at = at.with(name, "")
			}
		default:
			if err := CheckLaunch(argv, at.assigned(config, call.Assigns)); err != nil {
				return err
			}
		}
	}
	return nil
}

// hostOf recognises a host's program, or its npm package at any version.
func hostOf(word string) (known.Host, bool) {
	for _, host := range known.Hosts() {
		if filepath.Base(word) == host.Program ||
			host.Package != "" && (strings.HasPrefix(word+"@", host.Package+"@") || strings.Contains(word, "node_modules/"+host.Package+"/")) {
			return host, true
		}
	}
	return known.Host{}, false
}

func checkHost(host known.Host, args []string, at HostStart) error {
	if dirs := flagValues(args, "-C", "--cd"); (host.Name == known.Codex || host.Name == known.Copilot) && len(dirs) > 0 {
		at.CWD = pathtext.Absolute(at.CWD, dirs[len(dirs)-1])
	}
	e := examine(host, at, args)
	if Healthy(e.findings) && !slices.ContainsFunc(e.hooks, func(h hook) bool { return !h.observes() }) {
		e.add(Fault, e.reinstall(), "no hook that can block a call is installed in the settings that it would read")
	}
	var faults []error
	for _, f := range e.findings {
		if f.Level == Fault {
			faults = append(faults, fmt.Errorf("  %s\n  to mend: %s", f.Message, f.Mend))
		}
	}
	if len(faults) > 0 {
		return fmt.Errorf("not starting %s, which would go ungoverned:\n%w", host.Title, errors.Join(faults...))
	}
	return nil
}
