package chain

import (
	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/protocol"
)

// Decline moves an ask on from the terminals on subjects, which took it and then
// could not show it. Each is offered it again when it is next heard from.
func (d *Desk) Decline(id protocol.IntentID, subjects []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.asks[id]
	if a == nil {
		return
	}
	for _, subject := range subjects {
		if _, offered := a.offers[subject]; offered {
			a.offers[subject] = missedOffer
			wait.Wake(a.wake)
		}
	}
}
