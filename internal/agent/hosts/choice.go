package hosts

import (
	"bytes"
	"slices"
	"strings"

	"github.com/agent-authority/authority/protocol"
)

// Ran is a call that Claude Code has run.
type Ran struct {
	Session protocol.SessionID
	Call    string
	// Transcript is where Claude Code will record who let it run.
	Transcript string
}

// narrowChoices are the tools whose prompt offers a choice about something that a
// grant for the call would not keep to: a command's prefix, one workflow, a folder.
var narrowChoices = []string{"Bash", "PowerShell", "Monitor", "Workflow", "Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "Grep", "Glob", "LSP"}

// browserTools start so. Their choice is about one site, not about the tool.
const browserTools = "mcp__claude-in-chrome__"

// ReadRan reads Claude Code's PostToolUse. It reports false for another host's, where
// no person is there to have chosen anything, and where no grant could say the choice.
func ReadRan(payload []byte, getenv func(string) string) (Ran, bool) {
	p, _ := parseObject(payload) // what cannot be read names no call
	var e Event
	e.readSession(p)
	ran := Ran{e.Base.Session, e.Base.Call, claudeTranscript(p)}
	if tool := p.text("tool_name"); slices.Contains(narrowChoices, tool) || strings.HasPrefix(tool, browserTools) {
		return ran, false
	}
	return ran, ran.Call != "" && p.given("permission_mode") && getenv("CLAUDE_CODE_SESSION_ATTENDED") == "1"
}

// Choice searches the end of the transcript for the call's result, and reports
// whether the person chose "don't ask again". Only Claude Code's own keys count,
// not text inside a tool's output.
func (r Ran) Choice(transcript []byte) (lasting, recorded bool) {
	for line := range bytes.Lines(transcript) {
		if !bytes.Contains(line, []byte(r.Call)) {
			continue
		}
		record, _ := parseObject(line) // the first and the last may be cut short
		if blocks := get[[]object](record.object("message"), "content"); len(blocks) > 0 && blocks[0].text("tool_use_id") == r.Call {
			choice := record.object("permissionDecision")
			return choice.text("decision") == "accept" && choice.text("source") == "user_permanent", true
		}
	}
	return false, false
}
