package hosts

import (
	"strings"

	"github.com/agent-authority/authority/protocol"
)

func readPi(e *Event, p object, _ Machine) error {
	ctx := p.object("ctx")
	e.Base.Session, e.Base.Call = ctx.session("sessionId"), p.text("toolCallId")
	e.Base.Parent, e.Base.Agent = ctx.session("parent"), strings.TrimSpace(p.text("agent"))
	e.Base.CWD, e.StartDir = ctx.text("cwd"), ctx.text("cwd")
	switch e.Name {
	case "tool_call":
		// Where it has an operator's key the extension is the session's terminal,
		// which is asked first. This prompt is the plain yes or no.
		e.Base.CanPrompt = ctx.flag("hasUI")
		e.HostDirs = get[[]string](ctx, "hostDirs")
		return piTool(e.use(p, "toolName", "input"))
	case "tool_result":
		e.Report = protocol.ReportRan
	case "session_start":
		e.Report = protocol.ReportOpened
	case "context":
		e.Notice = true
	case "agent_end":
		e.Report = protocol.ReportIdle
	case "session_shutdown":
		if p.text("reason") != "reload" { // the session outlives its extensions
			e.Report = protocol.ReportClosed
		}
	}
	return nil
}

func piTool(u *use) error {
	u.respell = piSpellings
	switch u.tool {
	case "bash":
		u.shell("command", "")
	case "read":
		u.read("path")
	case "write":
		u.write("path", "content")
	case "edit":
		u.edits("path", "oldText", "newText")
	case "grep":
		u.grep("path", "glob", map[string]bool{"ignoreCase": u.on("ignoreCase"), "literal": u.on("literal")})
	case "find":
		u.find("path", "pattern")
	case "ls":
		u.list("path")
	case "web_fetch":
		piFetch(u)
	default:
		u.byName()
	}
	return u.err
}

// piFetch reads an extension's tool, which takes one address or a list.
func piFetch(u *use) {
	urls := get[[]string](u.args, "urls")
	if len(urls) == 0 || u.args.given("url") {
		u.byName()
	}
	for _, url := range urls {
		u.fetch(url)
	}
}

// piSpellings follows pi, which drops one "@", expands "~" and turns unusual
// blanks into plain ones, but keeps quotes and "$HOME".
func piSpellings(name string) []string {
	plain := strings.Map(func(r rune) rune {
		if r >= '\u2000' && r <= '\u200A' || strings.ContainsRune("\u00A0\u202F\u205F\u3000", r) {
			return ' '
		}
		return r
	}, name)
	spellings := []string{plain}
	if opened := strings.TrimPrefix(plain, "@"); opened != "~" && !strings.HasPrefix(opened, "~/") {
		spellings = append(spellings, verbatim(opened)...)
	}
	return spellings
}
