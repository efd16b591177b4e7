package hosts

import (
	"bytes"
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/protocol"
)

func readClaude(e *Event, p object, m Machine) error {
	e.readSession(p)
	e.StartDir = cmp.Or(m.Getenv("CLAUDE_PROJECT_DIR"), e.Base.CWD)
	switch e.Name {
	case "PreToolUse":
		// Unattended, or told not to ask, Claude Code turns an ask into a
		// denial that the authority would never hear of.
		attended := m.Getenv("CLAUDE_CODE_SESSION_ATTENDED") == "1"
		e.Base.CanPrompt = attended && p.text("permission_mode") != "dontAsk"
		e.Base.Wait = attended && !e.Base.CanPrompt
		e.Notice, e.Transcript = true, claudeTranscript(p)
		e.runsIn(cmp.Or(m.Getenv("CLAUDE_CODE_SHELL"), m.Getenv("SHELL")), m)
		return claudeTool(e.use(p, "tool_name", "tool_input"), p, m)
	case "PostToolUse", "PostToolUseFailure":
		e.Report = protocol.ReportRan
	case "Stop":
		running := func(task object) bool { return task.text("type") == "subagent" && task.text("status") == "running" }
		if !slices.ContainsFunc(get[[]object](p, "background_tasks"), running) {
			e.Report = protocol.ReportIdle
		}
	case "ConfigChange":
		e.Refusal = claudeOffSwitch(p, m)
	case "Notification":
		if p.text("notification_type") == "idle_prompt" {
			e.Report = protocol.ReportIdle
		}
	default:
		e.readLifecycle(p)
	}
	return nil
}

func claudeTool(u *use, p object, m Machine) error {
	u.event.Base.Unsandboxed = u.args.given("dangerouslyDisableSandbox")
	switch u.tool {
	case "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop", "ToolSearch",
		"AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "ListAgents", "CronList", "ReportFindings", "StructuredOutput",
		"SubagentHandback", "ScheduleWakeup", "CronDelete", "WaitForMcpServers", "ReadNotifications":
	case "SendMessage":
		// An address with a scheme, a path or a "[ref]" is another session's.
		if strings.ContainsAny(u.args.text("to"), ":/[") {
			u.byName()
		}
	case "Artifact":
		u.reading("file_path", "file_paths")
		u.also("write", "out_dir")
	case "Projects":
		u.reading("local_path")
	case "SendUserFile":
		u.reading("files")
	case "Workflow":
		u.reading("scriptPath")
	case "Bash":
		u.shell("command", "")
	case "Monitor":
		socket := u.args.object("ws").text("url")
		if socket == "" || u.args.given("command") {
			u.shell("command", "")
		}
		if socket != "" {
			u.fetch(socket)
		}
	case "PowerShell":
		u.otherShell("command", "")
	case "Read":
		u.event.HostDirs = claudeDirs(p, m)
		u.read("file_path")
	case "Write":
		u.write("file_path", "content")
	case "Edit":
		u.edit("old_string", "new_string", u.need("file_path"))
	case "MultiEdit":
		u.edits("file_path", "old_string", "new_string")
	case "NotebookEdit":
		u.edit("", "new_source", u.need("notebook_path"))
	case "Grep":
		u.ripgrep("path")
	case "Glob":
		u.find("path", "pattern")
	case "LSP":
		u.reading("filePath")
	case "WebFetch":
		u.fetch(u.need("url"))
	case "WebSearch":
		u.webSearch("query")
	case "Skill":
		u.skill("skill")
	case "Agent", "Task":
		u.subagent("subagent_type", "prompt")
	case "ListMcpResourcesTool", "RefreshMcpTools":
		u.mcp(u.optional("server"), "")
	case "ReadMcpResourceTool", "ReadMcpResourceDirTool":
		u.mcp(u.need("server"), "read_resource")
	default:
		u.mcpOrByName(p.object("mcp_server").text("name"))
	}
	return u.err
}

