package judge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/judge/effects"
	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// This file works out whether a line can run with some of its effects in a sandbox, and how.

// confinable returns the effect that a sandbox would settle an access by, or nil.
func (c *Case) confinable(k *check, f *JudgedAccess) *access.Effect {
	switch {
	case !c.canConfine || f.Origin == protocol.OriginSession:
	case k.kind == KindSearch && k.search.By != nil && k.hideable:
		return k.search
	case k.kind == KindEffect && k.rules[0].Confine:
		return k.effect
	}
	return nil
}

// loopback matches the names of this machine, which a sandbox without the network does not share.
var loopback = regexp.MustCompile(`(?i)\blocalhost\b|\b127(\.\d+){3}\b|\b0\.0\.0\.0\b|\[::1?\]|["']::1["']`)

// sandboxFor returns how to run the line with these effects confined and its other
// commands working as they would alone, or nil if that cannot be done. The whole
// line goes inside unless one of those would miss what is outside.
func (c *Case) sandboxFor(wanted []*access.Effect, l ruleset.Lifts) *protocol.Sandbox {
	onlyReads := !slices.ContainsFunc(wanted, func(e *access.Effect) bool { return e.Kind != protocol.Reads })
	if !c.canConfine || len(c.hiddenDenies) > 0 || len(wanted) > maxEffects || c.call.Checkpoint == nil && !onlyReads {
		return nil
	}
	box := &protocol.Sandbox{Network: c.policy.reachesEverywhere(l)}
	inside, alone := map[int]*shell.Unit{}, true
	usesEnvironment := environment.MatchString(c.call.Command)
	for _, e := range wanted {
		u := placedUnit(e.By)
		if alone = alone && u != nil && standsAlone(u, usesEnvironment) && (e.Path == nil || e.Word >= 0 || e.Search != nil); u != nil {
			inside[u.Start] = u
		}
	}
	better, needed, clash := c.outsiders(wanted, inside, box.Network)
	background := slices.ContainsFunc(c.call.Line.Units, func(u *shell.Unit) bool { return u.InBackground })
	// Nothing could reach what such a sandbox serves, nor could it reach a server on this machine.
	cutOff := !box.Network && !onlyReads
	switch {
	case clash, cutOff && c.inBackground, c.outlivesSandbox(inside):
		return nil
	case alone && (better || needed || background):
		for start, u := range inside {
			if cutOff && u.InBackground {
				return nil
			} else if !within(u.Wrapper, inside) {
				box.At = append(box.At, start)
			}
		}
		if slices.Sort(box.At); cutOff && loopback.MatchString(c.textFor(inside)) {
			return nil
		}
	case needed || background || cutOff && loopback.MatchString(c.call.Command):
		return nil
	}
	return box
}

// outlivesSandbox reports whether a command that goes inside starts another in the
// background, which would be killed when the first ends.
func (c *Case) outlivesSandbox(inside map[int]*shell.Unit) bool {
	return slices.ContainsFunc(c.call.Found.Runs, func(run *effects.Run) bool {
		u := placedUnit(run)
		return within(u, inside) && !u.InBackground && run.Unit != nil && (run.Unit.InBackground || run.Unit.Program == "setsid")
	})
}

// textFor returns the part of the line that is meant for the commands inside. That takes in
// what the shell echoes or exports and each heredoc, unless another command uses the loopback.
func (c *Case) textFor(inside map[int]*shell.Unit) string {
	shared := slices.ContainsFunc(c.call.Effects, func(e access.Effect) bool { return e.Tags&ruleset.IsLoopback != 0 })
	var texts []string
	for _, u := range c.call.Line.Units {
		if within(u, inside) || !shared && (u.IsBuiltin() || u.Program == "export" || u.Input != nil) {
			texts = append(texts, u.Spelled())
		}
	}
	return strings.Join(texts, " ")
}

