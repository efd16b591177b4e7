// Package protected lists the paths that the guard protects unasked. It is apart
// from the guard so that a client can resolve them before it is asked to,
// without carrying a shell parser.
package protected

import (
	"strings"

	"github.com/agent-authority/authority/internal/ruleset/known"
)

// Kind says why a place is protected.
type Kind uint8

// The kinds.
const (
	Credentials Kind = iota
	Policy           // read as a policy
	Hook             // can turn a host's hook off
)

// Path is a file, or a folder with all that is in it.
type Path struct {
	Path string
	Kind Kind
}

// PolicyFolder is where a project keeps its policy files.
const PolicyFolder = ".authority"

// OfCredentials returns the folders of keys and logins in a home directory.
func OfCredentials(home string) []Path {
	return below(make([]Path, 0, 5), home, Credentials, ".ssh", ".gnupg", ".aws", ".config/gcloud", ".kube")
}

// OfGovernance returns the files by which an agent in a project is governed. A
// file is listed beside its folder where it may well be a link.
func OfGovernance(home, root, piDir string) []Path {
	all := make([]Path, 0, 8+len(homeHooks)+len(projectHooks))
	all = below(all, root, Policy, PolicyFolder, PolicyFolder+"/policy.json", ".pi/extensions/pi-permission-system", ".pi/agents")
	all = below(all, piDir, Policy, "extensions/pi-permission-system", "agents")
	all = below(all, piDir, Hook, "extensions", "settings.json")
	all = below(all, home, Hook, homeHooks...)
	return below(all, root, Hook, projectHooks...)
}

// maxStartDepth bounds how far below a project's root a host is taken to have
// been started.
const maxStartDepth = 8

// OfStart returns the hook files of the folders between a project's root and
// the working directory. A host reads those of the folder where it was started,
// which in a large repository is often not the root.
func OfStart(root, cwd string) (all []Path) {
	dir := strings.TrimSuffix(root, "/")
	rest, inside := strings.CutPrefix(cwd, dir+"/")
	for depth := 0; inside && rest != "" && depth < maxStartDepth; depth++ {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		dir += "/" + name
		all = below(all, dir, Hook, projectHooks...)
	}
	return all
}

var homeHooks, projectHooks = func() (home, project []string) {
	for _, host := range known.Hosts() {
		home, project = append(home, host.HomeFiles...), append(project, host.ProjectFiles...)
	}
	return home, project
}()

func below(all []Path, dir string, kind Kind, names ...string) []Path {
	if !strings.HasPrefix(dir, "/") {
		return all
	}
	// The paths are cut from one string, since this runs for every change of a file.
	dir = strings.TrimSuffix(dir, "/")
	size := 0
	for _, name := range names {
		size += len(dir) + len("/") + len(name)
	}
	var text strings.Builder
	text.Grow(size)
	for _, name := range names {
		start := text.Len()
		text.WriteString(dir)
		text.WriteByte('/')
		text.WriteString(name)
		all = append(all, Path{text.String()[start:], kind})
	}
	return all
}
