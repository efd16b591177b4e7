package service

import (
	"errors"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/chain"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

func (s *service) intent(r *request) ([]byte, error) {
	asker := chain.Asker{ReplyTo: r.ReplyTo, Body: r.Data}
	if pending := s.desk.Repeat(asker, s.Now()); pending != nil {
		return encode(protocol.Reply[protocol.Decision]{Pending: pending})
	}
	return judged(s, r, decide.CheckIntent, func(policy *projection.Policy, body *protocol.Request) (protocol.Reply[protocol.Decision], error) {
		if body.Prompts != nil { // before the call is judged, so that a link that is asked about it has them
			if prompts, _ := s.desk.Prompt(r.by, protocol.PromptRequest{SessionRequest: *body.Prompts}); prompts.Wanted { // without them a link allows less
				return protocol.Reply[protocol.Decision]{Need: &protocol.Need{Prompts: &prompts}}, nil
			}
		}
		if body.Notice {
			asker.Notice = &protocol.SessionRequest{Session: body.Session, Parent: body.Parent}
		}
		call, err := s.decider.Examine(policy, r.by, body)
		if err != nil {
			return protocol.Reply[protocol.Decision]{}, err
		}
		return s.desk.Decide(r.by.Name, call, asker)
	})
}

func (s *service) query(r *request) ([]byte, error) {
	return judged(s, r, decide.CheckQuery, func(policy *projection.Policy, body *protocol.Request) (reply protocol.Reply[protocol.Ruling], err error) {
		session := events.SessionRef{Principal: r.by.Name, ID: body.Session}
		if r.by.Role == protocol.RoleLink {
			session = s.ledger.View().Principals.Named(r.by, body.Session)
		}
		examined, err := s.decider.ExamineQuery(policy, r.by, session, body)
		if err != nil {
			return reply, err
		}
		ruling, err := ledger.Get(s.ledger, r.by.Name, nil, func(state *projection.State, now time.Time) (protocol.Ruling, error) {
			return s.decider.Query(state, examined, now)
		})
		reply.Result = &ruling
		return reply, err
	})
}

// judged is the way of an intent or a query: the policy is brought up to date,
// the project's too, and try is called until it is not overtaken by a change.
func judged[Result any](
	s *service, r *request,
	check func(*protocol.Request) error,
	try func(*projection.Policy, *protocol.Request) (protocol.Reply[Result], error),
) ([]byte, error) {
	r.gate.judging <- struct{}{}
	defer func() { <-r.gate.judging }()
	body, err := decode[protocol.Request](r.Data)
	if err == nil {
		err = check(&body)
	}
	if err == nil {
		err = s.refreshPolicy(r.arrived)
	}
	if err != nil {
		return nil, err
	}

	const tries = 8
	sent := body
	for range tries {
		body.Facts = s.decider.WithMissing(s.ledger.View().Policy, r.by.Name, &sent, s.Now())
		load, err := s.decider.ProjectPolicy(s.ledger.View().Policy, r.by.Name, &body)
		if load != nil {
			err = s.ledger.Do(ledger.Step{By: r.by.Name, Command: load})
		}
		if err != nil {
			return nil, err
		}
		if reply, err := try(s.ledger.View().Policy, &body); err == nil {
			return encode(reply)
		} else if !errors.Is(err, decide.ErrStale) {
			return nil, err
		}
	}
	return nil, fail.Unavailable("the policy keeps changing while the call is being judged")
}

func (s *service) cancel(r *request, body protocol.Cancel) (protocol.Decision, error) {
	return ledger.Get(s.ledger, r.by.Name, decide.Cancel{By: r.by.Name, ID: body.ID}, func(state *projection.State, _ time.Time) (protocol.Decision, error) {
		decided, _ := state.Decided.Find(body.ID)
		return decided.Decision, nil
	})
}

func (s *service) report(r *request, body protocol.Report) (protocol.Done, error) {
	return s.do(r, decide.Report{By: r.by, Report: body})
}

func (s *service) notice(r *request, body protocol.SessionRequest) (protocol.Notice, error) {
	return ledger.Get(s.ledger, r.by.Name, nil, func(state *projection.State, now time.Time) (protocol.Notice, error) {
		text, err := s.decider.Notice(state, r.by, body, now)
		return protocol.Notice{Text: text}, err
	})
}

func (s *service) prompt(r *request, body protocol.PromptRequest) (protocol.PromptsWanted, error) {
	if err := s.refreshPolicy(r.arrived); err != nil {
		return protocol.PromptsWanted{}, err
	}
	return s.desk.Prompt(r.by, body)
}

// do carries out a command that has no result.
func (s *service) do(r *request, command decide.Command) (protocol.Done, error) {
	return protocol.Done{}, s.ledger.Do(ledger.Step{By: r.by.Name, Command: command})
}