// outsiders looks at the commands that need no sandbox. Outside one, some work
// better and some work only; one that clashes is of the latter, and lies within a
// command that goes inside.
func (c *Case) outsiders(wanted []*access.Effect, inside map[int]*shell.Unit, network bool) (better, needed, clash bool) {
	onFiles := map[*effects.Run]bool{}
	for i := range c.call.Effects {
		e := &c.call.Effects[i]
		if e.Guess && !e.Away || slices.ContainsFunc(wanted, func(w *access.Effect) bool { return w.Effect == e.Effect || w.By == e.By && w.Kind == e.Kind }) && !e.Away {
			continue
		}
		enclosed := within(placedUnit(e.By), inside)
		switch {
		case needsOutside(e, network) || e.Kind == protocol.Unknown || e.Kind == protocol.RunsInline: // a rule or a grant allows it
			// With the network, a package can be fetched inside, as it must be for uv run --with.
			needed, clash = true, clash || enclosed && (e.Kind != protocol.Installs || !network)
		case e.Path != nil && e.Tags&(ruleset.InProject|ruleset.InScratch) != 0:
			onFiles[e.By] = true
		default:
			better = better || !enclosed
		}
	}
	for _, run := range c.call.Found.Runs {
		u := placedUnit(run)
		better = better || !onFiles[run] && u != nil && !u.IsBuiltin() && len(u.Inner) == 0 && !within(u, inside)
	}
	return better, needed, clash
}

// needsOutside reports whether an effect takes what no sandbox has: a socket, a
// login, the repository's history, or a network that is closed.
func needsOutside(e *access.Effect, network bool) bool {
	switch e.Kind {
	case protocol.Reads, protocol.Writes, protocol.Deletes, effects.Names, protocol.RunsProject, protocol.RunsInline, protocol.Unknown:
		return e.Away
	case protocol.Reaches, protocol.RunsDownload:
		// A target that is no address is the name of a client, such as kubectl.
		return e.Away || !network || e.Kind == protocol.Reaches && !strings.ContainsAny(e.Target, ".$") && e.Tags&ruleset.IsLoopback == 0
	}
	return true
}

// worksOnlyOutside reports whether a command is known to do what a sandbox would keep it from.
func (c *Case) worksOnlyOutside(run *effects.Run) bool {
	return slices.ContainsFunc(c.byUnit()[writtenUnit(run)], func(e *access.Effect) bool { return e.By == run && !e.Guess && needsOutside(e, true) })
}

// placedUnit returns the innermost command around run that is written in the line itself, or nil.
func placedUnit(run *effects.Run) *shell.Unit {
	u := writtenUnit(run)
	for u != nil && !u.Placed && u.Wrapper != nil {
		u = u.Wrapper
	}
	if u == nil || !u.Placed {
		return nil
	}
	return u
}

func within(u *shell.Unit, inside map[int]*shell.Unit) bool {
	for ; u != nil; u = u.Wrapper {
		if u.Placed && inside[u.Start] != nil {
			return true
		}
	}
	return false
}

// environment matches a variable that may well hold a secret, which a sandbox would leave out.
var environment = regexp.MustCompile(`\$\{?[!#]?([A-Z_]|\w*(?i:token|secret|passw|api_?key))`)

// standsAlone reports whether all that a command does is done by its program, so that
// the shell around it need not be confined. In a line that uses the environment, any
// value that the shell fills in may have come from there.
func standsAlone(u *shell.Unit, usesEnvironment bool) bool {
	filledIn := strings.Contains(u.Path+strings.Join(u.Sets, " "), "$") || u.Input != nil && u.Input.Unknown ||
		slices.ContainsFunc(u.Words, func(w shell.Word) bool { return w.Unknown && strings.ContainsAny(strings.Join(w.Values(), " "), "$`") })
	return u.Unreadable == "" && !u.IsBuiltin() && (!usesEnvironment || !filledIn)
}

// reachesEverywhere reports whether no rule keeps a call from any host.
func (p *Policy) reachesEverywhere(l ruleset.Lifts) bool {
	if p.limits.Bars(protocol.Reaches) {
		l = ruleset.Lifts{}
	}
	passes := func(rule *ruleset.Rule) bool {
		return l.Lift(rule, p.home, ruleset.Query{Surface: protocol.Surface(protocol.Reaches)}, ruleset.Value{Text: access.Any}).Action == protocol.Allow
	}
	for _, set := range p.sets {
		rules := set.HostRules()
		if len(rules) == 0 && set != p.managed && !l.Yolo || slices.ContainsFunc(rules, func(rule *ruleset.Rule) bool { return !passes(rule) }) {
			return false
		}
	}
	return true
}
