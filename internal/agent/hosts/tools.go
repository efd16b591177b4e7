package hosts

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/protocol"
)

// use is one use of a host's tool. Its methods add the calls that it amounts
// to. They build each input afresh: an argument that the host would ignore,
// such as a "workdir" beside pi's command, must not sway the judgement.
type use struct {
	event *Event
	tool  string
	args  object
	// respell lists what else the host may take a path to mean.
	respell func(string) []string
	err     error
}

// use reads the tool's name and arguments from a payload.
func (e *Event) use(p object, toolKey, argsKey string) *use {
	u := &use{event: e, tool: p.text(toolKey), args: p.object(argsKey), respell: verbatim}
	switch {
	case u.tool == "":
		u.err = errors.New("the hook's input has no " + toolKey)
	case u.args == nil && p.given(argsKey):
		u.args = object{"input": p[argsKey]} // a free-form tool's text
	}
	return u
}

func (u *use) add(tool string, input protocol.Input) *Translated {
	u.event.Calls = append(u.event.Calls, Translated{Tool: tool, Input: input})
	return &u.event.Calls[len(u.event.Calls)-1]
}

// need returns a string argument without which the call cannot be judged.
func (u *use) need(key string) string {
	text := u.args.text(key)
	if text == "" && u.err == nil {
		u.err = fmt.Errorf("the %s call has no text in its argument \"%s\"", visible.Line(u.tool), key)
	}
	return text
}

// needList is need for a list of strings.
func (u *use) needList(key string) []string {
	list := get[[]string](u.args, key)
	if len(list) == 0 && u.err == nil {
		u.err = fmt.Errorf("the %s call has no list of texts in its argument \"%s\"", visible.Line(u.tool), key)
	}
	return list
}

// optional returns a string argument that may be left out.
func (u *use) optional(key string) string {
	if !u.args.given(key) {
		return ""
	}
	return u.need(key)
}

// either returns the one of several names under which an argument is given. With
// two, the host might heed one and the judge the other.
func (u *use) either(keys ...string) string {
	given := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !u.args.given(key) })
	if len(given) > 1 && u.err == nil {
		u.err = fmt.Errorf("the %s call has both \"%s\" and \"%s\"; give one", visible.Line(u.tool), given[0], given[1])
	}
	return append(given, keys...)[0]
}

// pick copies arguments, given as pairs of our name and the host's.
func (u *use) pick(names ...string) protocol.Input {
	input := protocol.Input{}
	for pair := range slices.Chunk(names, 2) {
		if raw, ok := u.args[pair[1]]; ok {
			input[pair[0]] = raw
		}
	}
	return input
}

// byName leaves a tool to the policy under its own name.
func (u *use) byName() { u.add(u.tool, protocol.Input(u.args)) }

// shell adds a command that runs in dir, or with "" in the session's directory.
func (u *use) shell(commandKey, dir string) *Translated {
	u.need(commandKey)
	call := u.add("bash", u.pick("command", commandKey))
	if dir == "" {
		return call
	}
	if dir = pathtext.Absolute(u.event.Base.CWD, dir); dir != u.event.StartDir || u.event.startGuessed {
		call.CWD = dir
		call.Input.SetText("workdir", append(verbatim(dir), dir)[0])
	}
	return call
}

// otherShell adds a command that is not bash. Reading it as bash proves nothing
// harmless, so it is judged by name; that reading may still stop it.
func (u *use) otherShell(commandKey, dir string) {
	u.byName()
	u.shell(commandKey, dir).Aspect = true
}

// files adds a file tool's call on every spelling of the given paths.
func (u *use) files(tool string, input protocol.Input, paths ...string) *Translated {
	var all []string
	seen := map[string]bool{"": true}
	for _, name := range paths {
		for _, spelling := range append([]string{name}, u.respell(name)...) {
			if !seen[spelling] {
				seen[spelling], all = true, append(all, spelling)
			}
		}
	}
	if len(all) > 0 {
		input.SetText("path", all[0])
	}
	if len(all) > 1 {
		input["paths"] = encode(all)
	}
	return u.add(tool, input)
}

// verbatim is for a host that opens a path as it is written. The judge first
// drops blanks, quotes and "@", and expands "~", so such a path is also sent in
// a spelling that this leaves alone.
func verbatim(name string) []string {
	if pathtext.Literal(name, "/") == name {
		return nil
	}
	if !path.IsAbs(name) {
		name = "./" + name
	}
	if pathtext.Literal(name, "/") != name {
		name += "/."
	}
	return []string{name}
}

func (u *use) read(pathKey string) { u.files("read", protocol.Input{}, u.need(pathKey)) }

// reading adds a tool that is judged by name, and that also reads or uploads the
// files in these arguments.
func (u *use) reading(pathKeys ...string) {
	u.byName()
	u.also("read", pathKeys...)
}

