package ruleset

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agent-authority/authority/internal/jsonc"
	"github.com/agent-authority/authority/internal/nearest"
	"github.com/agent-authority/authority/protocol"
)

// MaxReasonLength bounds a deny's reason, in characters.
const MaxReasonLength = 500

func (p *parser) permission(block *jsonc.Node) *fault {
	if block.Kind != jsonc.Object {
		return wrongKind(`"permission"`, block, "an object")
	}
	p.warnOfRepeats(block)
	for _, m := range block.Members {
		if m.Key == "" {
			return faultf(m.Offset, "a surface's name must not be empty")
		}
		entry, f := p.entry(m)
		if f != nil {
			return f
		}
		if len(entry.Rules) > 0 || !p.file.Source.isAgent() {
			p.file.Entries = append(p.file.Entries, entry)
		}
	}
	return nil
}

func (p *parser) entry(surface jsonc.Member) (Entry, *fault) {
	entry := Entry{Surface: protocol.Surface(surface.Key), Line: p.line(surface.Offset)}
	patterns := surface.Value.Members
	if entry.Bare = surface.Value.Kind != jsonc.Object; entry.Bare {
		patterns = []jsonc.Member{{Key: catchAll, Offset: surface.Offset, Value: surface.Value}}
	}
	p.warnOfRepeats(surface.Value)
	src := p.file.Source
	for _, m := range patterns {
		if m.Key == "" {
			return entry, faultf(m.Offset, "a pattern must not be empty")
		}
		rule := Rule{Surface: entry.Surface, Pattern: m.Key, Origin: src.Scope, File: src.Path, Line: p.line(m.Offset)}
		var f *fault
		if rule.Action, rule.Reason, f = outcome(m.Value); f != nil {
			if !src.isAgent() {
				return entry, f
			}
			rule.Action, rule.Reason = protocol.Ask, ""
			f.message += ", so it counts as ask"
			p.warn(f)
		}
		entry.Rules = append(entry.Rules, rule)
	}
	return entry, nil
}

// outcome reads an action or a deny object.
func outcome(n *jsonc.Node) (a protocol.Action, reason string, f *fault) {
	if n.Kind != jsonc.Object {
		a, f = action(n)
		return a, "", f
	}
	for _, m := range n.Members {
		switch m.Key {
		case "action":
			if a, f = action(m.Value); f == nil && a != protocol.Deny {
				f = faultf(m.Value.Offset, "only a deny may be written as an object: write plain %q", a)
			}
		case "reason":
			if reason, f = m.Value.Text, wantKind(m, jsonc.String); utf8.RuneCountInString(reason) > MaxReasonLength {
				f = faultf(m.Value.Offset, "the reason is longer than %d characters", MaxReasonLength)
			}
		default:
			f = unknownKey(m, "action", "reason")
		}
		if f != nil {
			return a, "", f
		}
	}
	if n.Get("action") == nil {
		return a, "", faultf(n.Offset, `a pattern needs an action, or an object with "action": "deny"`)
	}
	return protocol.Deny, reason, nil
}

func action(n *jsonc.Node) (a protocol.Action, f *fault) {
	if n.Kind != jsonc.String {
		return a, wrongKind("an action", n, `"allow", "ask" or "deny"`)
	}
	if a.UnmarshalText([]byte(strings.ToLower(n.Text))) != nil {
		f = faultf(n.Offset, "unknown action %s", quote(n.Text))
		f.nearest, _ = nearest.Word(n.Text, []string{"ask", "deny", "allow"})
	}
	return a, f
}

// quote shows a user's word in a message, cut short if it is long.
func quote(word string) string { return fmt.Sprintf("%.80q", word) }
