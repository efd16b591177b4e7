package judge

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/judge/effects"
	"github.com/agent-authority/authority/internal/judge/guard"
	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// Case is a call whose every access has met its rule. It is immutable.
type Case struct {
	policy *Policy
	call   *access.Call
	checks []check
	// hiddenDenies are the denied accesses that opaque commands seem to make.
	hiddenDenies []check
	// maybeDirDenies are the denied paths that a cd leads to if it outlasts its if, loop,
	// eval or function. They count while the guard is on.
	maybeDirDenies []check
	// exempted says that a read outside the root passed as infrastructure.
	exempted bool
	// trip is what the guard has against the call, whether or not it is on.
	trip *guard.Trip
	// byEffects has the sets whose rules for effects stand in for the built-in asks.
	byEffects []*ruleset.Set

	// unsaved says that the client could take a checkpoint, and has not been asked to.
	unsaved bool
	// canConfine says that the host could put the line in a sandbox, inBackground that
	// it would not wait for it, and leavesSandbox that the line asks to run without one.
	canConfine, inBackground, leavesSandbox bool
	// byUnit returns the effects of each command, with those of the commands that it
	// runs. Under nil are all the call's.
	byUnit func() map[*shell.Unit][]*access.Effect
}

func newCase(p *Policy, call *access.Call) *Case {
	return &Case{policy: p, call: call, byUnit: sync.OnceValue(func() map[*shell.Unit][]*access.Effect {
		by := map[*shell.Unit][]*access.Effect{}
		for i := range call.Effects {
			e := &call.Effects[i]
			by[nil] = append(by[nil], e)
			for u := writtenUnit(e.By); u != nil; u = u.Wrapper {
				by[u] = append(by[u], e)
			}
		}
		return by
	})}
}

// CheckpointNeed returns what the client is to save before the call is answered, or
// nil. Until it has, the case is that of a call without a checkpoint.
func (c *Case) CheckpointNeed() *protocol.CheckpointNeed {
	denied := func(k check) bool { // whatever is saved
		return (k.effect == nil || k.effect.Kind == protocol.Reads) && k.kind != KindSearch && k.meets(isDeny)
	}
	if !c.unsaved || c.call.Saving == nil || c.trip != nil && c.policy.guard.On(false) || slices.ContainsFunc(c.checks, denied) {
		return nil
	}
	return new(*c.call.Saving)
}

// check is one access, and the strictest rules that the policy's sets give it.
type check struct {
	kind    Kind
	surface protocol.Surface
	value   string
	// own says that it is the tool's own access, which an allow reports.
	own bool
	// Which of these is set depends on the kind.
	path    *access.Path
	unit    *shell.Unit
	targets []string
	// effect is set if the access stands for one.
	effect *access.Effect
	// search is the read of a folder that gets to the files with the denied names.
	search *access.Effect
	denied []string
	// hideable says that a sandbox would keep the search from those files.
	hideable bool
	// rules has one rule, or for a path that goes both ways, those of the read
	// and of the write. Nil means that no rule had a say, and the access passes.
	rules [2]*ruleset.Rule
}

