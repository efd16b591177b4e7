package hosts

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/protocol"
)

// cursorToolEvents are gates for one tool, whose arguments are the payload's own keys.
// A hook that is set up by hand may listen to them in place of preToolUse.
var cursorToolEvents = map[string]string{"beforeShellExecution": "Shell", "beforeReadFile": "Read"}

func readCursor(e *Event, p object, m Machine) error {
	// A user's hook is not run in the project, and most payloads have no cwd.
	e.StartDir = cmp.Or(append(get[[]string](p, "workspace_roots"), m.Getenv("CURSOR_PROJECT_DIR"), p.text("cwd"), m.Getenv("HOME"))...)
	e.Base.Session, e.Base.CWD = cmp.Or(p.session("conversation_id"), p.session("session_id")), e.StartDir
	if e.Base.Call = p.text("tool_use_id"); e.Base.Call != "" {
		// Some models number their calls anew in each turn.
		e.stamp = p.text("generation_id") + " " + e.Base.Call
	}
	switch e.Name {
	case "preToolUse", "beforeMCPExecution":
		// Cursor runs a call whose hook answers "ask". Its editor has no terminal.
		args, _ := m.Launch(known.Cursor)
		e.Base.Wait = !m.headless(args)
		e.runsIn(m.Getenv("SHELL"), m)
		return cursorTool(e.use(p, "tool_name", "tool_input"), p, m)
	case "sessionStart":
		e.Report, e.Notice = protocol.ReportOpened, true
	case "postToolUse":
		e.Notice, e.Transcript = true, p.text("transcript_path")
	case "stop":
		e.Report = protocol.ReportIdle
	case "sessionEnd":
		e.Report = protocol.ReportClosed
	}
	return nil
}

func cursorTool(u *use, p object, m Machine) error {
	if u.event.Name == "beforeMCPExecution" {
		if args, err := parseObject([]byte(p.text("tool_input"))); err == nil { // JSON in a string
			u.args = args
		}
		u.mcp(p.text("mcp_server_name"), u.tool)
		if !p.given("mcp_server_name") {
			return errors.New("the hook's input has no mcp_server_name; update Cursor")
		}
		return u.err
	}
	file := u.either("file_path", "path")
	switch u.tool {
	case "TodoWrite", "AskQuestion", "SwitchMode", "Await", "AwaitShell":
	case "Shell":
		u.shell("command", cmp.Or(u.optional("working_directory"), u.optional("cwd"), p.text("cwd")))
	case "Read":
		// Cursor keeps terminals' output and long tool results beside its transcripts.
		if dir, _, found := strings.Cut(p.text("transcript_path"), "/agent-transcripts/"); found {
			u.event.HostDirs = []string{dir + "/terminals", dir + "/agent-tools"}
		}
		u.read(file)
	case "Write": // an edit too, with the whole new text
		u.write(file, "content")
	case "Delete":
		u.add("bash", protocol.TextInput("command", shellquote.Command([]string{"rm", "--", u.need(file)})))
		u.also("write", file)
	case "Grep":
		if u.args.given("pattern") {
			u.grep(file, "glob", map[string]bool{"ignoreCase": u.on("-i"), "multiline": u.on("multiline"), "namesOnly": u.args.text("output_mode") == "files_with_matches"})
		} else { // a search for names
			u.find(file, "glob")
		}
	case "List":
		u.list(file)
	case "WebFetch", "Fetch":
		u.fetch(u.need("url"))
	case "WebSearch":
		u.webSearch(u.either("search_term", "query"))
	case "Task":
		u.subagent("subagent_type", "prompt")
	case "ListMcpResources":
		u.mcp(u.optional("server"), "")
	case "FetchMcpResource":
		u.mcp(u.need("server"), "read_resource")
		u.also("write", "download_path", "downloadPath")
	default:
		// Only beforeMCPExecution names the server, so the call is judged there.
		if !strings.HasPrefix(u.tool, "MCP:") {
			u.byName()
		} else if u.event.guest != "" && !cursorGatesMCP(m, u.event.StartDir) {
			return errors.New("the hook in Claude Code's settings is not told which server an MCP call of Cursor's is for. Tell the user to run `agent-shim install cursor`")
		}
	}
	return u.err
}

// cursorGatesMCP reports whether the user's, the project's or the system's hooks hold
// MCP calls for the authority.
func cursorGatesMCP(m Machine, project string) bool {
	var hooks []object
	for _, dir := range []string{m.Getenv("HOME") + "/.cursor", project + "/.cursor", "/etc/cursor", "/Library/Application Support/Cursor"} {
		hooks = append(hooks, get[[]object](m.settings(dir+"/hooks.json").object("hooks"), "beforeMCPExecution")...)
	}
	return slices.ContainsFunc(hooks, func(h object) bool {
		return strings.Contains(h.text("command"), " hook cursor") && !strings.Contains(h.text("command"), "-observe") && !h.given("matcher")
	})
}

// answerCursor always answers a gate, since failClosed takes silence for a failure.
// Cursor's CLI gives the model only the user's message.
func answerCursor(e Event, o Result) []byte {
	switch d := o.Decision; {
	case d != nil && d.Result != protocol.Allow:
		return line(map[string]string{"permission": "deny", "user_message": d.Reason, "agent_message": d.Reason})
	case e.Gate:
		return line(map[string]string{"permission": "allow"})
	case o.Notice != "":
		return line(map[string]string{"additional_context": o.Notice})
	}
	return nil
}
