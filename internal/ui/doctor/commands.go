package doctor

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agent-authority/authority/internal/agent/install"
	"github.com/agent-authority/authority/internal/base/jsonc"
	"github.com/agent-authority/authority/internal/ruleset/known"
)

// settingsFile is one of a host's JSON files. Its root is nil if it is absent.
type settingsFile struct {
	path             string
	root             *jsonc.Node
	project, managed bool
}

// get returns the value under a path of keys, or nil.
func get(n *jsonc.Node, keys ...string) *jsonc.Node {
	for _, key := range keys {
		n = n.Get(key)
	}
	return n
}

// text returns a scalar as written, or "".
func text(n *jsonc.Node, keys ...string) string { return cmp.Or(get(n, keys...), &jsonc.Node{}).Text }

func items(n *jsonc.Node, keys ...string) []*jsonc.Node {
	return cmp.Or(get(n, keys...), &jsonc.Node{}).Items
}

// load reads a settings file and takes note of the hooks in it. That the host
// cannot read a file matters only if the hook is there.
func (e *exam) load(f settingsFile) settingsFile {
	root, source, err := install.ReadSettings(f.path)
	mentioned := strings.Contains(source, " hook "+string(e.host.Name))
	switch {
	case err != nil && (mentioned || source == ""):
		e.add(Fault, "correct the file", "%s cannot read the hook's settings: %v", e.host.Title, err)
	case mentioned && !install.Readable(e.host.Name, source):
		e.add(Fault, "remove them", "%s", e.user.Unreadable(f.path))
	}
	f.root = root
	gates, _ := install.Events(e.host.Name)
	found := e.handlers(f, gates[0])
	for _, h := range found {
		e.hooks = append(e.hooks, hook{f.path, h.argv, text(h.node, "command"), e.timeout(h.node), f.project, f.managed})
		if matcher := text(h.group, "matcher"); !slices.Contains([]string{"", "*", ".*"}, matcher) {
			e.add(Fault, e.reinstall(), "the hook in %s sees only tools that match %q", f.path, matcher)
		}
		if text(h.node, "async") == "true" || h.node.Get("if") != nil {
			e.add(Fault, e.reinstall(), `the hook in %s has "async" or "if", so calls do not wait for it`, f.path)
		}
	}
	if mentioned && err == nil && len(found) == 0 {
		e.add(Fault, e.reinstall(), "%s has the hook, but not for %s, where calls are held", f.path, gates[0])
	}
	return f
}

// loadManaged loads an administrator's file, from the host's folder on Linux and on macOS.
func (e *exam) loadManaged(linux, mac, name string) []settingsFile {
	return []settingsFile{
		e.load(settingsFile{path: filepath.Join(e.at.System, "etc", linux, name), managed: true}),
		e.load(settingsFile{path: filepath.Join(e.at.System, "Library/Application Support", mac, name), managed: true}),
	}
}

// refuseOffSwitch reports a disableAllHooks that wins among files, given weakest first.
func (e *exam) refuseOffSwitch(files ...settingsFile) {
	if f, off := lastSet(files, "disableAllHooks"); off == "true" && len(e.hooks) > 0 {
		e.add(Fault, "remove disableAllHooks from "+f.path, "%s sets disableAllHooks, which turns the hook off", f.path)
	}
}

// handler is a command hook that runs the shim.
type handler struct {
	group, node     *jsonc.Node
	groupAt, nodeAt int
	argv            []string
}

func (e *exam) handlers(f settingsFile, event string) (found []handler) {
	for groupAt, group := range items(f.root, "hooks", event) {
		nodes := items(group, "hooks")
		if e.user.Flat {
			nodes = []*jsonc.Node{group}
		}
		for nodeAt, node := range nodes {
			if argv := e.shimWords(text(node, "command")); argv != nil {
				found = append(found, handler{group, node, groupAt, nodeAt, argv})
			}
		}
	}
	return found
}

// shimWords returns the words of a shell command from the one before
// "hook HOST", or nil if it has none or is another product's hook.
func (e *exam) shimWords(command string) (argv []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || !strings.Contains(command, "agent-shim") && !install.Wrote(command) {
		return nil
	}
	config := &expand.Config{Env: expand.FuncEnviron(e.at.Getenv)}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		words, _ := expand.Fields(config, call.Args...) // what cannot be expanded is not recognised
		if at := slices.Index(words, "hook"); at > 0 && slices.Contains(words[at:], string(e.host.Name)) {
			return words[at-1:]
		}
	}
	return nil
}

func (e *exam) timeout(handler *jsonc.Node) time.Duration {
	count, err := strconv.ParseFloat(cmp.Or(text(handler, "timeoutSec"), text(handler, "timeout")), 64)
	if err != nil {
		return e.user.UsualTimeout
	}
	unit := e.user.TimeoutUnit()
	if e.host.Name == known.Qwen && count < 1000 { // it takes so few for seconds
		unit = time.Second
	}
	return max(time.Duration(count*float64(unit)), time.Millisecond)
}

// lastSet returns the strongest of files, given weakest first, that has a key,
// and the key's value there.
func lastSet(files []settingsFile, keys ...string) (settingsFile, string) {
	for _, f := range slices.Backward(files) {
		if value := get(f.root, keys...); value != nil {
			return f, value.Text
		}
	}
	return settingsFile{}, ""
}
