package service

import (
	"time"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

func (s *service) grant(r *request, body admin.NewGrant) (admin.Grant, error) {
	command := decide.AddGrant{
		By: r.by, ID: body.ID, GrantPattern: body.GrantPattern, Scope: body.Scope,
		Session: body.Session, Owner: body.Principal, Project: body.Project, ForMS: body.ForMS,
	}
	return ledger.GetAfter(s.ledger, r.widening(command, body.Deadline), func(state *projection.State, now time.Time) (admin.Grant, error) {
		return findGrant(state, r, body.ID, now)
	})
}

// widening is the step for a command that can widen rights. It is carried out
// once however often its request comes, and not after its sender has given up.
func (r *request) widening(command decide.Command, deadline admin.Deadline) ledger.Step {
	return ledger.Step{By: r.by.Name, Command: command, Once: r.requestID(), Until: &deadline.Until, Awaited: r.awaited}
}

func (s *service) clock(*request, admin.None) (time.Time, error) { return s.Now(), nil }

func findGrant(state *projection.State, r *request, id events.GrantID, now time.Time) (admin.Grant, error) {
	g, err := decide.FindGrant(state, r.by, id, now)
	if err != nil {
		return admin.Grant{}, err
	}
	return admin.GrantOf(g), nil
}

func (s *service) grants(r *request, _ admin.None) ([]admin.Grant, error) {
	return ledger.Get(s.ledger, r.by.Name, nil, func(state *projection.State, now time.Time) ([]admin.Grant, error) {
		grants := []admin.Grant{}
		for _, g := range decide.GrantsSeenBy(state, r.by, now) {
			grants = append(grants, admin.GrantOf(g))
		}
		return grants, nil
	})
}

func (s *service) revoke(r *request, body admin.Revoke) (admin.Grant, error) {
	g, err := ledger.Get(s.ledger, r.by.Name, nil, func(state *projection.State, now time.Time) (admin.Grant, error) {
		if state.DoneRequests.Has(r.requestID()) { // its first reply was lost
			return admin.Grant{ID: body.ID}, nil
		}
		return findGrant(state, r, body.ID, now)
	})
	if err == nil {
		err = s.ledger.Do(ledger.Step{By: r.by.Name, Command: decide.RevokeGrant{By: r.by, ID: g.ID}, Once: r.requestID()})
	}
	return g, err
}

func (s *service) arm(r *request, body admin.Arm) (admin.Yolo, error) {
	return s.window(r, r.widening(decide.Arm{By: r.by, Session: body.Session, ForMS: body.ForMS, Also: body.Also}, body.Deadline), body.Session)
}

func (s *service) disarm(r *request, body protocol.SessionRequest) (protocol.Done, error) {
	return s.do(r, decide.Disarm{By: r.by, Session: body.Session})
}

func (s *service) yolo(r *request, body protocol.SessionRequest) (admin.Yolo, error) {
	return s.window(r, ledger.Step{By: r.by.Name}, body.Session)
}

func (s *service) window(r *request, first ledger.Step, session protocol.SessionID) (admin.Yolo, error) {
	yolo, err := ledger.GetAfter(s.ledger, first, func(state *projection.State, now time.Time) (admin.Yolo, error) {
		ref, err := s.decider.Session(state, r.by, session)
		return admin.YoloOf(state, ref, now), err
	})
	yolo.Channels = s.notifier.Channels()
	return yolo, err
}

func (s *service) sessions(r *request, _ admin.None) ([]admin.Session, error) {
	return ledger.Get(s.ledger, r.by.Name, nil, func(state *projection.State, now time.Time) ([]admin.Session, error) {
		return admin.SessionsOf(state, r.by, now), nil
	})
}

func (s *service) trust(r *request, body admin.Trust) (protocol.Done, error) {
	return protocol.Done{}, s.ledger.Do(r.widening(trustOf(r, body), body.Deadline))
}

func (s *service) trusted(r *request, body admin.Trust) (bool, error) {
	return ledger.Get(s.ledger, r.by.Name, nil, func(state *projection.State, _ time.Time) (bool, error) {
		return s.decider.Trusted(state, trustOf(r, body)), nil
	})
}

func trustOf(r *request, body admin.Trust) decide.Trust {
	command := decide.Trust{By: r.by, Owner: body.Principal, Project: body.Project}
	for _, file := range body.Files {
		command.Files = append(command.Files, events.TrustedFile(file))
	}
	return command
}
