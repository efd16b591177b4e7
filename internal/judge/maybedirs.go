package judge

import (
	"cmp"
	"slices"

	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// examineMaybeDirs judges the paths that the language leaves out, since it takes a cd
// to end with its compound. The cd may not have run, so only a deny counts.
func (c *Case) examineMaybeDirs(call *access.Call) {
	for i := range call.Tokens {
		if file := &call.Tokens[i]; file.InMaybeDir {
			c.examineInMaybeDir(file)
		}
	}
	if again := call.Again; again != nil {
		for i := range again.Tokens {
			c.examineInMaybeDir(&again.Tokens[i])
		}
	}
}

func (c *Case) examineInMaybeDir(file *access.Path) {
	inner := Case{policy: c.policy, call: c.call, byEffects: c.byEffects}
	inner.pathGate(ruleset.ExternalDirectory, file)
	inner.pathGate(ruleset.Path, file)
	for _, k := range inner.checks {
		if k.meets(isDeny) {
			// The word alone would not show why the rule meets it.
			k.value = cmp.Or(file.Relative, file.Absolute, file.Literal)
			c.maybeDirDenies = append(c.maybeDirDenies, k)
		}
	}
}

// unfollowedRule asks where a directory that was left out could hide a guard denial
// or a path deny. Nothing lifts it, as nothing would lift those.
var unfollowedRule = &ruleset.Rule{
	Surface: ruleset.Bash, Pattern: "too-many-directories", Action: protocol.Ask, Origin: protocol.OriginGuard, Position: -1,
}

// withMaybeDirs returns the case with those denies, and that ask, among its accesses.
func (c *Case) withMaybeDirs() *Case {
	var unfollowed []check
	if c.call.Unfollowed != "" {
		unfollowed = []check{{kind: KindGuard, surface: ruleset.Bash, value: c.call.Command, rules: [2]*ruleset.Rule{unfollowedRule}}}
	}
	stricter := *c
	stricter.checks = slices.Concat(unfollowed, c.checks, c.maybeDirDenies)
	return &stricter
}
