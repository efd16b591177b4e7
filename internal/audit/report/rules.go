package report

import (
	"maps"
	"slices"

	"github.com/agent-authority/authority/internal/audit/replay"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// maxProjectFiles bounds the projects' files whose rules are looked at.
const maxProjectFiles = 256

// ruleKey names a rule through edits of its file, which may move it.
type ruleKey struct {
	file    string
	surface protocol.Surface
	pattern string
}

func keyOf(r *ruleset.Rule) ruleKey { return ruleKey{r.File, r.Surface, r.Pattern} }

// met is the rules that met one call's accesses. The log lists only some
// accesses, and for an ask that was lifted not the rule, so the call is judged again.
type met []ruleKey

func (rules *met) note(m *replay.Moment) {
	if !m.Chosen && m.Event.Type == events.TypeDecisionMade {
		return
	}
	for _, f := range m.Judge(nil).Accesses {
		if f.Rule != nil {
			*rules = append(*rules, keyOf(f.Rule))
		}
	}
}

// ruleUse follows the policy files, and which of their rules have fired.
type ruleUse struct {
	own      []events.PolicyFile
	projects map[string]events.PolicyFile
	fired    map[ruleKey]bool
}

func newRuleUse() *ruleUse {
	return &ruleUse{projects: map[string]events.PolicyFile{}, fired: map[ruleKey]bool{}}
}

func (u *ruleUse) load(e *events.Event) {
	loaded, _ := e.Data.(events.PolicyLoaded)
	if start, is := e.Data.(events.LogStart); is {
		if state, err := projection.StateAt(start); err == nil && state.Policy.Own != nil {
			loaded = state.Policy.Own.PolicyLoaded
		}
	}
	if loaded.Settings != nil {
		u.own = loaded.Files
		return
	}
	for _, file := range loaded.Files {
		if _, known := u.projects[file.Path]; file.Problem == "" && (known || len(u.projects) < maxProjectFiles) {
			u.projects[file.Path] = file
		}
	}
}

func (u *ruleUse) count(rules *met, end replay.Ending) {
	for _, key := range *rules {
		if end.Chosen {
			u.fired[key] = true
		}
	}
}

func (u *ruleUse) neverFired() (total int, unused []ruleset.Rule) {
	files := slices.Clone(u.own)
	for _, path := range slices.Sorted(maps.Keys(u.projects)) {
		files = append(files, u.projects[path])
	}
	unused = []ruleset.Rule{}
	for _, file := range files {
		parsed := ruleset.Parse(ruleset.Source{Scope: file.Scope, Agent: file.Agent, Path: file.Path, Text: file.Text})
		for _, entry := range append([]ruleset.Entry{{Rules: parsed.Effects}}, parsed.Entries...) {
			for _, rule := range entry.Rules {
				if total++; !u.fired[keyOf(&rule)] {
					unused = append(unused, rule)
				}
			}
		}
	}
	return total, unused
}
