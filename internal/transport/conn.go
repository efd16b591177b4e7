// Package transport carries requests to an authority and brings back replies,
// through restarts and failovers. Packages client and admin are built on it.
package transport

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agent-authority/authority/internal/creds"
	"github.com/agent-authority/authority/internal/fail"
	"github.com/agent-authority/authority/protocol"
)

// How long a request goes unanswered before it is given up: just inside the
// promised 2 and 20 seconds. On a network it may have to outlast a failover.
const (
	localPatience   = 1800 * time.Millisecond
	networkPatience = 19 * time.Second
	networkDial     = 4 * time.Second // for each address
)

// Conn is one principal's connection. It is safe for concurrent use.
type Conn struct {
	NATS  *nats.Conn
	Realm protocol.Realm
	Name  protocol.Principal
	Role  protocol.Role

	local    bool
	inbox    string
	dialedAt time.Time
	dialTook time.Duration

	mu      sync.Mutex
	serial  uint64
	waiting map[string]chan *nats.Msg
}

// Dial connects with the credentials that load returns, such as
// creds.ForAgent. Its errors are *protocol.Error.
func Dial(load func() (creds.File, error)) (*Conn, error) {
	file, err := load()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fail.Unavailable("no authority has run here yet (%v). %s", err, startHint)
	} else if err != nil {
		return nil, fail.Unavailable("%v", err)
	}
	c := &Conn{
		Realm: file.Realm, Name: file.Name, Role: file.Role,
		local:   len(file.Addresses) > 0 && strings.HasPrefix(file.Addresses[0], "unix:"),
		waiting: map[string]chan *nats.Msg{},
	}
	timeout := networkDial
	if c.local {
		timeout = localPatience
	}
	began := time.Now()
	c.NATS, err = file.Connect(timeout)
	for !c.local && hungUp(err) && time.Since(began) < networkPatience-timeout {
		time.Sleep(2 * retryPause)
		c.NATS, err = file.Connect(timeout)
	}
	if !c.local {
		c.dialedAt, c.dialTook = time.Now(), time.Since(began)
	}
	if errors.Is(err, nats.ErrAuthorization) {
		return nil, refusedKey(file.Name)
	} else if err != nil {
		return nil, fail.Unavailable("no authority answers at %s (%v). %s", strings.Join(file.Addresses, ", "), cause(err), c.hint())
	}
	c.inbox = c.NATS.NewInbox() + "."
	if _, err := c.NATS.Subscribe(c.inbox+"*", c.deliver); err != nil {
		c.Close()
		return nil, fail.Unavailable("subscribing to replies: %v", err)
	}
	return c, nil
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
		return refusedKey(c.Name)
	default:
		return fail.Unavailable("the connection to the authority is closed")
	}
}

func (c *Conn) patience() time.Duration {
	if c.local {
		return localPatience
	}
	// A program that connects for one request has that long for both.
	if time.Since(c.dialedAt) < time.Second {
		return max(networkPatience-c.dialTook, time.Second)
	}
	return networkPatience
}

// hungUp reports whether a server is there but let nobody in, as a node does
// until it knows the cluster's keys.
func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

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

const startHint = "Start it with `authority serve`."

func (c *Conn) hint() string {
	if c.local {
		return startHint
	}
	return "Check the network, and that the authority runs there: `authority serve --listen`, or two of a cluster's three nodes."
}

// cause drops the address that a dial error repeats.
func cause(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, nats.ErrNoServers) {
		return errors.New("it is not running")
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("no greeting came in time: if it runs, it is frozen or overloaded")
	}
	if hungUp(err) {
		return errors.New("it hangs up, as a cluster's node does until a leader is elected")
	}
	return err
}

func refusedKey(name protocol.Principal) *protocol.Error {
	return fail.Unavailable("the authority refuses the key of %q: it is revoked, expired or from another authority. "+
		"An operator can make a new one with `authority creds add`.", name)
}

// IsUnavailable reports whether err is one that a later try may not meet.
func IsUnavailable(err error) bool {
	known, ok := errors.AsType[*protocol.Error](err)
	return ok && known.Code == protocol.CodeUnavailable
}
