package client

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/protocol"
)

// Ask has a tool call judged, and returns once it is decided and stored. If it
// needs a link or a person, that may take until the authority's ask.timeout;
// ending ctx withdraws it. Run the call only if the Result is Allow.
//
// An empty ID, CWD, Root or Parent is filled in: a fresh ULID, the process's
// directory, its git top level, and $AUTHORITY_PARENT_SESSION.
func (c *Client) Ask(ctx context.Context, in protocol.Intent) protocol.Decision {
	return c.AskAndTell(ctx, in, nil)
}

// AskAndTell is Ask, and calls waits if the call has to wait for a link or a person.
// If only certain people may allow it, waits is given their names.
func (c *Client) AskAndTell(ctx context.Context, in protocol.Intent, waits func([]protocol.Principal)) protocol.Decision {
	decision, _ := c.AskWith(ctx, in, Extras{Waits: waits})
	return decision
}

// Extras is what may be done along with a call. Every field is optional.
type Extras struct {
	// Waits is that of [Client.AskAndTell].
	Waits func([]protocol.Principal)
	// Typed does the work of [Client.Prompt] for the session Prompted, before the call is judged.
	Typed    func() []protocol.Prompt
	Prompted protocol.SessionRequest
	// Notice asks for the [Client.Notice] of the call's session.
	Notice bool
}

// AskWith is Ask with extras, which usually take no round trip of their own. The notice
// is "" if none was asked for, or could be had.
func (c *Client) AskWith(ctx context.Context, in protocol.Intent, extras Extras) (_ protocol.Decision, notice string) {
	in.ID = protocol.IntentID(strings.ToUpper(string(in.ID)))
	if in.ID == "" {
		in.ID = protocol.IntentID(newID())
	}
	reply, err := c.ask(ctx, in, extras)
	if err != nil {
		reply.Result = new(Failure(err))
		reply.Result.ID = in.ID
	}
	if reply.Notice != nil {
		notice = reply.Notice.Text
	} else if extras.Notice && reply.Result.Resolution != protocol.Unreachable {
		notice, _ = c.Notice(ctx, in.Session, in.Parent) // the decision stands without it
	}
	return *reply.Result, notice
}

func (c *Client) ask(ctx context.Context, in protocol.Intent, extras Extras) (none protocol.Reply[protocol.Decision], _ error) {
	call, err := c.begin(protocol.VerbIntent, protocol.Query{Intent: in}, extras)
	if err != nil {
		return none, err
	}
	defer call.exchange.Close()

	reply, err := answer[protocol.Decision](ctx, call, time.Now().Add(call.exchange.WaitLimit()))
	if err == nil && reply.Pending != nil {
		if extras.Waits != nil {
			extras.Waits(reply.Pending.WaitsFor)
		}
		reply, err = hold(ctx, call, reply.Pending)
	}
	if err != nil && ctx.Err() != nil {
		decision, err := c.withdraw(ctx, in.ID)
		return protocol.Reply[protocol.Decision]{Result: &decision}, err
	} else if err != nil {
		return none, err
	}
	if reply.Result.ID != in.ID || reply.Result.Seq == 0 {
		return none, errors.New("the authority's reply is not a stored decision of this call")
	}
	return reply, nil
}

// hold keeps an ask open until it is decided, through an outage too. Each
// repeat reads the disk again, so that a changed link or project policy counts.
func hold(ctx context.Context, call *request, pending *protocol.Pending) (protocol.Reply[protocol.Decision], error) {
	giveUp := time.Now().Add(time.Duration(pending.TimeoutMS)*time.Millisecond + call.exchange.WaitLimit())
	for again := pending.Again; ; {
		if again {
			if err := call.refresh(); err != nil {
				return protocol.Reply[protocol.Decision]{}, err
			}
		}
		repeat := time.Now().Add(protocol.RepeatEvery)
		reply, err := answer[protocol.Decision](ctx, call, repeat)
		switch now := time.Now(); {
		case err == nil && reply.Result != nil:
			return reply, nil
		case err == nil:
			again = reply.Pending.Again
		case !transport.IsUnavailable(err) || now.Before(repeat) || now.After(giveUp):
			return reply, err
		default:
			again = true
		}
	}
}

// withdraw cancels an ask whose caller has stopped waiting. It never returns an
// allow, even one that won the race: the caller has moved on.
func (c *Client) withdraw(ctx context.Context, id protocol.IntentID) (protocol.Decision, error) {
	// If this is not heard, the authority finds out that the asker has gone.
	brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 1500*time.Millisecond)
	defer cancel()
	decision, err := transport.Call[protocol.Decision](brief, c.conn, protocol.VerbCancel, protocol.Cancel{ID: id})
	if err != nil || decision.Result != protocol.Deny {
		return protocol.Decision{}, errors.New("the caller stopped waiting for the decision: " + context.Cause(ctx).Error())
	}
	return decision, nil
}

// Query returns what the policy would say of a call, or of a value on a
// surface. It asks nobody and logs no intent.
func (c *Client) Query(ctx context.Context, q protocol.Query) (protocol.Ruling, error) {
	call, err := c.begin(protocol.VerbQuery, q, Extras{})
	if err != nil {
		return protocol.Ruling{}, err
	}
	defer call.exchange.Close()
	reply, err := answer[protocol.Ruling](ctx, call, time.Now().Add(call.exchange.WaitLimit()))
	if err != nil {
		return protocol.Ruling{}, err
	}
	if reply.Result == nil {
		return protocol.Ruling{}, fail.Unavailable("the authority's reply holds no ruling")
	}
	return *reply.Result, nil
}

// Failure returns the denial that stands for err, such as one from Connect.
func Failure(err error) protocol.Decision {
	if _, known := errors.AsType[*protocol.Error](err); known && !transport.IsUnavailable(err) {
		return protocol.Decision{Resolution: protocol.Invalid, Reason: "Authority cannot judge this call: " + err.Error()}
	}
	return protocol.Decision{Resolution: protocol.Unreachable, Reason: "Authority denies every call that it cannot get a decision for: " + err.Error()}
}

func newID() string { return ulid.MustNew(ulid.Now(), rand.Reader).String() }
