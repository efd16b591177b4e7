package judge

import (
	"regexp"
	"slices"

	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/judge/effects"
	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/protocol"
)

// Undo says whether the call could be taken back if it ran as a link's allow runs
// it: behind its checkpoint, and outside any sandbox. A call that shows no effect, or
// leaves a sandbox, may do anything.
func (c *Case) Undo() protocol.Undo {
	var lasting []protocol.EffectKind
	var senders []*access.Effect
	shown := false
	for i := range c.call.Effects {
		e := &c.call.Effects[i]
		if harmless(e) {
			continue
		}
		if shown = shown || !e.Guess; c.lasts(e) {
			lasting = append(lasting, e.Kind)
		}
		if e.Kind == protocol.Pushes || e.Kind == protocol.Installs {
			senders = append(senders, e)
		}
	}
	lasting = append(lasting, c.strays(senders)...)
	if !shown || slices.ContainsFunc(c.checks, func(k check) bool { return k.kind == KindSandbox || k.kind == KindUnseen }) {
		lasting = append(lasting, protocol.Unknown)
	}
	slices.Sort(lasting)
	return protocol.Undo{Reversible: lasting == nil, Lasting: slices.Compact(lasting)}
}

// elsewhere matches a word or an assignment that names an address or another repository.
var elsewhere = regexp.MustCompile(`(?i)^(\S*|\S+\s*@\s*\S*)(://|git@|(github|gitlab|bitbucket|gist):)|^((?-i:-R)|--repo(=|$)|\w+_REPO=)`)

var assignment = regexp.MustCompile(`^(--env=|-e)?\w+=`)

// strays returns what lasts of some pushes and installs beyond that. One that names
// its own place, and not the project's remote or registry, can send data there. An
// install whose words are not known may name any.
func (c *Case) strays(senders []*access.Effect) (kinds []protocol.EffectKind) {
	for _, e := range senders {
		for _, arg := range e.Args {
			if elsewhere.MatchString(arg.Text) {
				kinds = append(kinds, protocol.Reaches)
			} else if (arg.Unknown || arg.StandIn) && e.Kind == protocol.Installs {
				kinds = append(kinds, protocol.Unknown)
			}
		}
	}
	if len(senders) > 0 && slices.ContainsFunc(c.call.Found.Runs, setsElsewhere) {
		kinds = append(kinds, protocol.Reaches)
	}
	return kinds
}

// setsElsewhere reports whether a command gives a variable such a value, here or in a container.
func setsElsewhere(run *effects.Run) bool {
	return run.Unit != nil && (slices.ContainsFunc(run.Unit.Sets, elsewhere.MatchString) ||
		slices.ContainsFunc(run.Unit.Words, func(w shell.Word) bool { return assignment.MatchString(w.Value) && elsewhere.MatchString(w.Value) }))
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
