package judge

import (
	"slices"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// examineNamed judges the files in a tool's other arguments. One that surely is a
// file passes the same gates as a path argument. A text that may be something else
// raises no ask, and unless there is such a file, no rule for "*" denies it.
func (c *Case) examineNamed() {
	isFileTool, _ := pathtext.FileTool(c.call.Tool)
	if c.call.Line == nil && !c.policy.trusted.Extends() && !slices.Contains(ruleset.Surfaces(), protocol.Surface(c.call.Tool)) {
		return // as in pi, the rules see only the "path" of an extension's own tool
	}
	for i := range c.call.Named {
		file := &c.call.Named[i]
		inner := Case{policy: c.policy, call: c.call, byEffects: c.byEffects}
		inner.pathGate(ruleset.Path, file)
		inner.pathGate(ruleset.ExternalDirectory, file)
		if !file.Doubtful {
			c.checks, inner.checks = append(c.checks, inner.checks...), nil
		}
		if isFileTool {
			inner.add(check{kind: KindTool, surface: protocol.Surface(c.call.Tool), value: file.Literal, path: file, own: true})
		}
		for _, k := range inner.checks {
			if k.meets(func(rule *ruleset.Rule) bool { return deniesFile(rule, file) }) {
				c.checks = append(c.checks, k)
			}
		}
	}
}

func deniesFile(rule *ruleset.Rule, file *access.Path) bool {
	return rule.Action == protocol.Deny && (!rule.CatchAll() || !file.Doubtful || file.OnDisk == protocol.PathFile)
}

// unseenRule asks for a call whose files are too many to look at. Nothing lifts it,
// since one of them may be denied.
var unseenRule = &ruleset.Rule{
	Surface: ruleset.Path, Pattern: "too-many-files", Action: protocol.Ask, Origin: protocol.OriginBuiltin, Position: -1,
}

// examineUnseen puts that ask first, so that it is the one reported.
func (c *Case) examineUnseen() {
	if c.call.Unseen != "" {
		unseen := check{kind: KindUnseen, surface: ruleset.Path, value: c.call.Unseen, rules: [2]*ruleset.Rule{unseenRule}}
		c.checks = append([]check{unseen}, c.checks...)
	}
}

func (c *Case) lacksArgument(l ruleset.Lifts) bool {
	args := c.call.MCPArguments
	return args != nil && (l.Lacks(args, c.call.Targets[0]) ||
		slices.ContainsFunc(c.policy.sets, func(set *ruleset.Set) bool {
			return slices.ContainsFunc(set.Rules(), func(r ruleset.Rule) bool { return args.Lacks(r.Surface, r.Pattern, c.call.Targets[0]) })
		}))
}
