package live

import (
	"context"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// holdings is what the authority holds at one moment, in its own raw texts.
type holdings struct {
	head     events.Head
	asks     []protocol.OpenAsk
	sessions []admin.Session
	grants   []admin.Grant
	problems []string
}

// provisional reports whether an ask may change with no event to say so: the
// log's copy gives way to the real call once its asker has repeated it.
func (h holdings) provisional() bool {
	return slices.ContainsFunc(h.asks, func(ask protocol.OpenAsk) bool { return ask.Redacted })
}

// projectOf returns the project that a grant in answer to ask would be for.
func (h holdings) projectOf(ask protocol.OpenAsk) string {
	for _, s := range h.sessions {
		if s.ID == ask.Session && s.Principal == ask.Principal {
			return s.Project
		}
	}
	return ""
}

// holdingsAt asks the service, as only an operator may.
func holdingsAt(ctx context.Context, service *admin.Client) (h holdings, err error) {
	if h.asks, err = service.Asks(ctx); err != nil {
		return h, err
	}
	if h.sessions, err = service.Sessions(ctx); err != nil {
		return h, err
	}
	h.grants, err = service.Grants(ctx)
	return h, err
}

// holdingsIn reads an auditor's fold of the log.
func holdingsIn(s *projection.State, now time.Time) holdings {
	h := holdings{sessions: admin.SessionsOf(s, projection.Principal{}, now)}
	for _, g := range s.Grants {
		if g.Live(now) {
			h.grants = append(h.grants, admin.GrantOf(g))
		}
	}
	for _, call := range s.Asks(func(c *projection.OpenIntent) bool { return !c.OpenedAt.IsZero() }) {
		in := call.Received
		ask := protocol.OpenAsk{
			ID: call.ID, Principal: call.Session.Principal, Session: call.Session.ID,
			Agent: in.Agent, Host: in.Host, CWD: in.CWD, Root: in.Root, Tool: in.Tool, Input: in.Input,
			Accesses: call.Ask.Accesses, PersonOnly: call.Ask.PersonOnly, WaitsFor: call.Ask.WaitsFor, OpenedAt: call.OpenedAt, ExpiresAt: call.Ask.ExpiresAt,
			Effects: call.Ask.Effects, Briefing: protocol.Briefing{Undo: call.Ask.Undo},
		}
		if in.Facts != nil {
			ask.Machine, ask.Home = in.Facts.Machine, in.Facts.Home
		}
		if session := s.Sessions[call.Session]; session != nil {
			ask.Parent = session.Parent.Short()
		}
		h.asks = append(h.asks, ask)
	}
	return h
}

// statusWatch keeps the authority's status. Asking a cluster for it costs an empty
// commit, so there the last one stands for as long as the log does not grow.
type statusWatch struct {
	ask func(context.Context) (admin.Status, error)
	// endsAt reports whether the log is known to end at an event just now.
	endsAt func(events.Seq) bool
	last   admin.Status
}

func (w *statusWatch) get(ctx context.Context) (admin.Status, error) {
	if w.last.Node != 0 && w.last.Serving && w.endsAt(w.last.Head.Seq) {
		return w.last, nil
	}
	var err error
	w.last, err = w.ask(ctx)
	return w.last, err
}

// forget makes the next get ask.
func (w *statusWatch) forget() { w.last = admin.Status{} }
