package judge

import (
	"slices"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// Profile returns the paths that confined code may use, for a call in a project's root
// and a working directory. No grant or window widens it.
func (p *Policy) Profile(root, cwd string, f *protocol.Facts) *protocol.Profile {
	profile := &protocol.Profile{
		Home: p.home, Root: root, IgnoresCase: f.IgnoresCase,
		// No rule opens a repository's own folder: a checkpoint does not hold its history.
		Writes: [][]protocol.PathRule{{{Pattern: "*/.git"}, {Pattern: "*/.git/*"}}},
		Sets:   map[string][]string{protocol.SetScratch: {"/tmp/*", "/var/tmp/*"}},
	}
	if p.home != "/tmp" && p.home != "/" {
		profile.Sets[protocol.SetScratch] = append(profile.Sets[protocol.SetScratch], "!~/*")
	}
	for _, set := range p.sets {
		profile.Reads = append(profile.Reads, set.PathRules(ruleset.Read)...)
		profile.Writes = append(profile.Writes, set.PathRules(ruleset.Write)...)
	}
	p.guard.Close(profile, cwd, f)
	for _, rule := range slices.Concat(slices.Concat(profile.Reads, profile.Writes)...) {
		for _, name := range rule.Sets {
			if patterns := ruleset.SetPatterns(name); patterns != nil {
				profile.Sets[name] = patterns
			}
		}
	}
	return profile
}
