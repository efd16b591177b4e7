package admin

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Client is an operator's or an auditor's connection. Its errors are
// *protocol.Error, unless their context ended.
type Client struct{ conn *transport.Conn }

// Connect connects with the operator's credentials, as the environment has them.
func Connect(ctx context.Context) (*Client, error) { return Dial(ctx, creds.ForOperator) }

// Dial connects with the credentials that load returns.
func Dial(ctx context.Context, load func() (creds.File, error)) (*Client, error) {
	conn, err := transport.Dial(ctx, load, transport.StallLimit)
	if err != nil {
		return nil, err
	}
	return &Client{conn}, nil
}

// Close ends the connection.
func (c *Client) Close() { c.conn.Close() }

// Status describes the authority.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return transport.Call[Status](ctx, c.conn, VerbStatus, None{})
}

// Stop tells a node of a cluster to stop, or with 0 a single server, and returns
// before it has.
func (c *Client) Stop(ctx context.Context, node int) error {
	_, err := transport.Change[protocol.Done](ctx, c.conn, NodeVerb(VerbStop, node), None{}, 0)
	return err
}

// Restart has a node of a cluster, or with 0 a single server, run its program anew
// if it started at startedAt. So a repeat does nothing, nor does the zero time. It
// returns the status of that very process, before any restart.
func (c *Client) Restart(ctx context.Context, node int, startedAt time.Time) (Status, error) {
	return transport.Call[Status](ctx, c.conn, NodeVerb(VerbRestart, node), Restart{StartedAt: startedAt})
}

// Sessions lists the live sessions, oldest first.
func (c *Client) Sessions(ctx context.Context) ([]Session, error) {
	return transport.Call[[]Session](ctx, c.conn, VerbSessions, None{})
}

// Asks lists the open asks, oldest first.
func (c *Client) Asks(ctx context.Context) ([]protocol.OpenAsk, error) {
	all := []protocol.OpenAsk{}
	for request := (AsksRequest{}); ; {
		page, err := transport.Call[AsksPage](ctx, c.conn, VerbAsks, request)
		if all = append(all, page.Asks...); err != nil || page.Next == 0 {
			return all, err
		}
		request.From = page.Next
	}
}

// Reload has the authority read its policy files and settings again.
func (c *Client) Reload(ctx context.Context) (PolicyStatus, error) {
	return transport.Change[PolicyStatus](ctx, c.conn, VerbReload, None{}, 0)
}

// Trust records, or ends, the trust in a project's policy files.
func (c *Client) Trust(ctx context.Context, t Trust) error {
	_, err := widen[protocol.Done](ctx, c, VerbTrust, &t)
	return err
}

// Trusted reports whether exactly these files of a project are trusted.
func (c *Client) Trusted(ctx context.Context, t Trust) (bool, error) {
	return transport.Call[bool](ctx, c.conn, VerbTrusted, t)
}

// Grant adds a grant, under a fresh id.
func (c *Client) Grant(ctx context.Context, g NewGrant) (Grant, error) {
	g.ID = events.GrantID(ulid.Make().String())
	return widen[Grant](ctx, c, VerbGrant, &g)
}

// Grants lists the live grants, oldest first.
func (c *Client) Grants(ctx context.Context) ([]Grant, error) {
	return transport.Call[[]Grant](ctx, c.conn, VerbGrants, None{})
}

// Revoke ends the grant whose id starts or ends with id, and returns it.
func (c *Client) Revoke(ctx context.Context, id events.GrantID) (Grant, error) {
	return transport.Call[Grant](ctx, c.conn, VerbRevoke, Revoke{ID: id})
}

// GrantsLike returns the live grants that have g's pattern. Once g is revoked, they
// may let its calls through still.
func (c *Client) GrantsLike(ctx context.Context, g Grant) ([]Grant, error) {
	grants, err := c.Grants(ctx)
	return slices.DeleteFunc(grants, func(other Grant) bool { return other.GrantPattern != g.GrantPattern }), err
}

// Arm opens a yolo window over session for span or, if that is 0, until Disarm.
func (c *Client) Arm(ctx context.Context, session protocol.SessionID, span time.Duration, also ...protocol.EffectKind) (Yolo, error) {
	return widen[Yolo](ctx, c, VerbArm, &Arm{Session: session, ForMS: Milliseconds(span), Also: also})
}

// Disarm ends a session's own window, and returns any that still covers it.
func (c *Client) Disarm(ctx context.Context, session protocol.SessionID) (Yolo, error) {
	if _, err := transport.Call[protocol.Done](ctx, c.conn, protocol.VerbDisarm, protocol.SessionRequest{Session: session}); err != nil {
		return Yolo{}, err
	}
	return c.Yolo(ctx, session)
}

