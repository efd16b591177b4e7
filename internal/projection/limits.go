package projection

import (
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// Limits returns the managed file's limits in force.
func (p *Policy) Limits() ruleset.Limits {
	if p.Own == nil {
		return ruleset.Limits{}
	}
	return p.Own.Limits
}

// Limited reports whether the limits on lengths bind p, as they do all but a full operator.
func (p Principal) Limited() bool { return p.For != "" }

// cutToLimits makes the windows and grants that exist end as if the limits in force
// had held when they were made, though not before now.
func (s *State) cutToLimits(now time.Time) {
	limits := s.Policy.Limits()
	cut := func(by protocol.Principal, start, end time.Time, ms int64) time.Time {
		latest := start.Add(time.Duration(ms) * time.Millisecond)
		if latest.Before(now) {
			latest = now
		}
		if ms == 0 || !s.Principals[by].Limited() || lapsed(end, latest) {
			return end
		}
		return latest
	}
	for _, w := range s.Windows {
		w.ExpiresAt, w.Also = cut(w.ArmedBy, w.ArmedAt, w.ExpiresAt, limits.WindowMS), slices.DeleteFunc(slices.Clone(w.Also), limits.Bars)
	}
	s.Grants = slices.Clone(s.Grants) // another list, which is indexed anew
	for i, g := range s.Grants {
		shorter := *g // a clone of the state shares g
		shorter.ExpiresAt = cut(g.By, g.AddedAt, g.ExpiresAt, limits.GrantMS)
		s.Grants[i] = &shorter
	}
}

// Behind reports whether p is the person behind an agent, or behind one whose
// delegate it is. The two local principals are one person.
func (ps Principals) Behind(p Principal, agent protocol.Principal) bool {
	for ; agent != ""; agent = ps[agent].DelegateOf {
		if p.Holder() == ps[agent].Holder() || p.Name == protocol.LocalOperator && agent == protocol.LocalAgent {
			return true
		}
	}
	return false
}

// Among reports whether p is an operator that all of rules let allow a call of agent's.
func (ps Principals) Among(rules []protocol.Approvers, p Principal, agent protocol.Principal) bool {
	return p.Role == protocol.RoleOperator && !slices.ContainsFunc(rules, func(rule protocol.Approvers) bool {
		named := len(rule.Names) == 0 && !p.Limited() || slices.ContainsFunc(rule.Names, func(name protocol.Principal) bool {
			return name == protocol.Anyone || name == p.Holder() || name == p.Name
		})
		return !named || rule.SecondPerson && ps.Behind(p, agent)
	})
}

// WhoMay returns, in order, the people with a live key that is Among rules. Without
// rules it returns nobody.
func (ps Principals) WhoMay(rules []protocol.Approvers, agent protocol.Principal, now time.Time) (people []protocol.Principal) {
	if len(rules) == 0 {
		return nil
	}
	for _, p := range ps {
		if p.Live(now) && ps.Among(rules, p, agent) {
			people = append(people, p.Holder())
		}
	}
	slices.Sort(people)
	return slices.Compact(people)
}

// MayAllow reports whether p's allow of an open ask counts.
func (s *State) MayAllow(p Principal, ask *OpenIntent) bool {
	if len(ask.Ask.Approvers) == 0 {
		return s.Lineage(ask.Session).SeenBy(p)
	}
	return s.Principals.Among(ask.Ask.Approvers, p, ask.Session.Principal)
}

// MaySee reports whether an open ask is p's to see, and to deny.
func (s *State) MaySee(p Principal, ask *OpenIntent) bool {
	return s.Lineage(ask.Session).SeenBy(p) || s.MayAllow(p, ask)
}
