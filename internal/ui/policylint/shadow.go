package policylint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// sample returns a value that stands for all that a pattern matches.
func sample(pattern, home string) ruleset.Value {
	return ruleset.Value{Text: ruleset.ExpandHome(ruleset.SampleOf(pattern), home)}
}

// overrider returns a rule that decides in place of rule for every value that
// rule matches, or nil.
func overrider(set *ruleset.Set, rule *ruleset.Rule, direction ruleset.Direction) *ruleset.Rule {
	whole := sample(rule.Pattern, set.Home())
	winner := set.Find(ruleset.Query{Surface: rule.Surface, Direction: direction}, whole, sample(rule.Name(), set.Home()))
	if winner == nil || winner == rule || winner.Action == rule.Action || winner.Name() != winner.Pattern && !set.Matches(winner, whole.Text) {
		return nil
	}
	// A question mark matches the stand-in, but not all that a star does.
	if strings.Contains(winner.Pattern, "?") && strings.Contains(rule.Pattern, "*") {
		return nil
	}
	if short, ok := strings.CutSuffix(rule.Pattern, " *"); ok && !set.Matches(winner, sample(short, set.Home()).Text) {
		return nil
	}
	return winner
}

func (l *linter) shadowed(set *ruleset.Set) {
	for i := range set.Rules() {
		rule := &set.Rules()[i]
		if rule.File == "" {
			continue
		}
		if winner := overrider(set, rule, ruleset.Undirected); winner != nil {
			// One scope is meant to override another, but seldom to undo a deny.
			if winner.File == rule.File || rule.Action == protocol.Deny {
				l.neverFires(rule, winner)
			}
			continue
		}
		for _, direction := range []ruleset.Direction{ruleset.Read, ruleset.Write} {
			if winner := overrider(set, rule, direction); winner != nil && winner.CatchAll() && !rule.CatchAll() && winner.Action > rule.Action {
				l.addf(Shadowed, rule.File, rule.Line, "%s is undone by %s, for every %s rule wins over every %s rule",
					describe(rule), describeFrom(rule, winner), winner.Surface, rule.Surface)
			}
		}
	}
}

func (l *linter) neverFires(rule, winner *ruleset.Rule) {
	l.addf(Shadowed, rule.File, rule.Line, "%s can never fire: %s comes later and matches all that it does; the last match wins, so put broad rules first",
		describe(rule), describeFrom(rule, winner))
}

// overPreset reports an allow of a path that the preset goes on denying, and a rule
// for a whole kind that lifts the preset's deny unawares.
func (l *linter) overPreset(set *ruleset.Set) {
	for _, rule := range set.Rules() {
		if rule.Action != protocol.Allow || rule.Surface != "read" && rule.Surface != ruleset.Path && rule.Surface != ruleset.Read.On(ruleset.Path) {
			continue
		}
		name := sample(rule.Pattern, l.home)
		target := ruleset.Target{Values: []ruleset.Value{name, {Text: "/" + name.Text}}, Tags: ruleset.InProject}
		if deny := set.FindEffect(protocol.Reads, target); deny != nil && deny.Action == protocol.Deny && deny.Origin == protocol.OriginPreset {
			l.addf(Shadowed, rule.File, rule.Line, `%s does not lift the preset's deny of %s; a rule for "reads" under "effects" does`, describe(&rule), deny.Pattern)
		}
	}
	rules := set.EffectRules()
	for _, deny := range rules {
		if deny.Origin != protocol.OriginPreset || deny.Action != protocol.Deny {
			continue
		}
		for _, rule := range slices.Backward(rules) {
			if rule.Surface == deny.Surface && rule.CatchAll() && rule.Action == protocol.Allow {
				l.addf(Shadowed, rule.File, rule.Line, `%s also lifts the preset's deny of %s; add %[2]q: "deny" after it, or "allow" if you mean that`, describe(&rule), deny.Pattern)
			}
			if rule.Surface == deny.Surface && (rule.CatchAll() || rule.Pattern == deny.Pattern) {
				break
			}
		}
	}
}

// replaced reports denies that are lost because a stronger scope gives a
// surface a bare action, which takes the place of the whole map.
func (l *linter) replaced(files []*ruleset.File) {
	denies := map[protocol.Surface]ruleset.Rule{}
	for _, file := range files {
		for _, entry := range file.Entries {
			if !entry.Bare {
				if at := slices.IndexFunc(entry.Rules, func(r ruleset.Rule) bool { return r.Action == protocol.Deny }); at >= 0 {
					denies[entry.Surface] = entry.Rules[at]
				}
				continue
			}
			bare := &entry.Rules[0]
			if lost, ok := denies[entry.Surface]; ok && bare.Action != protocol.Deny {
				l.addf(Shadowed, bare.File, bare.Line, "a bare %q replaces all the %s rules of weaker files, %s too; write a map of patterns to keep them",
					bare.Action, entry.Surface, describeFrom(bare, &lost))
			}
			delete(denies, entry.Surface)
		}
	}
}

func describe(rule *ruleset.Rule) string {
	return fmt.Sprintf("the %s of %q on %s", rule.Action, rule.Pattern, rule.Surface)
}

// describeFrom describes other, with its place as seen from a finding on rule.
func describeFrom(rule, other *ruleset.Rule) string {
	if other.File == rule.File {
		return fmt.Sprintf("%s (line %d)", describe(other), other.Line)
	}
	return fmt.Sprintf("%s (%s:%d)", describe(other), other.File, other.Line)
}
