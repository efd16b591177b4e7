package judge

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// chooseFiles has a search look at the files in its folder that a rule may deny.
func (p *Policy) chooseFiles(folder *access.Effect, s *protocol.Search) bool {
	dirs := []string{s.Dir}
	for _, alias := range []string{folder.Path.Resolved, folder.Path.UnderHome} {
		if alias != "" && folder.StandIn {
			alias = path.Dir(alias)
		}
		if alias != "" && alias != s.Dir {
			dirs = append(dirs, alias)
		}
	}
	for _, clue := range p.deniedReads() {
		list := &s.Holds
		if clue.Ends {
			list = &s.Ends
		}
		if s.Follows || slices.ContainsFunc(dirs, clue.MayLieIn) {
			*list = append(*list, clue.Text)
		}
	}
	slices.Sort(s.Holds)
	slices.Sort(s.Ends)
	s.Holds, s.Ends = slices.Compact(s.Holds), slices.Compact(s.Ends)
	return len(s.Holds)+len(s.Ends) > 0
}

// examineSearches denies each search that would print a line of a denied file.
func (c *Case) examineSearches(searches []access.Printed) {
	for _, printed := range searches {
		k := check{kind: KindSearch, surface: ruleset.Path, search: printed.Search, hideable: !printed.Search.Search.Tracked && !printed.Partial}
		for i := range printed.Files {
			file := &printed.Files[i]
			inner := Case{policy: c.policy, call: c.call, byEffects: c.byEffects}
			inner.pathGate(ruleset.Path, file.Path)
			rule := inner.checks[0].rules[0]
			for _, set := range c.policy.sets {
				rule = tighten(rule, findEffect(set, file))
			}
			if actionOf(rule) != protocol.Deny {
				continue
			}
			k.hideable = k.hideable && !file.Path.Outside
			if k.denied = append(k.denied, path.Base(file.Path.Absolute)); k.effect == nil {
				k.effect, k.path, k.value, k.rules[0] = file, file.Path, file.Path.Literal, rule
			}
		}
		if k.effect != nil {
			c.checks = append(c.checks, k)
		} else if printed.Partial && !printed.Search.Guess {
			k.kind, k.value, k.rules[0] = KindUnseen, printed.Search.Path.Literal, unseenRule
			c.checks = slices.Insert(c.checks, 0, k)
		}
	}
}

// maxAdvised bounds the files that a reason says how to leave out.
const maxAdvised = 8

// unplain matches what a file's name cannot bring into a command.
var unplain = regexp.MustCompile(`[^\w.+@-]+`)

func (c *Case) searchReason(k *check, rule *ruleset.Rule) string {
	subject := "The tool " + quote(c.call.Tool)
	if by := k.search.By; by != nil {
		subject = "The search " + quote(by.Written())
	}
	if k.kind == KindUnseen {
		return fmt.Sprintf("%s goes through more files in %s than can be checked against the policy, so only a person can approve it. "+
			"Search a smaller folder, or leave out the folders of dependencies.", subject, quote(k.value))
	}
	var words []string
	for _, name := range k.denied {
		if word := strings.ReplaceAll(k.search.Search.Advice, "FILE", unplain.ReplaceAllString(name, "*")); len(words) < maxAdvised && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	advice := "Search"
	if words[0] != "" {
		list := strings.Join(words, " ")
		if k.search.By == nil { // a tool takes one value
			list = strings.ReplaceAll(list, `" "glob": "`, " ")
		}
		advice = "Leave it out with `" + list + "`, or search"
	}
	return strings.TrimSpace(fmt.Sprintf("%s would print a line of %s, which is denied by %s. %s a folder or a kind of file that does not hold it. %s",
		subject, quote(k.value), describe(rule), advice, rule.Reason))
}
