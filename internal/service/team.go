package service

import (
	"time"

	"github.com/nats-io/nkeys"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

var errNoKey = fail.Invalid("the key is not a public user nkey")

func (s *service) invite(r *request, body admin.Invitation) (admin.Enrolment, error) {
	if !nkeys.IsValidPublicUserKey(body.Key) {
		return admin.Enrolment{}, errNoKey
	}
	if !s.listens() {
		return admin.Enrolment{}, fail.Invalid("this authority does not listen on the network, so no other machine could join it. "+
			"Set `listen: 0.0.0.0:4222` in %s and run `authority restart`, or run `authority serve --listen 0.0.0.0:4222`", s.Home.Settings())
	}
	_, err := s.do(r, decide.Invite{By: r.by.Name, Person: body.Person, Key: body.Key, ForMS: body.ForMS, Terms: body.Terms, Again: body.Again})
	return s.enrolment(protocol.InvitationOf(body.Key)), err
}

func (s *service) join(r *request, body admin.Joining) (protocol.Done, error) {
	if !nkeys.IsValidPublicUserKey(body.Agent) || !nkeys.IsValidPublicUserKey(body.Operator) {
		return protocol.Done{}, errNoKey
	}
	return s.do(r, decide.Join{Invitation: r.by.Name, Agent: body.Agent, Operator: body.Operator})
}

func (s *service) leave(r *request, _ admin.None) (protocol.Done, error) {
	if r.by.Person == "" {
		return protocol.Done{}, fail.Refused("%q did not join by an invitation, and so cannot leave", r.by.Name)
	}
	return s.revokePrincipal(r, admin.Principal{Name: r.by.Person})
}

func (s *service) ownPolicy(r *request, _ admin.None) (admin.Policy, error) {
	if err := s.refreshPolicy(r.arrived); err != nil {
		return admin.Policy{}, err
	}
	return ledger.Get(s.ledger, r.by.Name, nil, func(state *projection.State, _ time.Time) (admin.Policy, error) {
		own := state.Policy.Own
		if own == nil {
			return admin.Policy{}, ledger.ErrStarting
		}
		policy := admin.Policy{Digest: own.Digest, Settings: *own.Settings}
		policy.Files, policy.Masked = decide.ShownPolicy(own)
		policy.Settings.SealedGuard = ""
		return policy, nil
	})
}
