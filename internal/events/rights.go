package events

import (
	"time"

	"github.com/agent-authority/authority/protocol"
)

// Cause says why something ended.
type Cause string

// The causes.
const (
	CauseManual  Cause = "manual"
	CauseExpired Cause = "expired"
	CauseStrikes Cause = "strikes"
	CauseClosed  Cause = "closed"
	CauseErased  Cause = "erased"
)

// SessionOpened opens a session, or sets what was not yet known of it. Parent
// and Root never change once set.
type SessionOpened struct {
	Parent  SessionRef `json:"parent,omitzero"`
	Agent   string     `json:"agent,omitempty"`
	Host    string     `json:"host,omitempty"`
	Machine string     `json:"machine,omitempty"`
	Root    string     `json:"root,omitempty"`
	Project string     `json:"project,omitempty"`
	// DefaultAgent is the agent that a report named, under whose policy the
	// session's calls are judged when they name none.
	DefaultAgent string `json:"default_agent,omitempty"`
	// Wait makes the asks of the session and its descendants wait for a person.
	Wait bool `json:"wait,omitempty"`
	// OneCall marks the session made for an intent that named none.
	OneCall bool `json:"one_call,omitempty"`
}

// SessionIdle says that a session's agent waits for its user.
type SessionIdle struct {
	// Armed says that a yolo window covers the session.
	Armed bool `json:"armed,omitempty"`
}

// SessionClosed ends a session.
type SessionClosed struct {
	Cause Cause `json:"cause"`
	// ExitStatus is that of the session's program, if it was reported.
	ExitStatus *int `json:"exit_status,omitempty"`
}

// GrantID is a grant's ULID.
type GrantID string

// GrantAdded lets matching calls through where they would ask: in the
// envelope's session and its descendants, or in Owner's sessions in Project.
type GrantAdded struct {
	ID    GrantID        `json:"id"`
	Scope protocol.Scope `json:"scope"`
	protocol.GrantPattern
	// Digest stands for an exact pattern that holds a secret.
	Digest    protocol.Digest `json:"digest,omitempty" redact:"-"`
	Project   string          `json:"project,omitempty"`
	ExpiresAt time.Time       `json:"expires_at,omitzero"`
}

// GrantRevoked ends a grant.
type GrantRevoked struct {
	ID    GrantID `json:"id"`
	Cause Cause   `json:"cause"`
}

// YoloArmed opens a yolo window over a session and its descendants, in place of
// any that it had. Without ExpiresAt it lasts until it is disarmed.
type YoloArmed struct {
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Also has the kinds of effect that it lifts though they cannot be taken back.
	Also []protocol.EffectKind `json:"also,omitempty" redact:"-"`
}

// YoloDisarmed ends a session's yolo window.
type YoloDisarmed struct {
	Cause Cause `json:"cause"`
}

// PrincipalAdded gives a key a name and a role. A name is never reused, but
// for the two local ones, whose key files may be lost and made again, and for those
// of a person who is invited again.
type PrincipalAdded struct {
	Name protocol.Principal `json:"name" redact:"-"`
	Role protocol.Role      `json:"role"`
	// Key is a public nkey.
	Key string `json:"key" redact:"-"`
	// For confines an operator to one principal's sessions.
	For protocol.Principal `json:"for,omitempty" redact:"-"`
	// DelegateOf lets an agent name that principal's sessions as parents.
	DelegateOf protocol.Principal `json:"delegate_of,omitempty" redact:"-"`
	ExpiresAt  time.Time          `json:"expires_at,omitzero"`
	// Person is the name under which its holder was invited, and so that of their agent.
	Person protocol.Principal `json:"person,omitempty" redact:"-"`
	// LifeMS is how long the key lasts from a renewal; without it there is none.
	LifeMS     int64      `json:"life_ms,omitempty"`
	Unattended Unattended `json:"unattended,omitempty"`
	// Invites is what an invitation gives.
	Invites Terms `json:"invites,omitzero"`
}

// Terms are those on which a person is invited.
type Terms struct {
	// Lead makes the person's operator a full one.
	Lead       bool       `json:"lead,omitempty"`
	LifeMS     int64      `json:"life_ms"`
	Unattended Unattended `json:"unattended,omitempty"`
}

// Unattended says what becomes of an agent's ask that no terminal takes. The zero
// value leaves it to Settings.WaitUnattended.
type Unattended string

// The values of Unattended.
const (
	UnattendedWait Unattended = "wait"
	UnattendedDeny Unattended = "deny"
)

// PrincipalRenewed moves the expiry of a key that is in use.
type PrincipalRenewed struct {
	Name      protocol.Principal `json:"name" redact:"-"`
	ExpiresAt time.Time          `json:"expires_at"`
}

// PrincipalChanged replaces an agent's Unattended.
type PrincipalChanged struct {
	Name       protocol.Principal `json:"name" redact:"-"`
	Unattended Unattended         `json:"unattended,omitempty"`
}

// PrincipalRevoked ends a principal, and all those of the person of that name.
type PrincipalRevoked struct {
	Name protocol.Principal `json:"name" redact:"-"`
}

// LogRestored says that the log was rebuilt from an export. Unless an operator
// vouched that it is Complete, a revocation may be missing, so every grant,
// window, trust and remote principal ends here.
type LogRestored struct {
	Complete bool `json:"complete"`
}

// NotifyHandled says that the notifications due up to event Through have been
// sent or given up, so that a restart neither repeats nor drops one.
type NotifyHandled struct {
	Through Seq `json:"through"`
}
