package events

import (
	"time"

	"github.com/agent-authority/authority/protocol"
)

// IntentReceived is a tool call with the facts that it was judged by. An open
// ask whose facts change is received again, under the same id.
type IntentReceived struct {
	// Digest is a keyed digest of the real call, which its id stands for.
	Digest protocol.Digest `json:"digest" redact:"-"`
	// Intent has no id or session: the envelope holds them.
	protocol.Intent
	Facts *protocol.Facts `json:"facts"`
}

// AskOpened says that a call waits for links or a person.
type AskOpened struct {
	// Summary is the call in one line.
	Summary    string            `json:"summary"`
	Accesses   []protocol.Access `json:"accesses"`
	Effects    []protocol.Effect `json:"effects,omitempty"`
	PersonOnly bool              `json:"person_only,omitempty"`
	// Lifted says that yolo allows the call, unless a link denies it first.
	Lifted bool `json:"lifted,omitempty"`
	// Held has the kinds of effect for which a window does not lift it.
	Held []protocol.EffectKind `json:"held,omitempty" redact:"-"`
	protocol.Undo
	// Approvers has an entry for each rule that says who may allow the call, and
	// WaitsFor the people who satisfied them all when it opened.
	Approvers []protocol.Approvers `json:"approvers,omitempty"`
	WaitsFor  []protocol.Principal `json:"waits_for,omitempty"`
	// Chain names the links to ask, in order.
	Chain     []protocol.Principal `json:"chain,omitempty"`
	ExpiresAt time.Time            `json:"expires_at"`
}

// LinkRuled is one link's verdict, as it counts.
type LinkRuled struct {
	Link    protocol.Principal   `json:"link" redact:"-"`
	Verdict protocol.LinkVerdict `json:"verdict"`
	Reason  string               `json:"reason,omitempty"`
	// Note says why the verdict is defer though the link did not say so.
	Note       string          `json:"note,omitempty"`
	DurationMS float64         `json:"duration_ms"`
	Tokens     protocol.Tokens `json:"tokens,omitzero"`
}

// Where says what kind of place an ask is waiting at.
type Where string

// The places.
const (
	AtSession  Where = "session"  // a terminal attached to the asker or an ancestor
	AtOperator Where = "operator" // an operator's console or inbox
	AtQueue    Where = "queue"    // no terminal: it waits for `authority approve`
)

// AskOffered says that a person is being asked, and where.
type AskOffered struct {
	Where Where `json:"where"`
	// To is the terminal's principal.
	To protocol.Principal `json:"to,omitempty"`
	// Attached is the session that the terminal is attached to.
	Attached SessionRef `json:"attached,omitzero"`
	Summary  string     `json:"summary"`
	// WaitsFor is that of the AskOpened.
	WaitsFor []protocol.Principal `json:"waits_for,omitempty"`
}

// DecisionMade settles a call. The envelope's principal is who decided.
type DecisionMade struct {
	Result     protocol.Action     `json:"result"`
	Resolution protocol.Resolution `json:"resolution"`
	Surface    protocol.Surface    `json:"surface"`
	Pattern    string              `json:"pattern"`
	Origin     protocol.Origin     `json:"origin"`
	Reason     string              `json:"reason"`
	By         protocol.Principal  `json:"by" redact:"-"`
	Tool       string              `json:"tool"`
	Summary    string              `json:"summary"`
	Policy     protocol.Digest     `json:"policy" redact:"-"`
	// Accesses holds those that were not allowed by a rule, then the others,
	// as far as there is room; MoreAccesses counts the rest.
	Accesses     []StoredAccess `json:"accesses,omitempty"`
	MoreAccesses int            `json:"more_accesses,omitempty"`
	// Effects is what the call does. A long target is clipped.
	Effects []protocol.Effect `json:"effects,omitempty"`
	// Checkpoint is the id of the one that was taken before the call.
	Checkpoint string `json:"checkpoint,omitempty" redact:"-"`
	// Confined says that the call was allowed only inside a sandbox, and Sandbox how.
	Confined bool              `json:"confined,omitempty"`
	Sandbox  *protocol.Sandbox `json:"sandbox,omitempty" redact:"-"`
	// Held has the kinds of effect for which the window did not lift the call.
	Held []protocol.EffectKind `json:"held,omitempty" redact:"-"`
	// Grants are those that allowed the call, or that its answer made.
	Grants []GrantID `json:"grants,omitempty" redact:"-"`
	// GrantLimitMS is how long those that it made last, if it named no length and a limit did.
	GrantLimitMS int64 `json:"grant_limit_ms,omitempty"`
	// Window is the session of the nearest yolo window that covered the call.
	Window   SessionRef `json:"window,omitzero" redact:"-"`
	WaitedMS int64      `json:"waited_ms,omitempty"`
	// Nonce is that of the answer that settled the call.
	Nonce string `json:"nonce,omitempty"`
}

// StoredAccess is one access of a call and the rule that met it. A long value is
// clipped.
type StoredAccess struct {
	Surface protocol.Surface `json:"surface"`
	Value   string           `json:"value"`
	Action  protocol.Action  `json:"action"`
	Pattern string           `json:"pattern,omitempty"`
	Origin  protocol.Origin  `json:"origin,omitempty"`
	// Line is the rule's line in the file of its origin.
	Line int `json:"line,omitempty"`
}

// CallReported says that a call left to its host's own prompt ran.
type CallReported struct{}

// Decision returns d as the asker of intent id hears it.
func (d DecisionMade) Decision(id protocol.IntentID, seq Seq) protocol.Decision {
	return protocol.Decision{
		ID: id, Result: d.Result, Resolution: d.Resolution,
		Surface: d.Surface, Pattern: d.Pattern, Origin: d.Origin, Reason: d.Reason, Seq: uint64(seq),
		Checkpoint: d.Checkpoint, Confined: d.Confined, Sandbox: d.Sandbox, GrantLimitMS: d.GrantLimitMS,
	}
}
