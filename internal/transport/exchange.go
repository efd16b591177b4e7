package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agent-authority/authority/internal/fail"
	"github.com/agent-authority/authority/protocol"
)

// retryPause is how soon a request is sent again when it is known not to have
// been taken.
const retryPause = 100 * time.Millisecond

// On a network a request that has had no reply at all is sent again sooner than
// RepeatEvery: it may have gone to a leader that has stopped or is paused. One so
// large that it may still be on its way is not.
const (
	resendAfter = time.Second
	resendBytes = 64 << 10
)

// Exchange is a series of requests that share one reply subject, so that a
// decision can follow a Pending.
type Exchange struct {
	conn     *Conn
	subject  string
	replyTo  string
	messages <-chan *nats.Msg
	// Close releases the reply subject.
	Close func()

	body       []byte
	due        time.Time // when body is to be sent next
	reconnects uint64    // the connection's count when it was last sent
	trouble    *protocol.Error
	// held says that silence is no sign of loss: the service may keep the request.
	held bool
	// sent counts the times that body was sent, and echoes the further replies that
	// earlier bodies may yet get. need is the last Need.
	sent, echoes int
	need         []byte
}

// Begin starts an exchange on verb.
func (c *Conn) Begin(verb protocol.Verb) *Exchange {
	x := &Exchange{conn: c, subject: c.Realm.Request(c.Name, verb)}
	x.replyTo, x.messages, x.Close = c.mailbox()
	return x
}

// Send makes body the request of x. Await sends it.
func Send[B any](x *Exchange, body B) error {
	var encoded bytes.Buffer
	enc := json.NewEncoder(&encoded)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(body); err != nil {
		return fail.Invalid("the request cannot be encoded: %v", err)
	}
	if encoded.Len() > protocol.MaxRequestBytes {
		return fail.Invalid("the request is %d bytes; the limit on a request's size is %d", encoded.Len(), protocol.MaxRequestBytes)
	}
	x.body, x.due = encoded.Bytes(), time.Time{}
	x.sent, x.echoes = 0, x.echoes+max(x.sent-1, 0)
	return nil
}

// Patience is how long a request may go unanswered on this connection.
func (x *Exchange) Patience() time.Duration { return x.conn.patience() }

// Await returns the next reply, and whatever follows its first line. It sends
// the request when that is due: at first, after a reconnection, soon after it
// found no service, and every RepeatEvery. With no reply by deadline it returns
// an error with CodeUnavailable.
func Await[T any](ctx context.Context, x *Exchange, deadline time.Time) (protocol.Reply[T], []byte, error) {
	pause := time.NewTicker(retryPause)
	defer pause.Stop()
	for {
		now := time.Now()
		if err := x.conn.Ended(); err != nil {
			return protocol.Reply[T]{}, nil, err
		}
		if len(x.messages) == 0 && !now.Before(deadline) {
			return protocol.Reply[T]{}, nil, x.silence()
		}
		x.sendIfDue(now)
		select {
		case <-ctx.Done():
			return protocol.Reply[T]{}, nil, context.Cause(ctx)
		case <-pause.C:
		case msg := <-x.messages:
			if len(msg.Data) == 0 { // the server's "no responders"
				x.due, x.sent = time.Time{}, x.sent-1
				awaitTick(ctx, pause)
				continue
			}
			reply, rest, err := parse[T](msg.Data)
			if reply.Need != nil && x.isEcho(msg.Data) {
				continue
			}
			if err == nil || err.Code != protocol.CodeUnavailable {
				if x.trouble = nil; reply.Pending != nil && !x.held {
					x.held, x.due = true, time.Now().Add(protocol.RepeatEvery)
				}
				return reply, rest, asError(err)
			}
			x.trouble, x.due, x.sent = err, time.Now().Add(3*retryPause), x.sent-1
		}
	}
}

// isEcho reports whether a Need answers a copy of a request that has been sent
// anew since. A server that was paused answers every copy, and each would count
// against the limit on rounds.
func (x *Exchange) isEcho(need []byte) bool {
	if x.echoes > 0 && bytes.Equal(need, x.need) {
		x.echoes--
		return true
	}
	x.need = need
	return false
}

func awaitTick(ctx context.Context, t *time.Ticker) {
	select {
	case <-ctx.Done():
	case <-t.C:
	}
}

func (x *Exchange) sendIfDue(now time.Time) {
	reconnects := x.conn.NATS.Stats().Reconnects
	if now.Before(x.due) && reconnects == x.reconnects {
		return
	}
	if x.conn.NATS.PublishRequest(x.subject, x.replyTo, x.body) == nil {
		x.due, x.reconnects, x.sent = now.Add(protocol.RepeatEvery), reconnects, x.sent+1
		if !x.conn.local && !x.held && len(x.body) <= resendBytes {
			x.due = now.Add(resendAfter)
		}
	}
}

func (x *Exchange) silence() *protocol.Error {
	if x.trouble != nil {
		return x.trouble
	}
	return fail.Unavailable("the authority did not answer in time. See `authority status`. %s", x.conn.hint())
}

func parse[T any](data []byte) (reply protocol.Reply[T], rest []byte, _ *protocol.Error) {
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	if err := json.Unmarshal(first, &reply); err != nil {
		return protocol.Reply[T]{}, nil, fail.Unavailable("the authority's reply is unreadable (%v); it may be a newer release", err)
	}
	if reply.Error == nil && reply.Result == nil && reply.Need == nil && reply.Pending == nil {
		return reply, nil, fail.Unavailable("the authority's reply is of an unknown kind; it may be a newer release")
	}
	return reply, rest, reply.Error
}

// asError keeps a nil *protocol.Error from becoming a non-nil error.
func asError(err *protocol.Error) error {
	if err == nil {
		return nil
	}
	return err
}
