package judge

import (
	"slices"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// examineGuessed judges what the call's opaque commands seem to run. Being a
// guess, that needs no allow and raises no ordinary ask: only a deny or an ask
// of the managed file counts.
func (c *Case) examineGuessed() {
	inner := Case{policy: c.policy, call: c.call.Guessed, byEffects: c.byEffects}
	inner.gates()
	for _, k := range inner.checks {
		switch {
		case k.meets(isDeny):
			c.hiddenDenies = append(c.hiddenDenies, k)
		case k.meets(func(rule *ruleset.Rule) bool { return rule.Origin == protocol.OriginManaged }):
			c.checks = append(c.checks, k)
		}
	}
}

func isDeny(rule *ruleset.Rule) bool { return rule.Action == protocol.Deny }

func (k *check) meets(test func(*ruleset.Rule) bool) bool {
	return slices.ContainsFunc(k.rules[:], func(rule *ruleset.Rule) bool { return rule != nil && test(rule) })
}

// withHiddenDenies returns the case with those denies among its accesses, unless
// the rules still put every opaque command before a person, who can tell a
// wrong guess from a right one.
func (c *Case) withHiddenDenies(l lifter) *Case {
	passes := func(k check) bool {
		// The trusted rules are asked alone, or an untrusted project could turn
		// the deny into an ask by tightening the rules for opaque commands.
		return k.kind == KindOpaque && (l.answer(&k).Action == protocol.Allow ||
			actionOf(c.lookUp(c.policy.trusted, &k, ruleset.Undirected)) == protocol.Allow)
	}
	if !l.Yolo && !slices.ContainsFunc(c.checks, passes) {
		return c
	}
	stricter := *c
	stricter.checks = slices.Concat(c.checks, c.hiddenDenies)
	return &stricter
}
