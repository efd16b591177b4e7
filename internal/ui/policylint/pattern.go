package policylint

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// habit is a way of writing patterns that does not work here.
type habit struct {
	shape, unless *regexp.Regexp
	why           string
}

func (h habit) fits(pattern string) bool {
	return h.shape.MatchString(pattern) && (h.unless == nil || !h.unless.MatchString(pattern))
}

var (
	re = regexp.MustCompile
	// Inside quotes, a substitution or a test, an operator is part of the text.
	nested = re("['\"`(\\\\]|^\\[")

	anywhere = []habit{
		{re(`[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}\x{feff}]|^ | $`), nil, "it holds a blank at one end, or a special one such as a no-break space, which must match exactly"},
		{re(`^[A-Z][A-Za-z]+\(.*\)$`), nil, "this is Claude Code's syntax; write only what is between the brackets, or use `authority policy import claude`"},
		{re(`^\^|\\[.sbdw]\S*[$+*]$`), nil, "patterns are not regular expressions: * is any text, ? is one character, and all else stands for itself"},
	}
	inCommands = []habit{
		// Script names and ports do hold colons.
		{re(`:\*$`), re(`^(npm run|(pnpm|yarn|bun)( run)?|deno task|(bundle exec |bin/)?(rake|rails)|php artisan|mvnw?|\S*gradlew?|task|nx run) |://|localhost|\d:\*$|[ *]:\*$`),
			`":*" is Claude Code's way to end a prefix, and here matches only a real colon; end it with " *"`},
		{re(` (\|\|?|&&) |; |\*\|\*`), nested, "each command of a line is matched alone, so a pattern that spans |, && or ; matches nothing"},
		{re(` \d?>>? `), nested, `a redirect is not part of a command's text; its target is judged under "path_write"`},
	}
	assignment = habit{re(`^\w+=[^\s"']* [a-z./]`), nil, "a command is matched without its leading NAME=value words"}
	inPaths    = []habit{
		{re(`^//`), nil, "an absolute path starts with one slash here; two are Claude Code's syntax"},
		{re(`^\./`), nil, `this matches only a path that is spelled with "./"; leave that out to match every spelling`},
		{re(`[^*]/\*\*/`), nil, `"/**/" needs two slashes here, so it misses the folder's own files; one * already crosses folders`},
		{re(`\{[^{}]*,[^{}]*\}`), nil, "braces do not give alternatives; write one rule for each"},
		{re(`^!`), nil, "! does not negate; write the exception as a later rule"},
		{re(`./$`), nil, `paths are matched without a final slash; write "DIR" for the folder and "DIR/*" for what is in it`},
	}
	inHosts = []habit{
		{re(`^domain:`), nil, `"domain:" is Claude Code's syntax; write the host name alone`},
		{re(`/|[A-Z]|^[^:]*:\d+$`), nil, "web_fetch is matched by host name alone, in lower case, with no scheme, port or path"},
	}
	inMCP = habit{re(`^mcp__`), nil, `this is Claude Code's name for MCP tools; write "SERVER:TOOL" or "SERVER:*"`}
)

// PatternFault says why a pattern does not match on a surface what it seems
// to, or returns "".
func PatternFault(surface protocol.Surface, pattern string) string {
	if _, conditions := ruleset.CutConditions(ruleset.MCP, pattern); surface == ruleset.MCP {
		if conditions == nil && strings.ContainsAny(pattern, "()=") || slices.ContainsFunc(conditions, joinsValues) {
			return `arguments are named as in "SERVER:TOOL(owner=acme, repo=docs)"; write one rule for each value`
		}
	}
	for _, habits := range [][]habit{anywhere, habitsOn(surface)} {
		for _, h := range habits {
			if h.fits(pattern) {
				return h.why
			}
		}
	}
	return ""
}

var joined = re(`\||^[\[{].*,.*[\]}]$|(&|;| and | or | )\s*\w+!?=`)

func joinsValues(c ruleset.Condition) bool { return joined.MatchString(c.Value) }

// RuleFault says why a rule's surface or pattern is not what it seems, or returns "".
func RuleFault(rule ruleset.Rule) string {
	switch kind := protocol.EffectKind(rule.Surface); {
	case !rule.OnEffect:
		return cmp.Or(NameFault(rule.Surface), PatternFault(rule.Surface, rule.Pattern))
	case rule.CatchAll() || rule.NamesSets():
	case kind.OnPath() && strings.HasPrefix(rule.Pattern, "../"):
		return `a path is matched with its ".." resolved; start the pattern with "~" or "/"`
	case kind.OnPath():
		return PatternFault(ruleset.Path, rule.Pattern)
	case kind == protocol.Reaches:
		return strings.Replace(PatternFault(ruleset.WebFetch, rule.Pattern), string(ruleset.WebFetch), string(kind), 1)
	case strings.Contains(rule.Pattern, " ") && kind != protocol.PrintsSecret && kind != protocol.Unknown && kind != protocol.RunsProject:
		return `a pattern under "effects" matches an effect's target, not a command; a command's rule belongs under "bash"`
	case slices.Contains(withoutTarget, kind):
		return string(kind) + ` has no target, so this matches nothing; a command's rule belongs under "bash"`
	case kind == protocol.LosesWork && !slices.ContainsFunc([]string{"files", "commits"}, ruleset.Compile(rule.Pattern, "").Match):
		return `the targets of loses-work are "files" and "commits"`
	}
	return ""
}

var withoutTarget = []protocol.EffectKind{
	protocol.RunsInline, protocol.Installs, protocol.ChangesRepo, protocol.RewritesHistory, protocol.SkipsChecks, protocol.Pushes,
	protocol.Publishes, protocol.ChangesService, protocol.DropsData, protocol.ControlsSystem,
}

func habitsOn(surface protocol.Surface) []habit {
	switch surface {
	case ruleset.Bash:
		return append([]habit{assignment}, inCommands...)
	case ruleset.WebFetch:
		return inHosts
	case ruleset.MCP:
		return []habit{inMCP}
	case "read", "write", "edit", "grep", "find", "ls":
		return inPaths
	}
	if strings.HasPrefix(string(surface), string(ruleset.Path)) || strings.HasPrefix(string(surface), string(ruleset.ExternalDirectory)) {
		return inPaths
	}
	return nil
}
