package judge

import (
	"path"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// spellings is room for the values of one look-up, kept off the heap.
type spellings [8]ruleset.Value

func actionOf(rule *ruleset.Rule) protocol.Action {
	if rule == nil {
		return protocol.Allow
	}
	return rule.Action
}

// stricter returns the stricter rule; of two as strict, the first that is there.
func stricter(a, b *ruleset.Rule) *ruleset.Rule {
	if a == nil {
		return b
	}
	return tighten(a, b)
}

// tighten returns a, unless b is stricter: b can never be the reason for an allow.
// An ask that a sandbox would settle is a plain one if b asks too, and the approvers of both hold.
func tighten(a, b *ruleset.Rule) *ruleset.Rule {
	switch {
	case actionOf(b) < actionOf(a):
		return b
	case a != b && actionOf(a) == protocol.Ask && b != nil && b.Approvers != nil:
		both := *b
		both.Approvers = new(a.WithApprovers(*b.Approvers))
		return &both
	case a != nil && a.Confine && actionOf(b) == protocol.Ask && !b.Confine:
		if a.Origin != protocol.OriginManaged {
			return b
		}
		plain := *a
		plain.Confine = false
		return &plain
	}
	return a
}

var (
	undirected = []ruleset.Direction{ruleset.Undirected}
	directions = [...][]ruleset.Direction{
		shell.ReadsAndWrites: {ruleset.Read, ruleset.Write},
		shell.Reads:          {ruleset.Read},
		shell.Writes:         {ruleset.Write},
	}
)

// directions lists the look-ups of an access, in the order of its rules.
func (k *check) directions() []ruleset.Direction {
	if k.path == nil || k.own {
		return undirected
	}
	return directions[k.path.Use]
}

func (c *Case) lookUp(set *ruleset.Set, k *check, direction ruleset.Direction) *ruleset.Rule {
	q := ruleset.Query{Surface: k.surface, Direction: direction, Arguments: c.call.MCPArguments}
	var room spellings
	switch {
	case k.path != nil:
		return lookUpPath(set, q, k)
	case k.unit != nil:
		q.Specific = k.kind == KindWrapper
		return lookUpUnit(set, q, k.unit, k.prefix())
	case k.kind == KindSandbox && c.call.Line != nil:
		// "go test *" must not let "go test && curl ..." out of the sandbox.
		rule := set.Lookup(q, ruleset.Value{Text: k.value})
		for _, u := range c.call.Line.Units {
			q.Specific = u.SeenThrough
			rule = tighten(rule, lookUpUnit(set, q, u, ""))
		}
		return rule
	}
	return set.Lookup(q, k.appendValues(room[:0])...)
}

// answer looks values up, with the fallback where the surface has one.
func answer(set *ruleset.Set, q ruleset.Query, values []ruleset.Value) *ruleset.Rule {
	if q.Specific || q.Surface == ruleset.Path {
		return set.Find(q, values...)
	}
	return set.Lookup(q, values...)
}

func appendTexts(values []ruleset.Value, texts ...string) []ruleset.Value {
	for _, text := range texts {
		if text != "" && (len(values) == 0 || values[len(values)-1].Text != text) {
			values = append(values, ruleset.Value{Text: text})
		}
	}
	return values
}

// appendValues appends the spellings of an access that may earn it an allow.
func (k *check) appendValues(values []ruleset.Value) []ruleset.Value {
	switch {
	case k.path != nil && k.literalOnly():
		return appendTexts(values, k.path.Literal, k.path.Likely)
	case k.path != nil:
		return appendAliases(values, k.path)
	case k.unit != nil && k.surface == ruleset.Bash:
		return appendTexts(appendWritten(values, k.unit, ""), k.unit.Tidy())
	case k.unit != nil:
		return appendWritten(values, k.unit, k.prefix())
	case k.targets != nil:
		return appendTexts(values, k.targets...)
	}
	return appendTexts(values, k.value)
}

// prefix is what comes before each spelling of the access's unit.
func (k *check) prefix() string {
	if k.kind == KindAssignment || k.effect != nil && k.surface == ruleset.Opaque {
		return k.unit.Assignments
	}
	return ""
}

func appendWritten(values []ruleset.Value, u *shell.Unit, prefix string) []ruleset.Value {
	values = append(values, ruleset.Value{Text: prefix + u.Text})
	if u.Short != "" {
		values = append(values, ruleset.Value{Text: prefix + u.Short})
	}
	return appendMarked(values, u.Marked, prefix)
}

// appendMarked appends nothing after a prefix, since a mark must start its text.
func appendMarked(values []ruleset.Value, texts []string, prefix string) []ruleset.Value {
	if prefix != "" {
		return values
	}
	for _, text := range texts {
		values = append(values, ruleset.Value{Text: text, Marked: true})
	}
	return values
}

// lookUpUnit judges a command as written, and then by all its spellings, which
// can only make the answer stricter.
func lookUpUnit(set *ruleset.Set, q ruleset.Query, u *shell.Unit, prefix string) *ruleset.Rule {
	var room spellings
	values := appendWritten(room[:0], u, prefix)
	rule := answer(set, q, values)
	if len(u.Normalised)+len(u.MarkedNormalised) == 0 {
		return rule
	}
	for _, text := range u.Normalised {
		values = append(values, ruleset.Value{Text: prefix + text})
	}
	return tighten(rule, set.Find(q, appendMarked(values, u.MarkedNormalised, prefix)...))
}

// literalOnly reports whether it is not known where the access's path is.
func (k *check) literalOnly() bool {
	return k.path.Absolute == "" || k.path.BaseUnknown && k.surface == ruleset.Path
}

// appendAliases appends every alias of a path but the literal.
func appendAliases(values []ruleset.Value, p *access.Path) []ruleset.Value {
	values = appendTexts(values, p.Absolute, p.Resolved, p.UnderHome)
	return appendTexts(values, p.Relative)
}

func lookUpPath(set *ruleset.Set, q ruleset.Query, k *check) *ruleset.Rule {
	p := k.path
	var room spellings
	values := appendTexts(room[:0], p.Likely)
	if !k.literalOnly() {
		values = appendAliases(values, p)
	}
	aliases := len(values)
	if pathtext.Climbs(p.Literal) {
		// "src/*" must not allow src/../x.
		values = append(values, ruleset.Value{Text: path.Clean(p.Literal)}, ruleset.Value{Text: p.Literal, NoAllow: true})
	} else {
		values = appendTexts(values, p.Literal)
	}
	rule := answer(set, q, values)
	if k.literalOnly() {
		return rule
	}
	// Nor may it allow the src of another directory.
	if p.OffRoot {
		rule = tighten(rule, answer(set, q, values[:aliases]))
	}
	// Nor may the name of a link undo the deny on what it points to.
	if p.Resolved != p.Absolute || p.UnderHome != "" {
		target := set.Find(q, appendTexts(room[:0], p.Resolved, p.ResolvedRelative, p.UnderHome)...)
		if actionOf(target) == protocol.Deny && !target.CatchAll() {
			rule = tighten(rule, target)
		}
	}
	return rule
}

// singlesOut reports whether a rule restricts a path spelled as this bare word.
func singlesOut(set *ruleset.Set, word string) bool {
	value := ruleset.Value{Text: word, NoAllow: true}
	return set.Find(ruleset.Query{Surface: ruleset.Path, Direction: ruleset.Read, Specific: true}, value) != nil ||
		set.Find(ruleset.Query{Surface: ruleset.Write.On(ruleset.Path), Specific: true}, value) != nil
}
