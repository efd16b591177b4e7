package service

import (
	"context"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// chatDesk is chat's way to the asks. It uses no key, and so renews none: a lost
// laptop's keys must lapse though their person is in chat.
type chatDesk struct{ *service }

func (d chatDesk) operator(name protocol.Principal) (projection.Principal, error) {
	switch by := d.known()[name]; {
	case by.Name != "" && !by.Live(d.Now()):
		return by, fail.Refused("the credentials of %q are revoked or expired", name)
	case audienceOf(by)&operators == 0:
		return by, fail.Refused("no operator is named %q; see `authority creds list`", name)
	default:
		return by, nil
	}
}

func (d chatDesk) Attach(operator protocol.Principal, terminal string) error {
	by, err := d.operator(operator)
	if err != nil {
		return err
	}
	return d.desk.Attach(by, protocol.Attach{Terminal: terminal})
}

func (d chatDesk) Answer(ctx context.Context, operator protocol.Principal, answer protocol.Answer) (protocol.Decision, error) {
	by, err := d.operator(operator)
	if err != nil {
		return protocol.Decision{}, err
	}
	return d.answer(&request{ctx: ctx, by: by, arrived: time.Now(), awaited: func() bool { return ctx.Err() == nil }}, answer)
}

func (d chatDesk) Decline(id protocol.IntentID, subjects []string) { d.desk.Decline(id, subjects) }

// Masked keeps from chat the asks of a principal that must not wait, such as a
// pipeline's: chat is always there, so they always would.
func (d chatDesk) Masked(id protocol.IntentID) (shown protocol.OpenAsk, err error) {
	err = d.ledger.Do(ledger.Step{Read: func(state *projection.State, now time.Time) error {
		open := state.Calls[id]
		switch {
		case open == nil:
			return fail.NotFound("no open ask has the id %.40q", id)
		case state.Principals[open.Session.Principal].Unattended == events.UnattendedDeny:
			return fail.Refused("the asks of %q are not allowed from chat", open.Session.Principal)
		}
		shown = d.decider.Show(state, open, nil, now)
		return nil
	}})
	return shown, err
}

func (d chatDesk) Ended(ids []protocol.IntentID) map[protocol.IntentID]string {
	ended := map[protocol.IntentID]string{}
	err := d.ledger.Do(ledger.Step{Read: func(state *projection.State, _ time.Time) error {
		for _, id := range ids {
			if state.Calls[id] != nil {
				continue
			}
			switch decided, known := state.Decided.Find(id); {
			case !known:
				ended[id] = "This ask is settled: see authority explain " + string(id)
			case state.Principals[decided.By].Role == protocol.RoleOperator:
				ended[id] = "This ask is settled: " + askview.Outcome(decided.Decision) + ", by " + string(decided.By) + "."
			default:
				ended[id] = "This ask is settled: " + askview.Outcome(decided.Decision) + "."
			}
		}
		return nil
	}})
	if err != nil {
		return nil // what was read may not have been stored
	}
	return ended
}
