package cli

import (
	"github.com/agent-authority/authority/internal/agent/confine"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/ui/offline"
	"github.com/agent-authority/authority/protocol"
)

// shownSandbox is a sandbox, with what its profile comes to on this disk.
type shownSandbox struct {
	protocol.Sandbox
	Places []confine.Place `json:"places"`
}

// sandboxOf returns a call's sandbox. For a call that is not confined, box is nil.
func sandboxOf(j *offline.Judge, in protocol.Intent, box *protocol.Sandbox) (_ *shownSandbox, err error) {
	var shown shownSandbox
	if box != nil {
		shown.Sandbox = *box
	}
	if shown.Profile, err = j.Profile(in); err != nil {
		return nil, err
	}
	shown.Places = confine.Places(shown.Profile)
	return &shown, nil
}

func (a *app) printSandbox(box *shownSandbox) {
	if box == nil {
		return
	}
	a.printf("\nIn a sandbox, the nearest of these decides:\n")
	for _, place := range box.Places {
		a.printf("  %-6s  %s\n", place.Access, visible.Line(place.Path))
	}
	if box.Network {
		a.printf("The network is open.\n")
	}
}

// warnIfUnconfined is for arming: a window lifts what would else ask for want of a sandbox.
func (a *app) warnIfUnconfined() {
	if err := confine.Try(); err != nil {
		a.warnf("warning: on this machine, yolo runs inline code and unknown programs unconfined: %s; see `authority doctor`", visible.Line(err.Error()))
	}
}
