// Package judge decides a tool call: allow, ask or deny, and why. Live calls,
// queries, `policy check` and replay all come here.
//
// Judging has two steps. Examine does all that depends on the call and the
// policy alone, and may run anywhere. Verdict then applies grants and yolo,
// which change from moment to moment, and is cheap.
package judge

import (
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/access"
	"github.com/agent-authority/authority/internal/guard"
	"github.com/agent-authority/authority/internal/pathtext"
	"github.com/agent-authority/authority/internal/ruleset"
)

// Files are the policy files that bear on a call. A nil one is absent.
type Files struct {
	Global, Managed, Agent, Project, ProjectAgent *ruleset.File
	// Trusted says that an operator has trusted the project's files as they are.
	Trusted bool
}

// Policy is composed Files. It is immutable and safe for concurrent use.
type Policy struct {
	home  string
	guard *guard.Guard
	// trusted has the rules and all the settings of the files that may loosen.
	trusted *ruleset.Set
	// sets each judge every access, and the strictest counts: trusted, then the
	// same with an untrusted project's rules, then the managed file's.
	sets    []*ruleset.Set
	managed *ruleset.Set
	invalid []*ruleset.File

	// The policy's own infrastructure: directories, and wildcards.
	readableDirs     []string
	readablePatterns []ruleset.Pattern
}

// Compose merges files for an agent whose home directory is home.
func Compose(files Files, home string, g guard.Config) *Policy {
	p := &Policy{home: home, guard: guard.New(g)}
	if files.Trusted || files.Project == nil && files.ProjectAgent == nil {
		p.sets = append(p.sets, ruleset.Compose(home, files.Global, files.Project, files.Agent, files.ProjectAgent))
	} else {
		p.sets = append(p.sets, ruleset.Compose(home, files.Global, files.Agent),
			ruleset.Compose(home, files.Global, files.Project.Untrusted(), files.Agent, files.ProjectAgent.Untrusted()))
	}
	p.trusted, p.invalid = p.sets[0], p.sets[len(p.sets)-1].Invalid()
	if files.Managed != nil {
		p.managed = ruleset.Managed(home, files.Managed)
		p.sets, p.invalid = append(p.sets, p.managed), slices.Concat(p.managed.Invalid(), p.invalid)
	}
	for _, entry := range p.trusted.InfrastructureReadPaths() {
		if strings.ContainsAny(entry, "*?") {
			p.readablePatterns = append(p.readablePatterns, ruleset.Compile(entry, home))
		} else {
			p.readableDirs = append(p.readableDirs, path.Clean(pathtext.ExpandHome(entry, home)))
		}
	}
	return p
}

// Chain returns the names of the links to ask, in order.
func (p *Policy) Chain() []string { return p.trusted.AuthorizerChain() }

// exempt reports whether a file tool may read outside the root without a rule.
func (p *Policy) exempt(file *access.Path) bool {
	holds := func(name string) bool {
		return name != "" && (slices.ContainsFunc(p.readableDirs, func(dir string) bool { return pathtext.Within(dir, name) }) ||
			slices.ContainsFunc(p.readablePatterns, func(pattern ruleset.Pattern) bool { return pattern.Match(name) }))
	}
	return !file.Credentials && (file.Infrastructure || holds(file.Resolved) || holds(file.UnderHome))
}
