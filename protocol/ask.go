package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"
)

// OpenAsk is a call that waits for a link or a person, as they are shown it.
type OpenAsk struct {
	ID        IntentID  `json:"id"`
	Principal Principal `json:"principal"`
	Session   SessionID `json:"session"`
	Parent    SessionID `json:"parent,omitempty"`
	Agent     string    `json:"agent"`
	Host      string    `json:"host,omitempty"`
	Machine   string    `json:"machine,omitempty"`
	CWD       string    `json:"cwd,omitempty"`
	Root      string    `json:"root,omitempty"`
	Home      string    `json:"home,omitempty"`
	Tool      string    `json:"tool"`
	Input     Input     `json:"input"`
	// Effects is what the call does; what is not simply allowed comes first.
	Effects []Effect `json:"effects"`
	// Accesses are those that ask; the first is the one reported.
	Accesses []Access `json:"accesses"`
	// PersonOnly says that no link, grant or yolo window can allow this call.
	PersonOnly bool `json:"person_only,omitempty"`
	// WaitsFor, if set, names the only people whose allow counts.
	WaitsFor []Principal `json:"waits_for,omitempty"`
	// Deferred lists the links that have seen the ask and left it open.
	Deferred []Deferral `json:"deferred,omitempty"`
	// Redacted says that this is the call as the log holds it, without its
	// secrets and file contents: its asker has not repeated it since a restart.
	Redacted  bool      `json:"redacted,omitempty"`
	OpenedAt  time.Time `json:"opened_at"`
	ExpiresAt time.Time `json:"expires_at"`
	// Briefing is set only for a link, but for its Undo.
	Briefing
}

// Deferral is why a link left an ask open.
type Deferral struct {
	Link Principal `json:"link"`
	// Reason is the link's own, or says that it was absent, late or overruled.
	Reason string `json:"reason,omitempty"`
}

func (d Deferral) String() string {
	if d.Reason == "" {
		return "the link " + string(d.Link) + " deferred"
	}
	return "the link " + string(d.Link) + " deferred: " + d.Reason
}

// Access is one thing in a call that asks, with the rule that makes it ask.
type Access struct {
	Surface Surface `json:"surface"`
	Value   string  `json:"value"`
	Pattern string  `json:"pattern"`
	Origin  Origin  `json:"origin"`
	// Suggest is the pattern of the first of Grants, or "" if there is none.
	Suggest string `json:"suggest"`
	// Grants is what an Answer with a scope grants for this access.
	Grants []GrantPattern `json:"grants,omitempty"`
}

// GrantPattern is what a grant covers.
type GrantPattern struct {
	Surface Surface `json:"surface"`
	Pattern string  `json:"pattern"`
	// Exact has Pattern compared as plain text, so that a "*" in it is a "*".
	Exact bool `json:"exact,omitempty"`
}

// Scope says which sessions a grant covers.
type Scope string

// The scopes.
const (
	ScopeSession Scope = "session" // one session and its descendants
	ScopeTree    Scope = "tree"    // from the root session down
	ScopeProject Scope = "project" // every session of one principal in one project
)

// Choice is a person's answer. There is no way to defer: a terminal is the end
// of the chain.
type Choice string

// The choices. The last three allow the call and grant with that scope.
const (
	ChoiceDeny    Choice = "deny"
	ChoiceAllow   Choice = "allow"
	ChoiceSession Choice = Choice(ScopeSession)
	ChoiceTree    Choice = Choice(ScopeTree)
	ChoiceProject Choice = Choice(ScopeProject)
)

// Answer is the body of VerbAnswer; its result is the Decision. That is a
// denial, whatever the answer, if the policy has come to deny the call.
type Answer struct {
	// ID is the ask's id, or a prefix or suffix that only one ask has.
	ID     IntentID `json:"id"`
	Choice Choice   `json:"answer"`
	Reason string   `json:"reason,omitempty"`
	// Grants replaces the suggested patterns.
	Grants []GrantPattern `json:"grants,omitempty"`
	// GrantForMS is how long the grants last; 0 is until revoked, or the longest
	// that the sender may make them.
	GrantForMS int64 `json:"grant_for_ms,omitempty"`
	// Nonce tells a repeat of this request from another person's answer.
	Nonce string `json:"nonce,omitempty"`
}

// Attach is the body of VerbAttach; its result is Done. A terminal subscribes to
// its subject, then sends this every RepeatEvery; it is detached when either
// stops.
type Attach struct {
	// Terminal is the last token of the terminal's subject.
	Terminal string `json:"terminal"`
	// Session is the session whose asks, and whose descendants' asks, the
	// terminal takes. Without one it is an operator's console.
	Session SessionID `json:"session,omitempty"`
	// Showing lists the asks that the terminal holds. It is sent Settled for
	// those that were decided while it could not hear.
	Showing []IntentID `json:"showing,omitempty"`
}

// TerminalMessage is what the authority sends a terminal: an Offer, which the
// terminal acknowledges with an empty reply, or word that an ask is Settled.
// After a restart of the authority an ask may be offered again.
type TerminalMessage struct {
	Offer   *OpenAsk  `json:"offer,omitempty"`
	Settled *Decision `json:"settled,omitempty"`
}

// LinkRequest is what the authority sends a link.
type LinkRequest struct {
	OpenAsk
	// TimeoutMS is how long the authority waits before the link counts as
	// having deferred.
	TimeoutMS int64 `json:"timeout_ms"`
}

// LinkVerdict is what a link says of an ask.
type LinkVerdict string

// The verdicts. Any other word counts as VerdictDefer.
const (
	VerdictAllow LinkVerdict = "allow"
	VerdictDeny  LinkVerdict = "deny"
	VerdictDefer LinkVerdict = "defer"
)

// LinkReply is a link's reply to a LinkRequest. A denial's Reason goes to the model.
type LinkReply struct {
	Verdict LinkVerdict `json:"verdict"`
	Reason  string      `json:"reason,omitempty"`
	// Tokens is what the verdict cost, if a model gave it.
	Tokens Tokens `json:"tokens,omitzero"`
}

// Tokens counts what a model read and wrote.
type Tokens struct {
	Input  uint32 `json:"input"`
	Output uint32 `json:"output"`
}

// UnmarshalJSON takes keys as they are spelled, and refuses a second verdict:
// a script that pastes a command into its reason must not let that overrule it.
// A value that is not a string counts as empty.
func (r *LinkReply) UnmarshalJSON(data []byte) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	if open, err := dec.Token(); err != nil || open != json.Delim('{') {
		return errors.New("a link's reply is not an object")
	}
	members := Input{}
	for dec.More() {
		token, err := dec.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string) // a key always is one
		if key == "verdict" && members[key] != nil {
			return errors.New("a link's reply has two verdicts")
		}
		var value json.RawMessage
		if err := dec.Decode(&value); err != nil {
			return err
		}
		members[key] = value
	}
	*r = LinkReply{Verdict: LinkVerdict(members.Text("verdict")), Reason: members.Text("reason")}
	_ = json.Unmarshal(members["tokens"], &r.Tokens) // a bad count spoils no verdict
	return nil
}
