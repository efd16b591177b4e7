package ruleset

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agent-authority/authority/internal/base/jsonc"
	"github.com/agent-authority/authority/internal/base/nearest"
	"github.com/agent-authority/authority/protocol"
)

// MaxReasonLength bounds a deny's reason, in characters.
const MaxReasonLength = 500

// confine is the action of an effect that is allowed in a sandbox, and else asks.
const confine = "confine"

func (p *parser) permission(block *jsonc.Node) {
	if block.Kind != jsonc.Object {
		p.fail(wrongKind(`"permission"`, block, "an object"))
		return
	}
	p.warnOfRepeats(block)
	for _, m := range block.Members {
		if m.Key == "" {
			p.fail(faultf(m.Offset, "a surface's name must not be empty"))
		} else if entry := p.entry(m, false); len(entry.Rules) > 0 || !p.file.Source.isAgent() {
			p.file.Entries = append(p.file.Entries, entry)
		}
	}
}

// entry reads the rules of one surface or, with onEffect, of one kind of effect.
func (p *parser) entry(surface jsonc.Member, onEffect bool) Entry {
	entry := Entry{Surface: protocol.Surface(surface.Key), Line: p.line(surface.Offset)}
	patterns := surface.Value.Members
	if entry.Bare = surface.Value.Kind != jsonc.Object || namesApprovers(surface.Value); entry.Bare {
		patterns = []jsonc.Member{{Key: catchAll, Offset: surface.Offset, Value: surface.Value}}
	}
	p.warnOfRepeats(surface.Value)
	src := p.file.Source
	for _, m := range patterns {
		if m.Key == "" {
			p.fail(faultf(m.Offset, "a pattern must not be empty"))
			continue
		}
		rule := Rule{Surface: entry.Surface, Pattern: m.Key, Origin: src.Scope, File: src.Path, Line: p.line(m.Offset), OnEffect: onEffect}
		if rule.Confine = onEffect && m.Value.Kind == jsonc.String && strings.EqualFold(m.Value.Text, confine); rule.Confine {
			m.Value = &jsonc.Node{Kind: jsonc.String, Text: protocol.Ask.String()}
		}
		var f *fault
		if namesApprovers(m.Value) {
			rule.Action = protocol.Ask
			rule.Approvers, f = p.approvers(m.Value)
			p.fail(f)
			entry.Rules = append(entry.Rules, rule)
			continue
		}
		switch rule.Action, rule.Reason, f = outcome(m.Value); {
		case f == nil:
		case !src.isAgent():
			p.fail(f)
			p.unreadAction = p.unreadAction || rule.Action != protocol.Deny
		case inBraces(m.Value):
			p.fail(bracesFault(m.Value))
		default:
			f.message += ", so it counts as " + rule.Action.String()
			p.warn(f)
		}
		entry.Rules = append(entry.Rules, rule)
	}
	return entry
}

// outcome reads an action or a deny object. Beside a fault it returns a deny if
// the rule says so, and else an ask.
func outcome(n *jsonc.Node) (a protocol.Action, reason string, f *fault) {
	if n.Kind != jsonc.Object {
		a, f = action(n)
		return a, "", f
	}
	a = protocol.Ask
	for _, m := range n.Members {
		var bad *fault
		switch m.Key {
		case "action":
			if a, bad = action(m.Value); bad == nil && a != protocol.Deny {
				a, bad = protocol.Ask, faultf(m.Value.Offset, `only a deny, or an ask with "approvers" or "secondPerson", may be written as an object: write plain %q`, a)
			}
		case "reason":
			if bad = wantKind(m, jsonc.String); utf8.RuneCountInString(m.Value.Text) > MaxReasonLength {
				bad = faultf(m.Value.Offset, "the reason is longer than %d characters", MaxReasonLength)
			} else if bad == nil {
				reason = m.Value.Text
			}
		default:
			bad = unknownKey(m, append([]string{"reason"}, askKeys...)...)
		}
		f = cmp.Or(f, bad)
	}
	if n.Get("action") == nil {
		f = cmp.Or(f, faultf(n.Offset, `a pattern needs an action, or an object with "action": "deny"`))
	}
	if a != protocol.Deny {
		reason = ""
	}
	return a, reason, f
}

func action(n *jsonc.Node) (a protocol.Action, f *fault) {
	if n.Kind != jsonc.String {
		return protocol.Ask, wrongKind("an action", n, `"allow", "ask" or "deny"`)
	}
	if a.UnmarshalText([]byte(strings.ToLower(n.Text))) != nil {
		a, f = protocol.Ask, faultf(n.Offset, "unknown action %s", quote(n.Text))
		f.nearest, _ = nearest.Word(n.Text, []string{"ask", "deny", "allow"})
	}
	return a, f
}

// quote shows a user's word in a message, cut short if it is long.
func quote(word string) string { return fmt.Sprintf("%.80q", word) }
