package decide

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// AddGrant is an operator's grant, made apart from any ask.
type AddGrant struct {
	By projection.Principal
	ID events.GrantID
	protocol.GrantPattern
	Scope protocol.Scope
	// Session may stand in for Owner and Project in the project scope.
	Session protocol.SessionID
	Owner   protocol.Principal
	Project string
	ForMS   int64
}

func (c AddGrant) decide(t *turn) error {
	if !projection.ValidID(c.ID) {
		return fail.Invalid("a grant's id must be a ULID")
	}
	if slices.ContainsFunc(t.state.Grants, func(g *projection.Grant) bool { return g.ID == c.ID }) {
		return nil // a repeat of the request that added it
	}
	to, err := c.grantee(t)
	if err != nil {
		return err
	}
	if to.expiresAt, err = t.limitedEnd(c.By, "grant", c.ForMS, t.state.Policy.Limits().GrantMS); err != nil {
		return err
	}
	t.prepare(c.By.Name, to)
	return t.grant(t.masker, events.Subject{Principal: c.By.Name}, to, c.ID, c.GrantPattern)
}

func (c AddGrant) grantee(t *turn) (grantee, error) {
	if c.Scope == protocol.ScopeProject && c.Session == "" {
		owner, err := t.projectOwner(c.By, c.Owner, c.Project)
		return grantee{scope: c.Scope, ref: events.SessionRef{Principal: owner}, project: t.masker.Text(c.Project)}, err
	}
	ref, err := t.Session(t.state, c.By, c.Session)
	if err != nil {
		return grantee{}, err
	}
	return t.grantee(c.By, ref, c.Scope)
}

// grantee is whom a grant is for, and for how long.
type grantee struct {
	scope     protocol.Scope
	ref       events.SessionRef // without an id in the project scope
	project   string
	expiresAt time.Time
}

// grantee widens a session to a scope, no further than by may reach.
func (t *turn) grantee(by projection.Principal, ref events.SessionRef, scope protocol.Scope) (grantee, error) {
	to := grantee{scope: scope, ref: ref}
	switch scope {
	case protocol.ScopeSession:
	case protocol.ScopeTree:
		for _, above := range t.state.Lineage(ref) {
			if by.Owns(above.Principal) {
				to.ref = above
			}
		}
	case protocol.ScopeProject:
		session := t.state.Sessions[ref]
		if session == nil || session.Project == "" {
			return grantee{}, fail.NotFound("session %q has made no call yet, so its project is not known", ref.Short())
		}
		if !by.Owns(ref.Principal) {
			return grantee{}, fail.Refused("these credentials are for the projects of %q alone; grant for the session or its tree", by.For)
		}
		to.ref.ID, to.project = "", session.Project
	default:
		return grantee{}, fail.Invalid("unknown scope %.40q: want session, tree or project", scope)
	}
	return to, nil
}

// prepare opens the session of a grant, so that closing it ends the grant.
func (t *turn) prepare(by protocol.Principal, to grantee) {
	if !to.ref.IsZero() {
		t.ensure(by, to.ref)
	}
}

// grant adds one grant. A secret cannot be stored, so an exact pattern that
// holds one is kept as a digest, and a wildcard that holds one is refused.
func (t *turn) grant(m *redact.Masker, about events.Subject, to grantee, id events.GrantID, p protocol.GrantPattern) error {
	if err := cmp.Or(checkPattern(p), t.checkCover("grant", protocol.EffectKind(p.Surface))); err != nil {
		return err
	}
	data := events.GrantAdded{ID: id, Scope: to.scope, GrantPattern: p, Project: to.project, ExpiresAt: to.expiresAt}
	data.Surface = protocol.Surface(t.masker.Text(string(p.Surface)))
	if data.Pattern = m.Text(p.Pattern); data.Pattern != p.Pattern {
		if isWildcard(p) {
			return fail.Invalid("the pattern holds a secret, which the log may not keep: put a * in its place, or grant the exact text")
		}
		data.Exact, data.Digest, about.Redacted = true, t.key.Digest([]byte(p.Pattern)), true
	}
	about.Owner, about.Session = to.ref.Principal, to.ref.ID
	t.add(about, data)
	return nil
}

func isWildcard(p protocol.GrantPattern) bool {
	return !p.Exact && strings.ContainsAny(p.Pattern, "*?")
}

func checkPattern(p protocol.GrantPattern) error {
	switch {
	case strings.TrimSpace(string(p.Surface)) == "" || strings.ContainsAny(string(p.Surface), "*?"):
		return fail.Invalid("a grant names one surface, such as bash, write or external_directory_read, not %.40q", p.Surface)
	case strings.TrimSpace(p.Pattern) == "":
		return fail.Invalid("a grant's pattern is empty; * matches everything")
	case len(p.Pattern) > maxPatternBytes:
		return fail.Invalid("a grant's pattern is %d bytes; the limit is %d", len(p.Pattern), maxPatternBytes)
	}
	return checkName("surface", string(p.Surface))
}

// RevokeGrant ends the grant that FindGrant finds.
type RevokeGrant struct {
	By projection.Principal
	ID events.GrantID
}

func (c RevokeGrant) decide(t *turn) error {
	g, err := FindGrant(t.state, c.By, c.ID, t.now)
	if err == nil {
		t.add(on(c.By.Name, g.Ref()), events.GrantRevoked{ID: g.ID, Cause: events.CauseManual})
	}
	return err
}

// GrantsSeenBy returns the live grants that are p's to see, oldest first.
func GrantsSeenBy(s *projection.State, p projection.Principal, now time.Time) []*projection.Grant {
	return slices.DeleteFunc(slices.Clone(s.Grants), func(g *projection.Grant) bool {
		return !g.Live(now) || !p.Owns(g.Owner) && !s.Lineage(g.Ref()).SeenBy(p)
	})
}

// FindGrant returns the one grant of p's whose id short abbreviates.
func FindGrant(s *projection.State, p projection.Principal, short events.GrantID, now time.Time) (*projection.Grant, error) {
	found := slices.DeleteFunc(GrantsSeenBy(s, p, now), func(g *projection.Grant) bool { return !Abbreviates(short, g.ID) })
	switch len(found) {
	case 0:
		return nil, fail.NotFound("no live grant has the id %.40q; see `authority grants`", short)
	case 1:
		return found[0], nil
	default:
		return nil, fail.Invalid("%d grants have an id that starts or ends with %q; type more of it", len(found), short)
	}
}