// Yolo describes the nearest window that covers a session.
func (c *Client) Yolo(ctx context.Context, session protocol.SessionID) (Yolo, error) {
	return transport.Call[Yolo](ctx, c.conn, VerbYolo, protocol.SessionRequest{Session: session})
}

// AddPrincipal registers a public key.
func (c *Client) AddPrincipal(ctx context.Context, p NewPrincipal) (Enrolment, error) {
	return transport.Change[Enrolment](ctx, c.conn, VerbAddPrincipal, p, 0)
}

// Principals lists every principal that there has been, by name.
func (c *Client) Principals(ctx context.Context) ([]Principal, error) {
	return transport.Call[[]Principal](ctx, c.conn, VerbPrincipals, None{})
}

// RevokePrincipal ends a principal and closes its connections.
func (c *Client) RevokePrincipal(ctx context.Context, name protocol.Principal) error {
	_, err := transport.Call[protocol.Done](ctx, c.conn, VerbRevokePrincipal, Principal{Name: name})
	return err
}

// Checkpoint makes the log end with a checkpoint, and returns that event's head.
func (c *Client) Checkpoint(ctx context.Context) (events.Head, error) {
	return transport.Call[events.Head](ctx, c.conn, VerbCheckpoint, None{})
}

// Erase logs an erasure, and returns its event. The authority then carries it out.
func (c *Client) Erase(ctx context.Context, erasure events.LogErased) (events.Seq, error) {
	return widen[events.Seq](ctx, c, VerbErase, &Erase{LogErased: erasure})
}

// Page returns some of the stored lines after an event, waiting up to wait for
// the first. The lines are the caller's to keep, and to verify.
func (c *Client) Page(ctx context.Context, after events.Seq, wait time.Duration) (LogPage, [][]byte, error) {
	const reading = 10 * time.Second // a cold disk is no reason to give up
	page, rest, err := transport.CallWithin[LogPage](ctx, c.conn, VerbLog, LogRequest{After: after, WaitMS: wait.Milliseconds()}, wait+reading)
	if len(rest) == 0 {
		return page, nil, err
	}
	return page, bytes.Split(bytes.TrimSuffix(rest, []byte("\n")), []byte("\n")), err
}

// Read calls each with every stored line after an event, up to the head that
// the log had when it began.
func (c *Client) Read(ctx context.Context, after events.Seq, each func(line []byte) error) error {
	for end := events.Seq(0); ; {
		page, err := c.feed(ctx, after, 0, each)
		if end == 0 {
			end = page.Head
		}
		if after = page.Through; err != nil || after >= end {
			return err
		}
	}
}

// Follow is Read without an end. It waits out a restart of the authority, and
// returns only when ctx ends, each fails, or the credentials are refused.
func (c *Client) Follow(ctx context.Context, after events.Seq, each func(line []byte) error) error {
	for {
		var failed error
		page, err := c.feed(ctx, after, 2*time.Second, func(line []byte) error {
			failed = each(line)
			return failed
		})
		if err == nil {
			after = page.Through
		} else if failed != nil || !transport.IsUnavailable(err) || c.conn.Ended() != nil {
			return err
		}
	}
}

func (c *Client) feed(ctx context.Context, after events.Seq, wait time.Duration, each func([]byte) error) (LogPage, error) {
	page, lines, err := c.Page(ctx, after, wait)
	for i := 0; err == nil && i < len(lines); i++ {
		err = each(lines[i])
	}
	return page, err
}

// Milliseconds rounds span up, so that a short one never becomes 0, "for ever".
func Milliseconds(span time.Duration) int64 {
	return (span + time.Millisecond - 1).Milliseconds()
}

// Connected reports whether the authority can be reached just now, and how many
// times the connection has come back.
func (c *Client) Connected() (up bool, returns uint64) {
	return c.conn.NATS.IsConnected(), c.conn.NATS.Stats().Reconnects
}

// Ended returns the error for a connection that will not come back, as when its
// key is revoked, or nil.
func (c *Client) Ended() error { return c.conn.Ended() }

// Deadline is part of a request for a grant, a window, a trust or a policy. It
// bounds how long a copy of the request can do anything, whether or not its
// sender has it confirmed.
type Deadline struct {
	// Until is when the sender gives up, by the authority's own clock.
	Until time.Time `json:"until,omitzero"`
}

func (d *Deadline) set(until time.Time) { d.Until = until }

// widen sends a request with its deadline. It asks for the time first, so that
// this machine's clock may be wrong.
func widen[T any](ctx context.Context, c *Client, verb protocol.Verb, body interface{ set(time.Time) }) (result T, _ error) {
	now, err := transport.Call[time.Time](ctx, c.conn, VerbClock, None{})
	if err != nil {
		return result, errors.Join(err, transport.ErrUnchanged)
	}
	body.set(now.Add(c.conn.Limit()))
	return transport.Change[T](ctx, c.conn, verb, body, 0)
}
