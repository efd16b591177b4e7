package hosts

import (
	"cmp"

	"github.com/agent-authority/authority/protocol"
)

func readOpenCode(e *Event, p object, m Machine) error {
	// Only session.created names a session's parent; the plugin repeats it.
	about := p
	if properties := p.object("properties"); properties != nil {
		about = properties
	}
	info := about.object("info")
	e.Base.Session = cmp.Or(about.session("sessionID"), info.session("id"))
	if e.Base.Parent = info.session("parentID"); e.Base.Parent != "" {
		e.Base.Agent = info.text("agent")
	}
	e.Base.CWD, e.StartDir, e.Base.Call = p.text("directory"), p.text("directory"), p.text("callID")
	switch e.Name {
	case "tool.execute.before":
		e.Base.Wait = p.flag("hasUI") // this hook has no way to ask
		e.runsIn(m.Getenv("SHELL"), m)
		return openCodeTool(e.use(p, "tool", "args"), p, m)
	case "session.created":
		e.Report = protocol.ReportOpened
	case "experimental.chat.system.transform":
		e.Notice = true
	case "session.idle":
		e.Report = protocol.ReportIdle
	case "session.deleted", "dispose":
		e.Report = protocol.ReportClosed
	}
	return nil
}

func openCodeTool(u *use, p object, m Machine) error {
	switch u.tool {
	case "todowrite", "todoread", "question", "plan_enter", "plan_exit", "invalid":
	case "bash":
		u.shell("command", u.optional("workdir"))
	case "read":
		u.read("filePath")
	case "write":
		u.write("filePath", "content")
	case "edit":
		u.edit("oldString", "newString", u.need("filePath"))
	case "multiedit":
		u.edits("filePath", "oldString", "newString")
	case "apply_patch", "patch":
		u.patch(u.need("patchText"), "")
	case "grep":
		u.grep("path", "include", nil)
	case "glob":
		u.find("path", "pattern")
	case "list":
		u.list("path")
	case "lsp":
		u.reading("filePath")
	case "webfetch":
		u.fetch(u.need("url"))
	case "websearch":
		u.webSearch("query")
	case "skill":
		u.skill("name")
	case "task":
		u.subagent("subagent_type", "prompt")
	default:
		if !u.mcpResources() && !u.mcpOf(openCodeServers(p, m), u.tool, "_") {
			u.byName()
		}
	}
	return u.err
}

// openCodeServers lists the MCP servers, as the plugin saw them or else as the
// usual settings files name them.
func openCodeServers(p object, m Machine) []string {
	if p.given("mcpServers") {
		return get[[]string](p, "mcpServers")
	}
	own, project := cmp.Or(m.Getenv("XDG_CONFIG_HOME"), m.Getenv("HOME")+"/.config")+"/opencode/opencode.json", p.text("directory")+"/opencode.json"
	return m.mcpServers("mcp", own, own+"c", project, project+"c")
}
