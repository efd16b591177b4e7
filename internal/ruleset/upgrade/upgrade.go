// Package upgrade turns a policy that began as a copy of a preset, as format
// version 1 wrote them, into "extends" and the user's own rules.
package upgrade

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-authority/authority/config"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/ruleset/edit"
	"github.com/agent-authority/authority/protocol"
)

// managed is the name of the managed file's released text.
const managed = "managed"

// ErrLoosened says that a managed file cannot be upgraded: the rule that stands
// for its list of commands has no way to leave one out.
var ErrLoosened = errors.New(`you took out or loosened some of its asks, and "effects": {"publishes": "ask"} would bring them back`)

// Result is an upgraded file.
type Result struct {
	Text string `json:"text"`
	// Rules counts the rules that the user's changes came to.
	Rules int `json:"rules"`
	// Notes name the changes that were not carried over as they stood.
	Notes []string `json:"notes,omitempty"`
}

func released(name string) *ruleset.File {
	return ruleset.Parse(ruleset.Source{Scope: protocol.OriginGlobal, Text: config.Copied(name)})
}

// CopyOf names the released text that a file began as, or returns "".
//
// The presets share their rules for secrets, and so does many a policy that was
// written by hand or imported. So a copy must have half of the other rules too,
// unless it still has the preset's first line.
func CopyOf(file *ruleset.File) (name string) {
	names := config.Presets()
	if file.Source.Scope == protocol.OriginManaged {
		names = []string{managed}
	}
	hasApprovers := slices.ContainsFunc(file.Rules(), func(r ruleset.Rule) bool { return r.Approvers != nil }) // an upgrade would drop them
	if file.Settings.Extends != "" || names[0] == managed && len(file.Effects) > 0 || hasApprovers || strings.HasPrefix(file.Source.Text, "// Imported from") {
		return ""
	}
	has, best := map[ruleset.Rule]bool{}, 0
	for _, rule := range file.Rules() {
		has[essence(rule)] = true
	}
	for _, candidate := range names {
		var all, kept, telling, keptTelling int
		for _, rule := range released(candidate).Rules() {
			found := count(has[essence(rule)])
			tells := count(rule.Action != protocol.Deny && ruleset.BothWays(rule.Surface) != ruleset.Path)
			all, kept, telling, keptTelling = all+1, kept+found, telling+tells, keptTelling+found*tells
		}
		firstLine, _, _ := strings.Cut(config.Copied(candidate), "\n")
		if kept > best && (2*kept >= all && 2*keptTelling >= telling || 4*kept >= all && strings.Contains(file.Source.Text, firstLine)) {
			name, best = candidate, kept
		}
	}
	return name
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// essence is a rule without its place.
func essence(r ruleset.Rule) ruleset.Rule {
	return ruleset.Rule{Surface: r.Surface, Pattern: r.Pattern, Action: r.Action, Reason: r.Reason}
}

// Of upgrades a file that is a CopyOf name.
func Of(file *ruleset.File, name string) (Result, error) {
	texts, _ := config.Preset(strings.Replace(name, managed, config.DefaultPreset, 1)) // CopyOf gave the name
	c := compare(file, name)
	draft, starter := edit.Draft{Entries: c.carry()}, texts.Policy
	draft.Effects = slices.Concat(c.holds, c.effects, file.Effects)
	result := Result{Rules: len((&ruleset.File{Effects: draft.Effects, Entries: draft.Entries}).Rules()), Notes: c.notes}
	keys, comments := edit.Split(strings.ReplaceAll(file.Source.Text, "\r\n", "\n"), "permission", "effects")
	if draft.Keys = keys; name != managed {
		draft.Keys = append(draft.Keys, fmt.Sprintf(`"extends": %q`, name))
	} else if starter = texts.Managed; c.loosened {
		return Result{}, ErrLoosened
	} else {
		addStarter(&draft, ruleset.Parse(ruleset.Source{Text: starter}))
	}
	draft.Head, _, _ = strings.Cut(starter, "\n{")
	oldKeys, oldComments := edit.Split(config.Copied(name), "permission")
	comments = slices.DeleteFunc(comments, func(own edit.Comment) bool {
		return slices.ContainsFunc(oldComments, func(old edit.Comment) bool { return old.Text == own.Text })
	})
	for _, comment := range comments {
		if comment.Line == 0 {
			draft.Head += "\n" + comment.Text
		} else {
			draft.Comments = append(draft.Comments, comment)
		}
	}
	if result.Text = draft.Text(); result.Rules+len(comments) == 0 && slices.Equal(keys, oldKeys) {
		result.Text = starter
	}
	if strings.Contains(file.Source.Text, "\r\n") {
		result.Text = strings.ReplaceAll(result.Text, "\n", "\r\n")
	}
	if check := ruleset.Parse(ruleset.NewSource(file.Source.Scope, "", "the new text", []byte(result.Text))); check.Err != nil {
		return Result{}, check.Err
	}
	return result, nil
}

// addStarter puts the starter's rules ahead of the user's own.
func addStarter(draft *edit.Draft, starter *ruleset.File) {
	draft.Effects = starter.Effects
	for _, entry := range starter.Entries {
		at := slices.IndexFunc(draft.Entries, func(e ruleset.Entry) bool { return e.Surface == entry.Surface })
		if at < 0 {
			at, draft.Entries = 0, slices.Insert(draft.Entries, 0, ruleset.Entry{Surface: entry.Surface})
		}
		own := &draft.Entries[at]
		for _, rule := range slices.Backward(entry.Rules) {
			if rule.Line = 0; !slices.ContainsFunc(own.Rules, func(r ruleset.Rule) bool { return r.Pattern == rule.Pattern }) {
				own.Rules, own.Bare = slices.Insert(own.Rules, 0, rule), false
			}
		}
	}
}
