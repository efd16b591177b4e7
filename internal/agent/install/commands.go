package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"

	"github.com/agent-authority/authority/internal/agent/hosts"
	"github.com/agent-authority/authority/internal/base/jsonc"
	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/ruleset/known"
)

// wrapper starts every command that is installed. Hosts run it with the user's
// own shell, which need not be POSIX's, and take most failures as leave to go on.
const wrapper = `/bin/sh -c '"$0" "$@" `

// handler is a command hook. Each host is given only the keys that it knows.
type handler struct {
	Type       string `json:"type"`
	Name       string `json:"name,omitempty"`
	Command    string `json:"command"`
	Timeout    int64  `json:"timeout"`
	OnFailure  string `json:"onFailure,omitempty"`
	FailClosed bool   `json:"failClosed,omitempty"`
	Status     string `json:"statusMessage,omitempty"`
	Async      bool   `json:"async,omitempty"`
}

type group struct {
	Matcher string    `json:"matcher,omitempty"`
	Hooks   []handler `json:"hooks"`
}

// entry is something that one event is to run.
type entry struct {
	event string
	group group
}

// Events returns the events at which a host holds a tool call, the main one
// first, and the others that the hook listens to.
func Events(name known.Name) (gates, others []string) {
	adapter, _ := hosts.Find(name) // every known host has one
	return slices.Clone(adapter.Gates), recipes[name].others
}

func (t Target) installHooks(p *Plan, o Options) error {
	entries := t.entries(o)
	if t.Host.Name == known.Claude && !t.Project {
		slash, err := t.planSlash(p, o)
		if err != nil {
			return err
		}
		entries = append(entries, slash...)
	}
	if t.Host.Name == known.Claude && !o.Observe && o.Authority != "" {
		// A grant takes an operator's key too. The tools left out have no "don't ask again".
		h := t.handler(handler{Async: true}, neverFails, []string{o.Authority, "host", "remember"}, time.Minute)
		for _, event := range []string{"PostToolUse", "PostToolUseFailure"} {
			entries = append(entries, entry{event, group{Matcher: "^(?!(Bash|Read|Write|Edit|Grep|Glob)$)", Hooks: []handler{h}}})
		}
	}
	return p.edit(t.File, func(text string) (string, error) {
		changed, err := setHooks(text, t.Host.Name, entries)
		if err == nil && !Readable(t.Host.Name, changed) {
			p.Steps = append(p.Steps, "The hook will NOT run yet. "+t.Unreadable(t.File)+" They were kept; remove them.")
		}
		root, _ := jsonc.Parse(changed) // what does not parse was refused above
		if obstacle := t.obstacle(root); obstacle != "" {
			p.Steps = append(p.Steps, "The hook will NOT run yet. "+obstacle+"; remove it.")
		}
		return changed, err
	})
}

// obstacle names a setting in the hook's own file that keeps it from running.
func (t Target) obstacle(root *jsonc.Node) string {
	is := func(n *jsonc.Node, text string) bool { return n != nil && n.Text == text }
	switch name := t.Host.Name; {
	case name == known.Codex && UnknownCodexKey(root) != "":
		return fmt.Sprintf("Codex ignores all of %s while it has the key %q", t.File, UnknownCodexKey(root))
	case is(root.Get("disableAllHooks"), "true"):
		return t.File + " sets disableAllHooks"
	case name == known.Gemini && is(root.Get("hooksConfig").Get("enabled"), "false"):
		return t.File + " sets hooksConfig.enabled to false"
	}
	return ""
}

func (t Target) entries(o Options) (entries []entry) {
	gates, others := Events(t.Host.Name)
	args := o.hookArgs(t.Host.Name)
	if o.Observe {
		// Codex's second gate is for calls that its first has seen.
		gates, others = nil, append(slices.DeleteFunc(gates, func(gate string) bool { return gate == "PermissionRequest" }), others...)
	}
	for _, event := range gates {
		entries = append(entries, entry{event, group{Hooks: []handler{t.handler(t.gate, t.blocks(), args, o.timeout())}}})
	}
	for _, event := range others {
		timeout := time.Minute
		if event == "SessionEnd" && t.Host.Name == known.Codex {
			timeout = 3 * time.Second // the most that Codex allows
		}
		entries = append(entries, entry{event, group{Hooks: []handler{t.handler(handler{}, neverFails, args, timeout)}}})
	}
	return entries
}

// blocks is what follows a gate's hook in the shell, for when it has failed.
func (t Target) blocks() string {
	const failure = " is missing or crashed, so this call is blocked. "
	say := `echo "The Authority hook $0` + failure + inDoubleQuotes(t.removal()) + `" >&2`
	if t.Host.Name == known.Copilot { // it takes a reason only from JSON
		denial, _ := json.Marshal(map[string]string{"permissionDecision": "deny", "permissionDecisionReason": "The Authority hook" + failure + t.removal()}) // strings always encode
		say += `; printf %s "` + inDoubleQuotes(string(denial)) + `"`
	}
	return "|| { " + say + "; exit 2; }"
}

