package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// This file is where the guard holds an ask back from a yolo window.

// hold is an ask that a window does not lift.
type hold struct {
	// check is the index of the access that asks.
	check int
	// effect is what cannot be taken back. It is nil for leaving the sandbox.
	effect *access.Effect
	// unconfined says that a sandbox would have let it pass.
	unconfined bool
}

// sift goes through the effects behind an access that asks under a window. It
// returns those that are held back, and those that are lifted into a sandbox.
func (c *Case) sift(at int, also []protocol.EffectKind) (held, confined []hold) {
	k := &c.checks[at]
	if k.kind == KindSandbox && c.leavesSandbox {
		return []hold{{check: at}}, nil
	}
	for _, e := range c.behind(k) {
		if harmless(e) {
			continue
		}
		switch rule, named := findEffect(c.policy.window(), inWords(e)), slices.Contains(also, e.Kind); {
		case rule.Action == protocol.Allow:
			if (e.Kind == protocol.RunsInline || e.Kind == protocol.Unknown) && !e.Guess && c.canConfine && !c.worksOnlyOutside(e.By) {
				confined = append(confined, hold{at, e, true})
			}
		case named:
		case rule.Confine && !e.Guess:
			confined = append(confined, hold{at, e, true})
		default:
			held = append(held, hold{check: at, effect: e})
		}
	}
	return held, confined
}

// nameWord matches the words of bulkDelete, repos.delete and DROP_TABLE.
var nameWord = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// inWords spells the name of an unknown tool as the window's rules do: in lower case, with _ between its words.
func inWords(e *access.Effect) *access.Effect {
	if e.Kind != protocol.Unknown || e.By != nil {
		return e
	}
	spelled := *e
	spelled.Effect = new(*e.Effect)
	spelled.Target = strings.ToLower(strings.Join(nameWord.FindAllString(e.Target, -1), "_"))
	return &spelled
}

// behind returns the effects that would pass if an access were allowed. Those of
// another command have an access of their own, or a rule that allows them.
func (c *Case) behind(k *check) []*access.Effect {
	by := c.byUnit()
	unit := k.unit
	switch {
	case k.effect != nil && k.effect.Path != nil:
		return []*access.Effect{k.effect}
	case k.effect != nil:
		guesses := slices.DeleteFunc(slices.Clone(by[writtenUnit(k.effect.By)]), func(e *access.Effect) bool { return !e.Guess })
		return append(guesses, k.effect)
	case k.path != nil && !k.own:
		if unit = k.path.Unit; k.surface == ruleset.ExternalDirectory {
			unit = nil // a cd takes the commands after it along
		}
		return slices.DeleteFunc(slices.Clone(by[unit]), func(e *access.Effect) bool {
			return e.Path == nil || k.surface == ruleset.ExternalDirectory && !e.Path.Outside
		})
	}
	return by[unit]
}

// heldKinds returns the kinds of effect that are held back, each once.
func heldKinds(held []hold) (kinds []protocol.EffectKind) {
	for _, h := range held {
		kind := protocol.Unknown
		if h.effect != nil {
			kind = h.effect.Kind
		}
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (c *Case) heldReason(h hold) string {
	if h.effect == nil {
		return c.subject(&c.checks[h.check]) + " needs approval, which no yolo window gives."
	}
	why := "that cannot be undone"
	switch {
	case c.policy.limits.Bars(h.effect.Kind):
		why = "the managed policy's limits let no window cover that"
	case h.unconfined && h.effect.Unsaved == "" && c.canConfine:
		why = "it passes only in a sandbox, and cannot have one within this line; give it a call of its own"
	case h.effect.Unsaved != "":
		why = "there is no checkpoint to undo it by: " + clip(h.effect.Unsaved)
	case h.unconfined:
		why = "it passes only in a sandbox, and there is none here"
	}
	return fmt.Sprintf("%s needs approval. The yolo window holds it back, since %s.", c.effectSubject(h.effect), why)
}
