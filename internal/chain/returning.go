package chain

import (
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// returning is the links that may have been connected before this start. An ask
// that outran one would pass it by, and a later link could allow what it denies.
type returning struct {
	known projection.Principals
	// over is closed once they have had the time to reconnect.
	over chan struct{}
}

func expectLinks(known projection.Principals) returning {
	return returning{known: known, over: make(chan struct{})}
}

// awaits reports whether link's absence does not count yet.
func (r returning) awaits(link protocol.Principal) bool {
	select {
	case <-r.over:
		return false
	default:
		return r.known[link].Role == protocol.RoleLink && !r.known[link].Revoked
	}
}
