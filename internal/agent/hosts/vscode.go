package hosts

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/protocol"
)

// vsCodeTool reads a tool of Copilot in VS Code, and reports whether it knows it.
func vsCodeTool(u *use) bool {
	u.respell = vsCodeSpellings
	switch u.tool {
	case "manage_todo_list", "get_terminal_output", "kill_terminal", "get_task_output", "vscode_askQuestions", "tool_search":
	case "run_in_terminal":
		u.shell("command", "")
	case "send_to_terminal": // a shell may be what reads it
		if u.args.given("command") {
			u.otherShell("command", "")
		} else {
			u.byName()
		}
	case "create_and_run_task":
		vsCodeTask(u)
	case "read_file", "view_image", "copilot_getNotebookSummary", "read_notebook_cell_output":
		u.read("filePath")
	case "run_notebook_cell":
		u.reading("filePath")
	case "get_errors":
		if files := u.texts("filePaths"); len(files) > 0 {
			u.files("read", protocol.Input{}, files...)
		} else { // those that the editor has found in the workspace
			u.list("")
		}
	case "create_file":
		u.write("filePath", "content")
	case "create_directory":
		u.write("dirPath", "")
	case "replace_string_in_file", "insert_edit_into_file", "edit_notebook_file":
		u.edit("oldString", u.either("newString", "code", "newCode"), u.need("filePath"))
	case "multi_replace_string_in_file":
		var files []string
		for _, one := range get[[]object](u.args, "replacements") {
			files = append(files, one.text("filePath"))
		}
		u.edit("", "", files...)
	case "apply_patch":
		u.patch(u.need("input"), "")
	case "list_dir":
		u.list("path")
	case "file_search":
		u.find("", "query")
	case "grep_search":
		vsCodeSearch(u)
	case "fetch_webpage":
		for _, url := range u.needList("urls") {
			u.fetch(url)
		}
	case "open_simple_browser", "open_browser_page", "navigate_page":
		if u.byName(); u.args.given("url") {
			u.add("web_fetch", protocol.TextInput("url", u.need("url"))).Aspect = true
		}
	case "runSubagent":
		u.subagent("agentName", "prompt")
	case "search_subagent", "execution_subagent":
		u.subagent("", "query")
	default:
		return false
	}
	return true
}

// vsCodeSpellings follows VS Code, which takes a URI for a path: "file:///p/%2Eenv" opens "/p/.env".
func vsCodeSpellings(name string) []string {
	scheme, rest, found := strings.Cut(name, ":")
	if !found || !pathtext.IsScheme(scheme) {
		return verbatim(name)
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	if address, hasHost := strings.CutPrefix(rest, "//"); hasHost {
		_, rest, _ = strings.Cut(address, "/")
	}
	return []string{"/" + strings.TrimPrefix(pathtext.Unpercent(rest), "/")}
}

// vsCodeTask judges a new task by name, since it may have keys that change what runs,
// and as its command. VS Code quotes only some arguments, so both readings count.
func vsCodeTask(u *use) {
	u.byName()
	dir, task := u.optional("workspaceFolder"), u.args.object("task")
	bare, quoted := task.text("command"), task.text("command")
	for _, arg := range get[[]string](task, "args") {
		bare, quoted = bare+" "+arg, quoted+" "+shellquote.Word(arg)
	}
	for _, command := range slices.Compact([]string{bare, quoted}) {
		u.args = object{"command": encode(command)}
		u.shell("command", dir).Aspect = true
	}
}

// vsCodeSearch adds a search whose filter, if it is absolute, also says where to look.
func vsCodeSearch(u *use) {
	filter, all := u.optional("includePattern"), u.on("includeIgnoredFiles")
	u.args = object(u.pick("pattern", "query", "glob", "includePattern"))
	if path.IsAbs(filter) {
		dir := filter
		delete(u.args, "glob")
		if wild := strings.IndexAny(filter, "*?[{"); wild >= 0 {
			dir = filter[:strings.LastIndexByte(filter[:wild], '/')+1]
			u.args["glob"] = encode(filter[len(dir):])
		}
		u.args["path"] = encode(path.Clean(dir))
	}
	u.grep("path", "glob", map[string]bool{"ignoreCase": true, "noIgnore": all})
}

// vsCodeServerBytes is how much of a server's name VS Code keeps in a tool's.
const vsCodeServerBytes = 13

// vsCodeMCP reads mcp_SERVER_TOOL. Where the settings do not name the server, it may
// end at any underscore that comes early enough.
func vsCodeMCP(u *use, m Machine) bool {
	name, isMCP := strings.CutPrefix(u.tool, "mcp_")
	if !isMCP {
		return false
	}
	const user = "/Code/User/mcp.json"
	home := m.Getenv("HOME")
	for _, server := range m.mcpServers("servers", u.event.StartDir+"/.vscode/mcp.json",
		cmp.Or(m.Getenv("XDG_CONFIG_HOME"), home+"/.config")+user, home+"/Library/Application Support"+user) {
		short := toolSafe(strings.ToLower(server))
		if tool, fits := strings.CutPrefix(name, short[:min(len(short), vsCodeServerBytes)]+"_"); fits && tool != "" {
			u.mcp(server, tool)
		}
	}
	// One more byte is for the digit by which VS Code tells two of one name apart.
	return len(u.event.Calls) > 0 || u.mcpOf(startsBefore(name[:min(len(name), vsCodeServerBytes+2)], '_'), name, "_")
}
