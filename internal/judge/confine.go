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
	if !c.canConfine || len(c.hiddenDenies) > 0 || len(wanted) > maxEffects ||
		c.call.Checkpoint == nil && slices.ContainsFunc(wanted, func(e *access.Effect) bool { return e.Kind != protocol.Reads }) {
		return nil
	}
	box := &protocol.Sandbox{Network: c.policy.reachesEverywhere(l)}
	inside, alone := map[int]*shell.Unit{}, true
	for _, e := range wanted {
		u := placedUnit(e.By)
		if alone = alone && u != nil && standsAlone(u) && (e.Path == nil || e.Word >= 0 || e.Search != nil); u != nil {
			inside[u.Start] = u
		}
	}
	better, needed, clash := c.outsiders(wanted, inside, box.Network)
	background := slices.ContainsFunc(c.call.Line.Units, func(u *shell.Unit) bool { return u.InBackground })
	switch {
	case clash:
		return nil
	case alone && (better || needed || background):
		text := ""
		for start, u := range inside {
			if u.InBackground && !box.Network { // nothing could reach what it serves
				return nil
			}
			if text += " " + u.Spelled(); !within(u.Wrapper, inside) {
				box.At = append(box.At, start)
			}
		}
		if slices.Sort(box.At); !box.Network && (c.inBackground || loopback.MatchString(text)) {
			return nil
		}
	case needed || background || !box.Network && (c.inBackground || loopback.MatchString(c.call.Command)):
		return nil
	}
	return box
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
			needed, clash = true, clash || enclosed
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
var environment = regexp.MustCompile(`\$\{?[!#]?[A-Z_]`)

// standsAlone reports whether all that a command does is done by its program, so
// that the shell around it need not be confined.
func standsAlone(u *shell.Unit) bool {
	return u.Unreadable == "" && !u.IsBuiltin() && !environment.MatchString(u.Spelled())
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
