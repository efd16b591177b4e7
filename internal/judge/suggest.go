package judge

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/judge/effects"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// suggest returns the grants, at least one, that would settle an access.
func (c *Case) suggest(k *check, rule *ruleset.Rule) []protocol.GrantPattern {
	switch {
	case k.removesByCommand():
		return []protocol.GrantPattern{only(protocol.Surface(protocol.Deletes), k.effect.Shown(c.call.Root).Target)}
	case k.path != nil:
		return c.suggestPath(k)
	case k.effect != nil && k.effect.By != nil:
		return []protocol.GrantPattern{suggestFor(k)}
	case k.kind == KindCommand && c.policy.trusted.Extends():
		return []protocol.GrantPattern{c.suggestCommand(k)}
	case k.kind == KindCommand || k.kind == KindWrapper:
		var grants []protocol.GrantPattern
		for _, u := range innermost(nil, k.unit) {
			pattern, exact := u.Suggest()
			grants = append(grants, protocol.GrantPattern{Surface: k.surface, Pattern: pattern, Exact: exact})
		}
		return slices.Compact(grants)
	case k.kind != KindTool && k.effect == nil:
		return []protocol.GrantPattern{{Surface: k.surface, Pattern: k.value, Exact: true}}
	case k.surface == ruleset.MCP:
		return []protocol.GrantPattern{c.suggestMCP(k, rule)}
	case k.value != access.Any || k.surface == ruleset.Skill || k.surface == ruleset.WebFetch:
		return []protocol.GrantPattern{only(k.surface, k.value)}
	}
	return []protocol.GrantPattern{{Surface: k.surface, Pattern: access.Any}}
}

// routine are the effects for which a grant may cover every use of a verb.
var routine = []protocol.EffectKind{
	protocol.RunsProject, protocol.RunsDownload, protocol.Installs, protocol.Reaches, protocol.ChangesRepo,
	protocol.RewritesHistory, protocol.Pushes, protocol.Unknown,
}

// suggestFor returns the grant for one effect of a command: the host that it
// reaches, the words that name the command, or else its exact text.
func suggestFor(k *check) protocol.GrantPattern {
	e, exact := k.effect, protocol.GrantPattern{Surface: k.surface, Pattern: k.value, Exact: true}
	switch {
	case k.surface != ruleset.Bash || k.unit == nil || !slices.Contains(routine, e.Kind) || e.Opaque:
		return exact
	case e.Kind == protocol.Reaches && strings.Contains(e.Target, ".") && !strings.ContainsAny(e.Target, "$`/ "):
		return only(protocol.Surface(e.Kind), e.Target)
	}
	text := cmp.Or(k.unit.Short, k.unit.Tidy())
	// A wrapper's words do not narrow what its command may do.
	end, words := 0, len(e.By.Name)
	for _, word := range nameOf(e.By) {
		at := strings.Index(text[end:]+" ", word+" ")
		if at < 0 {
			return exact
		}
		end += at + len(word)
	}
	// A program that the catalogue does not know is named by its first word too.
	if next := strings.Fields(text[end:]); e.Kind == protocol.Unknown && words == 1 && len(next) > 0 && plainWord.MatchString(next[0]) {
		end, words = end+strings.Index(text[end:], next[0])+len(next[0]), 2
	}
	if special(text[:end]) || words < 2 && e.Kind != protocol.RunsProject {
		return exact
	}
	return protocol.GrantPattern{Surface: ruleset.Bash, Pattern: text[:end] + " *"}
}

var plainWord = regexp.MustCompile(`^[a-z][a-z:-]*$`)

// nameOf returns the words that name a command, after those of the commands in which it is written.
func nameOf(run *effects.Run) []string {
	if run.Unit != nil && !run.Nested || run.Outer == nil {
		return run.Name
	}
	outer := nameOf(run.Outer)
	if len(run.Name) > 0 && len(outer) > 0 && outer[len(outer)-1] == run.Name[0] {
		outer = outer[:len(outer)-1]
	}
	return slices.Concat(outer, run.Name)
}

// suggestCommand returns the grant for a command that one of the user's rules asks
// about: that for the effect of it that calls for the narrowest.
func (c *Case) suggestCommand(k *check) protocol.GrantPattern {
	grant := protocol.GrantPattern{Surface: ruleset.Bash, Pattern: k.value, Exact: true}
	for i := range c.call.Effects {
		if e := &c.call.Effects[i]; e.By != nil && !e.Guess && writtenUnit(e.By) == k.unit && e.Kind != effects.Names && e.Kind != protocol.Reads {
			own := suggestFor(&check{surface: ruleset.Bash, value: k.value, unit: k.unit, effect: e})
			if own.Surface != ruleset.Bash {
				continue
			}
			if grant = own; grant.Exact {
				break
			}
		}
	}
	return grant
}

// special reports whether text, as a pattern, would match anything but itself.
func special(text string) bool {
	return strings.ContainsAny(text, "*?") || pathtext.ExpandHome(text, "/") != text
}

// only grants one value and no other.
func only(surface protocol.Surface, value string) protocol.GrantPattern {
	return protocol.GrantPattern{Surface: surface, Pattern: value, Exact: special(value)}
}

// startingWith grants the values that start with prefix; or only value, if a
// pattern cannot say that.
func startingWith(surface protocol.Surface, prefix, value string) protocol.GrantPattern {
	if special(prefix) {
		return only(surface, value)
	}
	return protocol.GrantPattern{Surface: surface, Pattern: prefix + "*"}
}

func (c *Case) suggestPath(k *check) []protocol.GrantPattern {
	p, surface := k.path, k.surface
	if ways := k.directions(); len(ways) == 1 {
		surface = ways[0].On(surface)
	}
	wide := func(dir string) bool {
		return pathtext.Wide(dir, c.call.Home) || pathtext.Wide(dir, c.call.ResolvedHome)
	}
	switch parent := path.Dir(p.Absolute); {
	case k.literalOnly():
		return []protocol.GrantPattern{only(surface, p.Literal)}
	case k.effect != nil && singlesOutFile(k.rules[0]): // its folder may hold more of its kind
	case !wide(parent):
		return []protocol.GrantPattern{startingWith(surface, parent+"/", p.Absolute)}
	case p.OnDisk == protocol.PathDir && !wide(p.Absolute) && !wide(p.Resolved) && !special(p.Absolute):
		return []protocol.GrantPattern{startingWith(surface, p.Absolute+"/", p.Absolute), only(surface, p.Absolute)}
	}
	return []protocol.GrantPattern{only(surface, p.Absolute)}
}

func (c *Case) suggestMCP(k *check, rule *ruleset.Rule) protocol.GrantPattern {
	pattern := ruleset.Compile(rule.Name(), c.policy.home)
	target := k.targets[max(0, slices.IndexFunc(k.targets, pattern.Match))]
	// Cut at an underscore, "my_db" would give "my_*", which covers other servers. A
	// file with no preset keeps that, as it has in pi-permission-system.
	if at := slices.IndexFunc(k.targets, func(name string) bool { return strings.Contains(name, ":") }); at >= 0 && c.policy.trusted.Extends() {
		target = k.targets[at]
	}
	cut := strings.IndexByte(target, ':')
	if cut < 1 {
		cut = strings.IndexByte(target, '_')
	}
	if cut < 1 {
		return protocol.GrantPattern{Surface: k.surface, Pattern: access.Any}
	}
	return startingWith(k.surface, target[:cut+1], target)
}
