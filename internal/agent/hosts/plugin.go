package hosts

import "github.com/agent-authority/authority/protocol"

// verdict is the answer to a plugin. Gemini CLI's has the same first two keys.
type verdict struct {
	Decision string `json:"decision,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Sandbox says that leaving the sandbox was judged, and is allowed too.
	Sandbox bool   `json:"sandbox,omitempty"`
	Notice  string `json:"notice,omitempty"`
	// Command is to run in the place of the call's own. Gemini CLI is told so in Specific.
	Command  string    `json:"command,omitempty"`
	Specific *specific `json:"hookSpecificOutput,omitempty"`
}

// answerPlugin always says something, so that a plugin can take silence for a
// failure.
func answerPlugin(e Event, o Result) []byte {
	v := verdict{Notice: o.Notice, Command: o.Command}
	if d := o.Decision; d != nil {
		v.Decision, v.Reason = d.Result.String(), d.Reason
		v.Sandbox = e.Base.Unsandboxed && d.Result == protocol.Allow
	}
	return line(v)
}
