package judge

import (
	"slices"

	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// Kind says what sort of thing in a call an access stands for.
type Kind string

// The kinds.
const (
	KindPath           Kind = "path"
	KindRedirect       Kind = "redirect"
	KindWorkdir        Kind = "working directory"
	KindUnknownPlace   Kind = "unknown place"
	KindInfrastructure Kind = "infrastructure" // a read outside the root that needs no rule
	KindTool           Kind = "tool"
	KindCommand        Kind = "command"
	KindWrapper        Kind = "wrapper" // a wrapper or assignment, which needs no allow
	KindOpaque         Kind = "opaque command"
	KindAssignment     Kind = "assignment" // one that changes what its command runs
	KindEffect         Kind = "effect"
	KindInner          Kind = "inner command" // one that only the catalogue sees
	KindSearch         Kind = "searched file"
	KindSandbox        Kind = "sandbox"
	KindGuard          Kind = "guard"
	KindUnseen         Kind = "unseen files"
	KindInvalidFile    Kind = "invalid policy"
)

var pathKinds = [...]Kind{
	access.Argument: KindPath, access.Word: KindPath, access.Redirect: KindRedirect,
	access.Workdir: KindWorkdir, access.UnknownPlace: KindUnknownPlace,
}

// JudgedAccess is one access and its answer.
type JudgedAccess struct {
	Kind    Kind
	Surface protocol.Surface
	Value   string
	Action  protocol.Action
	// Pattern and Origin are the rule's, or those of what lifted its ask.
	Pattern string
	Origin  protocol.Origin
	// Rule is nil if the access needed none and met none.
	Rule *ruleset.Rule
	// Effect is set if the access stands for one.
	Effect protocol.Effect
	// Confined says that a sandbox settles it.
	Confined bool
}

// Verdict is the answer to a call. Its zero value denies.
type Verdict struct {
	Action protocol.Action
	// Resolution is empty for an ask, which is not yet resolved.
	Resolution protocol.Resolution
	// Surface, Value, Pattern and Origin are those of the access that decided.
	Surface protocol.Surface
	Value   string
	Pattern string
	Origin  protocol.Origin
	// Reason tells the model why the call is denied or asks, and what would help.
	Reason string
	// Grants has the ids of the grants that lifted an ask.
	Grants   []string
	Accesses []JudgedAccess

	// Effects is what the call does.
	Effects []protocol.Effect
	// LacksArgument says that a rule or a grant names an argument whose value was left out.
	LacksArgument bool
	// Checkpoint is the one behind which the call would run, or nil.
	Checkpoint *protocol.Checkpoint
	// Sandbox is set if the call is allowed only confined.
	Sandbox *protocol.Sandbox

	// The rest is set only for an ask.
	// Held has the kinds of effect for which a yolo window does not lift it.
	Held []protocol.EffectKind
	// Asking lists the accesses that ask. One has no Grants if only a person may allow it.
	// None has any if there are Approvers, or if the limits let no grant cover one of them.
	Asking []protocol.Access
	// PersonOnly says that the managed file asks, a policy file is invalid, an opaque
	// command seems to hold a denied one, the call's files are too many to look at, or the
	// guard cannot follow the line's directories: no link, grant or yolo allows the call.
	PersonOnly bool
	// Approvers has an entry for each rule that says who may allow the call.
	Approvers []protocol.Approvers
	// PathAsks says that an access on path or external_directory asks, which a
	// link may not allow.
	PathAsks bool
}

// Suggestion returns the first grant to offer for an ask, if there is one.
func (v *Verdict) Suggestion() (protocol.GrantPattern, bool) {
	if len(v.Asking) == 0 || len(v.Asking[0].Grants) == 0 || v.Origin == protocol.OriginManaged {
		return protocol.GrantPattern{}, false
	}
	return v.Asking[0].Grants[0], true
}

// Verdict answers the case under the grants and yolo in force.
func (c *Case) Verdict(l ruleset.Lifts) Verdict {
	l.Yolo = l.Yolo || c.policy.trusted.YoloMode()
	v := c.verdict(l)
	v.LacksArgument = c.lacksArgument(l)
	if v.Effects = c.Effects(); v.Action != protocol.Deny {
		v.Checkpoint = c.call.Checkpoint
	}
	return v
}

// WithoutYolo answers the case as if neither a window nor yoloMode lifted its asks.
func (c *Case) WithoutYolo(l ruleset.Lifts) Verdict {
	l.Yolo = false
	return c.verdict(l)
}

func (c *Case) verdict(l ruleset.Lifts) Verdict {
	if c.trip != nil && c.policy.guard.On(l.Yolo) {
		return c.guardVerdict()
	}
	if (len(c.maybeDirDenies) > 0 || c.call.Unfollowed != "") && c.policy.guard.On(l.Yolo) {
		c = c.withMaybeDirs()
	}
	if len(c.hiddenDenies) > 0 {
		c = c.withHiddenDenies(c.lifter(l))
	}
	lifter := c.lifter(l)
	v := c.answers(&lifter)
	held := c.confineOrHold(&v, &lifter)
	if len(held) > 0 && v.Action != protocol.Deny { // a window lifts all of a call or none
		l.Yolo = false
		lifter = c.lifter(l)
		v = c.answers(&lifter)
		v.Held = heldKinds(held)
	}
	deciding := c.deciding(&v)
	if v.Held != nil && v.Accesses[deciding].Origin != protocol.OriginManaged {
		deciding = held[0].check
	}
	v.Surface, v.Origin = protocol.Surface(c.call.Tool), protocol.OriginBuiltin
	if deciding >= 0 {
		f := &v.Accesses[deciding]
		v.Surface, v.Value, v.Pattern, v.Origin = f.Surface, f.Value, f.Pattern, f.Origin
	}
	switch {
	case v.Action == protocol.Deny:
		v.Resolution, v.Reason = protocol.PolicyDeny, c.reason(&v, deciding)
	case v.Action == protocol.Ask:
		c.listAsks(&v)
		if v.Reason = c.reason(&v, deciding); v.Held != nil && !v.PersonOnly {
			v.Reason = c.heldReason(held[0])
		}
	case len(lifter.byYolo) > 0:
		v.Resolution = protocol.AutoApproved
	case len(v.Grants) > 0:
		v.Resolution = protocol.SessionApproved
	case c.exempted:
		v.Resolution = protocol.InfrastructureAutoAllowed
	default:
		v.Resolution = protocol.PolicyAllow
	}
	return v
}

// answers returns a verdict that has only its accesses, their strictest action and its grants.
func (c *Case) answers(l *lifter) Verdict {
	v := Verdict{Accesses: make([]JudgedAccess, 0, len(c.checks)+len(c.policy.invalid))}
	for l.at = range c.checks {
		v.Accesses = append(v.Accesses, l.answer(&c.checks[l.at]))
	}
	for _, file := range c.policy.invalid {
		v.Accesses = append(v.Accesses, c.invalidAccess(file))
	}
	v.Action, v.Grants = strictest(v.Accesses), l.used
	return v
}

func strictest(accesses []JudgedAccess) protocol.Action {
	action := protocol.Allow
	for i := range accesses {
		action = min(action, accesses[i].Action)
	}
	return action
}

// confineOrHold has a sandbox settle what it can of v, if that leaves nothing to ask.
// It returns what the guard holds back from a window.
func (c *Case) confineOrHold(v *Verdict, l *lifter) (held []hold) {
	window := l.Yolo && c.policy.guard.On(true) && !c.policy.trusted.YoloMode()
	if !window && !c.canConfine {
		return nil
	}
	var settled []int
	var wanted []*access.Effect
	var lifted []hold
	rest := protocol.Allow
	for i := range v.Accesses {
		f, e := &v.Accesses[i], (*access.Effect)(nil)
		if i < len(c.checks) {
			e = c.confinable(&c.checks[i], f)
		}
		if window && i < len(c.checks) && (f.Action == protocol.Ask || l.byYolo[i]) {
			back, confined := c.sift(i, l.Also)
			if barred := c.barred(&c.checks[i]); barred != nil && e == nil {
				back = slices.Insert(back, 0, hold{check: i, effect: barred})
			}
			held, lifted = append(held, back...), append(lifted, confined...)
		}
		if e == nil || l.byYolo[i] && c.worksOnlyOutside(e.By) {
			rest = min(rest, f.Action)
		} else {
			settled, wanted = append(settled, i), append(wanted, e)
		}
	}
	for _, h := range lifted {
		if !slices.Contains(wanted, h.effect) {
			wanted = append(wanted, h.effect)
		}
	}
	if len(held) > 0 || len(wanted) == 0 || rest != protocol.Allow {
		return held
	}
	if v.Sandbox = c.sandboxFor(wanted, l.Lifts); v.Sandbox == nil {
		return slices.DeleteFunc(lifted, func(h hold) bool { return slices.Contains(l.Also, h.effect.Kind) })
	}
	for _, i := range settled {
		f := &v.Accesses[i]
		f.Action, f.Origin, f.Confined = protocol.Allow, f.Rule.Origin, true
		delete(l.byYolo, i)
	}
	v.Action = protocol.Allow
	return nil
}

// invalidAccess is the ask of a file that cannot be read. It passes through no
// lifter: the file may have held a deny.
func (c *Case) invalidAccess(file *ruleset.File) JudgedAccess {
	surface := protocol.Surface(c.call.Tool)
	if c.call.Line != nil {
		surface = ruleset.Bash
	}
	rule := &ruleset.Rule{
		Surface: surface, Pattern: access.Any, Action: protocol.Ask, Reason: file.Err.Error(),
		Origin: file.Source.Scope, File: file.Source.Path, Line: file.Err.Line, Position: -1,
	}
	return JudgedAccess{
		Kind: KindInvalidFile, Surface: surface, Value: file.Source.Path,
		Action: protocol.Ask, Pattern: rule.Pattern, Origin: rule.Origin, Rule: rule,
	}
}

// deciding returns the index of the finding to report, or -1 if there is none.
func (c *Case) deciding(v *Verdict) int {
	best, bestRank := -1, 0
	for i := range v.Accesses {
		f, rank := &v.Accesses[i], 1
		switch {
		case f.Action != v.Action:
			continue
		case v.Action != protocol.Allow:
			if f.Origin == protocol.OriginManaged && f.Kind != KindInvalidFile {
				return i
			} else if f.Effect.Kind.Final() {
				rank = 2
			}
		case f.Confined, c.checks[i].own && f.Rule != nil && v.Sandbox == nil:
			return i
		case c.checks[i].own:
			rank = 2
		}
		if rank > bestRank {
			best, bestRank = i, rank
		}
	}
	return best
}

func (c *Case) listAsks(v *Verdict) {
	type key struct {
		surface, grantOn protocol.Surface
		value, pattern   string
	}
	seen := map[key]bool{}
	v.PersonOnly, v.Approvers = len(c.hiddenDenies) > 0, c.approvers()
	grantable := v.Approvers == nil
	for i := range c.checks {
		grantable = grantable && (v.Accesses[i].Action != protocol.Ask || c.barred(&c.checks[i]) == nil)
	}
	for i := range v.Accesses {
		f := &v.Accesses[i]
		if f.Action != protocol.Ask {
			continue
		}
		ask := protocol.Access{Surface: f.Surface, Value: f.Value, Pattern: f.Pattern, Origin: f.Origin}
		id := key{surface: f.Surface, value: f.Value}
		if f.Origin == protocol.OriginManaged || f.Kind == KindInvalidFile || f.Kind == KindGuard || f.Kind == KindUnseen {
			v.PersonOnly = true
		} else if grantable {
			ask.Grants = c.suggest(&c.checks[i], f.Rule)
			ask.Suggest = ask.Grants[0].Pattern
			id.grantOn, id.pattern = ask.Grants[0].Surface, ask.Suggest
		}
		if v.PathAsks = v.PathAsks || hasDirections(f.Surface); !seen[id] {
			seen[id], v.Asking = true, append(v.Asking, ask)
		}
	}
}
