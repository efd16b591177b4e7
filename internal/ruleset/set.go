package ruleset

import (
	"cmp"
	"strings"

	"github.com/agent-authority/authority/internal/ruleset/programs"
	"github.com/agent-authority/authority/protocol"
)

// Set is a composed policy. It is immutable and safe for concurrent use, so
// callers must not change the rules, slices and maps that it returns.
type Set struct {
	home     string
	rules    []Rule
	patterns []Pattern // of rules, by position
	fallback *Rule
	settings Settings
	invalid  []*File
	// ignoresCase says that the patterns of paths are in lower case.
	ignoresCase bool

	effectRules []Rule
	effects     map[protocol.EffectKind][]effectRule
	// named holds the patterns of the named sets, if a rule needs them.
	named *Set

	plain map[protocol.Surface]*table
	// wild holds the tables whose keys are wildcards, and wildKeys those keys.
	wild     []*table
	wildKeys *index
}

// table holds the rules of one surface key, in order.
type table struct {
	rules   []*Rule
	index   *index
	onPaths bool
	// conditional has the rules that name arguments, in order. They are not in rules.
	conditional []conditionalRule
}

type conditionalRule struct {
	*conditional
	rule *Rule
}

func (s *Set) build(rules []Rule) {
	for i := range rules {
		rules[i].Position = i
	}
	s.rules = rules
	s.compile()
}

func (s *Set) compile() {
	s.patterns, s.plain, s.wild = make([]Pattern, len(s.rules)), map[protocol.Surface]*table{}, nil
	byKey := map[protocol.Surface][]*Rule{}
	var keys []protocol.Surface
	for i := range s.rules {
		rule := &s.rules[i]
		if byKey[rule.Surface] == nil {
			keys = append(keys, rule.Surface)
		}
		byKey[rule.Surface] = append(byKey[rule.Surface], rule)
	}
	var wildKeys []Pattern
	for _, key := range keys {
		if t := s.newTable(byKey[key]); strings.ContainsAny(string(key), "*?") {
			s.wild, wildKeys = append(s.wild, t), append(wildKeys, Compile(string(key), ""))
		} else {
			s.plain[key] = t
		}
	}
	s.wildKeys = newIndex(wildKeys)
}

func (s *Set) newTable(rules []*Rule) *table {
	t := &table{rules: make([]*Rule, 0, len(rules)), onPaths: onPaths(rules[0].Surface)}
	patterns := make([]Pattern, 0, len(rules))
	for _, rule := range rules {
		if t.onPaths {
			s.patterns[rule.Position] = s.compilePath(rule.Pattern)
		} else {
			s.patterns[rule.Position] = Compile(rule.Pattern, s.home)
		}
		if c := compileConditional(rule.Surface, rule.Pattern, s.home); c != nil {
			t.conditional = append(t.conditional, conditionalRule{c, rule})
		} else {
			t.rules, patterns = append(t.rules, rule), append(patterns, s.patterns[rule.Position])
		}
	}
	t.index = newIndex(patterns)
	return t
}

// Find returns the last rule that matches any of values, or nil if none does.
func (s *Set) Find(q Query, values ...Value) *Rule {
	if directed := q.Direction.On(q.Surface); directed != q.Surface {
		if rule := s.last(directed, q.Specific, values); rule != nil {
			return rule
		}
	}
	rule := s.last(q.Surface, q.Specific, values)
	if q.Surface == MCP && s.plain[MCP] != nil {
		return s.byArguments(rule, q.Arguments, values)
	}
	return rule
}

// byArguments lets the later rules that name arguments override best, which may be nil.
func (s *Set) byArguments(best *Rule, args Arguments, values []Value) *Rule {
	for _, c := range s.plain[MCP].conditional {
		if best != nil && c.rule.Position < best.Position {
			continue
		}
		held := cmp.Or(best, s.fallback)
		tightens := c.rule.Action != protocol.Allow && (held == nil || c.rule.Action <= held.Action)
		if f := c.fits(values, args); f == yes || f == maybe && tightens {
			best = c.rule
		}
	}
	return best
}

// Lookup is Find, and else the Fallback. Only a Managed set returns nil.
func (s *Set) Lookup(q Query, values ...Value) *Rule {
	if rule := s.Find(q, values...); rule != nil {
		return rule
	}
	return s.fallback
}

func (s *Set) last(surface protocol.Surface, specific bool, values []Value) *Rule {
	var best *Rule
	if t := s.plain[surface]; t != nil {
		best = s.later(t, nil, specific, values)
	}
	if len(s.wild) > 0 {
		s.wildKeys.each(string(surface), func(id int) bool {
			best = s.later(s.wild[id], best, specific, values)
			return true
		})
	}
	return best
}

// later returns the table's last matching rule if it comes after best, else best.
func (s *Set) later(t *table, best *Rule, specific bool, values []Value) *Rule {
	for _, value := range values {
		visit := func(id int) bool {
			rule := t.rules[id]
			if value.NoAllow && rule.Action == protocol.Allow || specific && rule.CatchAll() || !value.heeds(rule.Pattern) {
				return true
			}
			if best == nil || rule.Position > best.Position {
				best = rule
			}
			return false
		}
		whole, short := value.Text, ""
		if t.onPaths {
			whole, short = s.pathSpellings(whole)
		}
		if t.index.each(whole, visit); short != "" {
			t.index.each(short, visit)
		}
	}
	return best
}

// Matches reports whether a rule of this set matches value. The fallback
// matches every value.
func (s *Set) Matches(rule *Rule, value string) bool {
	if rule.Position >= 0 && onPaths(rule.Surface) {
		return s.matchesPath(s.patterns[rule.Position], value)
	}
	return rule.Position < 0 || s.patterns[rule.Position].Match(value)
}

// Fallback answers where no rule does. It is nil in a Managed set.
func (s *Set) Fallback() *Rule { return s.fallback }

// Rules returns the rules in order, the built-in ones first.
func (s *Set) Rules() []Rule { return s.rules }

// Invalid returns the files that could not be read. While there is one, no
// answer may be looser than ask, whatever would lift it.
func (s *Set) Invalid() []*File { return s.invalid }

// Home returns the directory that ~ stands for.
func (s *Set) Home() string { return s.home }

// Settings returns the merged settings.
func (s *Set) Settings() Settings { return s.settings }

// Extends reports whether the rules lie on top of a preset.
func (s *Set) Extends() bool { return s.settings.Extends != "" }

// Catalogue returns the built-in catalogue of programs, with the policy's own
// entries for the names that it lacks.
func (s *Set) Catalogue() *programs.Catalogue { return programs.Builtin().Over(s.settings.Programs) }

// YoloMode reports whether the policy itself arms yolo.
func (s *Set) YoloMode() bool { return s.settings.YoloMode != nil && *s.settings.YoloMode }

// AuthorizerChain returns the names of the links to ask, in order.
func (s *Set) AuthorizerChain() []string { return s.settings.AuthorizerChain }

// ShellTools returns the tools other than bash that run shell commands.
func (s *Set) ShellTools() map[string]ShellTool { return s.settings.ShellTools }

// InfrastructureReadPaths returns the entries as written; see ExpandHome and
// Compile.
func (s *Set) InfrastructureReadPaths() []string { return s.settings.InfrastructureReadPaths }
