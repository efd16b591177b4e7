package judge

import (
	"slices"

	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// lifter applies grants and yolo, and remembers which of them it used.
type lifter struct {
	ruleset.Lifts
	of         *Case
	home, root string
	arguments  ruleset.Arguments
	used       []string
	// byYolo has the indexes of the accesses that yolo has lifted; at is that of the one in hand.
	byYolo map[int]bool
	at     int
}

func (c *Case) lifter(l ruleset.Lifts) lifter {
	return lifter{Lifts: l, of: c, home: c.policy.home, root: c.call.Root, arguments: c.call.MCPArguments}
}

func (l *lifter) answer(k *check) JudgedAccess {
	f := JudgedAccess{Kind: k.kind, Surface: k.surface, Value: k.value, Action: protocol.Allow, Origin: protocol.OriginBuiltin}
	for i, direction := range k.directions() {
		if k.rules[i] == nil {
			continue
		}
		m := l.lift(k, k.rules[i], direction)
		if f.Rule == nil || m.Action < f.Action ||
			m.Action == f.Action && (m.Origin == protocol.OriginManaged || m.Rule.Action < f.Rule.Action) {
			f.Action, f.Pattern, f.Origin, f.Rule = m.Action, m.Pattern, m.Origin, m.Rule
		}
	}
	if k.effect != nil {
		if f.Effect = k.effect.Shown(l.root); f.Rule.OnEffect && f.Origin != protocol.OriginSession {
			f.Pattern = label(k.effect.Kind, f.Rule)
		}
	}
	return f
}

func (l *lifter) lift(k *check, rule *ruleset.Rule, direction ruleset.Direction) ruleset.Match {
	q := ruleset.Query{Surface: k.surface, Direction: direction, Arguments: l.arguments}
	if k.kind == KindGuard || k.kind == KindUnseen || rule.Action == protocol.Ask && l.of.barred(k) != nil {
		return ruleset.Lifts{}.Lift(rule, l.home, q)
	}
	if rule.Action != protocol.Ask || len(l.Grants) == 0 {
		return l.note(l.Lift(rule, l.home, q))
	}
	var values []ruleset.Value
	if !k.removesByCommand() {
		values = k.appendValues(nil)
	}
	m := l.Lift(rule, l.home, q, values...)
	if e := k.effect; e != nil && m.Origin != protocol.OriginSession { // a grant may name the effect itself
		m = l.Lift(rule, l.home, ruleset.Query{Surface: protocol.Surface(e.Kind)}, ruleset.Value{Text: e.Shown(l.root).Target})
	}
	if m.Origin == protocol.OriginSession || k.kind != KindWrapper {
		return l.note(m)
	}
	// A wrapper that is seen through is granted when all that it runs is.
	var granted []ruleset.Match
	for _, u := range innermost(nil, k.unit) {
		inner := l.Lift(rule, l.home, q, (&check{kind: KindCommand, unit: u}).appendValues(nil)...)
		if inner.Origin != protocol.OriginSession {
			return l.note(m)
		}
		granted = append(granted, inner)
	}
	for _, inner := range slices.Backward(granted) {
		m = l.note(inner)
	}
	return m
}

func (l *lifter) note(m ruleset.Match) ruleset.Match {
	if m.Origin == protocol.OriginYolo {
		if l.byYolo == nil {
			l.byYolo = map[int]bool{}
		}
		l.byYolo[l.at] = true
	}
	if m.Origin == protocol.OriginSession && !slices.Contains(l.used, m.Grant) {
		l.used = append(l.used, m.Grant)
	}
	return m
}

// innermost appends the units that u stands for: itself, unless it is a wrapper
// that is seen through.
func innermost(units []*shell.Unit, u *shell.Unit) []*shell.Unit {
	if !u.SeenThrough || len(u.Inner) == 0 {
		return append(units, u)
	}
	for _, inner := range u.Inner {
		units = innermost(units, inner)
	}
	return units
}
