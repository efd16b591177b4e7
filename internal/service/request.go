package service

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/service/bus"
	"github.com/agent-authority/authority/protocol"
)

// request is one message from a principal who may send its verb.
type request struct {
	bus.Request
	ctx     context.Context
	by      projection.Principal
	gate    *gate
	arrived time.Time
	// awaited reports whether its sender still listens for the reply.
	awaited func() bool
}

// requestID names the request, which has one reply subject however often it is sent.
func (r *request) requestID() projection.RequestID {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s", r.ReplyTo, r.Verb, r.Data))
	return projection.RequestID(base32.NewEncoding(ulid.Encoding).EncodeToString(sum[:])[:projection.RequestIDLength])
}

// handler returns the body of the reply.
type handler func(*service, *request) ([]byte, error)

// typed makes a handler of a function from a request's body to its result.
func typed[Body, Result any](handle func(*service, *request, Body) (Result, error)) handler {
	return func(s *service, r *request) ([]byte, error) {
		body, err := decode[Body](r.Data)
		if err != nil {
			return nil, err
		}
		result, err := handle(s, r, body)
		if err != nil {
			return nil, err
		}
		return encode(protocol.Reply[Result]{Result: &result})
	}
}

func decode[Body any](data []byte) (body Body, err error) {
	if err := json.Unmarshal(data, &body); err != nil {
		return body, fail.Invalid("the request is malformed: %v", err)
	}
	return body, nil
}

// encode writes a reply on one line, which ends in a newline.
func encode[Result any](reply protocol.Reply[Result]) ([]byte, error) {
	line, err := jsonout.Unescaped(reply)
	return append(line, '\n'), err
}

// admit is called by the bus for one request after another, so it never waits.
func (s *service) admit(ctx context.Context, message bus.Request) {
	g, refusal := s.gates.enter(message.Principal, len(message.Data), s.Now())
	if errors.Is(refusal, ledger.ErrStopped) && s.node == nil {
		return // its sender waits for the connection to close, and then for any restart
	}
	if refusal != nil {
		s.reply(message.ReplyTo, nil, refusal)
		return
	}
	r := &request{Request: message, ctx: ctx, gate: g, arrived: time.Now()}
	r.awaited = func() bool { return s.bus.Listening(message.ReplyTo) }
	s.pool.do(func() {
		defer s.gates.leave(g, len(message.Data))
		body, err := s.handle(r)
		s.reply(message.ReplyTo, body, err)
	})
}

func (s *service) handle(r *request) (body []byte, err error) {
	// A call that trips up the judge is denied, and takes nobody else down. The
	// state is not at stake here: it changes only on the ledger's goroutine.
	defer func() {
		if cause := recover(); cause != nil {
			s.Logger.Error("a request caused a panic", "verb", r.Verb, "principal", r.Principal, "stack", string(debug.Stack()))
			body, err = nil, fail.Invalid("it met a fault in the authority; please report it, with the service's output")
		}
	}()
	if r.by = s.known()[r.Principal]; r.by.Name == "" {
		// Another node let it in, so this one's state may be old.
		if err := s.confirm(r.Principal); err != nil {
			return nil, err
		}
		r.by = s.known()[r.Principal]
	}
	route, known := routes[r.Verb]
	switch {
	case !r.by.Live(s.Now()):
		return nil, fail.Refused("the credentials of %q are revoked or expired", r.Principal)
	case !known:
		return nil, fail.Invalid("unknown request %.40q; the authority may be an older release", r.Verb)
	case route.who&audienceOf(r.by) == 0:
		return nil, fail.Refused("%q (%s) may not send the request %q", r.Principal, describeRole(r.by), r.Verb)
	case len(r.Data) > protocol.MaxRequestBytes:
		return nil, fail.Invalid("the request is %d bytes; the limit on a request's size is %d", len(r.Data), protocol.MaxRequestBytes)
	}
	if r.Confirms && !s.senderConfirms(r) {
		return nil, ledger.ErrUnconfirmed
	}
	if r.by.Due(s.Now()) {
		_, _ = s.do(r, decide.Renew{Name: r.by.Name}) // the key's next use tries again
	}
	return route.handle(s, r)
}

// senderConfirms asks a request's sender whether it still waits. That the sender
// is subscribed would prove nothing: its leaving may be queued behind the request.
func (s *service) senderConfirms(r *request) bool {
	asked := time.Now()
	ctx, cancel := context.WithTimeout(r.ctx, protocol.ConfirmWithin)
	defer cancel()
	_, err := s.bus.Ask(ctx, r.Principal, r.ReplyTo, []byte(`{"confirm":true}`))
	// After a stall, an old yes can overtake the timer.
	return err == nil && time.Since(asked) < protocol.ConfirmWithin
}

func describeRole(p projection.Principal) string {
	if p.For != "" {
		return fmt.Sprintf("role %s, for %s alone", p.Role, p.For)
	}
	return "role " + string(p.Role)
}

func (s *service) reply(to string, body []byte, err error) {
	if err != nil {
		var failed protocol.Reply[protocol.Done]
		if need, ok := errors.AsType[*decide.NeedError](err); ok {
			failed.Need = &need.Need
		} else if failed.Error, ok = errors.AsType[*protocol.Error](err); !ok {
			failed.Error = fail.Unavailable("%v", err)
		}
		if failed.Error != nil {
			s.monitor.Failed(failed.Error.Code)
		}
		body, _ = encode(failed) // strings always encode
	}
	if len(body) > bus.MaxPayload {
		s.reply(to, nil, fail.Invalid("the reply would be past the limit of %d bytes", bus.MaxPayload))
	} else if err := s.bus.Send(to, body); err != nil {
		s.Logger.Debug("cannot reply", "error", err)
	}
}
