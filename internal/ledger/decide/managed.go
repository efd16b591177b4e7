package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// This file holds people to the managed file: its limits, and its approvers.

// managed returns the managed file among files, or an empty one.
func (d *Decider) managed(files []events.PolicyFile) *ruleset.File {
	for _, file := range files {
		if file.Scope == protocol.OriginManaged {
			source, _ := d.source(&file)
			return ruleset.Parse(source)
		}
	}
	return &ruleset.File{}
}

// Strangers returns the approvers in the managed file for whom no operator has a live key.
func (d *Decider) Strangers(policy *projection.Policy, known projection.Principals, now time.Time) (names []protocol.Principal) {
	if policy.Own == nil {
		return nil
	}
	for _, rule := range d.managed(policy.Own.Files).Rules() {
		for _, who := range rule.WithApprovers(nil) {
			for _, name := range who.Names {
				if !slices.Contains(names, name) && known.WhoMay([]protocol.Approvers{{Names: []protocol.Principal{name}}}, "", now) == nil {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

// limitedEnd is after, for a window or a grant of by's that may last for limitMS.
// One with no length gets the longest.
func (t *turn) limitedEnd(by projection.Principal, what string, ms, limitMS int64) (time.Time, error) {
	if !by.Limited() || limitMS == 0 {
		return t.after(ms)
	}
	if ms > limitMS {
		return time.Time{}, fail.Refused(`the longest %s that you may make is %s, by "limits" in managed.json; name a shorter time, or ask a lead`,
			what, duration.Format(time.Duration(limitMS)*time.Millisecond))
	}
	return t.after(cmp.Or(ms, limitMS))
}

// checkCover refuses a window or a grant that names a kind of effect which none may cover.
func (t *turn) checkCover(what string, kind protocol.EffectKind) error {
	if t.state.Policy.Limits().Bars(kind) {
		return fail.Refused(`no %s may cover %s, by "limits" in managed.json; each such call needs an answer of its own`, what, kind)
	}
	return nil
}

// WaitsForOthers reports whether a verdict asks other people than an open ask was put to.
func WaitsForOthers(putTo []protocol.Approvers, v *judge.Verdict) bool {
	return v.Action == protocol.Ask && !slices.EqualFunc(putTo, v.Approvers, protocol.Approvers.Equal)
}

// withdrawn ends an ask whose approvers have changed, and reports whether it did. So
// those whom an open ask names are always those whom the policy names.
func (t *turn) withdrawn(ask *projection.OpenIntent, v *judge.Verdict) bool {
	changed := WaitsForOthers(ask.Ask.Approvers, v)
	if changed {
		t.deny(protocol.Service, ask, protocol.Cancelled, "Who may approve this call changed while it waited, so it was not run. Try it again.")
	}
	return changed
}

// waitsFor returns the people who could allow a call that has approvers.
func (t *turn) waitsFor(j judged) []protocol.Principal {
	return t.state.Principals.WhoMay(j.verdict.Approvers, j.call.session.Principal, t.now)
}

// unapproved is the reason for denying a call that none of its approvers is there for.
func (t *turn) unapproved(j judged) string {
	if people := t.waitsFor(j); people != nil {
		return " It needs the approval of " + protocol.AnyOf(people) + ", who is not there, so it was not run. " +
			"Do not look for another way to do it: carry on with other work, and tell the user."
	}
	return " It needs the approval of " + protocol.AllOf(j.verdict.Approvers) + ", and nobody with a live key is that, so it was not run. " +
		"If it joins several commands, give each a call of its own; otherwise tell the user."
}
