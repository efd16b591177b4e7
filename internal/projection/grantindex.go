package projection

import (
	"slices"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// grantIndex has a state's grants by whom they are for. State.Grants is the truth:
// the index counts only while that is the very slice which it was made of. So whoever
// decodes or copies a state may give it other grants, though not change them in place.
type grantIndex struct {
	of    []*Grant
	sets  map[grantee]*ruleset.GrantSet
	added int
}

// grantee is a session, or one of a principal's projects.
type grantee struct {
	ref       events.SessionRef
	project   string
	isProject bool
}

func projectOf(owner protocol.Principal, project string) grantee {
	return grantee{ref: events.SessionRef{Principal: owner}, project: project, isProject: true}
}

func (g *Grant) grantee() grantee {
	if g.Scope == protocol.ScopeProject {
		return projectOf(g.Owner, g.Project)
	}
	return grantee{ref: g.Ref()}
}

func (g *Grant) rule(place int) ruleset.Grant {
	return ruleset.Grant{
		ID: string(g.ID), Surface: g.Surface, Pattern: g.Pattern, Exact: g.Exact, Digest: string(g.Digest), ExpiresAt: g.ExpiresAt, Place: place,
	}
}

func newGrantIndex(grants []*Grant) *grantIndex {
	x := &grantIndex{of: grants, sets: map[grantee]*ruleset.GrantSet{}}
	for _, g := range grants {
		x.add(g)
	}
	return x
}

func (x *grantIndex) isOf(grants []*Grant) bool {
	return x != nil && len(x.of) == len(grants) && (len(grants) == 0 || &x.of[0] == &grants[0])
}

func (x *grantIndex) add(g *Grant) {
	set := x.sets[g.grantee()]
	if set == nil {
		set = &ruleset.GrantSet{}
		x.sets[g.grantee()] = set
	}
	x.added++
	set.Add(g.rule(x.added))
}

func (x *grantIndex) remove(g *Grant) {
	if set := x.sets[g.grantee()]; set != nil {
		if set.Remove(g.rule(0)); set.Empty() {
			delete(x.sets, g.grantee())
		}
	}
}

// indexGrants makes the index anew if the grants have been decoded or replaced.
func (s *State) indexGrants() {
	if !s.granted.isOf(s.Grants) {
		s.granted = newGrantIndex(s.Grants)
	}
}

func (s *State) addGrant(g *Grant) {
	s.indexGrants()
	s.Grants = append(s.Grants, g)
	s.granted.add(g)
	s.granted.of = s.Grants
}

func (s *State) revokeGrant(id events.GrantID) {
	s.indexGrants()
	s.Grants = slices.DeleteFunc(s.Grants, func(g *Grant) bool {
		if g.ID == id {
			s.granted.remove(g)
		}
		return g.ID == id
	})
	s.granted.of = s.Grants
}

// grantSets returns the grants of a project of owner's and of the sessions of line. It
// changes nothing, so without a current index it makes one of only those grants.
func (s *State) grantSets(owner protocol.Principal, line Lineage, project string) (sets []*ruleset.GrantSet) {
	if len(s.Grants) == 0 {
		return nil
	}
	grantees := []grantee{projectOf(owner, project)}
	for _, ref := range line {
		grantees = append(grantees, grantee{ref: ref})
	}
	x := s.granted
	if !x.isOf(s.Grants) {
		x = newGrantIndex(slices.DeleteFunc(slices.Clone(s.Grants), func(g *Grant) bool { return !slices.Contains(grantees, g.grantee()) }))
	}
	for _, to := range grantees {
		if set := x.sets[to]; set != nil {
			sets = append(sets, set)
		}
	}
	return sets
}
