package hosts

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/protocol"
)

// Prompts is a way to what a person typed to a session.
type Prompts struct {
	Session, Parent protocol.SessionID
	// Typed is nil if the event shows none. It may read a file, and is for when they are wanted.
	Typed func() []protocol.Prompt
}

// readPrompts finds the user's prompts in an event that has been read.
func readPrompts(host known.Name, e Event, p object, m Machine) Prompts {
	var text string
	switch string(host) + " " + e.Name {
	case "claude UserPromptSubmit", "claude PreToolUse", "claude Stop":
		return claudePrompts(e, p, m)
	case "codex UserPromptSubmit":
		text = p.text("prompt")
	case "qwen UserPromptSubmit": // its "prompt" may be a tool's result
		text = p.text("submitted_prompt")
	case "gemini BeforeAgent": // hooks' context stands before it, and the files that it names after
		text, _, _ = strings.Cut(p.text("prompt"), "--- Content from referenced")
		if _, after, found := strings.Cut(text, "</hook_context>"); found {
			text = after
		}
	case "pi input":
		if p.text("source") != "extension" {
			text = p.text("text")
		}
	case "opencode chat.message", "dsh agent/inbox/inserted":
		text = textOf(p, "parts")
	}
	if text == "" || e.Base.Session == "" {
		return Prompts{}
	}
	return Prompts{e.Base.Session, e.Base.Parent, func() []protocol.Prompt { return []protocol.Prompt{{Text: text}} }}
}

// textOf reads a message that is a text or a list of parts, without those that the host added.
func textOf(o object, key string) string {
	texts := []string{o.text(key)}
	for _, part := range get[[]object](o, key) {
		if part.text("type") == "text" && !part.flag("synthetic") {
			texts = append(texts, part.text("text"))
		}
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

// claudePrompts goes by the transcript, since Claude Code's prompt event is the same for a
// scheduled prompt and a subagent's result. A prompt is there by the turn's first call, or
// its end. The event itself counts only while there is no transcript, and no stored schedule.
func claudePrompts(e Event, p object, m Machine) Prompts {
	session, transcript, text := p.session("session_id"), p.text("transcript_path"), p.text("prompt")
	switch {
	case session == "":
		return Prompts{}
	case e.Name != "UserPromptSubmit":
		return Prompts{Session: session, Typed: func() []protocol.Prompt { return claudeTyped(transcript, p.text("prompt_id"), m) }}
	case p.given("agent_id") || strings.HasPrefix(strings.TrimSpace(text), "<") || !slices.Contains([]string{"", "user", "sdk"}, p.text("source")) ||
		transcript != "" && m.exists(transcript) || m.exists(e.StartDir+"/.claude/scheduled_tasks.json"):
		return Prompts{}
	}
	return Prompts{Session: session, Typed: func() []protocol.Prompt {
		return []protocol.Prompt{{ID: p.text("prompt_id"), Text: text, Unproven: true}}
	}}
}

// claudeTyped returns the prompts of one turn that a transcript marks as a person's. Other
// turns may be those of a host that an agent started on the same session.
func claudeTyped(transcript, turn string, m Machine) (typed []protocol.Prompt) {
	const recent = 4 << 20
	file, err := m.Disk.Open(onDisk(transcript))
	if err != nil {
		return nil
	}
	defer file.Close()
	if seeker, ok := file.(io.Seeker); ok {
		_, _ = seeker.Seek(-recent, io.SeekEnd) // a shorter file is read from its start
	}
	tail, _ := io.ReadAll(io.LimitReader(file, 2*recent))
	inTurn := true // a long turn may have begun before the tail
	for line := range bytes.Lines(tail) {
		if !bytes.Contains(line, []byte(`"promptSource"`)) && !bytes.Contains(line, []byte(`"queued_command"`)) {
			continue
		}
		entry, _ := parseObject(line) // the first line may be cut
		about, text := entry, textOf(entry.object("message"), "content")
		own := entry.text("type") == "user" && slices.Contains([]string{"typed", "queued", "suggestion_accepted", "sdk"}, entry.text("promptSource"))
		if queued := entry.object("attachment"); queued.text("type") == "queued_command" { // typed while the agent worked
			about, text, own = queued, textOf(queued, "prompt"), queued.object("origin").text("kind") == "human"
		} else if entry.given("promptSource") {
			inTurn = entry.text("promptId") == turn
		}
		if own && inTurn && text != "" && !entry.given("isSidechain") && !about.given("isMeta") &&
			cmp.Or(about.object("origin").text("kind"), "human") == "human" && about.text("turnOrigin") != "scheduled" {
			typed = append(typed, protocol.Prompt{ID: cmp.Or(about.text("promptId"), entry.text("uuid")), Text: text})
		}
	}
	return typed
}
