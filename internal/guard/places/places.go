// Package places lists the paths that the guard protects unasked. It is apart
// from the guard so that a client can resolve them before it is asked to,
// without carrying a shell parser.
package places

import (
	"strings"

	"github.com/agent-authority/authority/internal/hosts/known"
)

// Kind says why a place is protected.
type Kind uint8

// The kinds.
const (
	Credentials Kind = iota
	Policy           // read as a policy
	Hook             // can turn a host's hook off
)

// Place is a file, or a folder with all that is in it.
type Place struct {
	Path string
	Kind Kind
}

// PolicyFolder is where a project keeps its policy files.
const PolicyFolder = ".authority"

// OfCredentials returns the folders of keys and logins in a home directory.
func OfCredentials(home string) []Place {
	return below(nil, home, Credentials, ".ssh", ".gnupg", ".aws", ".config/gcloud", ".kube")
}

// OfGovernance returns the files by which an agent in a project is governed. A
// file is listed beside its folder where it may well be a link.
func OfGovernance(home, root, piDir string) []Place {
	all := make([]Place, 0, 40)
	all = below(all, root, Policy, PolicyFolder, PolicyFolder+"/policy.json", ".pi/extensions/pi-permission-system", ".pi/agents")
	all = below(all, piDir, Policy, "extensions/pi-permission-system", "agents")
	all = below(all, piDir, Hook, "extensions", "settings.json")
	for _, host := range known.Hosts() {
		all = below(all, home, Hook, host.HomeFiles...)
		all = below(all, root, Hook, host.ProjectFiles...)
	}
	return all
}

func below(all []Place, dir string, kind Kind, names ...string) []Place {
	if !strings.HasPrefix(dir, "/") {
		return all
	}
	for _, name := range names {
		all = append(all, Place{strings.TrimSuffix(dir, "/") + "/" + name, kind})
	}
	return all
}
