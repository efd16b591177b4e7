package ruleset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agent-authority/authority/config"
	"github.com/agent-authority/authority/internal/base/jsonc"
	"github.com/agent-authority/authority/internal/base/nearest"
	"github.com/agent-authority/authority/protocol"
)

// Tags are the named sets that only the judge can tell a target to be in.
type Tags uint16

// The tags.
const (
	InProject Tags = 1 << iota
	InScratch
	IsOutput   // build output or a cache, in the project
	IsMissing  // nothing is there to lose
	IsNew      // it is written only if it is not there
	IsUnknown  // its place is known only at run time
	IsDeep     // all that is below it is meant
	IsLoopback // a host that is this machine
	IsOpaque   // it is unknown because the command hides what it runs
	IsSaved    // a checkpoint holds what it may destroy
	IsUnsaved  // it is in the project, and checkpoints leave it out
)

var tagNames = map[string]Tags{
	"@project": InProject, "@scratch": InScratch, "@output": IsOutput, "@missing": IsMissing, "@new": IsNew,
	"@unknown": IsUnknown, "@deep": IsDeep, "@loopback": IsLoopback, "@opaque": IsOpaque, "@saved": IsSaved, "@unsaved": IsUnsaved,
}

// Target is what an effect is done to.
type Target struct {
	// Values are its spellings, any of which a pattern may match.
	Values []Value
	Tags   Tags

	isPath bool
}

// setRules has the patterns of the named sets, as rules on a surface for each
// set. An allow puts a target in, and a deny takes it out.
var setRules = sync.OnceValue(func() (rules []Rule) {
	sets, _ := jsonc.Parse(config.Sets()) // a test reads it
	for _, set := range sets.Members {
		for _, item := range set.Value.Items {
			rule := Rule{Surface: protocol.Surface(set.Key), Pattern: item.Text, Action: protocol.Allow}
			if pattern, negated := strings.CutPrefix(item.Text, "!"); negated {
				rule.Pattern, rule.Action = pattern, protocol.Deny
			}
			rules = append(rules, rule)
		}
	}
	return rules
})

