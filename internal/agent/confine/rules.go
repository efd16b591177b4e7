package confine

import (
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/ruleset/wildcard"
	"github.com/agent-authority/authority/protocol"
)

// level is what confined code may do with a file, or with what is in a folder.
type level uint8

const (
	hidden level = iota
	readable
	writable
)

// rules is a profile, ready to match.
type rules struct {
	*protocol.Profile
	// root is the profile's, with symlinks followed.
	root string
	// aliases are the other names, through symlinks, by which a rule may mean a place.
	aliases  []alias
	patterns map[string]wildcard.Pattern
	// A name that holds none of parts and ends with none of ends meets the same
	// rules as the rest of its folder. That spares a walk from matching most files.
	parts []string
	ends  [256][]string
}

type alias struct{ place, name string }

func compile(p *protocol.Profile) *rules {
	r := &rules{Profile: p, root: p.Root, patterns: map[string]wildcard.Pattern{}}
	r.eachPattern(func(pattern, _ string) {
		if _, known := r.patterns[pattern]; !known {
			r.patterns[pattern] = wildcard.Compile(r.fold(pattern), r.fold(p.Home))
			r.addClue(r.fold(pattern))
		}
	})
	return r
}

// eachPattern visits every pattern, with the name of its set if it is in one.
func (r *rules) eachPattern(visit func(pattern, set string)) {
	for _, rule := range slices.Concat(slices.Concat(r.Reads, r.Writes)...) {
		if rule.Pattern != "" {
			visit(rule.Pattern, "")
		}
	}
	for set, patterns := range r.Sets {
		for _, pattern := range patterns {
			visit(strings.TrimPrefix(pattern, "!"), set)
		}
	}
}

func (r *rules) fold(text string) string {
	if r.IgnoresCase {
		return strings.ToLower(text)
	}
	return text
}

// isAbsolute reports whether a pattern starts at the top of the disk or in the home.
func (r *rules) isAbsolute(pattern string) bool {
	return strings.HasPrefix(pathtext.ExpandHome(pattern, r.Home), "/")
}

// addClue notes the last literal of a pattern, which lies in the name at which a path
// comes to match it. A pattern for one fixed place needs none: that is looked up.
func (r *rules) addClue(pattern string) {
	if r.isAbsolute(pattern) && !strings.ContainsAny(strings.TrimSuffix(pattern, "/*"), "*?") {
		return
	}
	head := strings.TrimRight(strings.TrimSuffix(pattern, " *"), "*/")
	clue, tail := head[strings.LastIndexAny(head, "*?/")+1:], pattern[len(head):]
	switch {
	case clue == "" || strings.Count(tail, "/") > 1:
		r.parts = append(r.parts, "")
	case tail == "" || tail[0] == '/':
		r.ends[clue[len(clue)-1]] = append(r.ends[clue[len(clue)-1]], clue)
	default:
		r.parts = append(r.parts, clue)
	}
}

// mayDiffer reports whether an entry may have another level than its folder.
func (r *rules) mayDiffer(name string) bool {
	name = r.fold(name)
	return slices.ContainsFunc(r.ends[name[len(name)-1]], func(end string) bool { return strings.HasSuffix(name, end) }) ||
		slices.ContainsFunc(r.parts, func(part string) bool { return strings.Contains(name, part) })
}

// level returns what the rules say of a file, or of a folder's files that none singles out.
func (r *rules) level(path string, isDir bool) level {
	if isDir {
		path = pathtext.Join(path, "\x00")
	}
	names := []string{r.fold(path)}
	relative, inProject := pathtext.Below(r.root, path)
	if inProject {
		names = append(names, r.fold(relative))
	}
	for _, a := range r.aliases {
		if pathtext.Within(a.place, path) {
			names = append(names, r.fold(a.name+path[len(a.place):]))
		}
	}
	matches := func(pattern string) bool { return slices.ContainsFunc(names, r.patterns[pattern].Match) }
	member := map[string]bool{protocol.SetProject: inProject, protocol.SetOutside: !inProject}
	lacks := func(set string) bool {
		if _, known := member[set]; !known {
			member[set] = false
			for _, pattern := range slices.Backward(r.Sets[set]) {
				if pattern, out := strings.CutPrefix(pattern, "!"); matches(pattern) {
					member[set] = !out
					break
				}
			}
		}
		return !member[set]
	}
	closes := func(list []protocol.PathRule) bool {
		for _, rule := range slices.Backward(list) {
			if (rule.Pattern == "" || matches(rule.Pattern)) && !slices.ContainsFunc(rule.Sets, lacks) {
				return !rule.Allow
			}
		}
		return false
	}
	switch {
	case slices.ContainsFunc(r.Reads, closes):
		return hidden
	case slices.ContainsFunc(r.Writes, closes):
		return readable
	}
	return writable
}
