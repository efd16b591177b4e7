// Package story gathers the events of one tool call into an account of it. It
// reports what the log says and judges nothing, so it works on any range of a
// log, and on the part that an operator for one principal may read.
package story

import (
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Story is what became of one tool call. Its texts come from an agent: make
// them safe before showing them.
type Story struct {
	ID protocol.IntentID `json:"id"`
	// Seq and At are those of the call's first event.
	Seq       events.Seq         `json:"seq"`
	At        time.Time          `json:"at"`
	Principal protocol.Principal `json:"principal"`
	// Session and Parent are named as an operator types them.
	Session protocol.SessionID `json:"session"`
	Parent  protocol.SessionID `json:"parent,omitempty"`
	Agent   string             `json:"agent,omitempty"`
	Host    string             `json:"host,omitempty"`
	Machine string             `json:"machine,omitempty"`
	CWD     string             `json:"cwd,omitempty"`
	Root    string             `json:"root,omitempty"`
	Home    string             `json:"home,omitempty"`
	Tool    string             `json:"tool"`
	Input   protocol.Input     `json:"input,omitempty"`
	Summary string             `json:"summary"`
	Effects []protocol.Effect  `json:"effects,omitempty"`
	// Redacted says that a secret in the call was masked.
	Redacted bool `json:"redacted,omitempty"`
	// Erased is set if the call's data was erased, and then little else is.
	Erased *Erasure `json:"erased,omitempty"`

	// Policy is the version that the call was last judged under.
	Policy Policy `json:"policy"`
	// Accesses each name the rule that met them; MoreAccesses counts those for
	// which the log had no room.
	Accesses     []events.StoredAccess `json:"accesses"`
	MoreAccesses int                   `json:"more_accesses,omitempty"`

	// Ask is nil if the call never waited, and Decision while it still does.
	Ask      *Ask      `json:"ask,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
	// Grants are those that allowed the call, or that its answer made.
	Grants []Grant `json:"grants,omitempty"`
	// Yolo is the nearest window that covered the call, needed or not.
	Yolo *Window `json:"yolo,omitempty"`
	// RanAt is when the host said that a call left to its own prompt had run.
	RanAt time.Time `json:"ran_at,omitzero"`

	about events.Subject
}

// Act says who did something, and where the log has it. It is the zero value
// if that was before the range read.
type Act struct {
	By  protocol.Principal `json:"by,omitempty"`
	At  time.Time          `json:"at,omitzero"`
	Seq events.Seq         `json:"seq,omitempty"`
}

// Erasure says who erased a call, and why, once its event has been read.
type Erasure struct {
	Act
	Why string `json:"why,omitempty"`
}

// Policy is one version of the policy.
type Policy struct {
	Digest protocol.Digest `json:"digest"`
	// Judge is the version of the judge, if the log names it.
	Judge string `json:"judge,omitempty"`
	Act
	// Files has the path of each file that bore on the call.
	Files map[protocol.Origin]string `json:"files,omitempty"`
}

// Ask is a call's wait for links and people.
type Ask struct {
	OpenedAt   time.Time            `json:"opened_at"`
	ExpiresAt  time.Time            `json:"expires_at"`
	Accesses   []protocol.Access    `json:"accesses"`
	PersonOnly bool                 `json:"person_only,omitempty"`
	WaitsFor   []protocol.Principal `json:"waits_for,omitempty"`
	protocol.Undo
	Links  []Link  `json:"links,omitempty"`
	Offers []Offer `json:"offers,omitempty"`
}

// Link is one link's verdict.
type Link struct {
	At time.Time `json:"at"`
	events.LinkRuled
}

// Offer is one place at which a person was asked.
type Offer struct {
	At       time.Time          `json:"at"`
	Where    events.Where       `json:"where"`
	To       protocol.Principal `json:"to,omitempty"`
	Attached protocol.SessionID `json:"attached,omitempty"`
}

// Decision is how a call ended.
type Decision struct {
	Act
	Result     protocol.Action     `json:"result"`
	Resolution protocol.Resolution `json:"resolution"`
	Surface    protocol.Surface    `json:"surface"`
	Pattern    string              `json:"pattern"`
	Origin     protocol.Origin     `json:"origin"`
	Reason     string              `json:"reason,omitempty"`
	WaitedMS   int64               `json:"waited_ms"`
	Checkpoint string              `json:"checkpoint,omitempty"`
	Confined   bool                `json:"confined,omitempty"`
	// Held has the kinds of effect for which the window did not lift the call.
	Held []protocol.EffectKind `json:"held,omitempty"`
}

// Grant is a grant behind an allow. Of one added before the range read, only
// the id is known.
type Grant struct {
	events.GrantAdded
	Act
	Session protocol.SessionID `json:"session,omitempty"`
	// Intent is the call whose answer made the grant, if one did.
	Intent protocol.IntentID `json:"intent,omitempty"`
}

// Window is a yolo window.
type Window struct {
	Session protocol.SessionID `json:"session"`
	Act
	ExpiresAt time.Time             `json:"expires_at,omitzero"`
	Also      []protocol.EffectKind `json:"also,omitempty"`
}
