package admin

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ruleset"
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
	// StartedAt is zero for a release that knows no VerbRestart.
	StartedAt time.Time `json:"started_at,omitzero"`
	// StoreFormat is the latest that it can read, or 0 for the first.
	StoreFormat int `json:"store_format,omitempty"`
	// ErasedThrough is that of its own Status.
	ErasedThrough events.Seq `json:"erased_through,omitempty"`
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

// NodeVerbs are those that a node takes whether or not it leads.
var NodeVerbs = []protocol.Verb{VerbStop, VerbRestart}

// NodeVerb addresses one of NodeVerbs to a node, or with 0 to a single server.
func NodeVerb(verb protocol.Verb, node int) protocol.Verb {
	if node == 0 {
		return verb
	}
	return verb + protocol.Verb("-"+strconv.Itoa(node))
}

// AddressedNode is the inverse of NodeVerb, for a node.
func AddressedNode(addressed protocol.Verb) (verb protocol.Verb, node int, ok bool) {
	name, number, _ := strings.Cut(string(addressed), "-")
	node, err := strconv.Atoi(number)
	return protocol.Verb(name), node, err == nil && slices.Contains(NodeVerbs, protocol.Verb(name))
}