// Examine finds a call's accesses and the rule for each. If the facts are not
// enough it returns a Need, and is to be called again once they are supplied. An
// error says why the call is invalid, and must end in a deny.
func (p *Policy) Examine(q protocol.Query, f *protocol.Facts) (*Case, *protocol.Need, error) {
	if f == nil {
		f = &protocol.Facts{}
	}
	if f.IgnoresCase {
		p = p.ignoringCase()
	}
	if q.Surface != "" {
		return p.examineValue(q, f)
	}
	var trip *guard.Trip
	var searches []access.Printed
	maybeDirs := p.guard.On(true) || p.trusted.Extends() // whether yolo covers the call is not yet known
	call, need, err := access.Of(q.Intent, p.language, f, maybeDirs, func(call *access.Call, disk access.Disk) {
		if trip = p.guard.Check(call, disk); trip == nil || !p.guard.On(false) {
			searches = disk.Searches(p.chooseFiles)
		}
	})
	if call == nil {
		return nil, need, err
	}
	c := newCase(p, call)
	c.trip, c.unsaved = trip, f.CanCheckpoint && f.Checkpoint == nil
	c.leavesSandbox = slices.ContainsFunc(call.Found.Effects, func(e effects.Effect) bool { return e.Kind == effects.Trips && e.Target == "unconfined" })
	c.canConfine = q.CanConfine && q.Tool == string(ruleset.Bash) && !c.leavesSandbox
	c.inBackground = string(q.Input["run_in_background"]) == "true"
	for _, set := range p.sets {
		if c.leavesToEffects(set) {
			c.byEffects = append(c.byEffects, set)
		}
	}
	c.gates()
	c.examineNamed()
	if len(c.byEffects) > 0 {
		c.checks = slices.DeleteFunc(c.checks, func(k check) bool { return k.rules == [2]*ruleset.Rule{} })
	}
	c.examineInner()
	c.examineEffects()
	c.examineSearches(searches)
	c.examineUnseen()
	if call.Guessed != nil {
		c.examineGuessed()
		c.examineMaybeDirs(call.Guessed)
	}
	c.examineMaybeDirs(call)
	if q.Unsandboxed || c.leavesSandbox {
		c.add(check{kind: KindSandbox, surface: ruleset.Sandbox, value: cmp.Or(call.Command, call.Tool)})
	}
	return c, nil, nil
}

// examineValue judges a query for one value on one surface.
func (p *Policy) examineValue(q protocol.Query, f *protocol.Facts) (*Case, *protocol.Need, error) {
	surface, use := splitDirection(q.Surface)
	if value := strings.TrimSpace(q.Value); value != "" && value != access.Any {
		if argument := mainArgument(surface); argument != "" {
			q.Tool, q.Input, q.Surface = string(surface), protocol.TextInput(argument, q.Value), ""
			return p.Examine(q, f)
		}
		if hasDirections(surface) {
			call, need, err := access.OfPath(q.Intent, q.Value, use, f)
			if call == nil {
				return nil, need, err
			}
			c := newCase(p, call)
			if p.trusted.Extends() {
				c.byEffects = p.sets
			}
			c.pathGate(surface, &call.Arguments[0])
			c.examineEffects()
			return c, nil, nil
		}
	}
	value := cmp.Or(strings.TrimSpace(q.Value), access.Any)
	c := newCase(p, access.OfTarget(string(q.Surface), value, f.Home))
	// A whole surface of paths or commands has no effects to judge by.
	if byTool := !slices.Contains(ruleset.Surfaces(), surface) || surface == ruleset.Skill || surface == ruleset.MCP; byTool && p.trusted.Extends() {
		c.byEffects = p.sets
		defer c.examineEffects()
	}
	if hasDirections(surface) {
		c.add(check{kind: KindPath, surface: surface, value: value, path: &access.Path{Literal: value, Use: use}})
	} else {
		c.add(check{kind: KindTool, surface: surface, value: value, targets: []string{value}, own: true})
	}
	return c, nil, nil
}

// mainArgument names the argument of a tool that a query's value stands for.
func mainArgument(surface protocol.Surface) string {
	switch isFile, _ := pathtext.FileTool(string(surface)); {
	case isFile:
		return "path"
	case surface == ruleset.Bash:
		return "command"
	case surface == ruleset.WebFetch:
		return "url"
	}
	return ""
}

func hasDirections(surface protocol.Surface) bool {
	return surface == ruleset.Path || surface == ruleset.ExternalDirectory
}

func splitDirection(key protocol.Surface) (protocol.Surface, shell.Use) {
	for _, surface := range []protocol.Surface{ruleset.Path, ruleset.ExternalDirectory} {
		switch key {
		case ruleset.Read.On(surface):
			return surface, shell.Reads
		case ruleset.Write.On(surface):
			return surface, shell.Writes
		}
	}
	return key, shell.ReadsAndWrites
}

