package access

import (
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// markLosses gives rm and mv the marks that say whether they can lose work.
func (b *builder) markLosses() {
	byUnit := map[*shell.Unit][]*Effect{}
	for i := range b.call.Effects {
		if e := &b.call.Effects[i]; e.By != nil && (e.By.Unit.Is(shell.Remover) || e.By.Unit.Is(shell.Mover)) {
			byUnit[e.By.Unit] = append(byUnit[e.By.Unit], e)
		}
	}
	for u, own := range byUnit {
		removesOnly := func(spare func(*Effect, *shell.Word) bool) bool {
			return !slices.ContainsFunc(own, func(e *Effect) bool {
				return e.Path == nil || e.Kind == protocol.Deletes && (e.Unknown || e.Word < 0 || e.Word >= len(u.Words) || !spare(e, &u.Words[e.Word]))
			})
		}
		switch {
		case u.Is(shell.Mover):
			if b.movesWorkOut(own) {
				u.Restrict(shell.Outward)
			}
		case u.Wrapper != nil:
		case removesOnly(func(_ *Effect, word *shell.Word) bool { return word.IsTemporary() }):
			u.Mark(shell.Temporary)
		case removesOnly(b.isDisposable):
			u.Mark(shell.Disposable)
		}
	}
}

// isDisposable reports whether a word that is removed names build output, a cache,
// or a part of /tmp, and no link takes it to the project's work.
func (b *builder) isDisposable(e *Effect, word *shell.Word) bool {
	name, p := path.Clean(word.Value), e.Path
	// A wildcard that starts with a dot may match "..".
	if word.Unknown || word.BelowVariable() || strings.Contains(word.Value, "..") || word.Glob != "" && strings.Contains("/"+name, "/.") {
		return false
	}
	if rest, inside := pathtext.Below(b.call.Root, name); inside {
		name = rest
	} else if strings.HasPrefix(name, "/tmp/") {
		return e.Tags&ruleset.InScratch != 0
	}
	return pathtext.IsOutput(name) && (p.Resolved == p.Absolute || p.Relative != "" && p.Relative == p.ResolvedRelative || !b.holdsWork(p.Resolved))
}

// movesWorkOut reports whether a move takes a folder of work out of the project. One
// of which neither end is known passes, being most often a loop that renames files.
func (b *builder) movesWorkOut(own []*Effect) bool {
	var to *Path // a move's first write is that of its destination
	return slices.ContainsFunc(own, func(e *Effect) bool {
		switch p := e.Path; {
		case p == nil || to != nil && !to.Outside:
		case e.MovedAway && to != nil:
			return p.OnDisk == protocol.PathDir && b.holdsWork(p.Resolved) || to.Absolute != "" && (p.Absolute == "" || e.Unknown && !p.Outside)
		case to == nil && e.Kind == protocol.Writes:
			to = p
		}
		return false
	})
}

// holdsWork reports whether a resolved path is the project, above it, or in it and not build output.
func (b *builder) holdsWork(resolved string) bool {
	if rest, inside := pathtext.Below(b.call.ResolvedRoot, resolved); inside {
		return !pathtext.IsOutput(rest)
	}
	return pathtext.Within(resolved, b.call.ResolvedRoot)
}
