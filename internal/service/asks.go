package service

import (
	"time"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// A page of asks ends after this many, or once their inputs are this large.
const (
	asksPerPage  = 200
	askPageBytes = 2 << 20
)

func (s *service) attach(r *request, body protocol.Attach) (protocol.Done, error) {
	return protocol.Done{}, s.desk.Attach(r.by, body)
}

// answer reads the policy first: a deny saved a moment ago beats the answer.
func (s *service) answer(r *request, body protocol.Answer) (protocol.Decision, error) {
	if err := s.refreshPolicy(r.arrived); err != nil {
		return protocol.Decision{}, err
	}
	return s.desk.Answer(r.ctx, r.by, body, r.awaited)
}

func (s *service) asks(r *request, body admin.AsksRequest) (admin.AsksPage, error) {
	return ledger.Get(s.ledger, r.by.Name, nil, func(state *projection.State, now time.Time) (admin.AsksPage, error) {
		page, size := admin.AsksPage{Asks: []protocol.OpenAsk{}}, 0
		for _, open := range state.Asks(func(c *projection.OpenIntent) bool {
			return c.Seq >= body.From && state.MaySee(r.by, c)
		}) {
			if len(page.Asks) == asksPerPage || size >= askPageBytes {
				page.Next = open.Seq
				break
			}
			shown, ok := s.desk.Show(state, open, now)
			if !ok {
				continue
			}
			for _, raw := range shown.Input {
				size += len(raw)
			}
			page.Asks = append(page.Asks, shown)
		}
		return page, nil
	})
}
