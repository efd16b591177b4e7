package askview

import (
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// Suggested returns the patterns that would grant all that an ask asks, each
// once. They are not made visible: they are for sending back in an answer.
func Suggested(ask protocol.OpenAsk) []protocol.GrantPattern {
	var patterns []protocol.GrantPattern
	for _, access := range ask.Accesses {
		for _, p := range access.Grants {
			if !slices.Contains(patterns, p) {
				patterns = append(patterns, p)
			}
		}
	}
	return patterns
}

// Pattern describes what a grant covers.
func Pattern(p protocol.GrantPattern) string {
	text := string(p.Surface) + " " + quoted(p.Pattern)
	if p.Exact {
		text += " (exact text)"
	}
	return visible.Line(text)
}

// Grantee says whom a grant covers.
func Grantee(g admin.Grant) string {
	text := "project " + g.Project
	switch {
	case g.Scope == protocol.ScopeTree:
		text = "the tree of session " + string(g.Session)
	case g.Scope == protocol.ScopeSession:
		text = "session " + string(g.Session)
	case g.Principal != protocol.LocalAgent:
		text += " of " + string(g.Principal)
	}
	return visible.Line(text)
}

// GrantWarnings has a sentence for each pattern that is unlikely to be what a person
// means in answer to an ask: it matches everything, or not this call. An ask does not
// hold every spelling that the judge tries, so they are no reason to refuse a grant.
func GrantWarnings(ask protocol.OpenAsk, patterns []protocol.GrantPattern) (warnings []string) {
	for _, p := range patterns {
		values := valuesOn(ask, p.Surface)
		switch trimmed := strings.TrimSpace(p.Pattern); {
		case slices.Contains(values, "*") && p.Pattern == "*": // a tool that has no narrower grant
		case !p.Exact && strings.Contains(p.Pattern, "*") && strings.Trim(p.Pattern, "*?/ ") == "":
			warnings = append(warnings, Pattern(p)+" matches everything, not only calls like this one.")
		case slices.Contains(Suggested(ask), p), matchesAny(p, values, ask.Home):
		case trimmed != p.Pattern:
			warnings = append(warnings, Pattern(p)+" does not match this call: it starts or ends with a blank.")
		default:
			warnings = append(warnings, Pattern(p)+" does not match this call, which would ask again.")
		}
	}
	return warnings
}

// valuesOn returns the texts of an ask that a grant on surface is compared with.
func valuesOn(ask protocol.OpenAsk, surface protocol.Surface) (values []string) {
	for _, e := range ask.Effects {
		if protocol.Surface(e.Kind) == surface {
			values = append(values, e.Target)
		}
	}
	isFile, _ := pathtext.FileTool(string(surface))
	key := ruleset.BothWays(surface)
	for _, a := range ask.Accesses {
		if a.Surface != key {
			continue
		}
		if values = append(values, a.Value); isFile || key == ruleset.Path || key == ruleset.ExternalDirectory {
			values = append(values, pathtext.Absolute(ask.CWD, pathtext.ExpandHome(a.Value, ask.Home)))
		}
		if server, tool := ask.Input.Text("server"), ask.Input.Text("tool"); key == ruleset.MCP {
			values = append(values, tool, server+":"+tool, server+"_"+tool)
		}
	}
	return values
}

// matchesAny goes by the name alone of a pattern with conditions.
func matchesAny(p protocol.GrantPattern, values []string, home string) bool {
	if p.Exact {
		return slices.Contains(values, p.Pattern)
	}
	name, _ := ruleset.CutConditions(p.Surface, p.Pattern)
	return slices.ContainsFunc(values, ruleset.Compile(name, home).Match)
}
