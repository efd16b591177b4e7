// Package install puts a host under the authority and takes it out again. It
// first plans every change, so that a file it cannot read stops it before it
// has written any.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/ruleset/known"
)

// Target is one place where a host can be told to run the hook.
type Target struct {
	Host known.Host
	Recipe
	// Dir is the host's folder there.
	Dir string
	// File holds the hook: a settings file, or the plugin.
	File string
	// Project says that the place is a project's and not the user's.
	Project bool
}

// ForUser returns the host's place in the user's own settings.
func ForUser(host known.Host, getenv func(string) string) (Target, error) {
	home := getenv("HOME")
	if home == "" {
		return Target{}, errors.New("HOME is not set, so the host's settings cannot be found")
	}
	r := recipes[host.Name]
	dir, err := filepath.Abs(filepath.Join(pathtext.ExpandHome(cmp.Or(getenv(r.variable), filepath.Join(home, r.home)), home), r.below))
	return Target{Host: host, Recipe: r, Dir: dir, File: filepath.Join(dir, r.file)}, err
}

// ForProject returns the host's place in the project at root.
func ForProject(host known.Host, root string) (Target, error) {
	r := recipes[host.Name]
	if r.ProjectDir == "" {
		return Target{}, fmt.Errorf("%s reads no plugins from a project; leave out --project", host.Name)
	}
	dir := filepath.Join(root, r.ProjectDir)
	return Target{Host: host, Recipe: r, Dir: dir, File: filepath.Join(dir, cmp.Or(r.projectFile, r.file)), Project: true}, nil
}

// UsesPlugin reports whether the host's hook is a plugin, not a command.
func (t Target) UsesPlugin() bool { return filepath.Ext(t.File) != ".json" }

// Used reports whether the host has made its folder, and so has been run.
func (t Target) Used() bool {
	_, err := os.Stat(t.Dir)
	return err == nil
}

// Options say what to install.
type Options struct {
	// Shim and Authority are the programs' absolute paths. Without Authority
	// there is no /yolo, and pi's prompt is only yes or no.
	Shim, Authority string
	Observe         bool
	// AskTimeout is the authority's setting, which the hook must outwait.
	AskTimeout time.Duration
}

// deadline is the hook's own. It is a day at least, so that ask.timeout can be
// raised without installing again, and short of the 24.8 days at which a timer
// in JavaScript fires at once.
func (o Options) deadline() time.Duration {
	const day = 24 * time.Hour
	return min(max(o.AskTimeout.Truncate(time.Hour)+2*time.Hour, day), 24*day)
}

// timeout is the host's, which must never be the first to pass.
func (o Options) timeout() time.Duration { return o.deadline() + time.Minute }

func (o Options) hookArgs(name known.Name) []string {
	args := []string{o.Shim, "hook", string(name)}
	if o.Observe {
		return append(args, "--observe")
	}
	return append(args, "--deadline", fmt.Sprintf("%.0fh", o.deadline().Hours()))
}

// Plan is what installing or uninstalling comes to.
type Plan struct {
	// Changes is empty if all is as it should be.
	Changes []Change
	// Steps are left to the person.
	Steps []string
}

// Install plans to put the hook in place.
func (t Target) Install(o Options) (Plan, error) {
	var p Plan
	var err error
	if t.UsesPlugin() {
		err = p.own(t.File, renderPlugin(t.Host.Name, t.pluginSetup(o)))
	} else {
		err = t.installHooks(&p, o)
	}
	if err == nil && t.Host.Name == known.Dsh {
		err = p.edit(t.PatchFile(), func(text string) (string, error) { return withPluginRow(text, t.File) })
	}
	if t.step != "" && (!o.Observe || t.Host.Name == known.Codex) { // it skips even a hook that observes
		p.Steps = append(p.Steps, t.step)
	}
	return p, err
}

// Uninstall plans to take out all that Install puts in.
func (t Target) Uninstall() (Plan, error) {
	var p Plan
	var err error
	switch {
	case t.Host.Name == known.Dsh:
		// The row goes first: dsh does not start without a plugin that it names.
		err = p.edit(t.PatchFile(), func(text string) (string, error) { return withoutPluginRow(text) })
	case !t.UsesPlugin():
		err = p.edit(t.File, func(text string) (string, error) { return setHooks(text, t.Host.Name, nil) })
		if filepath.Base(t.File) == "authority.json" && len(p.Changes) > 0 && string(p.Changes[0].New) == "{}\n" {
			p.Changes[0].New = nil // the file was there for the hook alone
		}
	}
	if t.UsesPlugin() {
		err = errors.Join(err, p.disown(t.File))
	} else if t.Host.Name == known.Claude && !t.Project {
		err = errors.Join(err, p.disown(t.slashFile()))
	}
	return p, err
}

// removal tells the model, and through it the person, what to do about a hook
// whose program is gone.
func (t Target) removal() string {
	command, byHand := string(t.Host.Name), "delete the entries that name it from "+t.File
	if t.Project {
		command += " --project"
	}
	if t.UsesPlugin() {
		byHand = "delete " + t.File
	}
	if t.Host.Name == known.Dsh {
		byHand += " and its row in " + t.PatchFile()
	}
	return "Tell the user: to mend it, run agent-shim install " + command + "; to remove it, run agent-shim uninstall " + command + ", or " + byHand + "."
}
