// Package client talks to an authority. An agent host calls [Client.Ask] before
// each tool call; a reviewer runs [Client.Link]; a person's screen attaches a
// [Terminal].
//
// It fails closed: whatever goes wrong, Ask returns a denial that says what.
// Other methods return errors, which are *[protocol.Error] unless their context
// ended.
package client

import (
	"context"
	"encoding/json"
	"os"
	"sync"
	"time"

	"github.com/agent-authority/authority/internal/conn/checkpoint"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/protocol"
)

// Client is a connection to an authority. It reconnects by itself, and is safe
// for concurrent use.
type Client struct {
	conn     *transport.Conn
	hostDirs []string
	linked   func()
}

// Option changes how Connect connects.
type Option func(*options)

type options struct {
	credentials func() (creds.File, error)
	hostDirs    []string
	linked      func()
	stallLimit  time.Duration
}

// WithCredentials connects with the file that `authority creds add` wrote.
func WithCredentials(path string) Option {
	return func(o *options) { o.credentials = func() (creds.File, error) { return creds.Read(path) } }
}

// AsOperator connects as the authority command does, which a Terminal needs:
// with $AUTHORITY_OPERATOR_CREDS, else $AUTHORITY_CREDS, else the operator's key
// of the team that the machine has joined, else the local operator's.
func AsOperator() Option {
	return func(o *options) { o.credentials = creds.ForOperator }
}

// WithHostDirs names the directories in which the agent's host is installed.
// Reading them does not count as leaving the project.
func WithHostDirs(dirs ...string) Option {
	return func(o *options) { o.hostDirs = dirs }
}

// WithStallLimit says how long connecting, and each request, waits for an
// authority that is there but slow, or is starting. The default is 30 seconds.
func WithStallLimit(limit time.Duration) Option {
	return func(o *options) { o.stallLimit = limit }
}

// WhenLinked has [Client.Link] call ready once asks can reach it.
func WhenLinked(ready func()) Option {
	return func(o *options) { o.linked = ready }
}

// Connect connects with the file named by $AUTHORITY_CREDS or, without one, as
// the agent of the team that the machine has joined, or else as the local agent of
// the authority in $AUTHORITY_HOME.
func Connect(opts ...Option) (*Client, error) { return ConnectContext(context.Background(), opts...) }

// ConnectContext is Connect, except that the end of ctx stops the wait for a slow
// authority. The connection outlives ctx.
func ConnectContext(ctx context.Context, opts ...Option) (*Client, error) {
	o := options{credentials: creds.ForAgent, linked: func() {}, stallLimit: transport.StallLimit}
	for _, opt := range opts {
		opt(&o)
	}
	go learnTypes()
	conn, err := transport.Dial(ctx, o.credentials, o.stallLimit)
	if err != nil {
		return nil, err
	}
	conn.RenewOperator(ctx)
	return &Client{conn: conn, hostDirs: o.hostDirs, linked: o.linked}, nil
}

// learnTypes has encoding/json study an intent and its reply, which it does at their first
// use. That costs a program that asks once more than the rest of its asking, and can
// be done while it connects.
var learnTypes = sync.OnceFunc(func() {
	_, _ = json.Marshal(protocol.Request{})
	_ = json.Unmarshal([]byte("{}"), &protocol.Reply[protocol.Decision]{})
})

// Close ends the connection, and with it any ask that is still open.
func (c *Client) Close() { c.conn.Close() }

// Report tells the authority of a session's life, or that a call left to the
// host's own prompt ran.
func (c *Client) Report(ctx context.Context, r protocol.Report) error {
	r.Parent = parentOf(r.Session, r.Parent)
	r.Tool, r.Input = "", nil
	if r.Kind == protocol.ReportOpened {
		var err error
		if r.Facts, err = c.gather(&r.Intent); err != nil {
			return err
		}
	}
	_, err := transport.Call[protocol.Done](ctx, c.conn, protocol.VerbReport, r)
	if dir, lost := home.Find(); lost == nil && (r.Kind == protocol.ReportIdle || r.Kind == protocol.ReportClosed) {
		checkpoint.End(ctx, dir, r.Root, r.Session)
	}
	return err
}

// Notice returns what to tell the model while a yolo window covers session, or
// "" if none does. It stays the same for the whole window. Parent may be empty.
func (c *Client) Notice(ctx context.Context, session, parent protocol.SessionID) (string, error) {
	request := protocol.SessionRequest{Session: session, Parent: parentOf(session, parent)}
	notice, err := transport.Call[protocol.Notice](ctx, c.conn, protocol.VerbNotice, request)
	return notice.Text, err
}

// Disarm ends the yolo window of one of the client's own sessions.
func (c *Client) Disarm(ctx context.Context, session protocol.SessionID) error {
	_, err := transport.Call[protocol.Done](ctx, c.conn, protocol.VerbDisarm, protocol.SessionRequest{Session: session})
	return err
}

// parentOf falls back on the environment. A host that sets the variable for
// its subagents has it set for itself too, and is not its own parent.
func parentOf(session, named protocol.SessionID) protocol.SessionID {
	if named != "" {
		return named
	}
	for _, variable := range []string{"AUTHORITY_PARENT_SESSION", "PI_SUBAGENT_PARENT_SESSION"} {
		if parent := protocol.SessionID(os.Getenv(variable)); parent != "" && parent != session {
			return parent
		}
	}
	return ""
}
