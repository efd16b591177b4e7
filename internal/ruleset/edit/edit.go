// Package edit changes the text of a policy file as its writer would: comments,
// layout and line ends stay.
package edit

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// Add returns a valid file's text with a rule that wins over all that cover its
// pattern. A stricter rule that meets only a part of it keeps the last word.
//
// A wide rule for an effect would replace those of the preset in force for the
// secrets that it meets, so those are first said again.
func Add(file *ruleset.File, preset string, rule ruleset.Rule) (string, error) {
	if again := Replaced(file, preset, rule); len(again) > 0 {
		source := file.Source
		for _, kept := range slices.Backward(again) {
			var err error
			if source.Text, err = Put(source.Text, kept, "*"); err != nil {
				return "", err
			}
		}
		file = ruleset.Parse(source)
	}
	after, held := "", false
	for _, other := range file.Rules() {
		meets := ruleset.MayOverlap(other.Name(), rule.Name()) || ruleset.Covers(rule, other) || other.NamesSets()
		switch {
		case other.OnEffect != rule.OnEffect || other.Surface != rule.Surface:
		case other.Pattern == rule.Pattern:
			after, held = other.Pattern, true
		case ruleset.Covers(other, rule):
			after, held = other.Pattern, false
		case meets && other.Action < rule.Action:
			held = true
		case !held:
			after = other.Pattern
		}
	}
	return Put(file.Source.Text, rule, after)
}

// Replaced returns the stricter rules of a preset that a rule for an effect would
// replace without naming them, and that the file does not have.
func Replaced(file *ruleset.File, presetName string, rule ruleset.Rule) (rules []ruleset.Rule) {
	preset := ruleset.Preset(presetName)
	if preset == nil || !rule.OnEffect || !rule.CatchAll() && !protocol.EffectKind(rule.Surface).OnPath() {
		return nil
	}
	// A rule for *.pem is meant to replace the deny of secrets.
	meant := rule.Action
	for _, other := range preset.Effects {
		if other.Surface == rule.Surface && other.NamesSets() && ruleset.Covers(other, rule) {
			meant = min(meant, other.Action)
		}
	}
	for _, other := range preset.Effects {
		said := slices.ContainsFunc(file.Effects, func(own ruleset.Rule) bool { return own.Surface == other.Surface && own.Pattern == other.Pattern })
		if other.Surface == rule.Surface && other.Action < meant && !other.CatchAll() && !said {
			rules = append(rules, other)
		}
	}
	return rules
}

// Put returns a valid policy's text with a rule under "permission" or, if it is
// OnEffect, under "effects". The rule goes straight after the one with the pattern
// after, or first if there is none. One with its own pattern is replaced: in its
// place, unless that is further up.
func Put(text string, rule ruleset.Rule, after string) (string, error) {
	// hujson wants a line comment to end in a newline, even the last.
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return "", err
	}
	block, ok := root.Value.(*hujson.Object)
	if ok {
		block, ok = objectAt(block, map[bool]string{false: "permission", true: "effects"}[rule.OnEffect], true)
	}
	if !ok || !put(block, rule, after) {
		return "", errors.New("the policy is not an object of rules")
	}
	return strings.TrimSuffix(string(root.Pack()), "\n"), nil
}

func put(block *hujson.Object, rule ruleset.Rule, after string) bool {
	key, value := string(rule.Surface), hujson.Literal(Outcome(rule))
	// Under "permission" a bare action would drop the rules of weaker scopes.
	if at := last(block, key, true); rule.OnEffect && rule.CatchAll() && rule.Reason == "" {
		if at < 0 {
			insert(block, len(block.Members), key, value)
			return true
		} else if bare := &block.Members[at].Value; bare.Value.Kind() == '"' {
			bare.Value = value
			return true
		}
	}
	rules, ok := objectAt(block, key, rule.OnEffect)
	if !ok {
		return false
	}
	// A key that is given twice counts where it first stands.
	first := func(key string) int {
		return slices.IndexFunc(rules.Members, func(m hujson.ObjectMember) bool { return nameOf(m) == key })
	}
	if at := first(rule.Pattern); at >= 0 && at >= first(after) {
		rules.Members[last(rules, rule.Pattern, false)].Value.Value = value
		return true
	}
	for first(rule.Pattern) >= 0 {
		remove(rules, first(rule.Pattern))
	}
	insert(rules, first(after)+1, rule.Pattern, value)
	return true
}

// Outcome returns the JSON that stands after a rule's pattern.
func Outcome(rule ruleset.Rule) string {
	if rule.Reason != "" {
		return `{ "action": "deny", "reason": ` + jsonout.Quote(rule.Reason) + " }"
	}
	return jsonout.Quote(rule.Word())
}

