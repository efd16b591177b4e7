package logview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// shortID is how much of the end of an id is shown. The end of a ULID is random,
// and commands take it in place of the whole.
const shortID = 8

// Short returns the end of an id.
func Short[ID ~string](id ID) string { return string(id[max(0, len(id)-shortID):]) }

// Routine reports whether e is bookkeeping that a person reading the log would
// skip: its substance shows in another event, or it has none.
func Routine(e *events.Event) bool {
	switch data := e.Data.(type) {
	case events.IntentReceived, events.Checkpoint, events.NotifyHandled:
		return true
	case events.Erased:
		return e.Type != events.TypeDecisionMade
	case events.SessionOpened:
		return data.OneCall
	case events.SessionClosed:
		return data.Cause == events.CauseExpired
	}
	return false
}

// Line returns an event on one line that is safe for a terminal: when, in which
// session, the end of its call's id, and what happened.
func Line(e *events.Event, zone *time.Location) string {
	word, detail := Describe(e, zone)
	return visible.Line(fmt.Sprintf("%s  %-14s  %-8s  %-7s  %s", e.At.In(zone).Format(time.DateTime),
		sessionLabel(e.Ref()), cmp.Or(Short(e.Intent), "-"), word, detail))
}

func sessionLabel(ref events.SessionRef) string {
	const width = 14
	name := []rune(cmp.Or(string(ref.Short()), "-"))
	if len(name) > width { // a subagent's id differs from its parent's at the end
		return string(name[:8]) + "…" + string(name[len(name)-(width-9):])
	}
	return string(name)
}

// Describe returns one word for an event and a phrase about it, as raw text.
func Describe(e *events.Event, zone *time.Location) (word, detail string) {
	until := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return " until " + t.In(zone).Format(time.DateTime)
	}
	switch d := e.Data.(type) {
	case events.DecisionMade:
		return strings.ToUpper(d.Result.String()), d.Summary + "  (" + Why(d) + ")"
	case events.IntentReceived:
		return "call", d.Tool + " in " + d.CWD
	case events.AskOpened:
		if d.Lifted {
			return "review", d.Summary + "  (yolo allows it, unless a link denies it)"
		}
		if d.Held != nil {
			return "asks", d.Summary + "  (yolo holds it back for " + Kinds(d.Held) + ")"
		}
		return "asks", d.Summary
	case events.LinkRuled:
		said := fmt.Sprintf("%s said %s after %.0f ms", d.Link, d.Verdict, d.DurationMS)
		if d.Tokens != (protocol.Tokens{}) {
			said += fmt.Sprintf(" (%d tokens in, %d out)", d.Tokens.Input, d.Tokens.Output)
		}
		return "link", joined(": ", said, d.Note, d.Reason)
	case events.AskOffered:
		return "offered", offeredAt(d)
	case events.CallReported:
		return "ran", "it was approved in the host's own prompt"
	case events.SessionOpened:
		return "session", joined(", ", "opened", d.Host, after("agent ", d.Agent), after("in ", d.Root), after("on ", d.Machine), after("under ", string(d.Parent.Short())))
	case events.SessionIdle:
		return "session", "idle"
	case events.SessionClosed:
		return "session", "closed"
	case events.GrantAdded:
		return "grant", fmt.Sprintf("%s by %s: %s %q for the %s", Short(d.ID), e.Principal, d.Surface, d.Pattern, joined(" ", string(d.Scope), d.Project)) + until(d.ExpiresAt)
	case events.GrantRevoked:
		return "grant", fmt.Sprintf("%s ended (%s)", Short(d.ID), endedBy(d.Cause, e.Principal))
	case events.YoloArmed:
		return "yolo", "armed by " + string(e.Principal) + until(d.ExpiresAt) + after(", also for ", Kinds(d.Also))
	case events.YoloDisarmed:
		return "yolo", "disarmed (" + endedBy(d.Cause, e.Principal) + ")"
	case events.PolicyLoaded:
		return "policy", loaded(d)
	case events.PolicyTrusted:
		if len(d.Files) == 0 {
			return "policy", fmt.Sprintf("%s ended the trust in %s", e.Principal, d.Project)
		}
		return "policy", fmt.Sprintf("%s trusted %s", e.Principal, d.Project)
	case events.PrincipalAdded:
		return "creds", joined(", ", fmt.Sprintf("added %s (%s)", d.Name, d.Role), after("for ", string(d.For)), after("delegate of ", string(d.DelegateOf)),
			after("person ", string(d.Person)), after("unattended asks: ", string(d.Unattended))) + until(d.ExpiresAt)
	case events.PrincipalRenewed:
		return "creds", "renewed " + string(d.Name) + until(d.ExpiresAt)
	case events.PrincipalChanged:
		return "creds", fmt.Sprintf("%s set the unattended asks of %s to %s", e.Principal, d.Name, cmp.Or(d.Unattended, "the default"))
	case events.PrincipalRevoked:
		if e.Principal == d.Name && strings.HasPrefix(string(d.Name), string(protocol.InvitationOf(""))) {
			return "creds", fmt.Sprintf("%s was used", d.Name)
		}
		return "creds", fmt.Sprintf("%s revoked %s", e.Principal, d.Name)
	case events.Checkpoint:
		return "signed", fmt.Sprintf("events 1 to %d (%s)", d.Seq, d.Cause)
	case events.LogRestored:
		if d.Complete {
			return "log", "restored from an export, vouched complete"
		}
		return "log", "restored from an export; every grant, window, trust and remote principal ended"
	case events.Erased:
		return "erased", "(the data of this " + string(e.Type) + " was erased)"
	case events.LogErased:
		return "log", joined(": ", fmt.Sprintf("%s erased %s", e.Principal, erasedCalls(d)), d.Why)
	case events.LogDropped:
		return "log", fmt.Sprintf("retention drops the events through %d", d.Through) + map[bool]string{true: ", which are archived"}[d.Archived]
	case events.LogStart:
		return "log", fmt.Sprintf("starts here: retention dropped the events through %d", e.Seq)
	case events.NotifyHandled:
		return "notify", fmt.Sprintf("handled up to event %d", d.Through)
	}
	return "other", string(e.Type)
}

