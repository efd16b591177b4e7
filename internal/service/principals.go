package service

import (
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/service/bus"
	"github.com/agent-authority/authority/protocol"
)

func (s *service) addPrincipal(r *request, body admin.NewPrincipal) (admin.Enrolment, error) {
	if !nkeys.IsValidPublicUserKey(body.Key) {
		return admin.Enrolment{}, errNoKey
	}
	command := decide.AddPrincipal{By: r.by.Name, ForMS: body.ForMS, PrincipalAdded: events.PrincipalAdded{
		Name: body.Name, Role: body.Role, Key: body.Key, For: body.For, DelegateOf: body.DelegateOf, Unattended: body.Unattended,
	}}
	if _, err := s.do(r, command); err != nil {
		return admin.Enrolment{}, err
	}
	return s.enrolment(body.Name), nil
}

func (s *service) enrolment(name protocol.Principal) admin.Enrolment {
	enrolment := admin.Enrolment{Principal: admin.PrincipalOf(s.ledger.View().Principals[name]), Realm: s.first.Realm, Addresses: s.bus.Addresses()}
	if s.listens() {
		enrolment.Certificate = s.keys.CertificatePEM
	}
	return enrolment
}

func (s *service) changePrincipal(r *request, body events.PrincipalChanged) (protocol.Done, error) {
	return s.do(r, decide.ChangePrincipal{By: r.by.Name, PrincipalChanged: body})
}

// principals takes "last seen" from the log, or from this run's requests if one
// that stored nothing came later.
func (s *service) principals(r *request, _ admin.None) ([]admin.Principal, error) {
	return ledger.Get(s.ledger, r.by.Name, nil, func(state *projection.State, now time.Time) ([]admin.Principal, error) {
		var list []admin.Principal
		for _, name := range slices.Sorted(maps.Keys(state.Principals)) {
			p := admin.PrincipalOf(state.Principals[name])
			if p.Role == protocol.RoleInvitation && !state.Principals[name].Live(now) {
				continue
			}
			if p.LastSeen = s.gates.lastSeen(name); p.LastSeen.Before(state.LastActed[name]) {
				p.LastSeen = state.LastActed[name]
			}
			list = append(list, p)
		}
		return list, nil
	})
}

func (s *service) revokePrincipal(r *request, body admin.Principal) (protocol.Done, error) {
	done, err := s.do(r, decide.RevokePrincipal{By: r.by.Name, Name: body.Name})
	if err != nil {
		return done, err
	}
	_ = s.bus.Flush() // so that its askers hear of their cancelled asks
	for name, p := range s.known() {
		switch {
		case !p.EndsWith(body.Name):
		case name == r.by.Name: // let it hear the reply first
			time.AfterFunc(oftenEvery, func() { s.bus.Disconnect(name) })
		default:
			s.bus.Disconnect(name)
		}
	}
	return done, nil
}

// lookup tells the bus who holds a key.
func (s *service) lookup(key string) (bus.Identity, bool) {
	p, _ := s.known().ByKey(key)
	return bus.Identity{Name: p.Name, Role: p.Role, ExpiresAt: p.ExpiresAt}, p.Live(s.Now())
}

// known returns the principals. A node that has not read the log yet knows the
// operator of its home, who must be able to ask why, and to stop it.
func (s *service) known() projection.Principals {
	if principals := s.ledger.View().Principals; len(principals) > 0 {
		return principals
	}
	operator := events.PrincipalAdded{Name: protocol.LocalOperator, Role: protocol.RoleOperator, Key: s.keys.Local[protocol.LocalOperator]}
	return projection.Principals{operator.Name: {PrincipalAdded: operator}}
}