// SetNames returns the names of all the sets, such as @secrets, in order.
func SetNames() []string {
	names := slices.Collect(maps.Keys(tagNames))
	for _, rule := range setRules() {
		names = append(names, string(rule.Surface))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// SetPatterns returns the patterns of a named set, with ! before one that takes a
// target out. It returns none for a set that only the judge can tell.
func SetPatterns(name string) (patterns []string) {
	for _, rule := range setRules() {
		if string(rule.Surface) == name {
			patterns = append(patterns, map[protocol.Action]string{protocol.Deny: "!"}[rule.Action]+rule.Pattern)
		}
	}
	return patterns
}

// presets holds the rules of each preset.
var presets = sync.OnceValue(func() map[string]*File {
	all := map[string]*File{}
	for _, name := range config.Presets() {
		all[name] = Parse(Source{Scope: protocol.OriginPreset, Path: name, Text: config.Rules(name)})
	}
	return all
})

// Preset returns the rules of a preset, or nil if there is none of that name.
func Preset(name string) *File { return presets()[name] }

var window = sync.OnceValue(func() *File {
	return Parse(Source{Scope: protocol.OriginPreset, Path: "window", Text: config.Window()})
})

// Window returns the rules that say which effects a yolo window lifts.
func Window(home string) *Set { return Compose(home, window()) }

// cutSets splits a pattern under "effects" into the named sets that it starts with,
// and the rest, as in "@project *.pem". A package such as @scope/name is no set.
func cutSets(pattern string) (names []string, rest string) {
	for {
		name, after, _ := strings.Cut(pattern, " ")
		if !strings.HasPrefix(name, "@") || strings.ContainsAny(name, "/*?") {
			return names, pattern
		}
		names, pattern = append(names, name), strings.TrimLeft(after, " ")
	}
}

// Sets returns the named sets that a rule's targets must be in.
func (r *Rule) Sets() (names []string) {
	if r.OnEffect {
		names, _ = cutSets(r.Pattern)
	}
	return names
}

// NamesSets reports whether the rule has any Sets.
func (r *Rule) NamesSets() bool { return len(r.Sets()) > 0 }

// effectRule is a rule under "effects", ready to match.
type effectRule struct {
	*Rule
	// A target must match pattern unless it is nil, have all of tags, and be in all
	// of sets. For a target that is a path, path stands in the place of pattern.
	pattern, path *Pattern
	tags          Tags
	sets          []protocol.Surface
}

func (s *Set) buildEffects(rules []Rule) {
	for i := range rules {
		rules[i].Position = i
	}
	s.effectRules = rules
	s.compileEffects()
}

func (s *Set) compileEffects() {
	s.effects = map[protocol.EffectKind][]effectRule{}
	for i := range s.effectRules {
		r := effectRule{Rule: &s.effectRules[i]}
		names, rest := cutSets(r.Pattern)
		if rest != "" && rest != catchAll {
			r.pattern, r.path = new(Compile(rest, s.home)), new(s.compilePath(rest))
		}
		for _, name := range names {
			if r.tags |= tagNames[name]; tagNames[name] == 0 {
				r.sets = append(r.sets, protocol.Surface(name))
			}
		}
		if r.sets != nil && s.named == nil {
			s.named = &Set{home: s.home, ignoresCase: s.ignoresCase}
			s.named.build(slices.Clone(setRules()))
		}
		s.effects[protocol.EffectKind(r.Surface)] = append(s.effects[protocol.EffectKind(r.Surface)], r)
	}
}

// FindEffect returns the last rule of a kind that matches a target or, if none
// does, the last one for every kind. It returns nil if there is neither. A later
// file's rule for every kind comes after an earlier file's for one, unless that denies.
func (s *Set) FindEffect(kind protocol.EffectKind, target Target) *Rule {
	target.isPath = kind.OnPath() || kind == ""
	own, general := s.lastEffect(kind, target), s.lastEffect(catchAll, target)
	if own == nil || general != nil && general.Origin != own.Origin && general.Position > own.Position && own.Action != protocol.Deny {
		return general
	}
	return own
}

func (s *Set) lastEffect(kind protocol.EffectKind, target Target) *Rule {
	for _, r := range slices.Backward(s.effects[kind]) {
		if s.meets(&r, target) {
			return r.Rule
		}
	}
	return nil
}

func (s *Set) meets(r *effectRule, target Target) bool {
	if r.pattern != nil && !slices.ContainsFunc(target.Values, func(v Value) bool {
		return (!v.NoAllow || r.Action != protocol.Allow) && (target.isPath && s.matchesPath(*r.path, v.Text) || !target.isPath && r.pattern.Match(v.Text))
	}) {
		return false
	}
	return target.Tags&r.tags == r.tags && !slices.ContainsFunc(r.sets, func(name protocol.Surface) bool {
		member := s.named.Find(Query{Surface: name}, target.Values...)
		return member == nil || member.Action != protocol.Allow
	})
}

// HostRules returns the rules that decide which hosts may be reached: that for any
// host, and those that single some out.
func (s *Set) HostRules() (rules []*Rule) {
	general := s.FindEffect(protocol.Reaches, Target{})
	if general != nil {
		rules = append(rules, general)
	}
	for _, r := range s.effects[protocol.Reaches] {
		if r.Action != protocol.Allow && (general == nil || general.Surface == catchAll || r.Position > general.Position) {
			rules = append(rules, r.Rule)
		}
	}
	for i := range s.rules {
		if r := &s.rules[i]; r.Surface == WebFetch && r.Action != protocol.Allow && !r.CatchAll() {
			rules = append(rules, r)
		}
	}
	return rules
}

// EffectRules returns the rules under "effects" in order, the preset's first.
func (s *Set) EffectRules() []Rule { return s.effectRules }

// effects reads the value of "effects". It is written as "permission" is, with a
// kind of effect in the place of a surface.
func (p *parser) effects(block *jsonc.Node) {
	if block.Kind != jsonc.Object {
		p.fail(wrongKind(`"effects"`, block, "an object"))
		return
	}
	kinds := append([]string{catchAll}, kindNames()...)
	p.warnOfRepeats(block)
	for _, m := range respell(block, kinds).Members {
		if !slices.Contains(kinds, m.Key) {
			f := faultf(m.Offset, "unknown effect %s", quote(m.Key))
			f.nearest, _ = nearest.Word(m.Key, kinds)
			p.fail(f)
			continue
		}
		for _, pattern := range m.Value.Members {
			p.fail(checkSets(pattern))
		}
		p.file.Effects = append(p.file.Effects, p.entry(m, true).Rules...)
	}
}

// EffectKind reads the name of a kind of effect, in any letter case.
func EffectKind(word string) (protocol.EffectKind, error) {
	kinds := kindNames()
	if slices.Contains(kinds, strings.ToLower(word)) {
		return protocol.EffectKind(strings.ToLower(word)), nil
	}
	if near, likely := nearest.Word(word, kinds); likely {
		return "", fmt.Errorf("unknown effect %s; did you mean %q?", quote(word), near)
	}
	return "", fmt.Errorf("unknown effect %s: choose from %s", quote(word), strings.Join(kinds, ", "))
}

func kindNames() (names []string) {
	for _, kind := range protocol.EffectKinds() {
		names = append(names, string(kind))
	}
	return names
}

func checkSets(pattern jsonc.Member) *fault {
	names, _ := cutSets(pattern.Key)
	for _, name := range names {
		if !slices.Contains(SetNames(), name) {
			f := faultf(pattern.Offset, "unknown set %s", quote(name))
			f.nearest, _ = nearest.Word(name, SetNames())
			return f
		}
	}
	return nil
}
