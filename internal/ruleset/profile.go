package ruleset

import (
	"slices"

	"github.com/agent-authority/authority/protocol"
)

// This file turns a Set into the lists of a protocol.Profile. Where a rule cannot be
// told from a path alone, the lists are stricter than the Set.

type pathRules = []protocol.PathRule

// PathRules returns the lists that must all allow a path, for s to let a call use it
// in a direction without asking.
func (s *Set) PathRules(d Direction) [][]protocol.PathRule {
	kind, tools := protocol.Reads, []protocol.Surface{"read"}
	if d == Write {
		kind, tools = protocol.Writes, []protocol.Surface{"write", "edit"}
	}
	named := s.surfaceRules(Path, d.On(Path))
	outside := s.surfaceRules(ExternalDirectory, d.On(ExternalDirectory))
	lists := []pathRules{named, within(protocol.SetOutside, slices.Concat(s.fallbackRules(kind), outside))}
	for _, tool := range tools {
		lists = append(lists, slices.Concat(s.fallbackRules(kind), s.surfaceRules(tool)))
	}

	// A user's allow of a place lifts the preset's ask, so it comes right after that.
	var effects, denies pathRules
	for i, r := range s.effectsInOrder(kind) {
		if r.Origin != protocol.OriginPreset || !slices.Contains(r.Sets(), "@notes") {
			effects = appendEffect(effects, r, r.Action == protocol.Allow)
		}
		if r.Origin == protocol.OriginPreset && i == 0 {
			effects = append(effects, within(protocol.SetOutside, allowing(outside))...)
		}
		if r.Surface != catchAll || r.Action == protocol.Deny {
			denies = appendEffect(denies, r, r.Action != protocol.Deny)
		}
		if r.Origin == protocol.OriginPreset && s.endsPreset(r, kind) {
			effects = append(effects, slices.DeleteFunc(allowing(named), meetsAll)...)
		}
	}
	lists = append(lists, effects, denies)
	if d == Write {
		lists = append(lists, s.keptRules())
	}

	for i, list := range lists {
		for at, r := range slices.Backward(list) {
			if d == Read && !r.Allow && meetsAll(r) {
				lists[i] = slices.Insert(list, at+1, protocol.PathRule{Sets: []string{protocol.SetRuntime}, Allow: true})
				break
			}
		}
	}
	return slices.DeleteFunc(lists, func(list pathRules) bool { return len(allowing(list)) == len(list) })
}

// meetsAll reports whether a rule singles nothing out.
func meetsAll(r protocol.PathRule) bool {
	return r.Pattern == "" && (len(r.Sets) == 0 || slices.Equal(r.Sets, []string{protocol.SetOutside}))
}

func allowing(rules pathRules) pathRules {
	return slices.DeleteFunc(slices.Clone(rules), func(r protocol.PathRule) bool { return !r.Allow })
}

func within(set string, rules pathRules) pathRules {
	for i := range rules {
		rules[i].Sets = append([]string{set}, rules[i].Sets...)
	}
	return rules
}

func pathRule(pattern string, allow bool) protocol.PathRule {
	if pattern == catchAll {
		pattern = ""
	}
	return protocol.PathRule{Pattern: pattern, Allow: allow}
}

// surfaceRules returns the rules under "permission" for each surface in turn.
func (s *Set) surfaceRules(surfaces ...protocol.Surface) (rules pathRules) {
	for _, surface := range surfaces {
		for _, r := range s.rules {
			if Compile(string(r.Surface), "").Match(string(surface)) {
				rules = append(rules, pathRule(r.Pattern, r.Action == protocol.Allow))
			}
		}
	}
	return rules
}

// fallbackRules stands for the fallback. The built-in one leaves to the rules for effects
// whatever they meet.
func (s *Set) fallbackRules(kind protocol.EffectKind) pathRules {
	if s.fallback == nil || s.fallback.Origin == protocol.OriginBuiltin && s.Extends() {
		return nil
	}
	rules := pathRules{{Allow: s.fallback.Action == protocol.Allow}}
	if s.fallback.Origin == protocol.OriginBuiltin {
		for _, r := range s.effectsInOrder(kind) {
			rules = appendEffect(rules, r, true)
		}
	}
	return rules
}

// effectsInOrder returns the rules for a kind and those for every kind, so that the last
// to match is the one of FindEffect, but for a deny that a later file would undo.
func (s *Set) effectsInOrder(kind protocol.EffectKind) (rules []*Rule) {
	start := 0 // of the current file's rules for the kind
	for i := range s.effectRules {
		r := &s.effectRules[i]
		if i > 0 && r.Origin != s.effectRules[i-1].Origin {
			start = len(rules)
		}
		switch r.Surface {
		case catchAll:
			rules, start = slices.Insert(rules, start, r), start+1
		case protocol.Surface(kind):
			rules = append(rules, r)
		}
	}
	return rules
}

func (s *Set) endsPreset(r *Rule, kind protocol.EffectKind) bool {
	return !slices.ContainsFunc(s.effects[kind], func(later effectRule) bool {
		return later.Origin == protocol.OriginPreset && (later.Position > r.Position || r.Surface == catchAll)
	})
}

// keptRules closes what the user has singled out as not to be removed, since code
// that may write a file may empty it.
func (s *Set) keptRules() (rules pathRules) {
	for _, r := range s.effects[protocol.Deletes] {
		if r.Origin != protocol.OriginPreset && (r.path != nil || r.sets != nil) {
			rules = appendEffect(rules, r.Rule, r.Action == protocol.Allow)
		}
	}
	return rules
}

// appendEffect appends a rule under "effects". A set that a path alone does not settle
// is taken to hold it if that closes it, unless the set is never of a single file.
func appendEffect(rules pathRules, r *Rule, allow bool) pathRules {
	names, rest := cutSets(r.Pattern)
	rule := pathRule(rest, allow)
	for _, name := range names {
		switch tag := tagNames[name]; {
		case tag == InScratch:
			rule.Sets = append(rule.Sets, protocol.SetOutside, name)
		case tag == 0 || tag == InProject:
			rule.Sets = append(rule.Sets, name)
		case allow || tag&(IsUnknown|IsDeep|IsLoopback|IsOpaque) != 0:
			return rules
		}
	}
	return append(rules, rule)
}
