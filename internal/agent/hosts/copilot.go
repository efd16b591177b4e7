package hosts

import (
	"cmp"
	"strings"

	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/protocol"
)

// readCopilot also serves Copilot in VS Code, which reads the same hook files.
func readCopilot(e *Event, p object, m Machine) error {
	e.readSession(p)
	if p.given("parent_agent_id") { // a subagent's id is a session's of its own
		e.Base.Session, e.Base.Parent = p.session("agent_id"), p.session("parent_agent_id")
	}
	e.Base.Session = cmp.Or(e.Base.Session, p.session("sessionId"))
	e.StartDir = cmp.Or(m.Getenv("COPILOT_PROJECT_DIR"), m.Getenv("CLAUDE_PROJECT_DIR"), e.Base.CWD)
	// Copilot CLI gives a call no id.
	if e.Base.Call == "" && p.given("tool_name") {
		e.Base.Call = fingerprint(p.text("tool_name"), string(p["tool_input"]))
	}
	switch e.Name {
	case "PreToolUse":
		// Copilot CLI has no stamp: like calls in one reply have the same payload, time and
		// all, and one answer must not settle them all.
		if p.given("tool_use_id") { // VS Code
			e.Base.Wait, e.stamp = true, p.text("timestamp")
			e.runsIn(m.Getenv("SHELL"), m)
		} else {
			e.Base.CanPrompt = m.interactive(known.Copilot)
		}
		return copilotTool(e.use(p, "tool_name", "tool_input"), m)
	case "PostToolUse", "PostToolUseFailure":
		// A notice given before a call is not in the transcript, and so would come with each.
		e.Report, e.Notice = protocol.ReportRan, true
		e.Transcript = cmp.Or(p.text("transcript_path"), copilotHome(m)+"/session-state/"+string(cmp.Or(e.Base.Parent, e.Base.Session))+"/events.jsonl")
	default:
		e.readLifecycle(p)
	}
	return nil
}

func copilotHome(m Machine) string {
	return cmp.Or(m.Getenv("COPILOT_HOME"), m.Getenv("HOME")+"/.copilot")
}

// copilotTool reads Claude Code's names for tools, with Copilot CLI's own arguments.
func copilotTool(u *use, m Machine) error {
	switch u.tool {
	case "TodoWrite", "AskUserQuestion", "read_bash", "stop_bash", "list_bash", "read_agent", "write_agent", "list_agents", "sql",
		"report_intent", "task_complete", "exit_plan_mode", "fetch_copilot_cli_documentation", "tool_search_tool":
	case "Bash":
		u.shell("command", "")
	case "Read":
		u.read("path")
	case "Write":
		u.write("path", "file_text")
	case "Edit":
		copilotEdit(u)
	case "Grep":
		u.ripgrep(copilotPaths(u))
	case "Glob":
		u.find(copilotPaths(u), "pattern")
	case "WebFetch":
		u.fetch(u.need("url"))
	case "WebSearch":
		u.webSearch("query")
	case "skill":
		u.skill("skill")
	case "Agent", "Task":
		u.subagent("agent_type", "prompt")
	case "lsp":
		u.reading("file")
	default:
		if !vsCodeTool(u) && !copilotMCP(u, m) && !vsCodeMCP(u, m) {
			u.byName()
		}
	}
	return u.err
}

// copilotEdit reads three tools that come under one name. Each ignores the others'
// arguments, so the call is judged as all that it may be.
func copilotEdit(u *use) {
	if command := u.args.text("command"); command == "view" || command == "create" {
		u.editor()
	}
	if u.args.given("path") && (len(u.event.Calls) == 0 || u.args["old_str"] != nil || u.args["new_str"] != nil) {
		u.edit("old_str", "new_str", u.need("path"))
	}
	if u.args.given("input") || len(u.event.Calls) == 0 {
		u.patch(u.need("input"), "")
	}
}

// copilotPaths returns the argument that says where a search looks. "path" is an
// earlier name for it, and a release that ignores that searches the working directory.
func copilotPaths(u *use) string {
	if u.either("paths", "path") == "path" {
		u.args["paths"] = encode(append(u.texts("path"), "."))
	}
	return "paths"
}

// copilotMCP reads SERVER-TOOL. No tool of Copilot CLI's own has a dash, so where
// the settings do not name the server, as with a plugin's, it may end at any.
func copilotMCP(u *use, m Machine) bool {
	root := u.event.StartDir
	servers := m.mcpServers("mcpServers", copilotHome(m)+"/mcp-config.json", root+"/.mcp.json", root+"/.github/mcp.json")
	if u.mcpOf(append(servers, "github-mcp-server"), u.tool, "-") {
		return true
	}
	return !strings.HasPrefix(u.tool, "mcp_") && u.mcpOf(startsBefore(u.tool, '-'), u.tool, "-")
}

// answerCopilot says everything twice: Copilot CLI heeds an allow and a notice only
// at the top, and VS Code reads only Claude Code's form.
func answerCopilot(e Event, o Result) []byte {
	s := specificOf(e, o)
	if s.answer() == nil {
		return nil
	}
	return line(struct {
		specific
		Nested specific `json:"hookSpecificOutput"`
	}{s, s})
}
