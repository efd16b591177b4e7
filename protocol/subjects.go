package protocol

import "strings"

// Realm names one authority and its log.
type Realm string

// DefaultRealm is the realm of an authority that names none.
const DefaultRealm Realm = "default"

// Principal names the holder of one key.
type Principal string

// The principals that every authority has.
const (
	LocalAgent    Principal = "local"     // the agents on the authority's own machine
	LocalOperator Principal = "operator"  // the person at that machine
	Service       Principal = "authority" // the authority itself, as the actor of an event
)

// OperatorOf names the operator of a person who was invited. Their agent has their own name.
func OperatorOf(person Principal) Principal { return person + "-operator" }

// InvitationOf names the invitation that has a public key.
func InvitationOf(key string) Principal {
	return Principal("invitation-" + strings.ToLower(key[max(len(key)-10, 0):]))
}

// Role says what a principal may do.
type Role string

// The roles.
const (
	RoleAgent    Role = "agent"
	RoleOperator Role = "operator"
	RoleLink     Role = "link"
	RoleAuditor  Role = "auditor"
	// RoleInvitation is that of the key in a code to join with. It may only join.
	RoleInvitation Role = "invitation"
)

// Verb is the last token of a request's subject.
type Verb string

// The verbs of agents, links and terminals.
const (
	VerbIntent Verb = "intent"
	VerbQuery  Verb = "query"
	VerbCancel Verb = "cancel"
	VerbReport Verb = "report"
	VerbNotice Verb = "notice"
	VerbPrompt Verb = "prompt"
	VerbDisarm Verb = "disarm"
	VerbAttach Verb = "attach"
	VerbAnswer Verb = "answer"
)

// ValidName reports whether name can be a realm, a principal or a terminal's
// id: 1 to 64 letters, digits, "-" and "_", and so one token of a subject.
func ValidName(name string) bool {
	for _, c := range []byte(name) {
		letter := c|0x20 >= 'a' && c|0x20 <= 'z'
		if !letter && (c < '0' || c > '9') && c != '-' && c != '_' {
			return false
		}
	}
	return name != "" && len(name) <= 64
}

func (r Realm) subject(rest string) string { return "authority.v1." + string(r) + "." + rest }

// Request is the subject on which p sends v. Only p may publish to it, which
// is how the authority knows who is asking.
func (r Realm) Request(p Principal, v Verb) string {
	return r.subject("req." + string(p) + "." + string(v))
}

// Inbox is the prefix of p's reply subjects. The authority drops a request
// whose reply subject lies elsewhere.
func (r Realm) Inbox(p Principal) string { return r.subject("inbox." + string(p)) }

// Link is the subject on which the link called name is asked.
func (r Realm) Link(name Principal) string { return r.subject("link." + string(name)) }

// Terminal is the subject on which one of p's terminals hears of asks.
func (r Realm) Terminal(p Principal, id string) string {
	return r.subject("terminal." + string(p) + "." + id)
}

// Response is the prefix of the subjects on which p, a link or a terminal,
// replies to the authority's own requests.
func (r Realm) Response(p Principal) string { return r.subject("response." + string(p)) }

// Log is the subject of the stream, in an account that no client can enter.
func (r Realm) Log() string { return r.subject("log") }
