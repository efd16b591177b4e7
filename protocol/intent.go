package protocol

import (
	"encoding/json"
	"fmt"
)

// IntentID names one tool call: a ULID, unique in its realm.
type IntentID string

// SessionID names a session among those of one principal. Where a session of
// another principal may be meant, it is written PRINCIPAL/ID.
type SessionID string

// Input is a tool's arguments. It is a map and not a struct because keys must
// match exactly, as they do for the tool: "Command" is not "command".
type Input map[string]json.RawMessage

// TextInput returns an Input that holds one string.
func TextInput(key, value string) Input {
	in := Input{}
	in.SetText(key, value)
	return in
}

// Text returns the argument called key, or "" if it is absent or not a string.
func (in Input) Text(key string) string {
	var text string
	if json.Unmarshal(in[key], &text) != nil {
		return ""
	}
	return text
}

// SetText sets the argument called key to a string.
func (in Input) SetText(key, value string) {
	in[key], _ = json.Marshal(value) // a string always encodes
}

// Intent is a tool call that an agent wants to make. Only Tool is required.
type Intent struct {
	ID      IntentID  `json:"id,omitempty"`
	Session SessionID `json:"session,omitempty"`
	Parent  SessionID `json:"parent,omitempty"`
	Agent   string    `json:"agent,omitempty"` // selects the agent's own policy files
	Host    string    `json:"host,omitempty"`  // the program that runs the agent, such as "claude"
	CWD     string    `json:"cwd,omitempty"`
	Root    string    `json:"root,omitempty"`
	Tool    string    `json:"tool,omitempty"`
	Input   Input     `json:"input,omitempty"`

	// Call is the host's own id for the call, by which a Report refers to it.
	Call string `json:"call,omitempty"`

	// Shell runs the call's command. Without one, that is bash.
	Shell Shell `json:"shell,omitempty"`
	// Unsandboxed says that the call would leave its host's sandbox, which is
	// an access of its own on the surface "sandbox".
	Unsandboxed bool `json:"unsandboxed,omitempty"`
	// CanConfine says that the host could run the command in a sandbox.
	CanConfine bool `json:"can_confine,omitempty"`
	// CanPrompt says that the host can ask its user, if no terminal will.
	CanPrompt bool `json:"can_prompt,omitempty"`
	// Wait keeps an ask open until its time-out even if nobody is attached.
	Wait bool `json:"wait,omitempty"`
	// Observe has the call judged and logged, and binds nobody.
	Observe bool `json:"observe,omitempty"`
}

// Shell is a shell whose command lines can be judged.
type Shell string

// The shells.
const (
	Bash Shell = "bash"
	Zsh  Shell = "zsh"
)

// UnmarshalText refuses any other shell, whose lines would be misread.
func (s *Shell) UnmarshalText(text []byte) error {
	if *s = Shell(text); *s != Bash && *s != Zsh && *s != "" {
		return fmt.Errorf(`"shell" must be "bash" or "zsh", not %.40q`, text)
	}
	return nil
}

// Query asks what the policy would say, of an intent or of one Value on one
// Surface. It asks nobody and logs no intent.
type Query struct {
	Intent
	Surface Surface `json:"surface,omitempty"`
	Value   string  `json:"value,omitempty"` // "*" if empty
	// Configured leaves out grants and yolo windows.
	Configured bool `json:"configured,omitempty"`
}

// Ruling is the answer to a Query.
type Ruling struct {
	Action  Action  `json:"action"`
	Surface Surface `json:"surface"`
	Pattern string  `json:"pattern"`
	Origin  Origin  `json:"origin"`
	Reason  string  `json:"reason,omitempty"`
}

// Decision is the answer to an Intent. Result is Ask only with the resolutions
// HostPrompt and Observed.
type Decision struct {
	ID         IntentID   `json:"id"`
	Result     Action     `json:"result"`
	Resolution Resolution `json:"resolution"`
	Surface    Surface    `json:"surface"`
	Pattern    string     `json:"pattern"`
	Origin     Origin     `json:"origin"`
	// Reason is written for the model: why, and what would help.
	Reason string `json:"reason"`
	// Checkpoint is the id of the one that was taken before the call.
	Checkpoint string `json:"checkpoint,omitempty"`
	// Confined says that the call is allowed only inside Sandbox. Only an intent
	// with CanConfine is answered so.
	Confined bool     `json:"confined,omitempty"`
	Sandbox  *Sandbox `json:"sandbox,omitempty"`
	// GrantLimitMS is how long the answer's grants last, if it named no length and a limit did.
	GrantLimitMS int64 `json:"grant_limit_ms,omitempty"`
	// Seq is the decision's place in the log, or 0 for a failure.
	Seq uint64 `json:"seq"`
}

// Excerpt stands in an Input for a text too long to send, such as the content
// of a large write. Arguments that a policy reads are never replaced by one.
type Excerpt struct {
	Preview string `json:"$preview"`
	Size    int    `json:"$size"`
	SHA256  string `json:"$sha256"`
}
