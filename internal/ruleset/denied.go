package ruleset

import (
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/protocol"
)

// Clue is a text in lower case that every path which some pattern matches holds.
type Clue struct {
	Text string
	// Ends says that the path ends with it.
	Ends bool
	// start is what comes before the first wildcard, if the pattern is absolute.
	start string
}

// MayLieIn reports whether the pattern could match a path below an absolute folder.
func (c Clue) MayLieIn(dir string) bool {
	dir = strings.ToLower(pathtext.Join(pathtext.WithoutPrivate(dir), ""))
	return strings.HasPrefix(dir, c.start) || strings.HasPrefix(c.start, dir) || dir == "/private/"
}

// DeniedReads returns a clue for each pattern by which s may deny the read of a
// file. A rule for every path has none: it meets the file's folder already.
func (s *Set) DeniedReads() (clues []Clue) {
	add := func(pattern string) {
		if pattern != catchAll {
			clues = append(clues, clueOf(pattern, s.home))
		}
	}
	for i := range s.rules {
		r := &s.rules[i]
		if key := Compile(string(r.Surface), ""); r.Action == protocol.Deny && (key.Match(string(Path)) || key.Match(string(Read.On(Path)))) {
			add(r.Pattern)
		}
	}
	for _, r := range slices.Concat(s.effects[protocol.Reads], s.effects[catchAll]) {
		switch {
		case r.Action != protocol.Deny || r.tags&IsDeep != 0:
		case r.sets != nil:
			for _, pattern := range SetPatterns(string(r.sets[0])) {
				if pattern[0] != '!' {
					add(pattern)
				}
			}
		case r.tags == 0:
			add(r.Pattern)
		default: // the folder need not be in the sets that its files are in
			_, rest := cutSets(r.Pattern)
			clues = append(clues, clueOf(rest, s.home))
		}
	}
	return clues
}

func clueOf(pattern, home string) (c Clue) {
	prefix, rest := splitHome(pattern, home)
	rest, optional := strings.CutSuffix(rest, " *")
	if whole := pathtext.WithoutPrivate(prefix + rest); strings.HasPrefix(whole, "/") {
		c.start = strings.ToLower(whole[:strings.IndexAny(whole+"*", "*?")])
	}
	// The home, /private and a leading ./ have other spellings.
	for rest = pathtext.WithoutPrivate(rest); strings.HasPrefix(rest, "./") || strings.HasPrefix(rest, "../"); {
		_, rest, _ = strings.Cut(rest, "/")
	}
	literals := strings.Split(strings.ToLower(strings.ReplaceAll(rest, "?", "*")), "*")
	for i, literal := range literals {
		if len(literal) >= len(c.Text) {
			c.Text, c.Ends = literal, i == len(literals)-1 && !optional
		}
	}
	return c
}
