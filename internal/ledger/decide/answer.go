package decide

import (
	"cmp"
	"slices"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// Answer is a person's answer to the ask that FindAsk found.
type Answer struct {
	By projection.Principal
	protocol.Answer
	// Call is nil if the asker has not been heard since a restart.
	Call *ExaminedIntent
	// GrantIDs holds fresh ULIDs, at least MaxGrants of them for a scope.
	GrantIDs []events.GrantID
	// Offered is where the person was shown the ask, if at a terminal. A quick
	// answer can reach the log before that has.
	Offered *events.AskOffered
}

// CheckAnswer says what is wrong with the body of an answer, if anything is.
func CheckAnswer(a protocol.Answer) error {
	switch a.Choice {
	case protocol.ChoiceAllow, protocol.ChoiceDeny:
		if len(a.Grants) > 0 || a.GrantForMS != 0 {
			return fail.Invalid("the answer %q grants nothing; to grant, answer session, tree or project", a.Choice)
		}
	case protocol.ChoiceSession, protocol.ChoiceTree, protocol.ChoiceProject:
		if len(a.Grants) > MaxGrants {
			return fail.Invalid("the answer has %d patterns; the limit is %d", len(a.Grants), MaxGrants)
		}
	default:
		return fail.Invalid("unknown answer %.40q: want allow, deny, session, tree or project", a.Choice)
	}
	if len(a.Reason) > maxPatternBytes {
		return fail.Invalid("the reason is %d bytes; the limit is %d", len(a.Reason), maxPatternBytes)
	}
	return checkName("nonce", a.Nonce)
}

func (c Answer) decide(t *turn) error {
	ask := t.state.Calls[c.ID]
	if ask == nil || !t.state.MaySee(c.By, ask) {
		return c.late(t)
	}
	if c.Choice != protocol.ChoiceDeny && !t.state.MayAllow(c.By, ask) {
		return fail.Refused("by managed.json this call waits for %s; you can only deny it", protocol.AnyOf(ask.Ask.WaitsFor))
	}
	if c.Offered != nil && !ask.Offered {
		t.offer(ask, *c.Offered)
	}
	if c.Choice == protocol.ChoiceDeny && !t.overdue(ask) {
		data := denial(ask, protocol.UserDenied, refusal("The user", c.Reason))
		data.Nonce = c.Nonce
		t.recordOpen(t.maskerOf(c.Call), c.By.Name, ask, data)
		return nil
	}
	j, open, err := t.rejudge(ask, c.Call)
	if !open {
		return err
	}
	data := t.decision(j, c.By.Name, protocol.Allow, protocol.UserApproved, c.Reason)
	data.Nonce = c.Nonce
	if c.Choice != protocol.ChoiceAllow {
		made, err := c.grant(t, ask, j)
		if err != nil {
			return err
		}
		if data.Grants = append(data.Grants, made...); len(made) > 0 {
			data.Resolution = protocol.UserApprovedForSession
			if c.By.Limited() && c.GrantForMS == 0 {
				data.GrantLimitMS = t.state.Policy.Limits().GrantMS
			}
		}
	}
	t.recordJudged(j, data)
	return nil
}

// grant makes the answer's grants. There may be none to make: a managed ask
// suggests no pattern, and is allowed this once.
func (c Answer) grant(t *turn, ask *projection.OpenIntent, j judged) ([]events.GrantID, error) {
	if !j.session.line.SeenBy(c.By) {
		return nil, fail.Refused("this is another person's agent: you may allow this one call, and grant it nothing")
	}
	to, err := t.grantee(c.By, j.call.session, protocol.Scope(c.Choice))
	if err != nil {
		return nil, err
	}
	if to.expiresAt, err = t.limitedEnd(c.By, "grant", c.GrantForMS, t.state.Policy.Limits().GrantMS); err != nil {
		return nil, err
	}
	patterns := c.Grants
	if len(patterns) == 0 {
		patterns = suggested(j.call.masker, stillAsking(ask, j))
	}
	ids := c.GrantIDs[:min(len(patterns), len(c.GrantIDs))]
	if len(ids) > 0 {
		t.prepare(c.By.Name, to)
	}
	for i, id := range ids {
		if err := t.grant(j.call.masker, events.Subject{Principal: c.By.Name, Intent: c.ID}, to, id, patterns[i]); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// stillAsking returns the accesses that ask and suggest what they did when the
// ask opened. A symlink changed since then must not turn the grant that the
// person read into one for another folder.
func stillAsking(ask *projection.OpenIntent, j judged) (same []protocol.Access) {
	stored, _ := storedAccesses(j.call.masker, askingOf(j.verdict))
	for i, access := range askingOf(j.verdict) {
		if slices.ContainsFunc(ask.Ask.Accesses, func(a protocol.Access) bool { return slices.Equal(a.Grants, stored[i].Grants) }) {
			same = append(same, access)
		}
	}
	return same
}

// late tells the loser of a race how the ask ended. A repeat of the answer that
// won is no loser.
func (c Answer) late(t *turn) error {
	decided, ok := t.state.Decided.Find(c.ID)
	switch {
	case !ok || !mayKnow(t.state, c.By, decided):
		return noAsk(c.ID)
	case c.Nonce != "" && decided.Nonce == c.Nonce && decided.By == c.By.Name:
		return nil
	}
	return fail.Conflict("ask %s is already settled: %s (%s, by %s)",
		c.ID, decided.Decision.Result, decided.Decision.Resolution, decided.By)
}

// mayKnow reports whether p may be told how a call ended.
func mayKnow(s *projection.State, p projection.Principal, decided projection.Recalled) bool {
	return p.Owns(decided.Owner) || decided.By == p.Name || s.Principals[decided.Owner].DelegateOf == p.For
}

// Settled returns the decision of a call that p may know of.
func Settled(s *projection.State, p projection.Principal, id protocol.IntentID) (protocol.Decision, bool) {
	decided, ok := s.Decided.Find(id)
	if !ok || !mayKnow(s, p, decided) {
		return protocol.Decision{}, false
	}
	return decided.Decision, true
}

// answered returns the ask that an earlier copy of a has settled, or "".
func answered(s *projection.State, p projection.Principal, a protocol.Answer) protocol.IntentID {
	for _, id := range s.Decided.Asks {
		if a.Nonce == "" || !Abbreviates(a.ID, id) {
			continue
		}
		if decided, _ := s.Decided.Find(id); decided.Nonce == a.Nonce && decided.By == p.Name {
			return id
		}
	}
	return ""
}

// FindAsk returns the whole id that a's abbreviates: that of one of p's open
// asks or, failing that, of one that was recently settled. An answer that is sent
// again finds the ask that it settled, though a newer one's id starts the same.
func FindAsk(s *projection.State, p projection.Principal, a protocol.Answer) (protocol.IntentID, error) {
	short := cmp.Or(answered(s, p, a), a.ID)
	seen := func(c *projection.OpenIntent) bool { return s.MaySee(p, c) }
	if ask := s.Calls[short]; ask != nil && seen(ask) {
		return short, nil
	}
	var found []protocol.IntentID
	for _, ask := range s.Asks(func(c *projection.OpenIntent) bool { return Abbreviates(short, c.ID) && seen(c) }) {
		found = append(found, ask.ID)
	}
	if len(found) == 0 {
		found = slices.DeleteFunc(slices.Clone(s.Decided.Asks), func(id protocol.IntentID) bool {
			_, known := Settled(s, p, id)
			return !Abbreviates(short, id) || !known
		})
	}
	switch _, settled := Settled(s, p, short); {
	case settled:
		return short, nil
	case len(found) == 0:
		return "", noAsk(short)
	case len(found) > 1:
		return "", fail.Invalid("%d asks have an id that starts or ends with %q; type more of it", len(found), short)
	}
	return found[0], nil
}

func noAsk(id protocol.IntentID) error {
	return fail.NotFound("no open ask has the id %.40q; see `authority asks`", id)
}
