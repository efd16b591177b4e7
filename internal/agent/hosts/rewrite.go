package hosts

import (
	"maps"
	"slices"

	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/protocol"
)

// rewriting says how a host lets its hook replace a command, as it takes to confine one.
type rewriting struct {
	// tools have their command in the argument "command", and background sets one running.
	tools      []string
	argsKey    string
	background string
	// keepsDir says that a cd lasts from one call to the next.
	keepsDir bool
}

var rewritings = map[known.Name]rewriting{
	known.Claude:   {[]string{"Bash", "Monitor"}, "tool_input", "run_in_background", true},
	known.Codex:    {[]string{"Bash"}, "tool_input", "", false},
	known.Gemini:   {[]string{"run_shell_command"}, "tool_input", "is_background", false},
	known.Pi:       {[]string{"bash"}, "input", "", false},
	known.OpenCode: {[]string{"bash"}, "args", "", false},
}

// Rewritable is a call whose command the answer can replace.
type Rewritable struct {
	// KeepsDir says that the host's shell must end up where the command did.
	KeepsDir bool

	args       object
	background bool
}

// noteRewritable looks at an event that has been read. A plugin has to say that it can
// rewrite: an older one would run the command as it is.
func (a Adapter) noteRewritable(e *Event, p object) {
	r := rewritings[a.Name]
	tool := p.text("tool_name") + p.text("toolName") + p.text("tool")
	if e.Name == a.Gates[0] && slices.Contains(r.tools, tool) && len(e.Calls) == 1 && e.Calls[0].Tool == "bash" && (!a.plugin || p.flag("canRewrite")) {
		u := use{args: p.object(r.argsKey)}
		e.Rewritable = &Rewritable{r.keepsDir, u.args, r.background != "" && u.on(r.background)}
	}
}

// OfferSandbox has the intent of a Rewritable event say that it can be confined.
func (e *Event) OfferSandbox() {
	e.Base.CanConfine = true
	if e.Rewritable.background {
		call := e.Calls[0]
		call.Input = maps.Clone(call.Input)
		call.Input["run_in_background"] = encode(true)
		e.Calls = []Translated{call}
	}
}

// rewritten returns all the tool's arguments with the result's command, or nil if it has none.
func rewritten(e Event, o Result) *object {
	if o.Command == "" {
		return nil
	}
	args := maps.Clone(e.Rewritable.args)
	args["command"] = encode(o.Command)
	return &args
}

// dependsOnSandbox reports whether a result allows a call that its answer could not confine.
func (o Result) dependsOnSandbox(e Event) bool {
	return o.Decision.Result == protocol.Allow && o.Decision.Confined && (o.Command == "" || e.Rewritable == nil)
}
