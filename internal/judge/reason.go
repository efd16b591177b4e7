package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/judge/effects"
	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// maxQuoted bounds a value in a reason, which is read by a model that already
// has the whole call.
const maxQuoted = 160

// reason explains a deny or an ask, given the index of the finding that decided.
func (c *Case) reason(v *Verdict, deciding int) string {
	invalid := slices.IndexFunc(v.Accesses, func(f JudgedAccess) bool { return f.Kind == KindInvalidFile })
	if v.Action == protocol.Ask && invalid >= 0 {
		return fmt.Sprintf("A policy file is invalid, so every call needs a person's approval until the user mends it: %s",
			v.Accesses[invalid].Rule.Reason)
	}
	k, rule := &c.checks[deciding], v.Accesses[deciding].Rule
	if k.kind == KindGuard {
		return fmt.Sprintf("The line may be in more directories than the guard can check when it gets to %s, so only a person can approve it. "+
			"Split it up, or put each `cd` in a subshell or give it an absolute path.", quote(c.call.Unfollowed))
	}
	if k.search != nil {
		return c.searchReason(k, rule)
	}
	if k.kind == KindUnseen {
		return fmt.Sprintf("%s may reach more files than can be checked against the policy, so only a person can approve it. "+
			"Name fewer files at a time, or their folder.", quote(k.value))
	}
	subject := c.subject(k)
	if v.Action == protocol.Ask {
		advice := k.advice(rule)
		if barred := c.barred(k); v.Approvers != nil {
			advice = "Only " + protocol.AllOf(v.Approvers) + " can approve it, each time."
		} else if barred != nil && rule.Origin != protocol.OriginManaged {
			advice = fmt.Sprintf("The user can approve it, each time: no grant or yolo window may cover %s.", barred.Kind)
		}
		return fmt.Sprintf("%s needs approval under %s. %s", subject, describe(rule), advice)
	}
	why := "Do not try another way to do the same; if it is needed, ask the user to do it or to change the policy."
	if rule.Reason != "" {
		why = "The policy says: " + rule.Reason
	} else if rule.Origin == protocol.OriginManaged {
		why = "Do not try another way to do the same; if it is needed, tell the user."
	}
	return fmt.Sprintf("%s is denied by %s. %s", subject, describe(rule), why)
}

var verbs = [...]string{shell.ReadsAndWrites: "Access to", shell.Reads: "Reading", shell.Writes: "Writing to"}

// subject names an access at the start of a sentence.
func (c *Case) subject(k *check) string {
	value := quote(k.value)
	switch {
	case k.effect != nil:
		return c.effectSubject(k.effect)
	case k.kind == KindUnknownPlace:
		return fmt.Sprintf("%s %s, which could be anywhere,", verbs[k.path.Use], value)
	case k.path != nil:
		var notes []string
		if p := k.path; p.Resolved != p.Absolute && !p.BaseUnknown {
			notes = append(notes, "which leads to "+quote(p.Resolved))
		}
		if k.surface == ruleset.ExternalDirectory {
			notes = append(notes, "outside the project")
		}
		if len(notes) > 0 {
			value += ", " + strings.Join(notes, ", ") + ","
		}
		return verbs[k.path.Use] + " " + value
	case k.kind == KindOpaque:
		return fmt.Sprintf("The command %s cannot be judged by its text, as %s, and", value, clip(k.unit.Opaque))
	case k.kind == KindAssignment:
		return fmt.Sprintf("The command %s sets %s, which changes what it runs, and", value, clip(k.unit.Variable))
	case k.unit != nil:
		return "The command " + value
	case k.kind == KindSandbox:
		return "Running " + value + " outside the sandbox"
	case k.value == "*":
		return "The tool " + quote(string(k.surface))
	}
	return fmt.Sprintf("The tool %s, for %s,", quote(string(k.surface)), value)
}

// effectSubject names a command or a tool by what it does, at the start of a sentence.
func (c *Case) effectSubject(e *access.Effect) string {
	subject := "The tool " + quote(c.call.Tool)
	if by := e.By; by != nil {
		subject = "The command " + quote(by.Written())
	}
	shown := e.Shown(c.call.Root)
	if shown.Kind == effects.Names {
		shown.Kind = "lists"
	}
	return subject + ", which " + clip(shown.Describe(c.call.Root, c.call.Home)) + ","
}

// advice says what would spare the model an ask.
func (k *check) advice(rule *ruleset.Rule) string {
	switch {
	case rule.Origin == protocol.OriginManaged:
		return "Only a person can approve it, each time."
	case k.effect != nil && k.effect.Unsaved != "" && k.effect.Path != nil:
		return "There is no checkpoint to undo it by: " + clip(k.effect.Unsaved) + ". The user can approve it."
	case k.kind == KindUnknownPlace, k.path != nil && k.path.Absolute == "":
		return "Spell the path out, or have the user approve it."
	case k.surface == ruleset.ExternalDirectory:
		return "Stay inside the project, or have the user approve it."
	case k.surface == ruleset.Opaque:
		return "Write it as a plain command, or have the user approve it."
	case k.kind == KindSandbox:
		return "Run it in the sandbox, or have the user approve it."
	}
	return "The user can approve it, or allow it in the policy."
}

func describe(rule *ruleset.Rule) string {
	switch {
	case rule.Origin == protocol.OriginPreset:
		return fmt.Sprintf("the %s preset", rule.File)
	case rule.OnEffect && rule.CatchAll():
		return fmt.Sprintf("the %s policy's rule for the effect %s", rule.Origin, quote(string(rule.Surface)))
	case rule.Position < 0 && rule.Origin == protocol.OriginBuiltin:
		return "the default, since no rule matches"
	case rule.Position < 0:
		return fmt.Sprintf("the %s policy's default, since no rule matches", rule.Origin)
	case rule.Origin == protocol.OriginBuiltin:
		return fmt.Sprintf("the built-in %s rule", rule.Surface)
	}
	return fmt.Sprintf("the %s policy's %s rule %s", rule.Origin, clip(string(rule.Surface)), quote(rule.Pattern))
}

func quote(text string) string { return "`" + clip(text) + "`" }

// clip shortens a text, between words if it can: half of a secret would no longer
// be recognised as one, and so not be masked in the log.
func clip(text string) string {
	if len(text) <= maxQuoted {
		return text
	}
	end := strings.LastIndexAny(text[:maxQuoted], " \t\n")
	if end <= 0 {
		end = strings.LastIndexByte(text[:maxQuoted], '/') + 1
	}
	return text[:end] + "…"
}
