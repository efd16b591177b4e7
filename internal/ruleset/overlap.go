package ruleset

import (
	"slices"
	"strings"

	"github.com/agent-authority/authority/protocol"
)

// BothWays returns the key that holds surface's rules for both directions: path
// for path_read. Any other key is returned as it is.
func BothWays(surface protocol.Surface) protocol.Surface {
	for _, key := range []protocol.Surface{Path, ExternalDirectory} {
		if surface == Read.On(key) || surface == Write.On(key) {
			return key
		}
	}
	return surface
}

// Covers reports whether a seems to match all that b does.
func Covers(a, b Rule) bool {
	if a.NamesSets() {
		return !slices.ContainsFunc(a.Sets(), func(name string) bool { return !holds(name, b) })
	}
	pattern, sample := Compile(a.Pattern, ""), SampleOf(b.Pattern)
	return pattern.Match(sample) || pattern.Match(SampleOf(b.Name())) || b.Surface != Bash && pattern.Match(Anywhere+sample)
}

// Anything stands for a wildcard in a sample value. No pattern holds it, so only
// another wildcard matches it.
const Anything = "\xfd"

// Anywhere is a folder that stands for any, before a sample of a relative path.
const Anywhere = "/" + Anything + "/"

var wildcards = strings.NewReplacer("*", Anything, "?", Anything)

// SampleOf returns a value that stands for all that a pattern matches.
func SampleOf(pattern string) string { return wildcards.Replace(pattern) }

// holds reports whether a named set seems to hold all of a rule's targets: @secrets
// holds *.pem, but not *.json or @project. Any set is taken to hold a single target,
// and one that only the judge can tell, all but a whole folder.
func holds(name string, r Rule) bool {
	names, rest := cutSets(r.Pattern)
	switch {
	case slices.Contains(names, name), rest != "" && !strings.ContainsAny(rest, "*?"):
		return true
	case tagNames[name] != 0:
		return !strings.HasSuffix(rest, "*")
	}
	sets, sample := &Set{home: "/\xfe"}, SampleOf(rest)
	sets.build(slices.Clone(setRules()))
	if home, below := splitHome(sample, sets.home); home != "" || strings.HasPrefix(sample, "/") {
		sample = home + below
	} else {
		sample = Anywhere + sample
	}
	member := sets.Find(Query{Surface: protocol.Surface(name)}, Value{Text: sample})
	return member != nil && member.Action == protocol.Allow
}

// MayOverlap is false only if no value can match both patterns: if the text
// before their first wildcards disagrees, or that after their last.
func MayOverlap(a, b string) bool {
	if short, optional := strings.CutSuffix(a, " *"); optional && MayOverlap(short, b) {
		return true
	}
	if short, optional := strings.CutSuffix(b, " *"); optional && MayOverlap(a, short) {
		return true
	}
	head := func(p string) string { return p[:strings.IndexAny(p+"*", "*?")] }
	tail := func(p string) string { return p[strings.LastIndexAny(p, "*?")+1:] }
	within := func(has func(string, string) bool, part func(string) string) bool {
		return part(b) != b && has(part(a), part(b)) || part(a) != a && has(part(b), part(a)) || a == b
	}
	return within(strings.HasPrefix, head) && within(strings.HasSuffix, tail)
}
