package ruleset

import (
	"slices"
	"time"

	"github.com/agent-authority/authority/protocol"
)

// Lifts is all that may turn an ask into an allow. The zero value lifts nothing.
type Lifts struct {
	// Grants has a set for each session or project whose grants count. Those that
	// have expired by Now do not.
	Grants []*GrantSet
	Now    time.Time
	Yolo   bool
	// Also has the kinds of effect that the windows lift though they cannot be taken back.
	Also []protocol.EffectKind
	// Digest computes Grant.Digest. Without it such a grant matches nothing.
	Digest func(value string) string
}

// Match is the answer for one access.
type Match struct {
	Action  protocol.Action
	Pattern string
	Origin  protocol.Origin
	// Rule is the rule that was met, also where its ask was lifted.
	Rule *Rule
	// Grant is the id of the grant that lifted the ask, if one did.
	Grant string
}

// Lift returns the answer of rule, which a look-up of q and values found. An
// ask becomes an allow under the newest grant that matches, or else under
// yolo. A deny is never lifted, nor is an ask of the managed file.
func (l Lifts) Lift(rule *Rule, home string, q Query, values ...Value) Match {
	m := Match{Action: rule.Action, Pattern: rule.Pattern, Origin: rule.Origin, Rule: rule}
	if rule.Action != protocol.Ask || rule.Origin == protocol.OriginManaged {
		return m
	}
	for _, grant := range l.candidates(values) {
		if (grant.Surface == q.Surface || grant.Surface == q.Direction.On(q.Surface)) && l.covers(grant, home, q.Arguments, values) {
			return Match{Action: protocol.Allow, Pattern: grant.Pattern, Origin: protocol.OriginSession, Rule: rule, Grant: grant.ID}
		}
	}
	if l.Yolo {
		m.Action, m.Origin = protocol.Allow, protocol.OriginYolo
	}
	return m
}

// Lacks is [Arguments.Lacks] for the patterns of the grants.
func (l Lifts) Lacks(args Arguments, names []string) bool {
	values := make([]Value, len(names))
	for i, name := range names {
		values[i].Text = name
	}
	return slices.ContainsFunc(l.candidates(values), func(g *Grant) bool { return args.Lacks(g.Surface, g.Pattern, names) })
}

// candidates returns the live grants that may match one of values, the newest first.
func (l Lifts) candidates(values []Value) []*Grant {
	var found []*Grant
	for _, set := range l.Grants {
		found = set.appendCandidates(found, values, l.Digest)
	}
	found = slices.DeleteFunc(found, func(g *Grant) bool { return !g.ExpiresAt.IsZero() && !l.Now.Before(g.ExpiresAt) })
	slices.SortFunc(found, func(a, b *Grant) int { return b.Place - a.Place })
	return slices.Compact(found)
}

func (l Lifts) covers(grant *Grant, home string, args Arguments, values []Value) bool {
	var matches func(string) bool
	switch {
	case grant.Digest != "":
		matches = func(text string) bool { return l.Digest != nil && l.Digest(text) == grant.Digest }
	case grant.Exact:
		matches = func(text string) bool { return text == grant.Pattern }
	default:
		if c := compileConditional(grant.Surface, grant.Pattern, home); c != nil {
			return c.fits(values, args) == yes
		}
		matches = Compile(grant.Pattern, home).Match
	}
	return slices.ContainsFunc(values, func(v Value) bool { return !v.NoAllow && v.heeds(grant.Pattern) && matches(v.Text) })
}
