package decide

import (
	"cmp"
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
	case !t.validName(c.Name):
		return fail.Invalid("a principal's name is 1 to 64 letters, digits, - and _, and is no secret")
	case !slices.Contains(roles, c.Role):
		return fail.Invalid("unknown role %.40q: want agent, operator, link or auditor", c.Role)
	case c.For != "" && c.Role != protocol.RoleOperator:
		return fail.Invalid("only an operator is made --for a principal")
	case c.DelegateOf != "" && c.Role != protocol.RoleAgent:
		return fail.Invalid("only an agent is made --delegate-of a principal")
	}
	if err := cmp.Or(checkUnattended(c.Role, c.Unattended), t.checkFree(c.Name, "")); err != nil {
		return err
	}
	for _, other := range []protocol.Principal{c.For, c.DelegateOf} {
		if p := t.state.Principals[other]; other != "" && (p.Role != protocol.RoleAgent || !p.Live(t.now)) {
			return fail.NotFound("no live agent principal is called %.64q; see `authority creds list`", other)
		}
	}
	return nil
}

func (t *turn) validName(name protocol.Principal) bool {
	return protocol.ValidName(string(name)) && t.masker.Text(string(name)) == string(name)
}

// checkFree refuses a name that has been used, or that an invitation holds, unless
// that was for this very person.
func (t *turn) checkFree(name, person protocol.Principal) error {
	taken := []protocol.Principal{protocol.Service}
	for _, p := range t.state.Principals {
		switch {
		case person != "" && p.Person == person:
		case p.Role == protocol.RoleInvitation && p.Live(t.now):
			taken = append(taken, p.Name, p.Person, protocol.OperatorOf(p.Person))
		default:
			taken = append(taken, p.Name)
		}
	}
	if i := slices.IndexFunc(taken, func(other protocol.Principal) bool { return strings.EqualFold(string(other), string(name)) }); i >= 0 {
		return fail.Conflict("the name %q is taken; a name is never used twice, so that the log has one meaning for it", taken[i])
	}
	return nil
}

func checkUnattended(role protocol.Role, u events.Unattended) error {
	switch {
	case u != "" && u != events.UnattendedWait && u != events.UnattendedDeny:
		return fail.Invalid("an unattended ask is set to wait or deny, not %.40q", u)
	case u != "" && role != protocol.RoleAgent:
		return fail.Invalid("only an agent has asks, so --unattended is not for the role %s", role)
	}
	return nil
}

// ChangePrincipal sets what becomes of an agent's unattended asks.
type ChangePrincipal struct {
	By protocol.Principal
	events.PrincipalChanged
}

func (c ChangePrincipal) decide(t *turn) error {
	p := t.state.Principals[c.Name]
	if p.Role != protocol.RoleAgent || !p.Live(t.now) {
		return fail.NotFound("no live agent principal is called %.64q; see `authority creds list`", c.Name)
	}
	if err := checkUnattended(p.Role, c.Unattended); err != nil || p.Unattended == c.Unattended {
		return err
	}
	t.add(events.Subject{Principal: c.By}, c.PrincipalChanged)
	return nil
}

// RevokePrincipal ends a principal, with its sessions, its projects' grants and
// the operators that were made for it. A person's name ends their invitation too,
// and a lead's the invitations that they made, by which a thief could come back.
type RevokePrincipal struct{ By, Name protocol.Principal }

func (c RevokePrincipal) decide(t *turn) error {
	var known, needed bool
	for _, p := range t.state.Principals {
		if p.EndsWith(c.Name) {
			known, needed = true, needed || !p.Revoked || hasLeft(p) && p.RevokedBy != c.By
		}
	}
	switch {
	case !known:
		return fail.NotFound("no principal is called %.64q; see `authority creds list`", c.Name)
	case t.state.Principals[c.Name].IsLocal():
		return fail.Refused("%q is this machine's own; to replace its key, stop the authority and delete its file under keys/ in the home", c.Name)
	case !needed:
		return nil
	}
	t.add(events.Subject{Principal: c.By}, events.PrincipalRevoked{Name: c.Name})
	t.endInvitations(c.By, func(p projection.Principal) bool { return t.state.Principals[p.AddedBy].EndsWith(c.Name) })
	c.endRights(t)
	return nil
}

func (c RevokePrincipal) endRights(t *turn) {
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
}
