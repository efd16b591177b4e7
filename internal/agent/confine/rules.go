package confine

import (
	"fmt"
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
	patterns map[string]*pattern
	sets     map[string][]member
	// An entry whose name has none of the clues meets the same rules as the rest of its
	// folder, which spares a walk from matching most files. Those that end a name are
	// filed under their last byte.
	clues  []clue
	ending [256][]clue
}

type alias struct{ place, name string }

// pattern has a text that all its matches hold, which is far quicker to look for.
type pattern struct {
	wildcard.Pattern
	literal string
}

type member struct {
	*pattern
	out bool
}

type clue struct {
	text         string
	starts, ends bool
}

func compile(p *protocol.Profile) *rules {
	r := &rules{Profile: p, root: p.Root, patterns: map[string]*pattern{}, sets: map[string][]member{}}
	r.eachPattern(func(text, _ string) {
		if r.patterns[text] == nil {
			compiled := wildcard.Compile(r.fold(text), r.fold(p.Home))
			longest := slices.MaxFunc(append(compiled.Literals("", ""), ""), func(a, b string) int { return len(a) - len(b) })
			r.patterns[text] = &pattern{compiled, longest}
			r.addClue(r.fold(text))
		}
	})
	for set, texts := range p.Sets {
		for _, text := range texts {
			text, out := strings.CutPrefix(text, "!")
			r.sets[set] = append(r.sets[set], member{r.patterns[text], out})
		}
	}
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
// comes to match it. A pattern for fixed places needs none: those are looked up.
func (r *rules) addClue(pattern string) {
	head := strings.TrimRight(strings.TrimSuffix(pattern, " *"), "*/")
	at, tail := strings.LastIndexAny(head, "*?/")+1, pattern[len(head):]
	c := clue{head[at:], at == 0 || head[at-1] == '/', tail == "" || tail[0] == '/'}
	switch list := &r.clues; {
	case strings.Count(tail, "/") < 2 && r.isAbsolute(pattern) && !strings.ContainsAny(head, "*?"):
	case strings.Count(tail, "/") > 1 || c.text == "":
		r.clues = append(r.clues, clue{})
	default:
		if c.ends {
			list = &r.ending[c.text[len(c.text)-1]]
		}
		*list = append(*list, c)
	}
}

// clueKey is the same only for rules for which mayDiffer is.
func (r *rules) clueKey() (key []string) {
	for _, c := range slices.Concat(append(r.ending[:], r.clues)...) {
		key = append(key, fmt.Sprintf("%q%t%t", c.text, c.starts, c.ends))
	}
	slices.Sort(key)
	return key
}

// mayDiffer reports whether an entry may have another level than its folder.
func (r *rules) mayDiffer(name string) bool {
	name = r.fold(name)
	has := func(c clue) bool {
		return (!c.starts || strings.HasPrefix(name, c.text)) && (!c.ends || strings.HasSuffix(name, c.text)) && strings.Contains(name, c.text)
	}
	return slices.ContainsFunc(r.ending[name[len(name)-1]], has) || slices.ContainsFunc(r.clues, has)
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
	all := strings.Join(names, "\x00")
	matches := func(p *pattern) bool { return strings.Contains(all, p.literal) && slices.ContainsFunc(names, p.Match) }
	in := map[string]bool{protocol.SetProject: inProject, protocol.SetOutside: !inProject}
	lacks := func(set string) bool {
		if _, known := in[set]; !known {
			in[set] = false
			for _, m := range slices.Backward(r.sets[set]) {
				if matches(m.pattern) {
					in[set] = !m.out
					break
				}
			}
		}
		return !in[set]
	}
	closes := func(list []protocol.PathRule) bool {
		for _, rule := range slices.Backward(list) {
			if (rule.Pattern == "" || matches(r.patterns[rule.Pattern])) && !slices.ContainsFunc(rule.Sets, lacks) {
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
