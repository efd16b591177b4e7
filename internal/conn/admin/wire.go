// Package admin is how the authority command, the console and the web inbox
// talk to the service as an operator or an auditor. Its verbs are not public.
package admin

import (
	"time"

	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// The operator's and the auditor's verbs.
const (
	VerbStatus          protocol.Verb = "status"
	VerbClock                         = transport.VerbClock
	VerbStop            protocol.Verb = "stop"
	VerbRestart         protocol.Verb = "restart"
	VerbSessions        protocol.Verb = "sessions"
	VerbAsks            protocol.Verb = "asks"
	VerbLog             protocol.Verb = "log"
	VerbCheckpoint      protocol.Verb = "checkpoint"
	VerbErase           protocol.Verb = "erase"
	VerbReload          protocol.Verb = "reload"
	VerbTrust           protocol.Verb = "trust"
	VerbTrusted         protocol.Verb = "trusted"
	VerbGrant           protocol.Verb = "grant"
	VerbGrants          protocol.Verb = "grants"
	VerbRevoke          protocol.Verb = "revoke"
	VerbArm             protocol.Verb = "arm"
	VerbYolo            protocol.Verb = "yolo"
	VerbAddPrincipal    protocol.Verb = "principal-add"
	VerbPrincipals      protocol.Verb = "principals"
	VerbRevokePrincipal protocol.Verb = "principal-revoke"
)

// None is the body of a request that has no arguments.
type None struct{}

// Restart is the body of VerbRestart.
type Restart struct {
	StartedAt time.Time `json:"started_at,omitzero"`
}

// Status describes a running authority.
type Status struct {
	// Serving is false while the authority cannot store, and so denies all.
	Serving    bool             `json:"serving"`
	Fault      string           `json:"fault,omitempty"`
	Version    string           `json:"version"`
	Built      time.Time        `json:"built"`
	PID        int              `json:"pid"`
	Realm      protocol.Realm   `json:"realm"`
	Home       string           `json:"home"`
	Listen     string           `json:"listen,omitempty"`
	StartedAt  time.Time        `json:"started_at"`
	Head       events.Head      `json:"head"`
	Key        events.PublicKey `json:"key"`
	Policy     PolicyStatus     `json:"policy"`
	StoreBytes int64            `json:"store_bytes"`
	// SealedThrough is the last event in a segment.
	SealedThrough events.Seq `json:"sealed_through,omitempty"`
	// DroppedThrough is the last event that retention has dropped.
	DroppedThrough events.Seq `json:"dropped_through,omitempty"`
	// ErasedThrough is an event up to which every erasure has left no trace in the home.
	ErasedThrough events.Seq `json:"erased_through,omitempty"`
	// LogFault is why events cannot be sealed, dropped or erased just now.
	LogFault string `json:"log_fault,omitempty"`
	// DiskFreeBytes is -1 if it is not known.
	DiskFreeBytes int64 `json:"disk_free_bytes"`
	// Metrics is the address under which /metrics and /healthz are served.
	Metrics   string `json:"metrics,omitempty"`
	Sessions  int    `json:"sessions"`
	OpenAsks  int    `json:"open_asks"`
	Terminals int    `json:"terminals"`
	Grants    int    `json:"grants"`
	Windows   int    `json:"yolo_windows"`
	// Node is the node that answers, and Nodes all three; neither is set by a
	// single server.
	Node  int    `json:"node,omitempty"`
	Nodes []Node `json:"nodes,omitempty"`
	// Links are those that the policy or the settings name.
	Links []Link `json:"links,omitempty"`
	// Chat lists the chat services that are switched on.
	Chat []ChatStatus `json:"chat,omitempty"`
	// You is the principal that asked.
	You Principal `json:"you"`
	// Warnings are faults that do not stop the service.
	Warnings []string `json:"warnings,omitempty"`
}

// Link describes a link.
type Link struct {
	Name  protocol.Principal `json:"name"`
	State LinkState          `json:"state"`
	// InChain says that the policy names it, and Supervised that the service runs it.
	InChain    bool `json:"in_chain"`
	Supervised bool `json:"supervised"`
	PID        int  `json:"pid,omitempty"`
	Restarts   int  `json:"restarts,omitempty"`
	// Fault is why it last ended, or could not be started.
	Fault string `json:"fault,omitempty"`
	// Verdicts counts them since the service started.
	Verdicts map[protocol.LinkVerdict]int `json:"verdicts"`
}

// LinkState says whether asks reach a link.
type LinkState string

// The states.
const (
	LinkRunning    LinkState = "running"
	LinkStarting   LinkState = "starting"   // its program runs, and has not connected
	LinkRestarting LinkState = "restarting" // its program is down, and will be tried again
	LinkAbsent     LinkState = "absent"     // it is started by hand, and is not connected
)

// ChatStatus describes the connection to one chat service.
type ChatStatus struct {
	Service   string `json:"service"`
	Connected bool   `json:"connected"`
	// Operators counts those who can answer there just now.
	Operators int `json:"operators"`
}

// PolicyStatus describes the policy in force. It is the result of VerbReload.
type PolicyStatus struct {
	Digest   protocol.Digest `json:"digest"`
	LoadedAt time.Time       `json:"loaded_at"`
	Files    []string        `json:"files"`
	// Problems names each invalid file, and what is in force in its place.
	Problems []string `json:"problems,omitempty"`
}

// Session is a live session. Here and below, a session is named as an operator
// types it: by its id for the local agents, else as PRINCIPAL/ID.
type Session struct {
	Name      protocol.SessionID `json:"session"`
	ID        protocol.SessionID `json:"id"`
	Principal protocol.Principal `json:"principal"`
	Parent    protocol.SessionID `json:"parent,omitempty"`
	Agent     string             `json:"agent,omitempty"`
	Host      string             `json:"host,omitempty"`
	Machine   string             `json:"machine,omitempty"`
	Root      string             `json:"root,omitempty"`
	Project   string             `json:"project,omitempty"`
	// OneCall marks the session made for an intent that named none.
	OneCall  bool      `json:"one_call,omitempty"`
	Idle     bool      `json:"idle"`
	OpenedAt time.Time `json:"opened_at"`
	LastAt   time.Time `json:"last_at"`
	// EndedAt is set only in a list that is read from the log.
	EndedAt *time.Time `json:"ended_at,omitempty"`
	Calls   int        `json:"calls"`
	Yolo    Yolo       `json:"yolo"`
}

// AsksRequest asks for the open asks from one on. They may be large, so they
// come a page at a time.
type AsksRequest struct {
	From events.Seq `json:"from,omitempty"`
}

// AsksPage is the result of VerbAsks. Next is the next request's From, or 0.
type AsksPage struct {
	Asks []protocol.OpenAsk `json:"asks"`
	Next events.Seq         `json:"next,omitempty"`
}

// Erase is the body of VerbErase.
type Erase struct {
	Deadline
	events.LogErased
}

// LogRequest asks for the events after one.
type LogRequest struct {
	After events.Seq `json:"after"`
	// WaitMS is how long to wait if there are none yet.
	WaitMS int64 `json:"wait_ms,omitempty"`
}

// LogPage heads the reply to VerbLog. After its line come the events as stored,
// one on each line. An operator made for one principal gets only that one's.
type LogPage struct {
	// Through is the last event considered: the next request's After.
	Through events.Seq `json:"through"`
	// Head is the last event of the log.
	Head events.Seq `json:"head"`
	// Sealed is Status.SealedThrough, once the page has been read.
	Sealed events.Seq `json:"sealed,omitempty"`
	// Forgotten changes when data has been erased or dropped. Whoever keeps what it
	// has read should then read it again.
	Forgotten events.Seq `json:"forgotten,omitempty"`
}

// Trust is the body of VerbTrust, and of VerbTrusted, which only asks whether
// exactly these files are trusted. With no files VerbTrust ends the trust.
type Trust struct {
	Deadline
	// Principal is whose project it is; by default the local agents'.
	Principal protocol.Principal `json:"principal,omitempty"`
	Project   string             `json:"project"`
	Files     []TrustFile        `json:"files"`
}

// TrustFile names one project file by the SHA-256 of its bytes.
type TrustFile struct {
	Scope  protocol.Origin `json:"scope"`
	Agent  string          `json:"agent,omitempty"`
	Digest protocol.Digest `json:"digest"`
}

// NewGrant is the body of VerbGrant.
type NewGrant struct {
	Deadline
	// ID is chosen by the sender, so that a repeat adds nothing.
	ID events.GrantID `json:"id"`
	protocol.GrantPattern
	Scope protocol.Scope `json:"scope"`
	// Session is needed by every scope but the project's, for which it may
	// stand in for Principal and Project.
	Session   protocol.SessionID `json:"session,omitempty"`
	Principal protocol.Principal `json:"principal,omitempty"`
	Project   string             `json:"project,omitempty"`
	ForMS     int64              `json:"for_ms,omitempty"`
}

// Grant is a live grant.
type Grant struct {
	ID events.GrantID `json:"id"`
	protocol.GrantPattern
	Scope     protocol.Scope     `json:"scope"`
	Principal protocol.Principal `json:"principal"`
	Session   protocol.SessionID `json:"session,omitempty"`
	Project   string             `json:"project,omitempty"`
	By        protocol.Principal `json:"by"`
	AddedAt   time.Time          `json:"added_at"`
	ExpiresAt time.Time          `json:"expires_at,omitzero"`
}

// Revoke is the body of VerbRevoke. A unique prefix or suffix of the id will do.
type Revoke struct {
	ID events.GrantID `json:"id"`
}

// Arm is the body of VerbArm. Without ForMS the window lasts as long as its maker may have it.
type Arm struct {
	Deadline
	Session protocol.SessionID    `json:"session"`
	ForMS   int64                 `json:"for_ms,omitempty"`
	Also    []protocol.EffectKind `json:"also,omitempty"`
}

// Yolo describes the window that covers a session. It is the result of VerbArm
// and VerbYolo.
type Yolo struct {
	Armed bool `json:"armed"`
	// Session is the one that was armed: the one asked about, or an ancestor.
	Session    protocol.SessionID `json:"session,omitempty"`
	ExpiresAt  *time.Time         `json:"expires_at"`
	Strikes    int                `json:"strikes"`
	MaxStrikes int                `json:"max_strikes"`
	ArmedBy    protocol.Principal `json:"armed_by,omitempty"`
	ArmedAt    time.Time          `json:"armed_at,omitzero"`
	// Also has the kinds of effect that the covering windows lift though they cannot be taken back.
	Also []protocol.EffectKind `json:"also,omitempty"`
	// EndedBy and EndedAt say how the last window ended, while none is armed.
	// Strikes are then that window's.
	EndedBy events.Cause `json:"ended_by,omitempty"`
	EndedAt time.Time    `json:"ended_at,omitzero"`
	// Channels names the notification channels that are on.
	Channels []string `json:"channels,omitempty"`
}

// NewPrincipal is the body of VerbAddPrincipal. The private key never travels.
type NewPrincipal struct {
	Name       protocol.Principal `json:"name"`
	Role       protocol.Role      `json:"role"`
	Key        string             `json:"key"`
	For        protocol.Principal `json:"for,omitempty"`
	DelegateOf protocol.Principal `json:"delegate_of,omitempty"`
	ForMS      int64              `json:"for_ms,omitempty"`
	Unattended events.Unattended  `json:"unattended,omitempty"`
}

// Enrolment is the result of VerbAddPrincipal: what a credentials file holds
// beside the key.
type Enrolment struct {
	Principal Principal      `json:"principal"`
	Realm     protocol.Realm `json:"realm"`
	Addresses []string       `json:"addresses"`
	// Certificate is the one to trust, in PEM; empty without a TCP listener.
	Certificate string `json:"certificate,omitempty"`
}

// Principal describes the holder of a key. The body of VerbRevokePrincipal is
// one with only Name.
type Principal struct {
	Name       protocol.Principal `json:"name"`
	Role       protocol.Role      `json:"role"`
	For        protocol.Principal `json:"for,omitempty"`
	DelegateOf protocol.Principal `json:"delegate_of,omitempty"`
	AddedAt    time.Time          `json:"added_at,omitzero"`
	ExpiresAt  time.Time          `json:"expires_at,omitzero"`
	LastSeen   time.Time          `json:"last_seen,omitzero"`
	Revoked    bool               `json:"revoked"`
	// AddedBy is the operator that made its key, or invited its person.
	AddedBy protocol.Principal `json:"added_by,omitempty"`
	// The rest are those of events.PrincipalAdded.
	Person     protocol.Principal `json:"person,omitempty"`
	LifeMS     int64              `json:"life_ms,omitempty"`
	Unattended events.Unattended  `json:"unattended,omitempty"`
}
