package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/pathtext"
)

// markRemoval marks a removal in which nothing of worth can be lost.
func (w *walker) markRemoval(p *program, u *Unit) {
	switch {
	case removesOnly(p, u.Words, isTemporary):
		u.Marked = []string{temporaryMark + " " + u.Text}
	case removesOnly(p, u.Words, w.isDisposable):
		u.Marked = []string{disposableMark + " " + u.Text}
	}
}

// removesOnly reports whether each word that may be an operand passes a test.
func removesOnly(p *program, words []Word, test func(*Word) bool) bool {
	for s := p.scan(words); s.next(); {
		if word := &words[s.last]; (s.operand || word.Unknown) && !test(word) {
			return false
		}
	}
	return true
}

// isTemporary reports whether a word is the very output of mktemp. A path below
// one does not count: if mktemp failed, it starts at the root.
func isTemporary(word *Word) bool { return word.Temporary == temporaryName }

// isDisposable reports whether a word names build output, a cache, or something
// in the scratch folder other than all of it. A project that lies there is no scratch.
func (w *walker) isDisposable(word *Word) bool {
	name := path.Clean(word.Value)
	// A wildcard that starts with a dot may match "..".
	if word.Unknown || strings.Contains(word.Value, "..") || word.Glob != "" && strings.Contains("/"+name, "/.") {
		return false
	}
	if rest, inside := pathtext.Below(w.env.Root, name); inside {
		name = rest
	} else if rest, found := strings.CutPrefix(name, scratchFolder); found {
		return !strings.ContainsAny(rest[:1], "*?[") && !mayOverlap(name, w.env.Root)
	}
	parts := strings.Split(name, "/")
	return slices.Contains(outputOnlyWhole, name) || slices.Contains(outputFolders, parts[0]) ||
		matchesAny(outputNames, parts[0]) || matchesAny(outputNames, parts[len(parts)-1])
}

// mayOverlap reports whether a path, which may hold wildcards, can be dir, lie in it or hold it.
func mayOverlap(name, dir string) bool {
	if dir == "" {
		return false
	}
	parts, others := strings.Split(name, "/"), strings.Split(dir, "/")
	for i := range min(len(parts), len(others)) {
		if fixed := strings.IndexAny(parts[i], "*?["); parts[i] != others[i] && (fixed < 0 || !strings.HasPrefix(others[i], parts[i][:fixed])) {
			return false
		}
	}
	return true
}