const neverFails = "2>/dev/null || true"

// handler has h run argv, followed in the shell by rest.
func (t Target) handler(h handler, rest string, argv []string, timeout time.Duration) handler {
	h.Type, h.Name, h.Timeout = "command", t.name, int64(timeout/t.TimeoutUnit())
	h.Command = wrapper + strings.TrimPrefix(shellquote.Word(" "+rest), "' ") + " " + shellquote.Command(argv)
	return h
}

// TimeoutUnit is that of a handler's time-out.
func (r Recipe) TimeoutUnit() time.Duration {
	if r.inMilliseconds {
		return time.Millisecond
	}
	return time.Second
}

func inDoubleQuotes(text string) string {
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(text)
}

// Wrote reports whether a hook's command is in the form that Install writes.
func Wrote(command string) bool { return strings.HasPrefix(command, wrapper) }

// isOurs recognises an installed command, or a plain one that a person wrote.
// A longer one of theirs that merely mentions the hook is left alone.
func isOurs(command string, name known.Name) bool {
	program, rest, isHook := strings.Cut(command+" ", " hook "+string(name)+" ")
	if Wrote(command) {
		return isHook || strings.HasSuffix(command, " host slash") || strings.HasSuffix(command, " host remember")
	}
	rest = strings.TrimSuffix(strings.TrimSpace(rest), "|| exit 2")
	return isHook && filepath.Base(strings.Trim(program, `'"`)) == "agent-shim" &&
		!strings.ContainsAny(program, ";&|=\n") && !strings.ContainsAny(rest, ";&|\n")
}

// Readable reports whether the host can read a settings file's text. None
// takes a trailing comma.
func Readable(name known.Name, text string) bool {
	if !recipes[name].comments {
		return json.Valid([]byte(text))
	}
	value, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return false
	}
	for v := range value.All() {
		if list := listOf(v); list != nil && list.endsInComma() {
			return false
		}
	}
	return true
}

// Unreadable says why the host cannot read file.
func (t Target) Unreadable(file string) string {
	if t.comments {
		return fmt.Sprintf("%s cannot read %s while it has trailing commas.", t.Host.Title, file)
	}
	return fmt.Sprintf("%s silently ignores all of %s while it has comments or trailing commas.", t.Host.Title, file)
}

// UnknownCodexKey returns a key for which Codex ignores a whole hooks.json, or "".
func UnknownCodexKey(root *jsonc.Node) string {
	for _, member := range cmp.Or(root, &jsonc.Node{}).Members {
		if member.Key != "hooks" && member.Key != "description" {
			return member.Key
		}
	}
	return ""
}

// ReadSettings parses a host's settings file. A missing or blank one is nil.
func ReadSettings(path string) (root *jsonc.Node, text string, err error) {
	_, text, err = ReadText(path)
	if err != nil || strings.TrimSpace(text) == "" {
		return nil, text, err
	}
	root, fault := jsonc.Parse(text)
	if fault != nil {
		return nil, text, placed(path, text, fault)
	}
	return root, text, nil
}

// slashCommand makes /yolo known to Claude Code. Its hook answers first, so the
// model reads this text only if that has failed.
const slashCommand = `---
description: Authority's yolo window, in which asks are allowed
argument-hint: on [DURATION] | off | status
disable-model-invocation: true
---
<!-- ` + marker + `. Without disable-model-invocation, a model could arm yolo. -->
Tell the user that /yolo did not reach the authority, that nothing has changed, and that ` + "`authority doctor`" + ` says why. Do nothing else.
`

func (t Target) slashFile() string { return filepath.Join(t.Dir, "commands", "yolo.md") }

// planSlash gives /yolo to the authority program: arming takes an operator's
// key, which agent-shim never uses.
func (t Target) planSlash(p *Plan, o Options) ([]entry, error) {
	raw, text, err := ReadText(t.slashFile())
	switch {
	case o.Observe || o.Authority == "":
		return nil, p.disown(t.slashFile())
	case err != nil || raw != nil && !strings.Contains(text, marker):
		p.Steps = append(p.Steps, "You have a /yolo of your own in "+t.slashFile()+", which was left alone. Use `authority yolo`, or move that file and install again.")
		return nil, nil
	}
	h := t.handler(handler{}, neverFails, []string{o.Authority, "host", "slash"}, time.Minute)
	return []entry{{"UserPromptExpansion", group{Matcher: "yolo", Hooks: []handler{h}}}}, p.own(t.slashFile(), slashCommand)
}

// CheckSlash returns an error unless Claude Code's /yolo is still the command
// that no model can invoke.
func CheckSlash(getenv func(string) string) error {
	claude, _ := known.Find(known.Claude)
	t, err := ForUser(claude, getenv)
	if err != nil {
		return err
	}
	if _, text, err := ReadText(t.slashFile()); err != nil || text != slashCommand {
		return errors.New(t.slashFile() + " is not as it was installed, so a model may have sent this; run `agent-shim install claude`")
	}
	return nil
}
