package hosts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/protocol"
)

func readQwen(e *Event, p object, m Machine) error {
	e.readSession(p)
	e.StartDir = cmp.Or(m.Getenv("QWEN_PROJECT_DIR"), e.Base.CWD)
	switch e.Name {
	case "PreToolUse":
		// A subagent in the background has its ask denied unseen.
		attended := m.interactive(known.Qwen)
		e.Base.CanPrompt, e.Base.Wait = attended && e.Base.Parent == "", attended && e.Base.Parent != ""
		return qwenTool(e.use(p, "tool_name", "tool_input"), m)
	case "UserPromptSubmit": // it comes with tools' results too, and would repeat the notice
	case "PostToolUse", "PostToolUseFailure":
		e.Report, e.Notice, e.Transcript = protocol.ReportRan, true, p.text("transcript_path")
	default:
		e.readLifecycle(p)
	}
	return nil
}

func qwenTool(u *use, m Machine) error {
	u.respell = qwenSpellings
	switch u.tool {
	case "todo_write", "ask_user_question", "enter_plan_mode", "exit_plan_mode", "tool_search", "structured_output", "report_findings",
		"get_goal", "update_goal", "propose_goal", "list_agents", "send_message", "task_create", "task_update", "task_list", "task_stop",
		"cron_list", "cron_delete", "loop_wakeup", "record_artifact":
	case "run_shell_command", "monitor":
		u.shell("command", u.optional("directory"))
	case "read_file", "zoom_image", "display_image":
		u.read("file_path")
	case "write_file":
		u.write("file_path", "content")
	case "edit":
		u.edit("old_string", "new_string", u.need("file_path"))
	case "notebook_edit":
		u.edit("", "new_source", u.need("notebook_path"))
	case "grep_search":
		u.grep("path", "glob", map[string]bool{"ignoreCase": true})
	case "glob":
		u.find("path", "pattern")
	case "list_directory":
		u.list("path")
	case "lsp", "artifact":
		u.reading("filePath", "file_path")
	case "web_fetch":
		u.fetch(u.need("url"))
	case "web_search":
		u.webSearch("query")
	case "skill":
		u.skill("skill")
	case "agent":
		u.subagent("subagent_type", "prompt")
	case "read_mcp_resource":
		u.mcp(u.need("server_name"), "read_resource")
	default:
		qwenMCP(u, m)
	}
	return u.err
}

// qwenMCP undoes what Qwen Code does to the tools of a server such as "my.db": it
// spells that "my_db", and adds "_" and a hash of seven characters to their names.
func qwenMCP(u *use, m Machine) {
	name, isMCP := strings.CutPrefix(u.tool, "mcp__")
	if end := len(name) - len("_1234567"); isMCP && end > 0 && name[end] == '_' {
		servers := m.mcpServers("mcpServers", cmp.Or(m.Getenv("QWEN_HOME"), m.Getenv("HOME")+"/.qwen")+"/settings.json",
			u.event.StartDir+"/.qwen/settings.json", u.event.StartDir+"/.mcp.json")
		if u.mcpOf(slices.DeleteFunc(servers, func(s string) bool { return toolSafe(s) == s }), name[:end], "__") {
			return
		}
	}
	u.mcpOrByName("")
}

// qwenSpellings follows Qwen Code, which drops the backslash before a character
// that a shell treats specially, and does so again after the hook.
func qwenSpellings(name string) []string {
	return append(verbatim(name), strings.ReplaceAll(name, `\`, ""))
}

func answerQwen(e Event, o Result) []byte { return specificOf(e, o).answer() }
