package judge

import (
	"slices"

	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// barred returns an effect behind an asking access that the managed file's limits
// keep from every grant and from yolo, or nil.
func (c *Case) barred(k *check) *access.Effect {
	if len(c.policy.limits.NeverCover) == 0 {
		return nil
	}
	for _, e := range c.behind(k) {
		if c.policy.limits.Bars(e.Kind) && !harmless(e) {
			return e
		}
	}
	return nil
}

// approvers returns who may allow the call under each rule that says so.
func (c *Case) approvers() (all []protocol.Approvers) {
	for i := range c.checks {
		for _, rule := range c.checks[i].rules {
			all = rule.WithApprovers(all)
		}
	}
	return all
}

// ManagedInvalid reports whether there is a managed file of which no valid text is known.
func (p *Policy) ManagedInvalid() bool {
	return slices.ContainsFunc(p.invalid, func(f *ruleset.File) bool { return f.Source.Scope == protocol.OriginManaged })
}
