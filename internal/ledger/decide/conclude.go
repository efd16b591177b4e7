package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// decision returns the decision of a call that has just been judged, unmasked.
func (t *turn) decision(j judged, by protocol.Principal, result protocol.Action, resolution protocol.Resolution, reason string) events.DecisionMade {
	v := j.verdict
	data := events.DecisionMade{
		Result: result, Resolution: resolution, Reason: reason, By: by,
		Surface: v.Surface, Pattern: v.Pattern, Origin: v.Origin,
		Tool: j.call.received.Tool, Summary: j.call.summary, Effects: v.Effects, Held: v.Held,
	}
	if result != protocol.Deny && v.Checkpoint != nil {
		data.Checkpoint = v.Checkpoint.ID
	}
	if result == protocol.Allow {
		data.Confined, data.Sandbox = v.Sandbox != nil, v.Sandbox
	}
	data.Accesses, data.MoreAccesses = accessesOf(v)
	for _, id := range v.Grants {
		data.Grants = append(data.Grants, events.GrantID(id))
	}
	if windows := t.state.Covering(j.session.line, t.now); len(windows) > 0 {
		data.Window = windows[0].Session
	}
	return data
}

// record stores a decision. Texts are masked before they are clipped: half a
// secret would no longer be recognised.
func (t *turn) record(m *redact.Masker, about events.Subject, data events.DecisionMade) {
	data, masked := redact.Value(m, data)
	data.By, data.Policy = about.Principal, t.state.Policy.Own.Digest
	data.Reason = visible.Clip(data.Reason, reasonLength)
	data.Pattern, data.Effects = visible.Clip(data.Pattern, reasonLength), clipped(data.Effects)
	for i, f := range data.Accesses {
		data.Accesses[i].Value, data.Accesses[i].Pattern = visible.Clip(f.Value, valueLength), visible.Clip(f.Pattern, valueLength)
	}
	if ask := t.state.Calls[about.Intent]; ask != nil {
		data.WaitedMS = t.now.Sub(ask.OpenedAt).Milliseconds()
	}
	about.Redacted = about.Redacted || masked
	t.add(about, data)
}

func (t *turn) recordJudged(j judged, data events.DecisionMade) {
	about := onCall(data.By, j.call.session, j.call.ID())
	about.Redacted = j.call.redacted
	t.record(j.call.masker, about, data)
}

func (t *turn) conclude(j judged, by protocol.Principal, result protocol.Action, resolution protocol.Resolution, reason string) {
	t.recordJudged(j, t.decision(j, by, result, resolution, reason))
}

// concludeByPolicy settles a call that the judge allows or denies.
func (t *turn) concludeByPolicy(j judged) {
	t.conclude(j, protocol.Service, j.verdict.Action, j.verdict.Resolution, j.verdict.Reason)
	if j.verdict.Resolution == protocol.GuardDenied {
		t.trip(j.session.line)
	}
}

// concludeUnattended settles an ask that no terminal takes and that does not wait.
func (t *turn) concludeUnattended(j judged) {
	reason, grant := j.verdict.Reason, grantLine(j)
	if !strings.HasSuffix(reason, ".") && !strings.HasSuffix(reason, "?") { // it may end in a policy file's problem
		reason += "."
	}
	if ask := t.state.Calls[j.call.ID()]; ask != nil {
		for _, deferral := range deferrals(ask) {
			reason += " (" + visible.Line(visible.Clip(deferral.String(), summaryLength)) + ")"
		}
	}
	if j.verdict.Approvers != nil {
		t.conclude(j, protocol.Service, protocol.Deny, protocol.ConfirmationUnavailable, reason+t.unapproved(j))
		return
	}
	if j.call.query.CanPrompt {
		if grant != "" {
			reason += " To stop such prompts in this project: " + grant
		}
		t.conclude(j, protocol.Service, protocol.Ask, protocol.HostPrompt, reason)
		return
	}
	if j.verdict.Held != nil {
		reason += " The user is away, so it was not run. Do not look for another way to do it: carry on with other work, and list it in your final message."
		t.conclude(j, protocol.Service, protocol.Deny, protocol.ConfirmationUnavailable, reason)
		return
	}
	reason += " Nobody is there to approve it, so it was not run. Do without it, or ask the user to run `authority attend` and then try again."
	if grant != "" {
		reason += " The user can also allow such calls in this project with: " + grant
	}
	t.conclude(j, protocol.Service, protocol.Deny, protocol.ConfirmationUnavailable, reason)
}

