package ruleset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/base/jsonc"
	"github.com/agent-authority/authority/protocol"
)

// This file reads what only the managed file may say.

// Limits is the value of "limits". It is stored in the log, so a new field must be optional.
type Limits struct {
	// WindowMS and GrantMS are the longest that an operator made for an agent may
	// give a yolo window and a grant; 0 is no limit.
	WindowMS int64 `json:"window_ms,omitempty"`
	GrantMS  int64 `json:"grant_ms,omitempty"`
	// NeverCover has the kinds of effect whose asks no grant and no yolo lifts, whoever made it.
	NeverCover []protocol.EffectKind `json:"never_cover,omitempty" redact:"-"`
}

// Bars reports whether kind is one of NeverCover.
func (l Limits) Bars(kind protocol.EffectKind) bool { return slices.Contains(l.NeverCover, kind) }

// String words the limits, or is empty if there are none.
func (l Limits) String() string {
	var parts []string
	longest := func(what string, ms int64) {
		if ms > 0 {
			parts = append(parts, "a developer's "+what+" lasts at most "+duration.Format(time.Duration(ms)*time.Millisecond))
		}
	}
	longest("window", l.WindowMS)
	longest("grant", l.GrantMS)
	if len(l.NeverCover) > 0 {
		parts = append(parts, fmt.Sprint("no grant or window covers ", l.NeverCover))
	}
	return strings.Join(parts, "; ")
}

var (
	limitKeys = []string{"window", "grant", "neverCover"}
	askKeys   = []string{"action", "approvers", "secondPerson"}
)

// onlyManaged refuses a key in any other file, where it would seem to hold and not do so.
func (p *parser) onlyManaged(m jsonc.Member) *fault {
	if p.file.Source.Scope == protocol.OriginManaged {
		return nil
	}
	return faultf(m.Offset, "%s belongs in the authority's managed.json, and holds nowhere else", quote(m.Key))
}

// givenOnce refuses a second value for any of keys, which would drop the first unnoticed.
func givenOnce(object *jsonc.Node, keys ...string) *fault {
	for _, lost := range slices.Concat(object.Replaced, respell(object, keys).Replaced) {
		if slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, lost.Key) }) {
			return faultf(lost.Offset, "%s is given again below; keep one", quote(lost.Key))
		}
	}
	return nil
}

func (p *parser) limits(block jsonc.Member) *fault {
	f := cmp.Or(p.onlyManaged(block), wantKind(block, jsonc.Object), givenOnce(block.Value, limitKeys...))
	limits := &p.file.Limits
	for _, m := range respell(block.Value, limitKeys).Members {
		var bad *fault
		switch m.Key {
		case "window":
			limits.WindowMS, bad = length(m)
		case "grant":
			limits.GrantMS, bad = length(m)
		case "neverCover":
			limits.NeverCover, bad = effectKinds(m)
		default:
			bad = unknownKey(m, limitKeys...)
			bad.message += `: "limits" takes ` + strings.Join(limitKeys, ", ")
		}
		f = cmp.Or(f, bad)
	}
	return f
}

func length(m jsonc.Member) (ms int64, f *fault) {
	if m.Value.Kind != jsonc.String {
		return 0, wrongKind(quote(m.Key), m.Value, `a length of time such as "4h" or "7d"`)
	}
	span, err := duration.Parse(m.Value.Text)
	if err != nil {
		return 0, faultf(m.Value.Offset, "%.200v", err)
	}
	return span.Milliseconds(), nil
}

func effectKinds(m jsonc.Member) (kinds []protocol.EffectKind, f *fault) {
	if _, f := names(m); f != nil {
		return nil, f
	}
	for _, item := range m.Value.Items {
		kind, err := EffectKind(item.Text)
		if err != nil {
			return nil, faultf(item.Offset, "%v", err)
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

// namesApprovers reports whether n is an ask that says who may allow it. It may stand
// where a map of patterns does, in which every value is an action.
func namesApprovers(n *jsonc.Node) bool {
	return slices.ContainsFunc(n.Members, func(m jsonc.Member) bool {
		if !strings.EqualFold(m.Key, "approvers") && !strings.EqualFold(m.Key, "secondPerson") {
			return false
		}
		_, _, notOutcome := outcome(m.Value)
		return notOutcome != nil && !strings.EqualFold(m.Value.Text, confine)
	})
}

// approvers reads an ask that namesApprovers. It returns nil if that lets anyone answer as usual.
func (p *parser) approvers(n *jsonc.Node) (_ *[]protocol.Approvers, f *fault) {
	var who protocol.Approvers
	ask := respell(n, askKeys)
	for _, m := range ask.Members {
		var bad *fault
		switch m.Key {
		case "action":
			var a protocol.Action
			if a, bad = action(m.Value); bad == nil && a != protocol.Ask {
				bad = faultf(m.Value.Offset, "only an ask can say who may allow it, and this is %q", a)
			}
		case "approvers":
			who.Names, bad = people(m)
			bad = cmp.Or(p.onlyManaged(m), bad)
		case "secondPerson":
			who.SecondPerson, bad = m.Value.Text == "true", cmp.Or(p.onlyManaged(m), wantKind(m, jsonc.Bool))
		default:
			bad = unknownKey(m, askKeys...)
		}
		f = cmp.Or(f, bad)
	}
	if ask.Get("action") == nil {
		f = cmp.Or(f, faultf(n.Offset, `a rule that says who may allow it needs "action": "ask"`))
	}
	if f = cmp.Or(f, givenOnce(n, askKeys...)); f != nil || who.Equal(protocol.Approvers{}) {
		return nil, f
	}
	return &[]protocol.Approvers{who}, nil
}

func people(m jsonc.Member) (list []protocol.Principal, f *fault) {
	if _, f := names(m); f != nil {
		return nil, f
	}
	for _, item := range m.Value.Items {
		name := protocol.Principal(item.Text)
		if !protocol.ValidName(item.Text) && name != protocol.Anyone {
			return nil, faultf(item.Offset, "%s is no person's name: write each as it was invited, or \"*\" for anyone", quote(item.Text))
		}
		list = append(list, name)
	}
	if list == nil {
		return nil, faultf(m.Value.Offset, `"approvers" names nobody; to forbid the call, write "deny"`)
	}
	return list, nil
}

// WithApprovers returns list, and after it those of the rule's approvers that it lacks.
// The rule may be nil.
func (r *Rule) WithApprovers(list []protocol.Approvers) []protocol.Approvers {
	if r == nil || r.Approvers == nil {
		return list
	}
	for _, who := range *r.Approvers {
		if !slices.ContainsFunc(list, who.Equal) {
			list = append(slices.Clip(list), who)
		}
	}
	return list
}
