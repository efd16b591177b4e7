package transport

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/home"
)

// greetingTime is how long one attempt to connect may take.
const greetingTime = 4 * time.Second

// Dial connects with the credentials that load returns, such as
// creds.ForAgent. It, and each request, waits up to stallLimit for an authority
// that is there but slow. Its errors are *protocol.Error, unless ctx ended.
func Dial(ctx context.Context, load func() (creds.File, error), stallLimit time.Duration) (*Conn, error) {
	began := time.Now()
	file, err := awaitCredentials(ctx, load, stallLimit)
	if err != nil {
		return nil, err
	}
	c := &Conn{
		Realm: file.Realm, Name: file.Name, Role: file.Role,
		endpoint: endpointOf(file), life: time.Duration(file.LifeMS) * time.Millisecond, stallLimit: stallLimit, waiting: map[string]chan *nats.Msg{},
	}
	limit := c.Limit()
	ctx, cancel := context.WithDeadlineCause(ctx, began.Add(limit), c.endpoint.stalled(limit))
	defer cancel()
	for {
		if c.NATS, err = c.attempt(ctx, file); err == nil {
			break
		}
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, nats.ErrAuthorization):
			return nil, c.refusedKey()
		case errors.Is(err, creds.ErrWrongCertificate) || !c.endpoint.occupied() && time.Since(began) >= c.triedFor(err):
			return nil, c.endpoint.absent(cause(err))
		}
		time.Sleep(retryPause / 2)
	}
	c.dialedAt, c.dialTook = time.Now(), time.Since(began)
	c.inbox = c.NATS.NewInbox() + "."
	if _, err := c.NATS.Subscribe(c.inbox+"*", c.deliver); err != nil {
		c.Close()
		return nil, fail.Unavailable("subscribing to replies: %v", err)
	}
	return c, nil
}

// awaitCredentials waits out a first start, which makes the local ones.
func awaitCredentials(ctx context.Context, load func() (creds.File, error), limit time.Duration) (creds.File, error) {
	for began := time.Now(); ctx.Err() == nil; time.Sleep(retryPause / 2) {
		file, err := load()
		if err == nil {
			return file, nil
		}
		dir, homeErr := home.Find()
		if !errors.Is(err, fs.ErrNotExist) || homeErr != nil {
			return file, fail.Unavailable("%v", err)
		}
		if !dir.Running() || dir.Listening() || time.Since(began) > limit {
			if file, err := load(); err == nil { // they may have been made just now
				return file, nil
			}
			local := endpoint{addresses: creds.SchemeUnix + dir.Socket(), home: dir}
			return file, local.absent("none has run here yet: " + err.Error())
		}
	}
	return creds.File{}, context.Cause(ctx)
}

// attempt connects once. NATS takes no context for that.
func (c *Conn) attempt(ctx context.Context, file creds.File) (*nats.Conn, error) {
	connected, failed := make(chan *nats.Conn), make(chan error, 1)
	go func() {
		nc, err := file.Connect(greetingTime, nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { c.endpoint.dialFailed(err) }))
		if err != nil {
			c.endpoint.dialFailed(err)
			failed <- err
			return
		}
		select {
		case connected <- nc:
		case <-ctx.Done():
			nc.Close()
		}
	}()
	select {
	case nc := <-connected:
		return nc, nil
	case err := <-failed:
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// triedFor is how long to go on after err, with no sign of an authority.
func (c *Conn) triedFor(err error) time.Duration {
	switch {
	case c.endpoint.local():
		return 0
	case hungUp(err) || noGreeting(err):
		return networkWaitLimit - greetingTime
	case notRunning(err):
		return localWaitLimit // a restart closes the port for a moment
	}
	return 0
}

func notRunning(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, nats.ErrNoServers)
}

// hungUp reports whether a server is there but let nobody in, as a node does
// until it knows the cluster's keys.
func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// noGreeting reports whether a server fell silent in the middle of its greeting.
func noGreeting(err error) bool {
	return errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, context.DeadlineExceeded)
}

// cause drops the address that a dial error repeats.
func cause(err error) string {
	switch {
	case notRunning(err):
		return "it is not running"
	case errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded):
		return "nothing came back in time"
	case hungUp(err):
		return "it hangs up, as a cluster's node does until a leader is elected"
	}
	return err.Error()
}