// grantLine returns the commands that would grant all that a call asks, or ""
// if they would not help or would not fit in a sentence.
func grantLine(j judged) string {
	line := ""
	for _, p := range suggested(j.call.masker, askingOf(j.verdict)) {
		if line != "" {
			line += " && "
		}
		line += "authority grant " + shellquote.Word(string(p.Surface)) + " " + shellquote.Word(p.Pattern) + " --project"
		if owner := j.call.session.Principal; owner != protocol.LocalAgent {
			line += " --principal " + shellquote.Word(string(owner))
		}
		if p.Exact {
			line += " --exact"
		}
		if len(line) > valueLength || j.call.masker.Text(p.Pattern) != p.Pattern {
			return ""
		}
	}
	if j.verdict.PersonOnly {
		return ""
	}
	return line
}

// suggested returns the patterns that would grant every asking access. One that
// holds a secret beside a wildcard cannot be stored, so the value stands in.
func suggested(m *redact.Masker, asking []protocol.Access) []protocol.GrantPattern {
	var patterns []protocol.GrantPattern
	for _, access := range asking[:min(len(asking), MaxGrants)] {
		for _, p := range access.Grants {
			if isWildcard(p) && m.Text(p.Pattern) != p.Pattern {
				p.Pattern, p.Exact = access.Value, true
			}
			if checkPattern(p) == nil && !slices.Contains(patterns, p) {
				patterns = append(patterns, p)
			}
		}
	}
	return patterns
}

// denial returns the denial of an open ask. It needs no judge: nothing that
// has changed meanwhile could be stricter.
func denial(ask *projection.OpenIntent, resolution protocol.Resolution, reason string) events.DecisionMade {
	data := events.DecisionMade{
		Result: protocol.Deny, Resolution: resolution, Reason: reason, Tool: ask.Received.Tool, Summary: ask.Ask.Summary, Effects: ask.Ask.Effects,
		Held: ask.Ask.Held,
	}
	for i, a := range ask.Ask.Accesses[:min(len(ask.Ask.Accesses), maxAccesses)] {
		if i == 0 {
			data.Surface, data.Pattern, data.Origin = a.Surface, a.Pattern, a.Origin
		}
		data.Accesses = append(data.Accesses, events.StoredAccess{Surface: a.Surface, Value: a.Value, Action: protocol.Ask, Pattern: a.Pattern, Origin: a.Origin})
	}
	return data
}

func (t *turn) recordOpen(m *redact.Masker, by protocol.Principal, ask *projection.OpenIntent, data events.DecisionMade) {
	about := onCall(by, ask.Session, ask.ID)
	about.Redacted = ask.Redacted
	t.record(m, about, data)
}

func (t *turn) deny(by protocol.Principal, ask *projection.OpenIntent, resolution protocol.Resolution, reason string) {
	data := denial(ask, resolution, reason)
	if t.deniedBytes += len(encode(data.Accesses)) + len(encode(data.Effects)); t.deniedBytes > maxDeniedBytes {
		data.Accesses, data.MoreAccesses, data.Effects = nil, len(ask.Ask.Accesses), nil
	}
	t.recordOpen(t.masker, by, ask, data)
}

func (t *turn) overdue(ask *projection.OpenIntent) bool { return !t.now.Before(ask.Ask.ExpiresAt) }

func (t *turn) timeOut(ask *projection.OpenIntent) {
	waited := ask.Ask.ExpiresAt.Sub(ask.OpenedAt).Round(time.Millisecond)
	needs := "approval"
	if ask.Ask.WaitsFor != nil {
		needs = "the approval of " + protocol.AnyOf(ask.Ask.WaitsFor)
	}
	t.deny(protocol.Service, ask, protocol.TimedOut, fmt.Sprintf(
		"This call needs %s, and nobody answered within %v, so it was not run. The user may not have seen it: go on with other work, and mention it to them.", needs, waited))
}
