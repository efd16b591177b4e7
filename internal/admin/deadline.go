package admin

import (
	"context"
	"time"

	"github.com/agent-authority/authority/internal/transport"
	"github.com/agent-authority/authority/protocol"
)

// Deadline is part of a request for a grant, a window, a trust or a policy. A server
// that was paused delivers what it held, and a window must not open after its
// operator has seen `yolo on` time out, and has perhaps run `yolo off`.
//
// An answer has none: it counts only while its ask is open. Nor has a new
// principal, whose key is lost with a sender who gives up.
type Deadline struct {
	// Until is when the sender gives up, by the authority's own clock.
	Until time.Time `json:"until,omitzero"`
}

func (d *Deadline) set(until time.Time) { d.Until = until }

// widen sends a request with its deadline. It asks for the time first, so that
// this machine's clock may be wrong.
func widen[T any](ctx context.Context, c *Client, verb protocol.Verb, body interface{ set(time.Time) }) (result T, _ error) {
	giveUp := c.conn.Deadline()
	now, err := transport.CallBy[time.Time](ctx, c.conn, VerbClock, None{}, giveUp)
	if err != nil {
		return result, err
	}
	body.set(now.Add(time.Until(giveUp)))
	return transport.CallBy[T](ctx, c.conn, verb, body, giveUp)
}
