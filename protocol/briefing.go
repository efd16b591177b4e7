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

// MaxRecent bounds the recent calls of a Briefing.
const MaxRecent = 20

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

// Prompt is the body of VerbPrompt: something that a person typed to a session.
// A client first sends it without Text, to learn whether that is wanted.
type Prompt struct {
	SessionRequest
	// ID is the host's own for the prompt, if it has one.
	ID   string `json:"id,omitempty"`
	Text string `json:"text,omitempty"`
}

// PromptWanted is the result of VerbPrompt.
type PromptWanted struct {
	// Wanted says that the policy names a link, the session is no agent's subagent,
	// and its latest prompt has another ID.
	Wanted bool `json:"wanted"`
}
