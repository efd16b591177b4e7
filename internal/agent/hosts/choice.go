package hosts

import (
	"bytes"

	"github.com/agent-authority/authority/protocol"
)

// Ran is a call that Claude Code has run.
type Ran struct {
	Session protocol.SessionID
	Call    string
	// Transcript is where Claude Code will record who let it run.
	Transcript string
}

// ReadRan reads Claude Code's PostToolUse. It reports false for another host's, and
// where no person is there to have chosen anything.
func ReadRan(payload []byte, getenv func(string) string) (Ran, bool) {
	p, _ := parseObject(payload) // what cannot be read names no call
	var e Event
	e.readSession(p)
	ran := Ran{e.Base.Session, e.Base.Call, claudeTranscript(p)}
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
