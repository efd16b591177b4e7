package hosts

import "github.com/agent-authority/authority/protocol"

func readDsh(e *Event, p object, _ Machine) error {
	header := p.object("session")
	e.Base.Session, e.Base.Call = header.session("id"), p.text("callId")
	e.Base.CWD, e.StartDir = header.text("cwd"), header.text("cwd")
	// A session that a person forks has a parentSession too, but stands alone.
	subagent := header.text("origin") == "subagent"
	if subagent {
		e.Base.Parent, e.Base.Agent = header.session("parentSession"), header.text("agentPreset")
	}
	switch e.Name {
	case "tools/pre-execute":
		// dsh rejects a subagent's ask without showing it to anyone.
		e.Base.CanPrompt, e.Base.Wait = p.flag("hasUI") && !subagent, p.flag("hasUI") && subagent
		return dshTool(e.use(p, "name", "arguments"))
	case "tools/result":
		e.Report = protocol.ReportRan
	case "agent/session-start":
		e.Report = protocol.ReportOpened
	case "system-prompt/assemble":
		e.Notice = true
	case "agent/status":
		if p.text("status") == "idle" {
			e.Report = protocol.ReportIdle
		}
	case "agent/disposed":
		e.Report = protocol.ReportClosed
	}
	return nil
}

func dshTool(u *use) error {
	u.event.Base.Unsandboxed = u.args.given("sandbox_permissions")
	switch u.tool {
	case "todo_write", "get_goal", "create_goal", "update_goal", "ask_user_question", "exit_plan_mode",
		"job_list", "job_output", "job_kill", "list_agents", "send_message", "interrupt_agent", "report":
	case "bash":
		u.shell("command", u.optional("workdir"))
	case "pwsh":
		u.otherShell("command", u.optional("workdir"))
	case "read", "read_image":
		u.read("file_path")
	case "write":
		u.write("file_path", "content")
	case "edit":
		u.edit("old_string", "new_string", u.need("file_path"))
	case "str_replace_editor":
		u.editor()
	case "grep":
		u.grep("path", "include", nil)
	case "glob":
		u.find("path", "pattern")
	case "web_fetch":
		u.fetch(u.need("url"))
	case "web_search":
		u.webSearch("queries")
	case "skill":
		u.skill("name")
	case "subagent", "subagent_fork":
		u.subagent("", "prompt")
	default:
		u.mcpOrByName("")
	}
	return u.err
}
