package projection

import (
	"cmp"
	"maps"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Principal is the holder of a key. A revoked one stays, since its name may
// not be used again.
type Principal struct {
	events.PrincipalAdded
	AddedAt time.Time `json:"added_at,omitzero"`
	// AddedBy is the operator that made its key, or invited its person.
	AddedBy protocol.Principal `json:"added_by,omitzero"`
	// OwnExpiry is ExpiresAt before that of the agent that it was made for cuts it short.
	OwnExpiry time.Time `json:"own_expiry,omitzero"`
	Revoked   bool      `json:"revoked,omitzero"`
	// RevokedBy is who last revoked it.
	RevokedBy protocol.Principal `json:"revoked_by,omitzero"`
}

// Holder names the person behind p: the one who was invited, or else the agent that
// p was made for, or else p. So an agent and its operator have one holder.
func (p Principal) Holder() protocol.Principal { return cmp.Or(p.Person, p.For, p.Name) }

// EndsWith reports whether revoking name ends p.
func (p Principal) EndsWith(name protocol.Principal) bool {
	return name != "" && (p.Name == name || p.For == name || p.Person == name)
}

// RenewalsPerLife bounds how often a key is renewed within one life, and so the
// events that renewing adds to the log.
const RenewalsPerLife = 10

// Life is how long p lasts from a renewal, or 0 if it has none.
func (p Principal) Life() time.Duration { return time.Duration(p.LifeMS) * time.Millisecond }

// Due reports whether a use of p at now renews it.
func (p Principal) Due(now time.Time) bool {
	return p.LifeMS > 0 && p.Live(now) && p.ExpiresAt.Sub(now) < p.Life()-p.Life()/RenewalsPerLife
}

// Live reports whether p may still act.
func (p Principal) Live(now time.Time) bool {
	return p.Name != "" && !p.Revoked && !lapsed(p.ExpiresAt, now)
}

// IsLocal reports whether p is one of the two whose keys lie in the home.
func (p Principal) IsLocal() bool {
	return p.Name == protocol.LocalAgent || p.Name == protocol.LocalOperator
}

// Owns reports whether owner's projects and events are p's to see.
func (p Principal) Owns(owner protocol.Principal) bool {
	if p.Role == protocol.RoleAgent {
		return p.Name == owner
	}
	return p.For == "" || p.For == owner
}

// DefaultOwner is whose session or project p means when it does not say.
func (p Principal) DefaultOwner() protocol.Principal {
	switch {
	case p.Role == protocol.RoleAgent:
		return p.Name
	case p.Holder() != p.Name:
		return p.Holder()
	default:
		return protocol.LocalAgent
	}
}

// Principals holds every principal that there has been. It is never changed.
// An operator made for an agent ends with that agent, by revocation or expiry.
type Principals map[protocol.Principal]Principal

// ByKey returns the principal with a public key.
func (ps Principals) ByKey(key string) (Principal, bool) {
	for _, p := range ps {
		if p.Key == key {
			return p, true
		}
	}
	return Principal{}, false
}

// maker returns by or, if that is an invitation, the operator that made it.
func (ps Principals) maker(by protocol.Principal) protocol.Principal {
	if ps[by].Role == protocol.RoleInvitation {
		return ps[by].AddedBy
	}
	return by
}

func (ps Principals) with(p Principal) Principals {
	next := Principals{}
	maps.Copy(next, ps)
	next.put(p)
	return next
}

// put is for a map that nobody else has yet.
func (ps Principals) put(p Principal) {
	p.ExpiresAt = p.OwnExpiry
	if end := ps[p.For].ExpiresAt; !end.IsZero() && !lapsed(p.ExpiresAt, end) {
		p.ExpiresAt = end
	}
	ps[p.Name] = p
}

// renewed also lets the live operators that were made for an agent last as it now does.
func (ps Principals) renewed(data events.PrincipalRenewed, now time.Time) Principals {
	p := ps[data.Name]
	p.OwnExpiry = data.ExpiresAt
	next := ps.with(p)
	for _, operator := range ps {
		if operator.For == data.Name && operator.Live(now) {
			next.put(operator)
		}
	}
	return next
}

func (ps Principals) revoked(by protocol.Principal, chosen func(Principal) bool) Principals {
	next := maps.Clone(ps)
	for name, p := range next {
		if chosen(p) || p.For != "" && chosen(ps[p.For]) {
			p.Revoked, p.RevokedBy = true, by
			next[name] = p
		}
	}
	return next
}