// also adds another reading of the call: as a file tool, on the paths in these arguments.
func (u *use) also(tool string, pathKeys ...string) {
	if names := u.texts(pathKeys...); len(names) > 0 {
		u.files(tool, protocol.Input{}, names...).Aspect = true
	}
}

// texts returns the strings in arguments that may each be one, a list, or left out.
func (u *use) texts(keys ...string) (all []string) {
	for _, key := range keys {
		if list := get[[]string](u.args, key); list != nil {
			all = append(all, list...)
		} else if text := u.optional(key); text != "" {
			all = append(all, text)
		}
	}
	return all
}

func (u *use) list(pathKey string) { u.files("ls", protocol.Input{}, u.optional(pathKey)) }

func (u *use) write(pathKey, contentKey string) {
	u.files("write", u.pick("content", contentKey), u.need(pathKey))
}

// edit adds one replacement in the given file or files.
func (u *use) edit(oldKey, newKey string, paths ...string) {
	edits := []protocol.Input{u.pick("oldText", oldKey, "newText", newKey)}
	u.files("edit", protocol.Input{"edits": encode(edits)}, paths...)
}

// editor adds a call of a str_replace_editor.
func (u *use) editor() {
	switch u.need("command") {
	case "view":
		u.read("path")
	case "create":
		u.write("path", "file_text")
	default:
		u.edit("old_str", "new_str", u.need("path"))
	}
}

// edits adds the replacements listed in the argument "edits".
func (u *use) edits(pathKey, oldKey, newKey string) {
	var edits []protocol.Input
	for _, one := range get[[]object](u.args, "edits") {
		edits = append(edits, (&use{args: one}).pick("oldText", oldKey, "newText", newKey))
	}
	u.files("edit", protocol.Input{"edits": encode(edits)}, u.need(pathKey))
}

// grep adds a search of contents. One whose filter picks files by name is also
// a search of those. how says which of the tool's switches are on.
func (u *use) grep(dirKey, filterKey string, how map[string]bool) {
	dirs := u.texts(dirKey)
	input := u.pick("pattern", "pattern", "glob", filterKey)
	for name, on := range how {
		if on && name == "type" {
			input[name] = u.args[name]
		} else if on {
			input[name] = encode(true)
		}
	}
	u.files("grep", input, dirs...)
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	var names []string
	for _, name := range plainestNames(u.args.text(filterKey)) {
		for _, dir := range dirs {
			names = append(names, pathtext.Join(dir, name))
		}
	}
	if len(names) > 0 {
		u.files("grep", u.pick("pattern", "pattern", "glob", filterKey), names...).Aspect = true
	}
}

// ripgrep adds a search whose switches are named as in Claude Code's Grep.
func (u *use) ripgrep(dirKey string) {
	u.grep(dirKey, "glob", map[string]bool{
		"ignoreCase": u.on("-i"), "multiline": u.on("multiline"), "type": u.args.given("type"), "namesOnly": u.args.text("output_mode") != "content",
	})
}

// on reports whether a switch is on. Hosts take the text "true" for that too.
func (u *use) on(key string) bool { return get[bool](u.args, key) || u.args.text(key) == "true" }

// find adds a search for names. Its pattern may itself lead out of the folder.
func (u *use) find(dirKey, patternKey string) {
	dirs, pattern := u.texts(dirKey), u.args.text(patternKey)
	if path.IsAbs(pattern) || pathtext.Climbs(pattern) || strings.HasPrefix(pattern, "~/") {
		reached := pattern
		if wild := strings.IndexAny(pattern, "*?[{"); wild >= 0 && !pathtext.Climbs(pattern[wild:]) {
			reached = path.Dir(pattern[:wild])
		}
		if len(dirs) == 0 || pattern[0] == '~' {
			dirs = append(dirs, reached)
		} else {
			for _, dir := range slices.Clone(dirs) {
				dirs = append(dirs, pathtext.Join(dir, reached))
			}
		}
	}
	u.files("find", u.pick("pattern", patternKey), dirs...)
}

func (u *use) fetch(url string) { u.add("web_fetch", protocol.TextInput("url", url)) }

func (u *use) webSearch(queryKey string) { u.add("web_search", u.pick("query", queryKey)) }

func (u *use) skill(nameKey string) {
	u.add("skill", protocol.TextInput("name", strings.TrimPrefix(strings.TrimSpace(u.need(nameKey)), "/")))
}

func (u *use) subagent(agentKey, taskKey string) {
	u.add("subagent", u.pick("agent", agentKey, "task", taskKey))
}

// fingerprint stands in for a call's id where the host gives none.
func fingerprint(parts ...string) string {
	sum := sha256.Sum256(encode(parts))
	return hex.EncodeToString(sum[:12])
}
