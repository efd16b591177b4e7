package admin

import (
	"context"
	"time"

	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// The verbs of a team.
const (
	VerbInvite          protocol.Verb = "invite"
	VerbJoin            protocol.Verb = "join"
	VerbLeave           protocol.Verb = "leave"
	VerbPolicy          protocol.Verb = "policy"
	VerbChangePrincipal protocol.Verb = "principal-change"
)

// Invitation is the body of VerbInvite. Key is the public half of the code's.
type Invitation struct {
	Person protocol.Principal `json:"person"`
	Key    string             `json:"key"`
	ForMS  int64              `json:"for_ms"`
	Terms  events.Terms       `json:"terms"`
	Again  bool               `json:"again,omitempty"`
}

// Joining is the body of VerbJoin: a person's two public keys.
type Joining struct {
	Agent    string `json:"agent"`
	Operator string `json:"operator"`
}

// Policy is the result of VerbPolicy: the authority's own files and its settings,
// as the log shows them.
type Policy struct {
	Digest   protocol.Digest  `json:"digest"`
	Files    []ruleset.Source `json:"files"`
	Settings events.Settings  `json:"settings"`
	// Masked says that a secret in them is masked.
	Masked bool `json:"masked,omitempty"`
}

// AskTimeout is the setting ask.timeout.
func (p Policy) AskTimeout() time.Duration {
	return time.Duration(p.Settings.AskTimeoutMS) * time.Millisecond
}

// Invite registers the key of a code. The result's principal is the invitation.
func (c *Client) Invite(ctx context.Context, i Invitation) (Enrolment, error) {
	return transport.Change[Enrolment](ctx, c.conn, VerbInvite, i, 0)
}

// Join spends the invitation as which c has connected.
func (c *Client) Join(ctx context.Context, keys Joining) error {
	_, err := transport.Call[protocol.Done](ctx, c.conn, VerbJoin, keys)
	return err
}

// Leave revokes the person as whose operator c has connected.
func (c *Client) Leave(ctx context.Context) error {
	_, err := transport.Call[protocol.Done](ctx, c.conn, VerbLeave, None{})
	return err
}

// ChangePrincipal sets what becomes of an agent's unattended asks.
func (c *Client) ChangePrincipal(ctx context.Context, change events.PrincipalChanged) error {
	_, err := transport.Change[protocol.Done](ctx, c.conn, VerbChangePrincipal, change, 0)
	return err
}

// TeamPolicy fetches the policy of the authority that this machine's agents ask.
func TeamPolicy(ctx context.Context) (Policy, error) {
	c, err := Dial(ctx, creds.ForAgent)
	if err != nil {
		return Policy{}, err
	}
	defer c.Close()
	policy, err := transport.Call[Policy](ctx, c.conn, VerbPolicy, None{})
	for i := range policy.Files {
		policy.Files[i].Path = "team:" + policy.Files[i].Path // this machine may have a file of the same name
	}
	return policy, err
}
