package protocol

import "slices"

// Briefing is what a link is told beyond the ask. None of it holds a tool's output.
type Briefing struct {
	// Prompts are the latest that the user typed, oldest first, masked. A subagent's
	// ask has those of its root.
	Prompts []string `json:"prompts,omitempty"`
	// Recent are the session's latest decided calls, oldest first.
	Recent []RecentCall `json:"recent,omitempty"`
	// Denials counts this link's denials in the session since it last allowed a call,
	// a person was asked about one, or the user typed a prompt.
	Denials int `json:"denials,omitempty"`
	// Lifted says that yolo allows the call if every link defers: no person is asked.
	Lifted bool `json:"lifted,omitempty"`
	Undo
	// Masked is the call in a form that may leave the machine.
	Masked MaskedCall `json:"masked,omitzero"`
}

// The most prompts and recent calls in a Briefing.
const (
	MaxPrompts = 5
	MaxRecent  = 20
)

// RecentCall is a decided call, in one masked line.
type RecentCall struct {
	Summary    string     `json:"summary"`
	Result     Action     `json:"result"`
	Resolution Resolution `json:"resolution"`
}

// MaskedCall is a call as the log holds it, without its secrets and file contents.
type MaskedCall struct {
	Tool    string   `json:"tool"`
	Input   Input    `json:"input"`
	CWD     string   `json:"cwd,omitempty"`
	Root    string   `json:"root,omitempty"`
	Effects []Effect `json:"effects"`
}

// Undo says whether a call could be taken back if it ran outside a sandbox. It is
// worked out from all the call's effects, however many an ask lists. In the zero
// value nothing is known.
type Undo struct {
	Reversible bool `json:"reversible,omitempty"`
	// Lasting has the kinds of effect that make it not so.
	Lasting []EffectKind `json:"lasting,omitempty" redact:"-"`
}

// Covers reports whether someone who was told u has been warned of all that lasts in
// other. To be told nothing is to be promised nothing.
func (u Undo) Covers(other Undo) bool {
	unwarned := func(kind EffectKind) bool { return !slices.Contains(u.Lasting, kind) }
	return !u.Reversible && len(u.Lasting) == 0 || !slices.ContainsFunc(other.Lasting, unwarned)
}

// Prompt is something that a person typed to a session.
type Prompt struct {
	// ID is the host's own, if it has one. A prompt that is sent again is kept once.
	ID   string `json:"id,omitempty"`
	Text string `json:"text,omitempty"`
	// Unproven says that the host would send a scheduled prompt in just the same way.
	// It counts only in a session that has scheduled nothing.
	Unproven bool `json:"unproven,omitempty"`
}

// PromptRequest is the body of VerbPrompt. A client first sends it without a
// Prompt, to learn whether any is wanted.
type PromptRequest struct {
	SessionRequest
	Prompt
}

// PromptsWanted is the result of VerbPrompt.
type PromptsWanted struct {
	// Wanted says that the policy names a link, and the session is no agent's subagent.
	Wanted bool `json:"wanted"`
	// Latest is the ID of the latest prompt that is held.
	Latest string `json:"latest,omitempty"`
}
