package ruleset

import (
	"slices"
	"strings"

	"github.com/agent-authority/authority/protocol"
)

// The surfaces that are not simply the name of a tool, and those of the tools
// whose values the language defines.
const (
	Bash              protocol.Surface = "bash"
	Path              protocol.Surface = "path"
	ExternalDirectory protocol.Surface = "external_directory"
	Opaque            protocol.Surface = "opaque"
	Sandbox           protocol.Surface = "sandbox"
	MCP               protocol.Surface = "mcp"
	Skill             protocol.Surface = "skill"
	WebFetch          protocol.Surface = "web_fetch"
)

// Surfaces returns every surface whose values the language defines.
func Surfaces() []protocol.Surface {
	return []protocol.Surface{
		Bash, "read", "write", "edit", "grep", "find", "ls", MCP, Skill, WebFetch, Opaque, Sandbox,
		Path, Read.On(Path), Write.On(Path),
		ExternalDirectory, Read.On(ExternalDirectory), Write.On(ExternalDirectory),
	}
}

// Direction says which way a path is used.
type Direction uint8

// The directions. An access that goes both ways is looked up once for each.
const (
	Undirected Direction = iota
	Read
	Write
)

// On returns the key that holds rules for this direction alone, such as
// path_read. A surface without directions is returned as it is.
func (d Direction) On(surface protocol.Surface) protocol.Surface {
	switch {
	case d == Read && surface == Path:
		return "path_read"
	case d == Write && surface == Path:
		return "path_write"
	case d == Read && surface == ExternalDirectory:
		return "external_directory_read"
	case d == Write && surface == ExternalDirectory:
		return "external_directory_write"
	}
	return surface
}

// Rule gives an action to the values that match a pattern on a surface.
type Rule struct {
	Surface protocol.Surface `json:"surface"` // the key, which may be a wildcard
	Pattern string           `json:"pattern"` // as written, before home expansion
	Action  protocol.Action  `json:"action"`
	Reason  string           `json:"reason,omitempty"` // of a deny, for the agent
	Origin  protocol.Origin  `json:"origin"`
	File    string           `json:"file,omitempty"`
	Line    int              `json:"line,omitempty"`
	// OnEffect says that the rule is under "effects", and Surface is a kind of
	// effect. Confine says that it asks only where no sandbox can hold the call.
	OnEffect bool `json:"effect,omitempty"`
	Confine  bool `json:"confine,omitempty"`
	// Approvers, on an ask of the managed file, says who may allow it. A rule as written
	// has one entry. It is a pointer so that rules can be compared.
	Approvers *[]protocol.Approvers `json:"approvers,omitempty"`
	// Position is the rule's index in Set.Rules or Set.EffectRules; -1 for the fallback.
	Position int `json:"-"`
}

// Word returns the rule's action as a file has it.
func (r *Rule) Word() string {
	if r.Confine {
		return confine
	}
	return r.Action.String()
}

// CatchAll reports whether the pattern is "*".
func (r *Rule) CatchAll() bool { return r.Pattern == catchAll }

// Query says where a value is looked up.
type Query struct {
	Surface protocol.Surface
	// Direction, on Path and ExternalDirectory, adds the rules of that
	// direction's key, which win over those of the bare key.
	Direction Direction
	// Specific passes over rules with the pattern "*".
	Specific bool
	// Arguments, on MCP, are the call's.
	Arguments Arguments
}

// Value is one spelling of what is looked up.
type Value struct {
	Text string
	// NoAllow hides this spelling from allow rules and from grants.
	NoAllow bool
	// Marked says that Text starts with a mark, such as "(script)".
	Marked bool
}

// heeds keeps a pattern such as "* rm *" or "(*" from meeting a mark that it does not name.
func (v Value) heeds(pattern string) bool {
	return !v.Marked || strings.HasPrefix(pattern, v.Text[:strings.IndexByte(v.Text, ')')+1])
}

// NamedEffect reads the pattern by which a decision names a rule under "effects",
// such as "pushes" or "reads @secrets". The target is the rule's own pattern.
func NamedEffect(pattern string) (_ protocol.Effect, is bool) {
	kind, target, _ := strings.Cut(pattern, " ")
	e := protocol.Effect{Kind: protocol.EffectKind(kind), Target: target}
	return e, slices.Contains(protocol.EffectKinds(), e.Kind)
}