func erasedCalls(d events.LogErased) string {
	var names []string
	for _, owner := range d.Owners {
		names = append(names, "the calls of "+string(owner))
	}
	for _, ref := range d.Sessions {
		names = append(names, "the calls of session "+string(ref.Short()))
	}
	for _, id := range d.Calls {
		names = append(names, "the call "+Short(id))
	}
	return visible.Clip(strings.Join(names, ", "), 200)
}

// Why says in a few words how a decision came about.
func Why(d events.DecisionMade) string {
	why := string(d.Resolution)
	if d.By != protocol.Service {
		why += " by " + string(d.By)
	}
	if why += after(", held back from yolo for ", Kinds(d.Held)); d.Confined {
		why += ", confined"
	}
	if rule := Deciding(d.Resolution, events.StoredAccess{Surface: d.Surface, Pattern: d.Pattern, Origin: d.Origin}, d.Accesses); rule.Pattern != "" {
		why += fmt.Sprintf("; %s %s %q", rule.Origin, Section(rule.Surface, rule.Pattern), visible.Clip(rule.Pattern, 60))
	}
	return why
}

// Deciding returns the rule to name for a decision that reports own. Where an ask was
// lifted that is the one which asked, since an allow reports the tool's own rule.
func Deciding(resolution protocol.Resolution, own events.StoredAccess, accesses []events.StoredAccess) events.StoredAccess {
	if lifted := resolution == protocol.AutoApproved || resolution == protocol.SessionApproved; lifted && len(accesses) > 0 {
		return accesses[0]
	}
	return own
}

// Kinds lists kinds of effect.
func Kinds(kinds []protocol.EffectKind) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(kinds), "[]"), " ", ", ")
}

// Section says where in a policy the rule with this pattern stands: under the
// surface, or among the effects.
func Section(surface protocol.Surface, pattern string) string {
	if _, is := ruleset.NamedEffect(pattern); is {
		return "effect"
	}
	return string(surface)
}

// Rule says what met one access of a call.
func Rule(f events.StoredAccess) string {
	pattern := `"` + f.Pattern + `"`
	if _, is := ruleset.NamedEffect(f.Pattern); is && f.Origin != protocol.OriginSession {
		pattern = "the effect " + pattern
		if f.Origin != protocol.OriginYolo {
			pattern = "for " + pattern
		}
	}
	switch {
	case f.Pattern == "":
		return "no rule needed"
	case f.Origin == protocol.OriginSession:
		return "grant " + pattern
	case f.Origin == protocol.OriginYolo:
		return "yolo, where " + pattern + " asks"
	case f.Line > 0 && f.Origin != protocol.OriginPreset: // a preset is no file of the user's
		return fmt.Sprintf("%s rule %s, line %d", f.Origin, pattern, f.Line)
	}
	return fmt.Sprintf("%s rule %s", f.Origin, pattern)
}

func offeredAt(d events.AskOffered) string {
	switch d.Where {
	case events.AtSession:
		return fmt.Sprintf("to %s, at the terminal of session %s", d.To, d.Attached.Short())
	case events.AtOperator:
		return fmt.Sprintf("to %s, at a console", d.To)
	}
	return "to nobody: it waits for `authority attend` or `authority approve`"
}

func loaded(d events.PolicyLoaded) string {
	files := make([]string, len(d.Files))
	for i, file := range d.Files {
		if files[i] = file.Path; file.Problem != "" {
			files[i] += " (invalid)"
		}
	}
	return joined(" ", "loaded", string(d.Digest[:min(len(d.Digest), 12)]), after("for judge ", d.Judge)) + ": " + cmp.Or(strings.Join(files, ", "), "no files") +
		after("; limits: ", d.Limits.String())
}

func endedBy(cause events.Cause, by protocol.Principal) string {
	if cause == events.CauseManual {
		return "by " + string(by)
	}
	return string(cause)
}

func after(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// Resolutions lists those that a stored decision can have.
var Resolutions = []protocol.Resolution{
	protocol.PolicyAllow, protocol.PolicyDeny, protocol.InfrastructureAutoAllowed, protocol.SessionApproved,
	protocol.AutoApproved, protocol.GuardDenied, protocol.LinkApproved, protocol.LinkDenied, protocol.UserApproved,
	protocol.UserApprovedForSession, protocol.UserDenied, protocol.HostPrompt, protocol.Observed,
	protocol.ConfirmationUnavailable, protocol.TimedOut, protocol.Cancelled,
}
