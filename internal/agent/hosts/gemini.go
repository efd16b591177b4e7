package hosts

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/protocol"
)

func readGemini(e *Event, p object, m Machine) error {
	e.readSession(p)
	switch e.Name {
	case "BeforeTool":
		// An ask hangs a headless run for good, and the payload does not say
		// which kind this is. A wrong guess about waiting ends at ask.timeout.
		e.Base.Wait = m.interactive(known.Gemini)
		return geminiTool(e.use(p, "tool_name", "tool_input"), p, m)
	case "AfterTool":
		e.Notice, e.Transcript = true, p.text("transcript_path")
	default:
		e.readLifecycle(p)
	}
	return nil
}

func geminiTool(u *use, p object, m Machine) error {
	u.respell = geminiSpellings
	u.event.Base.Unsandboxed = u.args.given("additional_permissions")
	if mcp := p.object("mcp_context"); mcp.given("server_name") && mcp.given("tool_name") {
		u.mcp(mcp.text("server_name"), mcp.text("tool_name"))
		return u.err
	}
	switch u.tool {
	case "write_todos", "update_topic", "complete_task", "ask_user", "enter_plan_mode", "exit_plan_mode",
		"list_background_processes", "read_background_output", "get_internal_docs":
	case "run_shell_command":
		u.shell("command", u.optional("dir_path"))
	case "read_file":
		u.read("file_path")
	case "read_many_files":
		geminiReadMany(u)
	case "write_file":
		u.write("file_path", "content")
	case "replace":
		u.edit("old_string", "new_string", geminiEditTargets(m, u.event.Base.CWD, u.need("file_path"))...)
	case "grep_search", "search_file_content":
		u.grep("dir_path", "include_pattern", map[string]bool{
			"ignoreCase": !u.on("case_sensitive"), "literal": u.on("fixed_strings"), "namesOnly": u.on("names_only"), "noIgnore": u.on("no_ignore"),
		})
	case "glob":
		u.find("dir_path", "pattern")
	case "list_directory":
		u.list("dir_path")
	case "web_fetch":
		geminiFetch(u)
	case "google_web_search":
		u.webSearch("query")
	case "activate_skill":
		u.skill("name")
	case "invoke_agent":
		u.subagent("agent_name", "prompt")
	case "list_mcp_resources":
		u.mcp(u.optional("serverName"), "")
	case "read_mcp_resource":
		geminiResource(u, m)
	default:
		u.byName()
	}
	return u.err
}

// geminiResource adds a read of SERVER:URI. A bare URI may be any server's.
func geminiResource(u *use, m Machine) {
	const file = "/.gemini/settings.json"
	servers := m.mcpServers("mcpServers", cmp.Or(m.Getenv("GEMINI_CLI_HOME"), m.Getenv("HOME"))+file, u.event.StartDir+file)
	named, rest, _ := strings.Cut(u.need("uri"), ":")
	scheme, _, found := strings.Cut(rest, ":")
	qualified := found && pathtext.IsScheme(scheme) && (len(servers) == 0 || slices.Contains(servers, named))
	if qualified {
		u.args["uri"] = encode(rest) // a rule names the URI that the server is sent
	}
	if qualified || len(servers) == 0 {
		servers = []string{named}
	}
	for _, server := range servers {
		u.mcp(server, "read_resource")
	}
}

// geminiReadMany adds a read of the patterns as paths, and of the files that
// they pick by name.
func geminiReadMany(u *use) {
	patterns := u.needList("include")
	u.files("read", protocol.Input{}, patterns...)
	var names []string
	for _, pattern := range patterns {
		if !strings.ContainsAny(pattern, "*{") {
			continue
		}
		for _, name := range plainestNames(pattern) {
			if path.IsAbs(pattern) {
				name = "/" + name
			}
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		u.files("read", protocol.Input{}, names...).Aspect = true
	}
}

// geminiSpellings follows Gemini CLI, which drops NUL bytes, a "file://" and
// sometimes an "@/", and decodes percent signs: "%2Eenv" opens ".env".
func geminiSpellings(name string) []string {
	clean := strings.ReplaceAll(name, "\x00", "")
	spellings := append(verbatim(clean), clean)
	if rest, marked := strings.CutPrefix(clean, "@"); marked {
		spellings = append(spellings, strings.TrimLeft(rest, `/\`))
	}
	if rest, isURL := strings.CutPrefix(clean, "file://"); isURL {
		spellings = append(spellings, strings.TrimPrefix(rest, "localhost"))
	}
	// A path is resolved more than once on its way, and decoded each time.
	for i := 0; i < len(spellings) && i < 16; i++ {
		if decoded, err := url.PathUnescape(spellings[i]); err == nil && decoded != spellings[i] {
			spellings = append(spellings, decoded)
		}
	}
	return spellings
}

// geminiEditTargets adds the files that Gemini CLI would edit in place of one
// that is not there: it searches the nearest folders for a path that so ends.
func geminiEditTargets(m Machine, cwd, name string) []string {
	targets := []string{name}
	if name == "" || path.IsAbs(name) || m.exists(path.Join(cwd, name)) {
		return targets
	}
	const searched = 2000 // Gemini CLI stops at 50, but skips what git ignores
	suffix := strings.TrimLeft(strings.ReplaceAll(strings.ReplaceAll(name, "\x00", ""), `\`, "/"), "@/")
	dirs := []string{cwd}
	for i := 0; i < len(dirs) && i < searched; i++ {
		entries, _ := fs.ReadDir(m.Disk, onDisk(dirs[i])) // what cannot be listed is not found
		for _, entry := range entries {
			if found := path.Join(dirs[i], entry.Name()); entry.IsDir() {
				dirs = append(dirs, found)
			} else if entry.Name() == path.Base(suffix) && strings.HasSuffix(found, suffix) {
				targets = append(targets, found)
			}
		}
	}
	return targets
}

// geminiFetch adds each address in the prompt, found as Gemini CLI finds them.
func geminiFetch(u *use) {
	words := strings.FieldsFunc(u.args.text("prompt"), isScriptSpace)
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.Contains(word, "://") })
	if direct := u.optional("url"); direct != "" {
		words = append(words, direct)
	}
	if len(words) == 0 {
		u.err = cmp.Or(u.err, errors.New("the web_fetch call names no address that starts with http:// or https://"))
	}
	for _, word := range slices.Compact(words) {
		u.fetch(word)
	}
}

func answerGemini(e Event, o Result) []byte {
	if o.Decision == nil {
		return specific{Event: e.Name, Context: o.Notice}.answer()
	}
	v := verdict{Decision: o.Decision.Result.String(), Reason: o.Decision.Reason}
	if input := rewritten(e, o); input != nil {
		v.Specific = &specific{Event: e.Name, Input: input}
	}
	return line(v)
}
