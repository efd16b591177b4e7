package bus

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/agent-authority/authority/internal/conn/home"
)

// lastWords is how long clients have to read their replies when the bus stops.
const lastWords = time.Second

// socket joins each connection on a Unix socket to an in-process one, because
// the server has no such listener of its own.
type socket struct {
	path     string
	listener *net.UnixListener
	server   *server.Server
	logger   *slog.Logger
	running  sync.WaitGroup
	// cut ends every connection, whatever it was doing.
	cut    context.Context
	cutNow context.CancelFunc
}

func listen(path string, s *server.Server, logger *slog.Logger) (*socket, error) {
	// The store's lock shows that no live authority owns a socket left here.
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	k := &socket{path: path, server: s, logger: logger}
	err := home.WithSocketName(path, func(name string) (err error) {
		k.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: name, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, err
	}
	k.listener.SetUnlinkOnClose(false) // the name that was bound may be gone
	if err := os.Chmod(path, 0o600); err != nil {
		k.stopAccepting()
		return nil, err
	}
	k.cut, k.cutNow = context.WithCancel(context.Background())
	k.running.Go(k.accept)
	return k, nil
}

func (k *socket) accept() {
	for {
		outer, err := k.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Most likely no descriptor is free, which passes.
			k.logger.Warn("cannot accept a connection", "error", err)
			time.Sleep(50 * time.Millisecond)
			continue
		}
		k.running.Go(func() { k.bridge(outer) })
	}
}

func (k *socket) bridge(outer *net.UnixConn) {
	defer outer.Close()
	inner, err := k.server.InProcessConn()
	if err != nil {
		return
	}
	defer inner.Close()
	defer context.AfterFunc(k.cut, func() { outer.Close() })()
	left := make(chan struct{})
	k.running.Go(func() {
		defer close(left)
		_ = pump(inner, outer) // however it ends, the server takes no more
		inner.Close()
		_, _ = io.Copy(io.Discard, outer)
	})
	switch err := pump(outer, inner); {
	case err == nil:
		// The server has hung up. A client that is still writing its greeting would
		// meet a broken pipe, and never read why.
		_ = errors.Join(outer.CloseWrite(), outer.SetReadDeadline(time.Now().Add(waitLimit))) // fail if it is cut
		<-left
	case !errors.Is(err, os.ErrDeadlineExceeded):
		// The client has left. What it sent before must still reach the server.
		_, _ = io.Copy(io.Discard, inner)
	}
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// pump copies until src ends, or returns the error of a write. A reader that is
// stuck holds up only its own connection, and not for ever.
func pump(dst, src net.Conn) error {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	var renewed time.Time
	for {
		n, readErr := src.Read(buffer[:])
		if n > 0 {
			// Each new deadline costs a timer, so one serves for a moment.
			if now := time.Now(); now.Sub(renewed) > waitLimit/100 {
				renewed = now
				_ = dst.SetWriteDeadline(now.Add(waitLimit)) // if dst is closed, Write says so
			}
			if _, err := dst.Write(buffer[:n]); err != nil {
				return err
			}
		}
		if readErr != nil {
			return nil
		}
	}
}

func (k *socket) stopAccepting() {
	os.Remove(k.path)
	k.listener.Close()
}

// hurry keeps a client that does not read from holding up the stop.
func (k *socket) hurry() { time.AfterFunc(lastWords, k.cutNow) }

func (k *socket) wait() { k.running.Wait() }
