// Package transport carries requests to an authority and brings back replies,
// through restarts and failovers. Packages client and admin are built on it.
package transport

import (
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/protocol"
)

// How long a request is tried with an authority that is absent, or that says it
// cannot take it. On a network it may have to outlast a failover.
const (
	localWaitLimit   = 1800 * time.Millisecond
	networkWaitLimit = 19 * time.Second
)

// StallLimit is how long a request waits, by default, for an authority that is
// there but says nothing.
const StallLimit = 30 * time.Second

// Conn is one principal's connection. It is safe for concurrent use.
type Conn struct {
	NATS  *nats.Conn
	Realm protocol.Realm
	Name  protocol.Principal
	Role  protocol.Role

	endpoint   *endpoint
	life       time.Duration // that of the key, if use renews it
	stallLimit time.Duration
	inbox      string
	dialedAt   time.Time
	dialTook   time.Duration

	mu      sync.Mutex
	serial  uint64
	waiting map[string]chan *nats.Msg
}

// Close ends the connection.
func (c *Conn) Close() { c.NATS.Close() }

// Ended returns the error for a connection that the authority has shut for
// good, or nil while it is open or still trying.
func (c *Conn) Ended() error {
	switch last := c.NATS.LastError(); {
	case !c.NATS.IsClosed():
		return nil
	case errors.Is(last, nats.ErrAuthorization) || errors.Is(last, nats.ErrAuthExpired):
		return c.refusedKey()
	default:
		return fail.Unavailable("the connection to the authority is closed")
	}
}

// left takes the time that connecting took off span, if that was just now: a
// program that connects for one request must not wait span twice.
func (c *Conn) left(span time.Duration) time.Duration {
	if time.Since(c.dialedAt) < time.Second {
		return max(span-c.dialTook, localWaitLimit)
	}
	return span
}

func (c *Conn) waitLimit() time.Duration { return c.left(c.endpoint.waitLimit()) }

// Limit is the longest that a request which is sent now may be waited for.
func (c *Conn) Limit() time.Duration { return c.left(max(c.stallLimit, c.endpoint.waitLimit())) }

// mailbox returns a fresh reply subject, its messages, and a way to release it.
func (c *Conn) mailbox() (subject string, messages <-chan *nats.Msg, release func()) {
	box := make(chan *nats.Msg, 16)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.serial++
	subject = c.inbox + strconv.FormatUint(c.serial, 36)
	c.waiting[subject] = box
	return subject, box, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, subject)
	}
}

func (c *Conn) deliver(msg *nats.Msg) {
	c.mu.Lock()
	box := c.waiting[msg.Subject]
	c.mu.Unlock()
	select {
	case box <- msg:
	default: // nobody waits, or it has a backlog and will ask again
	}
}

// ErrRefusedKey marks the failure of a connection whose key the authority does not take.
var ErrRefusedKey = errors.New("the key is refused")

type refusal struct{ known *protocol.Error }

func (r refusal) Error() string   { return r.known.Error() }
func (r refusal) Unwrap() []error { return []error{r.known, ErrRefusedKey} }

func (c *Conn) refusedKey() error {
	if c.endpoint.joined {
		return refusal{fail.Unavailable("the team's authority refuses the key of %q: it is revoked, or has lapsed for want of use. "+
			"Ask a lead for a new invitation, and run `authority join` with it; or run `authority leave`.", c.Name)}
	}
	return refusal{fail.Unavailable("the authority refuses the key of %q: it is revoked, expired or from another authority. "+
		"An operator can make a new one with `authority creds add`.", c.Name)}
}

// IsUnavailable reports whether err is one that a later try may not meet.
func IsUnavailable(err error) bool {
	known, ok := errors.AsType[*protocol.Error](err)
	return ok && known.Code == protocol.CodeUnavailable
}
