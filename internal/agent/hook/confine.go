package hook

import (
	"context"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/agent/confine"
	"github.com/agent-authority/authority/internal/agent/hosts"
	"github.com/agent-authority/authority/protocol"
)

// gate has an event's calls judged. If the allow is confined, the result has the command
// to run in the place of the host's.
func gate(ctx context.Context, c *client.Client, e hosts.Event) hosts.Result {
	if e.Rewritable != nil && confine.Works() {
		e.OfferSandbox()
	}
	d, notice := judge(ctx, c, e)
	if d.Result != protocol.Allow || !d.Confined || !e.Base.CanConfine || e.Base.Observe {
		return hosts.Result{Decision: &d, Notice: notice}
	}
	command, err := confine.Wrap(e.Calls[0].Input.Text("command"), e.Base.Shell, d.Sandbox, e.Rewritable.KeepsDir)
	if err != nil {
		d.Result, d.Reason = protocol.Deny, "This call may run only in a sandbox, which could not be set up: "+err.Error()
	}
	return hosts.Result{Decision: &d, Notice: notice, Command: command}
}
