package guard

import (
	"strings"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/ruleset/protected"
	"github.com/agent-authority/authority/protocol"
)

// Close adds to a sandbox's profile what the guard keeps a call from. The files
// that govern the agent are closed even if the guard is off.
func (g *Guard) Close(p *protocol.Profile, cwd string, f *protocol.Facts) {
	p.Hidden = append(p.Hidden, f.AuthorityFiles...)
	for _, place := range append(protected.OfGovernance(p.Home, p.Root, f.PiDir), protected.OfStart(p.Root, cwd)...) {
		p.Fixed = append(p.Fixed, place.Path)
	}
	if g.config.Mode == ruleset.GuardOff {
		return
	}
	s := search{Guard: g, home: p.Home, root: p.Root}
	paths, lists := &p.Fixed, &p.Writes
	if s.has(ruleset.SecretsPack) {
		paths, lists = &p.Hidden, &p.Reads
	}
	if !g.config.NoBuiltinPaths {
		for _, place := range protected.OfCredentials(p.Home) {
			*paths = append(*paths, place.Path)
		}
	}
	for _, text := range g.config.ProtectedPaths {
		if name := s.userPath(text); strings.ContainsAny(name, "*?") {
			*lists = append(*lists, []protocol.PathRule{{Pattern: name}, {Pattern: name + "/*"}})
		} else if name != "" {
			*paths = append(*paths, name)
		}
	}
}
