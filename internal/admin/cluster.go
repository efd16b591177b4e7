package admin

import (
	"context"
	"strconv"
	"strings"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/transport"
	"github.com/agent-authority/authority/protocol"
)

// VerbReplacePolicy is to a cluster what VerbReload is to a single server.
const VerbReplacePolicy protocol.Verb = "policy-replace"

// Node describes one node of a cluster.
type Node struct {
	Node    int    `json:"node"`
	Address string `json:"address"`
	// Up says that the node which answers hears from it. If not, the rest is empty.
	Up    bool `json:"up"`
	Leads bool `json:"leads"`
	// Current says that it leads, or is within two seconds of the leader's log.
	Current bool       `json:"current"`
	Head    events.Seq `json:"head,omitempty"`
	Version string     `json:"version,omitempty"`
	// Fault is why it is not current, if it knows.
	Fault string `json:"fault,omitempty"`
}

// NewPolicy is the body of VerbReplacePolicy: the whole policy, and the settings
// that affect decisions.
type NewPolicy struct {
	Deadline
	// Replaces is the digest that must be in force, or its start.
	Replaces protocol.Digest  `json:"replaces"`
	Files    []ruleset.Source `json:"files"`
	Settings events.Settings  `json:"settings"`
}

// ReplacePolicy puts a policy in force in a cluster.
func (c *Client) ReplacePolicy(ctx context.Context, p NewPolicy) (PolicyStatus, error) {
	return widen[PolicyStatus](ctx, c, VerbReplacePolicy, &p)
}

// StopNodeVerb is the one verb that a node takes whether or not it leads.
func StopNodeVerb(node int) protocol.Verb { return VerbStop + protocol.Verb("-"+strconv.Itoa(node)) }

// StoppedNode is the inverse of StopNodeVerb.
func StoppedNode(verb protocol.Verb) (node int, ok bool) {
	number, ok := strings.CutPrefix(string(verb), string(VerbStop)+"-")
	if !ok {
		return 0, false
	}
	node, err := strconv.Atoi(number)
	return node, err == nil
}

// StopNode tells one node of a cluster to stop, and returns before it has.
func (c *Client) StopNode(ctx context.Context, node int) error {
	_, err := transport.Call[protocol.Done](ctx, c.conn, StopNodeVerb(node), None{})
	return err
}
