package decide

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// ErrNoCall says that an ask cannot be judged again until its asker repeats it:
// the log holds it without its secrets, or the policy needs new facts.
var ErrNoCall = errors.New("the ask's agent has not repeated it yet")

// rejudge is the start of every way to allow an open ask. It settles the ask if
// its time is up, or the policy has come to deny it or to name other approvers, and
// reports whether the caller may go on.
func (t *turn) rejudge(ask *projection.OpenIntent, call *ExaminedIntent) (j judged, open bool, err error) {
	if t.overdue(ask) {
		t.timeOut(ask)
		return judged{}, false, nil
	}
	if call == nil {
		return judged{}, false, ErrNoCall
	}
	if !sameFacts(ask, call) {
		return judged{}, false, ErrStale
	}
	j.call = call
	if j.session, j.verdict, err = t.judge(&call.ExaminedQuery); err != nil {
		return judged{}, false, err
	}
	if j.verdict.Action == protocol.Deny {
		t.concludeByPolicy(j)
	}
	return j, j.verdict.Action != protocol.Deny && !t.withdrawn(ask, &j.verdict), nil
}

// Rejudge settles an open ask that a new grant, window or policy decides.
type Rejudge struct{ Call *ExaminedIntent }

func (c Rejudge) decide(t *turn) error {
	ask := t.state.Calls[c.Call.ID()]
	if ask == nil {
		return nil
	}
	j, open, err := t.rejudge(ask, c.Call)
	if open && settles(j.verdict, ask.LinksLeft()) {
		t.concludeByPolicy(j)
	}
	return err
}

// LinkRuling is what came of asking a link.
type LinkRuling struct {
	Call *ExaminedIntent
	events.LinkRuled
	// Shown is the accesses that the link was given, and Told what it was told
	// could be taken back.
	Shown []protocol.Access
	Told  protocol.Undo
}

func (c LinkRuling) decide(t *turn) error {
	ask := t.state.Calls[c.Call.ID()]
	if ask == nil || !slices.Contains(ask.LinksLeft(), c.Link) {
		return nil
	}
	j, open, err := t.rejudge(ask, c.Call)
	if !open {
		return err
	}
	ruled := c.LinkRuled
	if why := c.powerless(t, t.beforeYolo(j)); why != "" && ruled.Verdict != protocol.VerdictDefer {
		ruled.Verdict, ruled.Note = protocol.VerdictDefer, fmt.Sprintf("it said %s, but %s", c.Verdict, why)
	}
	masked := c.Call.masker.Text(c.Reason)
	ruled.Reason = visible.Clip(masked, reasonLength/2)
	about := onCall(c.Link, ask.Session, ask.ID)
	about.Redacted = masked != c.Reason
	t.emitMasked(c.Call.masker, about, ruled)

	switch ruled.Verdict {
	case protocol.VerdictAllow:
		t.conclude(j, c.Link, protocol.Allow, protocol.LinkApproved, ruled.Reason)
	case protocol.VerdictDeny:
		t.conclude(j, c.Link, protocol.Deny, protocol.LinkDenied, refusal(fmt.Sprintf("The reviewer %q", c.Link), ruled.Reason))
	}
	return nil
}

// powerless says why the link's verdict cannot count, or "".
func (c LinkRuling) powerless(t *turn, v judge.Verdict) string {
	switch link := t.state.Principals[c.Link]; {
	case link.Role != protocol.RoleLink || !link.Live(t.now):
		return "its credentials have ended"
	case !slices.Contains(chainOf(c.Call), c.Link):
		return "the policy no longer names it"
	case c.Verdict != protocol.VerdictAllow:
		return ""
	case v.PersonOnly:
		return "only a person may allow this call"
	case v.PathAsks:
		return "a link may not allow a path that asks"
	case !c.sawAll(v):
		return "it was not shown every access that asks"
	case !c.Told.Covers(c.Call.found.Undo()):
		return "less of the call can be taken back than it was told"
	}
	return ""
}

// sawAll is false if there were too many accesses to list, or if one has come
// to ask since, as when a grant ends. A link may rule by that list alone.
func (c LinkRuling) sawAll(v judge.Verdict) bool {
	for _, asking := range v.Asking {
		if !slices.ContainsFunc(c.Shown, func(a protocol.Access) bool { return a.Surface == asking.Surface && a.Value == asking.Value }) {
			return false
		}
	}
	return true
}

func refusal(who, reason string) string {
	if strings.TrimSpace(reason) == "" {
		return who + " denied this call. Do not retry it: choose another way, or ask the user what they want."
	}
	return who + " denied this call: " + reason
}

// Offered records that a terminal has acknowledged an ask.
type Offered struct {
	ID protocol.IntentID
	events.AskOffered
}

func (c Offered) decide(t *turn) error {
	if ask := t.state.Calls[c.ID]; ask != nil {
		t.offer(ask, c.AskOffered)
	}
	return nil
}

func (t *turn) offer(ask *projection.OpenIntent, data events.AskOffered) {
	about := onCall(protocol.Service, ask.Session, ask.ID)
	about.Redacted, data.Summary, data.WaitsFor = ask.Redacted, ask.Ask.Summary, ask.Ask.WaitsFor
	t.add(about, data)
}

// Unattended ends the chain of an ask that no terminal takes: in the host's own
// prompt, in a denial, or by waiting.
type Unattended struct {
	Call *ExaminedIntent
	// Queued says that it is known to be waiting already.
	Queued bool
}

func (c Unattended) decide(t *turn) error {
	ask := t.state.Calls[c.Call.ID()]
	if ask == nil {
		return nil
	}
	j, open, err := t.rejudge(ask, c.Call)
	switch {
	case !open:
	case j.verdict.Action == protocol.Allow:
		t.concludeByPolicy(j)
	case !t.queues(j):
		t.concludeUnattended(j)
	case !c.Queued:
		t.offer(ask, events.AskOffered{Where: events.AtQueue})
	}
	return err
}

// Cancel ends an open ask: withdrawn by its principal, or, when By is the
// service, left by an asker that has gone.
type Cancel struct {
	By protocol.Principal
	ID protocol.IntentID
}

func (c Cancel) decide(t *turn) error {
	ask := t.state.Calls[c.ID]
	decided, known := t.state.Decided.Find(c.ID)
	switch {
	case ask != nil && (c.By == protocol.Service || c.By == ask.Session.Principal):
		t.deny(c.By, ask, protocol.Cancelled, "The agent stopped waiting before anyone answered.")
	case !known || c.By != protocol.Service && c.By != decided.Owner:
		return fail.NotFound("no ask of yours has the id %.40q", c.ID)
	}
	return nil
}

// maskerOf returns the call's own masker, which knows the secrets in it, or the
// general one if the real call is not known.
func (t *turn) maskerOf(call *ExaminedIntent) *redact.Masker {
	if call == nil {
		return t.masker
	}
	return call.masker
}