// gates adds the call's accesses, in the order in which they are reported.
func (c *Case) gates() {
	call := c.call
	room := 2*len(call.Arguments) + len(call.Tokens) + len(call.Targets)
	if call.Line != nil {
		room += len(call.Line.Units)
	}
	c.checks = make([]check, 0, room)
	for _, gate := range [...]struct {
		surface protocol.Surface
		paths   []access.Path
	}{
		{ruleset.Path, call.Arguments}, {ruleset.ExternalDirectory, call.Arguments},
		{ruleset.ExternalDirectory, call.Tokens}, {ruleset.Path, call.Tokens},
	} {
		for i := range gate.paths {
			if file := &gate.paths[i]; !file.InMaybeDir {
				c.pathGate(gate.surface, file)
			}
		}
	}
	tool := protocol.Surface(call.Tool)
	switch {
	case call.Line != nil:
		c.commands(tool)
	case call.Targets != nil:
		for _, targets := range call.Targets {
			c.add(check{kind: KindTool, surface: tool, value: targets[0], targets: targets, own: true})
		}
	default:
		for i := range call.Arguments {
			file := &call.Arguments[i]
			c.add(check{kind: KindTool, surface: tool, value: file.Literal, path: file, own: true})
		}
	}
}

func (c *Case) pathGate(surface protocol.Surface, file *access.Path) {
	if surface == ruleset.Path && (file.Kind == access.Workdir || file.Kind == access.UnknownPlace) ||
		surface == ruleset.ExternalDirectory && !file.Outside {
		return
	}
	k := check{kind: pathKinds[file.Kind], surface: surface, value: file.Literal, path: file}
	exempt := surface == ruleset.ExternalDirectory && file.Kind == access.Argument && file.Use == shell.Reads && c.policy.exempt(file)
	if exempt {
		k.kind, c.exempted = KindInfrastructure, true
	}
	counts := !file.IfNamed
	for _, set := range c.policy.sets {
		if exempt && set != c.policy.managed || file.IfNamed && !singlesOut(set, file.Literal) {
			continue
		}
		counts = true
		c.consult(set, &k)
	}
	if counts {
		c.checks = append(c.checks, k)
	}
}

func (c *Case) commands(tool protocol.Surface) {
	units := c.call.Line.Units
	for _, u := range units {
		kind := KindCommand
		if u.SeenThrough {
			kind = KindWrapper
		}
		c.add(check{kind: kind, surface: ruleset.Bash, value: u.Text, unit: u, own: true})
	}
	// The managed file need not know which tools another file calls shells.
	if managed := c.policy.managed; managed != nil && tool != ruleset.Bash {
		k := check{kind: KindTool, surface: tool, value: access.Any, targets: []string{access.Any}}
		if c.consult(managed, &k); k.rules[0] != nil {
			c.checks = append(c.checks, k)
		}
	}
	for _, u := range units {
		if u.Opaque != "" {
			c.add(check{kind: KindOpaque, surface: ruleset.Opaque, value: u.Text, unit: u})
		}
		if u.Variable != "" {
			c.add(check{kind: KindAssignment, surface: ruleset.Opaque, value: u.Assignments + u.Text, unit: u})
		}
	}
}

// add appends an access that every set judges.
func (c *Case) add(k check) {
	for _, set := range c.policy.sets {
		c.consult(set, &k)
	}
	c.checks = append(c.checks, k)
}

// consult tightens an access by the answer of one more set.
func (c *Case) consult(set *ruleset.Set, k *check) {
	for i, direction := range k.directions() {
		rule := c.lookUp(set, k, direction)
		switch held := k.rules[i]; {
		case rule != nil && rule.Origin == protocol.OriginBuiltin && k.kind != KindSandbox && slices.Contains(c.byEffects, set):
		case set != c.policy.managed:
			k.rules[i] = stricter(held, rule)
		case actionOf(rule) != protocol.Allow:
			k.rules[i] = stricter(rule, held) // the managed file wins a tie
		}
	}
}
