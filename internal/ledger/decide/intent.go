package decide

import (
	"bytes"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// Intent is a tool call, sent for the first time or again. Afterwards its id is
// either decided or an open ask.
type Intent struct {
	Call *ExaminedIntent
	// Attended says that some terminal is attached, so an ask may find one.
	Attended bool
	// Full says that its principal's open asks are at MaxOpenAskBytes.
	Full bool
}

func (c Intent) decide(t *turn) error {
	call := c.Call
	if decided, ok := t.state.Decided.Find(call.ID()); ok {
		if !decided.IsOf(call.received.Digest) {
			return t.reused(call)
		}
		return nil
	}
	ask := t.state.Calls[call.ID()]
	if ask != nil && ask.Received.Digest != call.received.Digest {
		return t.reused(call)
	}
	p, verdict, err := t.judge(&call.ExaminedQuery)
	if err != nil {
		return err
	}
	if ask != nil {
		t.repeat(call, ask, p, verdict)
		return nil
	}

	t.open(call.by.Name, p)
	t.receive(call)
	j := judged{call, p, verdict}
	switch chain := chainOf(call); {
	case call.query.Observe:
		t.conclude(j, protocol.Service, verdict.Action, protocol.Observed, verdict.Reason)
	case settles(verdict, chain):
		t.concludeByPolicy(j)
	case len(chain) == 0 && !c.Attended && !t.queues(j), verdict.Approvers != nil && t.waitsFor(j) == nil:
		t.concludeUnattended(j)
	case c.Full:
		return fail.Invalid("the open asks of %q are at the limit of %d bytes; wait until some are answered", call.by.Name, MaxOpenAskBytes)
	default:
		return t.openAsk(j, chain)
	}
	return nil
}

// settles reports whether a verdict ends a call that these links have yet to see.
// Yolo stands in for the person alone: the links have their say first.
func settles(v judge.Verdict, links []protocol.Principal) bool {
	return v.Action != protocol.Ask && (v.Resolution != protocol.AutoApproved || len(links) == 0)
}

// reused refuses a call whose id another call has had. If it names no agent it may
// be a repeat, of a call that was then given its session's agent: its client is
// told that agent again.
func (t *turn) reused(call *ExaminedIntent) error {
	if session := t.state.Sessions[call.session]; session != nil && session.DefaultAgent != "" && call.query.Agent == "" {
		return &NeedError{Need: protocol.Need{Agent: session.DefaultAgent}}
	}
	return fail.Invalid("the id %s was used for another call; give each call an id of its own", call.ID())
}

// judged is a call, its session, and what the judge says of it at this moment.
type judged struct {
	call    *ExaminedIntent
	session sessionAfter
	verdict judge.Verdict
}

// judge is the one way to a verdict: for intents, queries, settling and replay.
func (t *turn) judge(e *ExaminedQuery) (sessionAfter, judge.Verdict, error) {
	if chosen, held := e.choose(t.state.Policy); !held || chosen != e.chosen {
		return sessionAfter{}, judge.Verdict{}, ErrStale
	}
	told := describe(&e.query.Intent, e.facts)
	told.OneCall = e.query.Session == ""
	p, err := t.locate(e.by, e.session, e.query.Parent, told)
	if err == nil {
		err = t.checkFixed(e, p)
	}
	if err != nil {
		return sessionAfter{}, judge.Verdict{}, err
	}
	// Only now is it sure that the root is the session's own.
	if need := e.found.CheckpointNeed(); need != nil {
		for _, ref := range p.line {
			need.Sessions = append(need.Sessions, ref.ID)
		}
		return sessionAfter{}, judge.Verdict{}, &NeedError{Need: protocol.Need{Checkpoint: need}}
	}
	return p, t.verdict(e, p), nil
}

func (t *turn) verdict(e *ExaminedQuery, p sessionAfter) judge.Verdict {
	v := e.found.Verdict(t.lifts(e, p))
	if v.Action == protocol.Ask && e.session.Principal != protocol.LocalAgent && e.policy.ManagedInvalid() {
		v.Approvers = append(v.Approvers, protocol.Approvers{}) // it may name approvers, so the call is left to those who can mend it
	}
	return v
}

// beforeYolo returns a verdict as links are shown it: with what yolo lifts still asking.
func (t *turn) beforeYolo(j judged) judge.Verdict {
	if j.verdict.Resolution != protocol.AutoApproved {
		return j.verdict
	}
	return j.call.found.WithoutYolo(t.lifts(&j.call.ExaminedQuery, j.session))
}

func (t *turn) lifts(e *ExaminedQuery, p sessionAfter) ruleset.Lifts {
	line, project := p.line, p.known.Project
	if e.query.Configured {
		line, project = nil, ""
	}
	lifts := t.state.Lifts(e.session.Principal, line, project, t.now)
	lifts.Digest = func(value string) string { return string(t.key.Digest([]byte(value))) }
	return lifts
}

// checkFixed sends the client back for the facts of its session's own root and
// agent, if it gathered them for others.
func (t *turn) checkFixed(e *ExaminedQuery, p sessionAfter) error {
	var need protocol.Need
	if e.query.Agent == "" {
		need.Agent = p.known.DefaultAgent
	}
	if p.known.Root != t.masker.Text(e.query.Root) {
		if t.state.Sessions[p.ref].RootRedacted {
			return fail.Invalid("session %q has another root, which the log does not hold because it looks like a secret; name that root", p.ref.ID)
		}
		need.Root = p.known.Root
	}
	if need.Root == "" && need.Agent == "" {
		return nil
	}
	return &NeedError{Need: need}
}

// repeat takes an open ask's request again. Its facts may have changed, and
// replay needs those that it is decided by.
func (t *turn) repeat(call *ExaminedIntent, ask *projection.OpenIntent, p sessionAfter, verdict judge.Verdict) {
	if t.overdue(ask) {
		t.timeOut(ask)
		return
	}
	if !sameFacts(ask, call) {
		t.receive(call)
	}
	if !t.withdrawn(ask, &verdict) && settles(verdict, ask.LinksLeft()) {
		t.concludeByPolicy(judged{call, p, verdict})
	}
}

func sameFacts(ask *projection.OpenIntent, call *ExaminedIntent) bool {
	return ask.Received.Facts == call.received.Facts || bytes.Equal(encode(ask.Received.Facts), encode(call.received.Facts))
}

func (t *turn) receive(call *ExaminedIntent) {
	about := onCall(call.by.Name, call.session, call.ID())
	about.Redacted = call.redacted
	t.add(about, call.received)
}

func (t *turn) openAsk(j judged, chain []protocol.Principal) error {
	call, open := j.call, 0
	if len(t.state.Calls) >= protocol.MaxOpenAsks {
		for _, other := range t.state.Calls {
			if other.Session.Principal == call.by.Name {
				open++
			}
		}
	}
	if open >= protocol.MaxOpenAsks {
		return fail.Invalid("%q is at the limit of %d open asks; wait until some are answered", call.by.Name, protocol.MaxOpenAsks)
	}
	accesses, masked := storedAccesses(call.masker, askingOf(t.beforeYolo(j)))
	about := onCall(protocol.Service, call.session, call.ID())
	effects, maskedEffects := redact.Value(call.masker, j.verdict.Effects)
	about.Redacted = masked || maskedEffects || call.redacted
	t.add(about, events.AskOpened{
		Summary: call.summary, Accesses: accesses, Effects: clipped(effects),
		PersonOnly: j.verdict.PersonOnly, Lifted: j.verdict.Action == protocol.Allow, Held: j.verdict.Held, Chain: chain,
		Approvers: j.verdict.Approvers, WaitsFor: t.waitsFor(j), Undo: call.found.Undo(),
		ExpiresAt: t.now.Add(time.Duration(t.state.Policy.Settings().AskTimeoutMS) * time.Millisecond),
	})
	return nil
}

// queues reports whether an ask that no terminal takes stays open. One that a window
// holds back would only use up the window, since its user is away. One with approvers
// waits in place of the host's prompt, whose answer would not count.
func (t *turn) queues(j judged) bool {
	inPlaceOfPrompt := j.call.query.CanPrompt && t.state.Principals[j.call.by.Name].Unattended != events.UnattendedDeny
	wanted := j.verdict.Held == nil && (j.call.query.Wait || t.state.Waits(j.session.line) || inPlaceOfPrompt)
	return (!j.call.query.CanPrompt || j.verdict.Approvers != nil) && (wanted || t.state.WaitsUnattended(j.call.by.Name))
}

// Query returns the ruling on an examined query. Its errors are those of Decide.
func (d *Decider) Query(s *projection.State, e *ExaminedQuery, now time.Time) (_ protocol.Ruling, err error) {
	defer survive(&err)
	t := &turn{Decider: d, state: s, now: s.Now(now)}
	_, v, err := t.judge(e)
	if err != nil {
		return protocol.Ruling{}, err
	}
	return protocol.Ruling{Action: v.Action, Surface: v.Surface, Pattern: v.Pattern, Origin: v.Origin, Reason: v.Reason}, nil
}

// Verdict returns what the judge says of a call in s, and whether all the policy
// text that bears on it is known. Its errors are those of Decide.
func (d *Decider) Verdict(s *projection.State, c *ExaminedIntent, now time.Time) (verdict judge.Verdict, whole bool, err error) {
	defer survive(&err)
	t := &turn{Decider: d, state: s, now: s.Now(now)}
	_, verdict, err = t.judge(&c.ExaminedQuery)
	return verdict, c.policy.whole, err
}
