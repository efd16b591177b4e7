package hosts

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/agent-authority/authority/protocol"
)

func readCodex(e *Event, p object, m Machine) error {
	e.readSession(p)
	if e.Gate {
		e.runsIn(m.Getenv("SHELL"), m)
	}
	switch e.Name {
	case "PreToolUse":
		// Codex runs a call whose hook answers "ask", so a person who is there
		// has to answer through the authority.
		e.Base.Wait = codexAttended(e, p, m)
		e.Notice, e.Transcript = true, p.text("transcript_path")
		return codexTool(e.use(p, "tool_name", "tool_input"))
	case "PermissionRequest":
		// Allowing this lets the call out of the sandbox. Saying nothing shows
		// the prompt that Codex was about to show.
		codexAttended(e, p, m)
		e.Base.Unsandboxed, e.Base.CanPrompt, e.Base.Call = true, true, codexFingerprint(p)
		u := e.use(p, "tool_name", "tool_input")
		// Only the description names the host that a command wants to reach. A model
		// can write the same words, so the command is judged as well.
		if address, isNetwork := strings.CutPrefix(u.args.text("description"), "network-access "); isNetwork {
			u.add("web_fetch", protocol.TextInput("url", address)).inSandbox = true
		}
		return codexTool(u)
	case "PostToolUse":
		e.Report, e.Base.Call = protocol.ReportRan, codexFingerprint(p)
	default:
		e.readLifecycle(p)
	}
	return nil
}

// codexAttended reports whether a person runs the session, and sets StartDir.
// The payload tells neither: its cwd is the call's own, and its mode is the same
// for `codex exec` as for a person who has turned approvals off. The first line
// of the transcript tells both.
func codexAttended(e *Event, p object, m Machine) bool {
	var first struct {
		Payload struct{ CWD, Originator string }
	}
	if file, err := m.Disk.Open(onDisk(p.text("transcript_path"))); err == nil {
		defer file.Close()
		_ = json.NewDecoder(io.LimitReader(file, 1<<20)).Decode(&first) // without it, the payload must do
	}
	e.StartDir, e.startGuessed = cmp.Or(first.Payload.CWD, e.StartDir), first.Payload.CWD == ""
	if origin := first.Payload.Originator; origin != "" {
		return origin != "codex_exec" && !strings.HasPrefix(origin, "codex_sdk")
	}
	return p.given("permission_mode") && p.text("permission_mode") != "bypassPermissions"
}

// codexFingerprint ties a PostToolUse to the PermissionRequest before it, which
// has no call id and adds a description to the input.
func codexFingerprint(p object) string {
	return fingerprint(p.text("turn_id"), p.text("tool_name"), p.object("tool_input").text("command"))
}

func codexTool(u *use) error {
	// A tool's namespace comes before its name, with nothing between them.
	switch strings.TrimPrefix(strings.TrimPrefix(u.tool, "multi_agent_v1"), "collaboration") {
	case "update_plan", "request_user_input", "tool_search", "get_goal", "create_goal", "update_goal",
		"wait_agent", "send_input", "resume_agent", "close_agent", "list_agents", "send_message", "followup_task", "interrupt_agent":
	case "Bash":
		u.shell("command", u.event.Base.CWD)
		u.patchInShell(u.args.text("command"))
	case "apply_patch":
		u.patch(u.need("command"), "")
	case "view_image":
		u.read("path")
	case "web_search":
		u.webSearch("query")
	case "spawn_agent":
		u.subagent("agent_type", "message")
	case "webrun":
		codexWeb(u)
	default:
		if !u.mcpResources() {
			u.mcpOrByName("")
		}
	}
	return u.err
}

// codexWeb adds a fetch of each address that the call opens. All else in it is a
// search, or works on the results of one.
func codexWeb(u *use) {
	var queries []string
	searches := false
	for _, command := range slices.Sorted(maps.Keys(u.args)) {
		for _, item := range get[[]object](u.args, command) {
			if address := item.text("ref_id"); strings.ContainsAny(address, ".:/") {
				u.fetch(address)
			} else if searches = true; item.given("q") {
				queries = append(queries, item.text("q"))
			}
		}
	}
	if searches || len(u.event.Calls) == 0 {
		u.add("web_search", protocol.TextInput("query", strings.Join(queries, "\n")))
	}
}

// permission answers a PermissionRequest.
type permission struct {
	Behavior protocol.Action `json:"behavior"`
	Message  string          `json:"message,omitempty"`
}

func answerCodex(e Event, o Result) []byte {
	s := specific{Event: e.Name, Context: o.Notice}
	switch d := o.Decision; {
	case d == nil:
	case e.Name == "PreToolUse":
		// Codex counts an "ask" as a failed hook, and an "allow" too unless it rewrites the call.
		if d.Result != protocol.Allow {
			s.Decision, s.Reason = "deny", d.Reason
		} else if s.Updated = rewritten(e, o); s.Updated != nil {
			s.Decision = "allow"
		}
	case d.Result == protocol.Allow:
		s.Approval = &permission{Behavior: protocol.Allow}
	case d.Result == protocol.Deny:
		s.Approval = &permission{Behavior: protocol.Deny, Message: d.Reason}
	}
	return s.answer()
}
