package judge

import (
	"slices"

	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/judge/effects"
	"github.com/agent-authority/authority/protocol"
)

// Undo says whether the call could be taken back if it ran as a link's allow runs
// it: behind its checkpoint, and outside any sandbox. A call that shows no effect, or
// leaves a sandbox, may do anything.
func (c *Case) Undo() protocol.Undo {
	var lasting []protocol.EffectKind
	shown := false
	for i := range c.call.Effects {
		e := &c.call.Effects[i]
		if harmless(e) {
			continue
		}
		if shown = shown || !e.Guess; c.lasts(e) {
			lasting = append(lasting, e.Kind)
		}
	}
	if !shown || slices.ContainsFunc(c.checks, func(k check) bool { return k.kind == KindSandbox || k.kind == KindUnseen }) {
		lasting = append(lasting, protocol.Unknown)
	}
	slices.Sort(lasting)
	return protocol.Undo{Reversible: lasting == nil, Lasting: slices.Compact(lasting)}
}

// harmless reports whether an effect only names a path, or guesses at one that is not there.
func harmless(e *access.Effect) bool {
	return e.Kind == effects.Names || e.Guess && e.Path != nil && e.Path.OnDisk == protocol.PathMissing
}

// lasts reports whether a default window would hold an effect back or confine it, or
// lifts it although no checkpoint undoes it: it runs unread code, or acts elsewhere.
func (c *Case) lasts(e *access.Effect) bool {
	switch e.Kind {
	case protocol.RunsInline, protocol.RunsDownload, protocol.Unknown, protocol.Pushes, protocol.Installs:
		return true
	case protocol.Reaches:
		return e.Target != "(forge)"
	}
	rule := findEffect(c.policy.window(), e)
	return e.Away || rule == nil || rule.Action != protocol.Allow
}
