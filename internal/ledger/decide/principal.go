package decide

import (
	"maps"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// LocalKeys registers the keys in the home as the two local principals'.
type LocalKeys struct{ Agent, Operator string }

func (c LocalKeys) decide(t *turn) error {
	for _, p := range []events.PrincipalAdded{
		{Name: protocol.LocalAgent, Role: protocol.RoleAgent, Key: c.Agent},
		{Name: protocol.LocalOperator, Role: protocol.RoleOperator, Key: c.Operator},
	} {
		if t.state.Principals[p.Name].Key != p.Key {
			t.add(events.Subject{Principal: protocol.Service}, p)
		}
	}
	return nil
}

// AddPrincipal gives a public key a name and a role, for ForMS or for good.
type AddPrincipal struct {
	By protocol.Principal
	events.PrincipalAdded
	ForMS int64
}

func (c AddPrincipal) decide(t *turn) (err error) {
	if old, ok := t.state.Principals.ByKey(c.Key); ok {
		if old.Name == c.Name && old.Live(t.now) {
			return nil // a repeat of the request that added it
		}
		return fail.Conflict("that key belongs to %q", old.Name)
	}
	if err := c.check(t); err != nil {
		return err
	}
	if c.ExpiresAt, err = t.after(c.ForMS); err != nil {
		return err
	}
	t.add(events.Subject{Principal: c.By}, c.PrincipalAdded)
	return nil
}

func (c AddPrincipal) check(t *turn) error {
	roles := []protocol.Role{protocol.RoleAgent, protocol.RoleOperator, protocol.RoleLink, protocol.RoleAuditor}
	switch {
	case !protocol.ValidName(string(c.Name)) || t.masker.Text(string(c.Name)) != string(c.Name):
		return fail.Invalid("a principal's name is 1 to 64 letters, digits, - and _, and is no secret")
	case !slices.Contains(roles, c.Role):
		return fail.Invalid("unknown role %.40q: want agent, operator, link or auditor", c.Role)
	case c.For != "" && c.Role != protocol.RoleOperator:
		return fail.Invalid("only an operator is made --for a principal")
	case c.DelegateOf != "" && c.Role != protocol.RoleAgent:
		return fail.Invalid("only an agent is made --delegate-of a principal")
	}
	for _, taken := range append(slices.Sorted(maps.Keys(t.state.Principals)), protocol.Service) {
		if strings.EqualFold(string(taken), string(c.Name)) {
			return fail.Conflict("the name %q is taken; a name is never used twice, so that the log has one meaning for it", taken)
		}
	}
	for _, other := range []protocol.Principal{c.For, c.DelegateOf} {
		if p := t.state.Principals[other]; other != "" && (p.Role != protocol.RoleAgent || !p.Live(t.now)) {
			return fail.NotFound("no live agent principal is called %.64q; see `authority creds list`", other)
		}
	}
	return nil
}

// RevokePrincipal ends a principal, with its sessions, its projects' grants and
// the operators that were made for it.
type RevokePrincipal struct{ By, Name protocol.Principal }

func (c RevokePrincipal) decide(t *turn) error {
	p, ok := t.state.Principals[c.Name]
	switch {
	case !ok:
		return fail.NotFound("no principal is called %.64q; see `authority creds list`", c.Name)
	case p.IsLocal():
		return fail.Refused("%q is this machine's own; to replace its key, stop the authority and delete its file under keys/ in the home", c.Name)
	case p.Revoked:
		return nil
	}
	t.add(events.Subject{Principal: c.By}, events.PrincipalRevoked{Name: c.Name})
	// A flood of sessions must not make its principal too large to revoke. Those
	// that hold nothing can be left to CloseSilent.
	holds, closed := holding(t.state), 0
	for _, ref := range slices.SortedFunc(maps.Keys(t.state.Sessions), projection.CompareRefs) {
		if ref.Principal == c.Name && (holds[ref] || closed < closingsAtOnce) {
			t.closeSession(c.By, ref, events.SessionClosed{Cause: events.CauseClosed})
			closed++
		}
	}
	for _, g := range t.state.Grants {
		if g.Owner == c.Name && g.Scope == protocol.ScopeProject {
			t.add(on(c.By, g.Ref()), events.GrantRevoked{ID: g.ID, Cause: events.CauseClosed})
		}
	}
	return nil
}
