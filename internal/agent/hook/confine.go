package hook

import (
	"context"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/agent/confine"
	"github.com/agent-authority/authority/internal/agent/hosts"
	"github.com/agent-authority/authority/protocol"
)

// gate has an event's calls judged. If the allow is confined, it returns the command to
// run in the place of the host's.
func gate(ctx context.Context, c *client.Client, e hosts.Event) (_ *protocol.Decision, command string) {
	if e.Rewritable != nil && confine.Works() {
		e.OfferSandbox()
	}
	d := judge(ctx, c, e)
	if d.Result != protocol.Allow || !d.Confined || !e.Base.CanConfine || e.Base.Observe {
		return &d, ""
	}
	command, err := confine.Wrap(e.Calls[0].Input.Text("command"), e.Base.Shell, d.Sandbox, e.Rewritable.KeepsDir)
	if err != nil {
		d.Result, d.Reason = protocol.Deny, "This call may run only in a sandbox, which could not be set up: "+err.Error()
	}
	return &d, command
}
