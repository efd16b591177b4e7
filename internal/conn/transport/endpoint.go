package transport

import (
	"errors"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

// endpoint is where an authority should be. While no connection is up, it tells one
// that is slow, and worth waiting for, from one that is absent.
type endpoint struct {
	addresses string
	// socket and its folder are empty for an authority that is reached over a network.
	socket string
	home   home.Dir
	// joined says that it is that of the team which this machine has joined.
	joined bool
	// silentAt is when an address last took a connection and did not greet.
	silentAt atomic.Pointer[time.Time]
}

func endpointOf(file creds.File) *endpoint {
	e := &endpoint{addresses: strings.Join(file.Addresses, ", "), joined: file.Joined}
	if socket, local := file.Socket(); local {
		e.socket, e.home = socket, home.Dir(filepath.Dir(socket))
	}
	return e
}

func (e *endpoint) local() bool { return e.home != "" }

func (e *endpoint) waitLimit() time.Duration {
	if e.local() {
		return localWaitLimit
	}
	return networkWaitLimit
}

// dialFailed is told of each attempt to connect that came to nothing.
func (e *endpoint) dialFailed(err error) {
	if errors.Is(err, creds.ErrNoGreeting) {
		e.silentAt.Store(new(time.Now()))
	}
}

// occupied reports whether an authority is there, or on its way.
func (e *endpoint) occupied() bool {
	if e.local() {
		return e.home.Running() || home.Listens(e.socket) // a container may have the socket alone, by any name
	}
	at := e.silentAt.Load()
	return at != nil && time.Since(*at) < 2*greetingTime
}

// stalled is the error for an authority that is there, and has not answered.
func (e *endpoint) stalled(waited time.Duration) *protocol.Error {
	return fail.Unavailable("the authority at %s is there, but has not answered in %s: it is frozen, overloaded or still starting. "+
		"If that lasts, look at its `authority serve` process.", e.addresses, waited.Round(time.Second))
}

// absent is the error for an authority that is not there.
func (e *endpoint) absent(why string) *protocol.Error {
	switch {
	case e.joined:
		return fail.Unavailable("the team's authority does not answer at %s (%s). This machine has joined it and uses no other, "+
			"so calls are denied until it is back. Check the network or VPN, or tell a lead.", e.addresses, why)
	case !e.local():
		return fail.Unavailable("no authority answers at %s (%s). Check the network, and that the authority runs there: "+
			"`authority serve --listen`, or two of a cluster's three nodes.", e.addresses, why)
	case e.home.Stopped():
		return fail.Unavailable("the authority was stopped with `authority stop`, " +
			"and stays stopped until the user runs `authority serve` or `authority restart`.")
	}
	return fail.Unavailable("no authority answers at %s (%s). Start it with `authority serve`.", e.addresses, why)
}
