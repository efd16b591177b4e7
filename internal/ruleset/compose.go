package ruleset

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agent-authority/authority/protocol"
)

// Compose merges files, weakest first, for a user whose home directory is home.
// A nil file is an empty scope; so is an invalid one, which Set.Invalid lists.
// Pass a project's files through File.Untrusted unless they are trusted.
func Compose(home string, files ...*File) *Set {
	s := &Set{home: home, fallback: &Rule{
		Surface: catchAll, Pattern: catchAll, Action: protocol.Ask, Origin: protocol.OriginBuiltin, Position: -1,
	}}
	var configured []Rule
	for _, entry := range s.merge(files) {
		switch {
		case entry.Surface != catchAll:
			configured = append(configured, entry.Rules...)
		case entry.Bare:
			*s.fallback = entry.Rules[0]
			s.fallback.Position = -1
		}
	}
	s.build(append(builtinRules(configured), configured...))
	return s
}

// Managed returns the rules of the managed file alone: no fallback, built-in
// rule or setting. A nil file gives an empty Set.
func Managed(home string, file *File) *Set {
	s := &Set{home: home}
	var rules []Rule
	for _, entry := range s.merge([]*File{file.Untrusted()}) {
		if entry.Surface != catchAll {
			rules = append(rules, entry.Rules...)
		}
	}
	shareApprovers(s.FindEffect(protocol.Publishes, Target{Values: []Value{{Text: catchAll}}}), rules)
	s.build(rules)
	return s
}

func builtinRules(configured []Rule) []Rule {
	rules := []Rule{
		{Surface: Opaque, Pattern: catchAll, Action: protocol.Ask, Origin: protocol.OriginBuiltin},
		{Surface: Sandbox, Pattern: catchAll, Action: protocol.Ask, Origin: protocol.OriginBuiltin},
	}
	// Whoever may call some MCP tool may also find out which there are.
	if slices.ContainsFunc(configured, func(r Rule) bool { return r.Surface == MCP && r.Action == protocol.Allow }) {
		for _, target := range []string{"mcp_status", "mcp_list", "mcp_search", "mcp_describe", "mcp_connect"} {
			rules = append(rules, Rule{Surface: MCP, Pattern: target, Action: protocol.Allow, Origin: protocol.OriginBaseline})
		}
	}
	return rules
}

// merge folds the files' settings, effects and faults into s, and returns their entries.
func (s *Set) merge(files []*File) []Entry {
	var merged []Entry
	var effects []Rule
	position := map[protocol.Surface]int{}
	for _, file := range files {
		if file == nil {
			continue
		}
		if file.Err != nil {
			s.invalid = append(s.invalid, file)
		}
		s.settings.override(file.Settings)
		effects = append(effects, file.Effects...)
		for _, entry := range file.Entries {
			switch at, seen := position[entry.Surface]; {
			case !seen:
				position[entry.Surface] = len(merged)
				merged = append(merged, entry)
			case file.Source.Scope == protocol.OriginPersonal && !entry.Bare:
				// A person does not see the team's file as they write, so their rules
				// go last, and leave the answers that they do not speak of.
				merged[at].Rules = slices.Concat(merged[at].Rules, entry.Rules)
			case entry.Bare || merged[at].Bare:
				merged[at] = entry
			default:
				merged[at].Rules = overlay(merged[at].Rules, entry.Rules)
			}
		}
	}
	if preset := Preset(s.settings.Extends); preset != nil {
		effects = slices.Concat(preset.Effects, effects)
	}
	s.buildEffects(effects)
	return merged
}

// overlay gives a known pattern its new value in its old position, and appends
// the others. It changes neither argument, for files are shared between sets.
func overlay(weak, strong []Rule) []Rule {
	rules := slices.Clone(weak)
	position := make(map[string]int, len(weak))
	for at, rule := range weak {
		position[rule.Pattern] = at
	}
	for _, rule := range strong {
		if at, ok := position[rule.Pattern]; ok {
			rules[at] = rule
		} else {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (s *Settings) override(strong Settings) {
	s.Extends = cmp.Or(strong.Extends, s.Extends)
	s.Programs = strong.Programs.Over(s.Programs)
	if strong.YoloMode != nil {
		s.YoloMode = strong.YoloMode
	}
	if strong.AuthorizerChain != nil {
		s.AuthorizerChain = strong.AuthorizerChain
	}
	if strong.InfrastructureReadPaths != nil {
		s.InfrastructureReadPaths = strong.InfrastructureReadPaths
	}
	if s.ShellTools == nil {
		s.ShellTools = maps.Clone(strong.ShellTools)
	} else {
		maps.Copy(s.ShellTools, strong.ShellTools)
	}
}