// claudeOffSwitch catches a project's settings turning the hook off in the midst
// of a session, as a checkout or a script can have them do unseen by the guard.
func claudeOffSwitch(p object, m Machine) string {
	if source := p.text("source"); source != "project_settings" && source != "local_settings" {
		return ""
	}
	raw, _ := fs.ReadFile(m.Disk, onDisk(p.text("file_path"))) // Claude Code ignores what cannot be read
	settings, _ := parseObject(bytes.TrimPrefix(raw, []byte("\uFEFF")))
	off := settings.given("disableAllHooks")
	for variable := range settings.object("env") {
		off = off || strings.HasPrefix(variable, "AUTHORITY_") || variable == "HOME"
	}
	if !off {
		return ""
	}
	return "The change to " + p.text("file_path") + " would take this session from under the authority, so it does not apply. See `authority doctor`."
}

// claudeSessionDir holds a session's long tool results and its subagents.
func claudeSessionDir(p object) (string, bool) {
	return strings.CutSuffix(p.text("transcript_path"), ".jsonl")
}

func claudeTranscript(p object) string {
	if dir, ok := claudeSessionDir(p); ok && p.given("agent_id") {
		return path.Join(dir, "subagents", "agent-"+p.text("agent_id")+".jsonl")
	}
	return p.text("transcript_path")
}

func claudeDirs(p object, m Machine) []string {
	dirs := []string{path.Join(cmp.Or(m.Getenv("CLAUDE_CONFIG_DIR"), m.Getenv("HOME")+"/.claude"), "skills")}
	if dir, ok := claudeSessionDir(p); ok {
		dirs = append(dirs, path.Join(dir, "tool-results"))
	}
	return dirs
}

// readSession reads the keys that Claude Code and the hosts that follow it share. A
// subagent comes with its parent's id, and is given a session of its own.
func (e *Event) readSession(p object) {
	e.Base.Session, e.Base.Agent = p.session("session_id"), p.text("agent_type")
	e.Base.CWD, e.StartDir, e.Base.Call = p.text("cwd"), p.text("cwd"), p.text("tool_use_id")
	if agent := p.session("agent_id"); agent != "" && e.Base.Session != "" {
		e.Base.Parent, e.Base.Session = e.Base.Session, e.Base.Session+":"+agent
	}
}

// readLifecycle reads the events that those hosts share. A prompt is never a
// command: a model can cause one that looks just like a person's.
func (e *Event) readLifecycle(p object) {
	switch e.Name {
	case "SessionStart", "SubagentStart":
		e.Report, e.Notice = protocol.ReportOpened, true
	case "UserPromptSubmit", "BeforeAgent":
		e.Notice = true
	case "Stop", "AfterAgent":
		e.Report = protocol.ReportIdle
	case "SessionEnd":
		e.Report = protocol.ReportClosed
	case "SubagentStop":
		if p.given("agent_id") { // or it would close the parent
			e.Report = protocol.ReportClosed
		}
	}
}

// specific is the part of a command hook's answer that depends on its event.
type specific struct {
	Event    string      `json:"hookEventName"`
	Decision string      `json:"permissionDecision,omitempty"`
	Reason   string      `json:"permissionDecisionReason,omitempty"`
	Context  string      `json:"additionalContext,omitempty"`
	Approval *permission `json:"decision,omitempty"`
	// Updated replaces the tool's arguments, and so does Input in Gemini CLI.
	Updated *object `json:"updatedInput,omitempty"`
	Input   *object `json:"tool_input,omitempty"`
}

func specificOf(e Event, o Result) specific {
	s := specific{Event: e.Name, Context: o.Notice}
	if d := o.Decision; d != nil {
		s.Decision, s.Reason = d.Result.String(), d.Reason
		s.Updated = rewritten(e, o)
	}
	return s
}

// answer is empty if s says nothing, which leaves everything to the host.
func (s specific) answer() []byte {
	if s == (specific{Event: s.Event}) {
		return nil
	}
	return line(map[string]specific{"hookSpecificOutput": s})
}

func answerClaude(e Event, o Result) []byte {
	if e.Refusal != "" {
		return line(verdict{Decision: "block", Reason: e.Refusal})
	}
	return specificOf(e, o).answer()
}