// objectAt returns the object under key. It adds one that is absent, ahead of
// any wildcard key, which so keeps the last word; and it spells out a bare action.
func objectAt(parent *hujson.Object, key string, anyCase bool) (*hujson.Object, bool) {
	at := last(parent, key, anyCase)
	if at < 0 {
		if at = slices.IndexFunc(parent.Members, func(m hujson.ObjectMember) bool {
			return nameOf(m) != "*" && strings.ContainsAny(nameOf(m), "*?")
		}); at < 0 {
			at = len(parent.Members)
		}
		added := &hujson.Object{}
		insert(parent, at, key, added)
		_, lineEnd, below := cutLine(parent.Members[at].Name.BeforeExtra)
		added.AfterExtra = slices.Concat(lineEnd, below)
	}
	value := &parent.Members[at].Value
	if action, bare := value.Value.(hujson.Literal); bare {
		spelt := &hujson.Object{}
		insert(spelt, 0, "*", action)
		value.Value = spelt
	}
	object, ok := value.Value.(*hujson.Object)
	return object, ok
}

func nameOf(m hujson.ObjectMember) string {
	name, _ := m.Name.Value.(hujson.Literal)
	return name.String()
}

// last returns the index of the member whose value counts for key, or -1.
func last(object *hujson.Object, key string, anyCase bool) int {
	for i, m := range slices.Backward(object.Members) {
		if nameOf(m) == key || anyCase && strings.EqualFold(nameOf(m), key) {
			return i
		}
	}
	return -1
}

// insert makes a new member the one at index at.
func insert(object *hujson.Object, at int, key string, value hujson.ValueTrimmed) {
	member := hujson.ObjectMember{Name: hujson.Value{Value: quoted(key)}, Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value}}
	gap := &object.AfterExtra
	if at < len(object.Members) {
		gap = &object.Members[at].Name.BeforeExtra
	} else if at > 0 && object.Members[at-1].Value.AfterExtra != nil {
		member.Value.AfterExtra = hujson.Extra{} // keeps the trailing comma
	}

	// A comment on the line of the member before stays with that member.
	switch rest, lineEnd, below := cutLine(*gap); {
	case lineEnd != nil:
		member.Name.BeforeExtra = slices.Concat(rest, lineEnd, indent(object, at, below))
		*gap = slices.Concat(lineEnd, below)
	case at > 0:
		member.Name.BeforeExtra = hujson.Extra(" ")
	case len(object.Members) > 0:
		member.Name.BeforeExtra, *gap = *gap, hujson.Extra(" ")
	}
	object.Members = slices.Insert(object.Members, at, member)
}

// remove takes out the member at index at, with its line if it has one to itself.
// The comments around it stay.
func remove(object *hujson.Object, at int) {
	m, gap := object.Members[at], &object.AfterExtra
	if at+1 < len(object.Members) {
		gap = &object.Members[at+1].Name.BeforeExtra
	}
	before, after := m.Name.BeforeExtra, slices.Concat(m.Name.AfterExtra, m.Value.BeforeExtra, m.Value.AfterExtra, *gap)
	after = bytes.TrimLeft(after, " \t")
	if rest, lineEnd, below := cutLine(after); lineEnd != nil && len(rest) == 0 {
		if before = bytes.TrimRight(before, " \t"); bytes.HasSuffix(before, lineEnd) {
			after = below
		}
	}
	*gap = slices.Concat(before, after)
	object.Members = slices.Delete(object.Members, at, at+1)
}

// cutLine cuts blanks and comments at their first line end, unless that may lie
// inside a comment.
func cutLine(extra hujson.Extra) (rest, lineEnd, below []byte) {
	rest, below, found := bytes.Cut(extra, []byte("\n"))
	if !found || bytes.LastIndex(rest, []byte("/*")) > bytes.LastIndex(rest, []byte("*/")) {
		return nil, nil, nil
	}
	if rest, crlf := bytes.CutSuffix(rest, []byte("\r")); crlf {
		return rest, []byte("\r\n"), below
	}
	return rest, []byte("\n"), below
}

// indent returns that of the nearest member that starts a line, or else one step
// more than that of the closing brace.
func indent(object *hujson.Object, at int, closing []byte) []byte {
	blanks := func(extra []byte) []byte {
		line := extra[bytes.LastIndexByte(extra, '\n')+1:]
		return line[:len(line)-len(bytes.TrimLeft(line, " \t"))]
	}
	for _, m := range slices.Backward(object.Members[:min(at+1, len(object.Members))]) {
		if bytes.ContainsRune(m.Name.BeforeExtra, '\n') {
			return blanks(m.Name.BeforeExtra)
		}
	}
	return slices.Concat(blanks(closing), []byte("  "))
}

// quoted leaves & < and > readable, as hujson.String does not.
func quoted(text string) hujson.Literal { return hujson.Literal(jsonout.Quote(text)) }
