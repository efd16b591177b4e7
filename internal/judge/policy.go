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
	"sync"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/judge/guard"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/ruleset/programs"
)

// Files are the policy files that bear on a call. A nil one is absent.
type Files struct {
	Global, Managed, Agent, Project, ProjectAgent *ruleset.File
	// Personal is the own file of a person in a team. It only ever tightens.
	Personal *ruleset.File
	// Trusted says that an operator has trusted the project's files as they are.
	Trusted bool
}

// Policy is composed Files. It is immutable and safe for concurrent use.
type Policy struct {
	home     string
	guard    *guard.Guard
	language access.Language
	// trusted has the rules and all the settings of the files that may loosen.
	trusted *ruleset.Set
	// sets each judge every access, and the strictest counts: trusted, then the
	// same with an untrusted project's rules, then with a person's own, then all of
	// them with the readable rules of invalid files, then the managed file's.
	sets    []*ruleset.Set
	managed *ruleset.Set
	invalid []*ruleset.File
	limits  ruleset.Limits

	// ignoringCase returns the policy for a disk that ignores letter case.
	ignoringCase func() *Policy
	// window returns the rules that say what a yolo window lifts.
	window func() *ruleset.Set
	// deniedReads returns the clues of all the sets.
	deniedReads func() []ruleset.Clue

	// The policy's own infrastructure: directories, and wildcards.
	readableDirs     []string
	readablePatterns []ruleset.Pattern
}

// Compose merges files for an agent whose home directory is home.
func Compose(files Files, home string, g ruleset.GuardSettings) *Policy {
	p := &Policy{home: home, guard: guard.New(g)}
	p.sets = files.compose(home)
	p.trusted, p.invalid = p.sets[0], files.invalid()
	p.language = access.Language{ShellTools: p.trusted.ShellTools(), Catalogue: p.trusted.Catalogue()}
	if readable := files.readable(); readable != files {
		p.sets = append(p.sets, readable.compose(home)...)
	}
	if files.Managed != nil {
		p.managed, p.limits = ruleset.Managed(home, files.Managed.Readable()), files.Managed.Limits
		p.sets = append(p.sets, p.managed)
	}
	p.deniedReads = sync.OnceValue(func() (clues []ruleset.Clue) {
		for _, set := range p.sets {
			clues = append(clues, set.DeniedReads()...)
		}
		return clues
	})
	p.window = sync.OnceValue(func() *ruleset.Set { return ruleset.Window(home) })
	p.ignoringCase = sync.OnceValue(func() *Policy {
		folded := *p
		folded.sets, folded.window = nil, sync.OnceValue(func() *ruleset.Set { return p.window().IgnoringCase() })
		for _, set := range p.sets {
			if folded.sets = append(folded.sets, set.IgnoringCase()); set == p.managed {
				folded.managed = folded.sets[len(folded.sets)-1]
			}
		}
		folded.trusted = folded.sets[0]
		return &folded
	})
	p.language.OnlyEffects = !slices.ContainsFunc(p.sets, func(set *ruleset.Set) bool { return set.JudgesWords() })
	for _, entry := range p.trusted.InfrastructureReadPaths() {
		if strings.ContainsAny(entry, "*?") {
			p.readablePatterns = append(p.readablePatterns, ruleset.Compile(entry, home))
		} else {
			p.readableDirs = append(p.readableDirs, path.Clean(pathtext.ExpandHome(entry, home)))
		}
	}
	return p
}

// compose returns the set of the files that may loosen; then, if a project is not
// trusted, the same with its rules; then the first with a person's own rules.
func (f Files) compose(home string) []*ruleset.Set {
	loosening := []*ruleset.File{f.Global, f.Project, f.Agent, f.ProjectAgent}
	var tightening []*ruleset.Set
	if !f.Trusted && (f.Project != nil || f.ProjectAgent != nil) {
		loosening = []*ruleset.File{f.Global, f.Agent}
		tightening = append(tightening, ruleset.Compose(home, f.Global, f.Project.Untrusted(), f.Agent, f.ProjectAgent.Untrusted()))
	}
	if f.Personal != nil {
		tightening = append(tightening, ruleset.Compose(home, append(slices.Clip(loosening), f.Personal.Untrusted())...))
	}
	return slices.Insert(tightening, 0, ruleset.Compose(home, loosening...))
}

func (f Files) invalid() []*ruleset.File {
	all := []*ruleset.File{f.Managed, f.Global, f.Project, f.Agent, f.ProjectAgent, f.Personal}
	return slices.DeleteFunc(all, func(file *ruleset.File) bool { return file == nil || file.Err == nil })
}

// readable puts in the place of each invalid file the rules that could be read of it.
func (f Files) readable() Files {
	f.Global, f.Agent, f.Project, f.ProjectAgent = f.Global.Readable(), f.Agent.Readable(), f.Project.Readable(), f.ProjectAgent.Readable()
	f.Personal = f.Personal.Readable()
	return f
}

// Chain returns the names of the links to ask, in order.
func (p *Policy) Chain() []string { return p.trusted.AuthorizerChain() }

// Catalogue returns the built-in programs, and those of the files that may loosen.
func (p *Policy) Catalogue() *programs.Catalogue { return p.language.Catalogue }

// exempt reports whether a file tool may read outside the root without a rule.
func (p *Policy) exempt(file *access.Path) bool {
	holds := func(name string) bool {
		return name != "" && (slices.ContainsFunc(p.readableDirs, func(dir string) bool { return pathtext.Within(dir, name) }) ||
			slices.ContainsFunc(p.readablePatterns, func(pattern ruleset.Pattern) bool { return pattern.Match(name) }))
	}
	return !file.Credentials && (file.Infrastructure || holds(file.Resolved) || holds(file.UnderHome))
}
