// Package askview says what a person must be shown of an ask, for any kind of
// screen. It leaves out no argument of the call, and every string that it
// returns is one line that has passed through package visible. A web page must
// still escape them.
package askview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

const (
	// summaryLength is more than fits on a line of any list.
	summaryLength = 300
	// valueLength is enough to tell which part of a call an access is.
	valueLength = 120
	// ListedEffects leaves room on a screen for the call itself.
	ListedEffects = 5
)

// View is an ask, ready to be laid out.
type View struct {
	// Title says what kind of thing the call does: "Run a command".
	Title string `json:"title"`
	// Summary stands for the call in a list. It may be clipped.
	Summary string `json:"summary"`
	// Asker is the short form of Who: "reviewer@build-7".
	Asker string `json:"asker"`
	// Who names the agent, its machine, its session and that one's parent.
	Who string `json:"who"`
	// Folder is where the call would run.
	Folder string `json:"folder"`
	// Body is the whole command, the diff, or the arguments.
	Body []Line `json:"body"`
	// Does says in plain words what the call does, the weightiest first.
	Does []string `json:"does,omitempty"`
	// Why has a sentence for each access that asks, and each link that deferred.
	Why []string `json:"why"`
	// Warnings are what the reader might otherwise miss.
	Warnings []string `json:"warnings,omitempty"`
}

// Of returns the view of an ask.
func Of(ask protocol.OpenAsk) View {
	b := bodyOf(ask.Tool, ask.Input)
	v := View{
		Title: title(ask.Tool), Summary: Summary(ask), Asker: Asker(ask), Who: who(ask),
		Folder: visible.Line(ask.CWD), Body: b.lines, Does: Does(ask.Effects, ask.Root, ask.Home, ListedEffects),
	}
	for _, access := range ask.Accesses {
		v.Why = append(v.Why, why(access))
	}
	for _, deferral := range ask.Deferred {
		v.Why = append(v.Why, visible.Line(deferral.String()))
	}
	warn := func(when bool, text string) {
		if when {
			v.Warnings = append(v.Warnings, text)
		}
	}
	warn(b.hidden, `It holds hidden characters, spelled out here like \x1b or \u{202e}.`)
	warn(b.excerpted, "It is too large to show whole: only an excerpt was sent.")
	warn(ask.Redacted, "This is the log's copy, without secrets or file contents: its agent has not repeated it since a restart.")
	warn(ask.PersonOnly && ask.WaitsFor == nil, "Only a person may allow this, one call at a time.")
	warn(ask.WaitsFor != nil, visible.Line("It waits for "+protocol.AnyOf(ask.WaitsFor)+": nobody else may allow it."))
	return v
}

func title(tool string) string {
	titles := map[string]string{
		"bash": "Run a command", "read": "Read a file", "write": "Write a file", "edit": "Edit a file",
		"grep": "Search in files", "find": "Find files", "ls": "List a folder", "mcp": "Call an MCP tool",
		"skill": "Use a skill", "web_fetch": "Fetch a web page", "web_search": "Search the web", "subagent": "Start a subagent",
	}
	return cmp.Or(titles[tool], "Use the tool "+visible.Line(tool))
}

// Summary returns View.Summary, without the work of a whole view.
func Summary(ask protocol.OpenAsk) string {
	text := ask.Input.Text("command")
	if ask.Tool != "bash" || text == "" {
		in := ask.Input
		text = strings.TrimSpace(ask.Tool + " " + cmp.Or(
			relative(in.Text("path"), ask.CWD), in.Text("url"), in.Text("tool"), in.Text("name"), in.Text("query"), in.Text("command")))
	}
	return visible.Line(visible.Clip(text, summaryLength))
}

func relative(name, dir string) string {
	if below, ok := strings.CutPrefix(name, dir+"/"); ok && dir != "" {
		return below
	}
	return name
}

// Asker returns View.Asker, without the work of a whole view.
func Asker(ask protocol.OpenAsk) string {
	name := cmp.Or(ask.Agent, ask.Host, string(ask.Session))
	if ask.Machine != "" {
		name += "@" + ask.Machine
	}
	return visible.Line(name)
}

func who(ask protocol.OpenAsk) string {
	text := "agent"
	if ask.Parent != "" {
		text = "subagent"
	}
	if ask.Agent != "" {
		text += " " + ask.Agent
	}
	if ask.Host != "" {
		text += " (" + ask.Host + ")"
	}
	if ask.Machine != "" {
		text += " on " + ask.Machine
	}
	// The principal is the one part of this that the asker cannot choose.
	text += ", session "
	if ask.Principal != protocol.LocalAgent && ask.Principal != "" {
		text += string(ask.Principal) + "/"
	}
	text += string(ask.Session)
	if ask.Parent != "" {
		text += ", under " + string(ask.Parent)
	}
	return visible.Line(text)
}

func why(a protocol.Access) string {
	if rule, is := ruleset.NamedEffect(a.Pattern); is {
		return visible.Line(whyEffect(a, rule))
	}
	what := string(a.Surface)
	if a.Value != "" && a.Value != "*" {
		what += " " + quoted(visible.Clip(a.Value, valueLength))
	}
	switch {
	case a.Origin == protocol.OriginGuard:
		what = fmt.Sprintf("the guard (%s) asks about %s", a.Pattern, what)
	case a.Origin == protocol.OriginBuiltin && a.Surface != ruleset.Opaque && a.Surface != ruleset.Sandbox:
		what = "no rule allows " + what
	case a.Origin == protocol.OriginBuiltin:
	case a.Pattern == "*":
		what = fmt.Sprintf("the %s policy asks by default about %s", a.Origin, what)
	default:
		what = fmt.Sprintf("the %s rule %s asks about %s", a.Origin, quoted(a.Pattern), what)
	}
	remarks := map[protocol.Surface]string{
		ruleset.Opaque:            ": its text does not show all that it runs",
		ruleset.Sandbox:           ": it would leave the host's sandbox",
		ruleset.ExternalDirectory: ", outside the project",
	}
	return visible.Line(what + remarks[a.Surface])
}

// whyEffect is why, for a rule under "effects".
func whyEffect(a protocol.Access, rule protocol.Effect) string {
	who := "the " + string(a.Origin) + " policy"
	if a.Origin == protocol.OriginPreset {
		who = "the preset"
	}
	var does string
	switch {
	case strings.HasPrefix(rule.Target, "@") && rule.Kind.OnPath():
		does = fmt.Sprintf("%s files in %s", rule.Kind, rule.Target)
	case !rule.Kind.OnPath():
		does = rule.Describe("", "")
	case rule.Target == "" && a.Surface == ruleset.ExternalDirectory:
		does = string(rule.Kind) + " files outside the project"
	default:
		does = string(rule.Kind) + " " + cmp.Or(rule.Target, "files")
	}
	what := quoted(visible.Clip(a.Value, valueLength))
	if a.Value == "" || a.Value == "*" {
		what = "the tool " + string(a.Surface)
	}
	return fmt.Sprintf("%s asks when a call %s: %s", who, does, what)
}

// quoted adds no backslashes, which a reader would take for part of the text.
func quoted(text string) string { return `"` + text + `"` }
