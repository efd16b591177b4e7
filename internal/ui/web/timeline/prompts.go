package timeline

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

const topRules = 6

// Prompter is a rule, and how many calls it made ask.
type Prompter struct {
	// Name is the rule in one text, which holds through a restart.
	Name string `json:"name"`
	Rule
	Count int `json:"count"`
}

// prompts numbers the rules that have asked, and the sets of them that have asked
// about one call. Set 0 is empty.
type prompts struct {
	rules table[Rule]
	keys  table[string]
	sets  [][]uint32
}

func newPrompts() prompts {
	var p prompts
	p.place(nil)
	return p
}

func (p *prompts) place(asking []Rule) uint32 {
	var set []uint32
	for _, r := range asking {
		// A rule for an effect is one rule, on whatever surface it was met.
		r.Surface = protocol.Surface(logview.Section(r.Surface, r.Pattern))
		set = append(set, p.rules.place(r))
	}
	slices.Sort(set)
	set = slices.Compact(set)
	var key []byte
	for _, rule := range set {
		key = binary.AppendUvarint(key, uint64(rule))
	}
	place := p.keys.place(string(key))
	if int(place) == len(p.sets) {
		p.sets = append(p.sets, set)
	}
	return place
}

// askingIn returns the rules that made a call ask, by its decision alone: no ask is
// opened for one that nobody could answer, or that was only observed.
func askingIn(d events.DecisionMade) (asking []Rule) {
	if d.Result == protocol.Deny && slices.Contains([]protocol.Resolution{protocol.PolicyDeny, protocol.GuardDenied, protocol.Observed}, d.Resolution) {
		return nil
	}
	for _, a := range d.Accesses {
		if a.Action == protocol.Ask {
			asking = append(asking, Rule{a.Origin, a.Surface, a.Pattern})
		}
	}
	return asking
}

// setsWith reports of each set whether has is true of a rule in it.
func (s snapshot) setsWith(has func(Rule) bool) []bool {
	rules, sets := make([]bool, len(s.rules)), make([]bool, len(s.prompts))
	for i, r := range s.rules {
		rules[i] = has(r)
	}
	for i, set := range s.prompts {
		sets[i] = slices.ContainsFunc(set, func(rule uint32) bool { return rules[rule] })
	}
	return sets
}

// top takes a count for each set, and returns the rules that asked most. The chosen
// one is among them, or there would be no way to let go of it.
func (s snapshot) top(bySet []int, chosen string) []Prompter {
	all := make([]Prompter, len(s.rules))
	for i, r := range s.rules {
		all[i] = Prompter{Name: r.name(), Rule: r.shown()}
	}
	for i, set := range s.prompts {
		for _, rule := range set {
			all[rule].Count += bySet[i]
		}
	}
	slices.SortStableFunc(all, func(a, b Prompter) int { return cmp.Compare(b.Count, a.Count) })
	top := []Prompter{}
	for i, p := range all {
		if i < topRules && p.Count > 0 || p.Name == chosen {
			top = append(top, p)
		}
	}
	return top
}
