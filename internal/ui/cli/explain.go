package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/audit/story"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain ID",
		Short: "Tell the story of one call",
		Long: "Tell who made a call, which rule met each of its accesses, who answered, and which grant or\n" +
			"yolo window let it through. ID is the call's id, or a start or end of it that no other has.",
		Args: cobra.ExactArgs(1),
	}
	filter := addFilterFlags(cmd)
	return a.readsLog(cmd, func(ctx context.Context, log *source.Log) error {
		a.notePart(log)
		finder := story.NewFinder(cmd.Flags().Arg(0))
		_, err := log.Scan(ctx, func(e *events.Event) error {
			finder.Skip = !filter.Match(e)
			finder.Add(e)
			return nil
		})
		s, notFound := finder.Story()
		if notFound != nil && (err == nil || source.IsDamage(err)) {
			return errors.Join(notFound, err)
		}
		return showRead(a, s, err, func() { a.printStory(s) })
	})
}

func (a *app) printStory(s *story.Story) {
	t := a.newTable()
	t.row("call", string(s.ID))
	if s.Erased != nil {
		t.row("from", fmt.Sprintf("%s, in session %s, at %s", s.Principal, s.Session, stamp(s.At)))
		t.row("data", strings.TrimSuffix("erased"+describeAct("", s.Erased.Act)+": "+s.Erased.Why, ": "))
		t.flush()
		return
	}
	tellCall(t, s)
	if s.Ask != nil && s.Ask.WaitsFor != nil {
		t.row("needs", "the approval of "+protocol.AnyOf(s.Ask.WaitsFor))
	}
	tellDecision(t, s)
	for _, g := range s.Grants {
		t.row("grant", describeGrant(g, s.ID))
	}
	if w := s.Yolo; w != nil {
		t.row("yolo", fmt.Sprintf("a window over session %s%s%s", w.Session, describeAct(", armed", w.Act), lasting(w.ExpiresAt)))
		if w.Also != nil {
			t.row("", "it lifts "+logview.Kinds(w.Also)+" too")
		}
		if s.Decision.Held != nil {
			t.row("", "it held this call back for "+logview.Kinds(s.Decision.Held))
		}
	}
	if s.Policy.Digest != "" {
		t.row("policy", fmt.Sprintf("%.12s%s", s.Policy.Digest, describeAct(", loaded", s.Policy.Act)))
	}
	for _, origin := range slices.Sorted(maps.Keys(s.Policy.Files)) {
		t.row("", fmt.Sprintf("%s: %s", origin, s.Policy.Files[origin]))
	}
	if s.Policy.Judge != "" {
		t.row("judge", s.Policy.Judge)
	}
	t.flush()
	a.printAccesses(s)
	a.printTimeline(s)
}

func tellCall(t table, s *story.Story) {
	text := s.Summary
	if command := s.Input.Text("command"); s.Tool == "bash" && command != "" {
		text = command
	}
	label := s.Tool
	if label != "bash" {
		label = "tool"
	}
	for line := range strings.SplitSeq(text, "\n") {
		t.row(label, line)
		label = ""
	}
	if s.Redacted {
		t.row("", "(secrets are masked)")
	}
	label = "it"
	for _, does := range askview.Does(s.Effects, s.Root, s.Home, len(s.Effects)) {
		t.row(label, does)
		label = ""
	}
	who := fmt.Sprintf("%s, in session %s", s.Principal, s.Session)
	for _, part := range [][2]string{{"under", string(s.Parent)}, {"as agent", s.Agent}, {"through", s.Host}, {"on", s.Machine}} {
		if part[1] != "" {
			who += fmt.Sprintf(", %s %s", part[0], part[1])
		}
	}
	t.row("from", who)
	if s.CWD != "" {
		t.row("in", s.CWD)
	}
}

func tellDecision(t table, s *story.Story) {
	d := s.Decision
	if d == nil {
		t.row("result", "none yet: the ask is open")
		return
	}
	result := fmt.Sprintf("%s (%s)", strings.ToUpper(d.Result.String()), d.Resolution)
	if d.By != protocol.Service {
		result += " by " + string(d.By)
	}
	if s.Ask != nil {
		result += " after " + waited(d.WaitedMS)
	}
	if d.Confined {
		result += ", in a sandbox"
	}
	t.row("result", result)
	if d.Checkpoint != "" {
		t.row("undo", "authority undo "+string(s.ID))
	}
	rule := logview.Deciding(d.Resolution, events.StoredAccess{Surface: d.Surface, Pattern: d.Pattern, Origin: d.Origin}, s.Accesses)
	t.row("rule", describeRule(rule.Origin, rule.Surface, rule.Pattern))
	if d.Reason != "" {
		t.row("reason", d.Reason)
	}
}

func describeGrant(g story.Grant, call protocol.IntentID) string {
	text := logview.Short(g.ID)
	if g.By == "" {
		return text
	}
	text += fmt.Sprintf(": %s %q for ", g.Surface, g.Pattern)
	if g.Scope == protocol.ScopeProject {
		text += "project " + g.Project
	} else {
		text += fmt.Sprintf("%s %s", g.Scope, g.Session)
	}
	text += describeAct(", made", g.Act)
	if g.Intent == call {
		text += " with this answer"
	} else if g.Intent != "" {
		text += " in answer to " + logview.Short(g.Intent)
	}
	return text + lasting(g.ExpiresAt)
}

func describeAct(verb string, act story.Act) string {
	switch act.By {
	case "":
		return ""
	case protocol.Service:
		return fmt.Sprintf("%s %s", verb, stamp(act.At))
	}
	return fmt.Sprintf("%s %s by %s", verb, stamp(act.At), act.By)
}

func lasting(expiry time.Time) string {
	if expiry.IsZero() {
		return ""
	}
	return ", until " + stamp(expiry)
}

func (a *app) printAccesses(s *story.Story) {
	if len(s.Accesses) == 0 {
		return
	}
	a.printf("\n")
	t := a.newTable("ACCESS", "VALUE", "ANSWER", "RULE")
	for _, f := range slices.Compact(slices.Clone(s.Accesses)) {
		t.row(string(f.Surface), visible.Clip(f.Value, 60), f.Action.String(), logview.Rule(f))
	}
	t.flush()
	if s.MoreAccesses > 0 {
		a.printf("… and %d more, for which the log has no room\n", s.MoreAccesses)
	}
}

func (a *app) printTimeline(s *story.Story) {
	type step struct {
		at   time.Time
		text string
	}
	steps := []step{{s.At, fmt.Sprintf("received, as event %d", s.Seq)}}
	if ask := s.Ask; ask != nil {
		steps = append(steps, step{ask.OpenedAt, "ask opened" + lasting(ask.ExpiresAt)})
		for _, link := range ask.Links {
			word, detail := logview.Describe(&events.Event{Data: link.LinkRuled}, time.Local)
			steps = append(steps, step{link.At, word + " " + detail})
		}
		for _, offer := range ask.Offers {
			steps = append(steps, step{offer.At, describeOffer(offer)})
		}
	}
	if d := s.Decision; d != nil {
		steps = append(steps, step{d.At, fmt.Sprintf("decided, as event %d", d.Seq)})
	}
	if !s.RanAt.IsZero() {
		steps = append(steps, step{s.RanAt, "the host said that it ran, so it was approved in the host's own prompt"})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return a.at.Compare(b.at) })
	a.printf("\n")
	for _, step := range steps {
		a.printf("%s  %s\n", step.at.Local().Format(time.DateTime+".000"), visible.Line(step.text))
	}
}

func describeOffer(offer story.Offer) string {
	switch offer.Where {
	case events.AtSession:
		return fmt.Sprintf("offered to %s, at the terminal of session %s", offer.To, offer.Attached)
	case events.AtOperator:
		return fmt.Sprintf("offered to %s, at a console", offer.To)
	}
	return "left waiting, as nobody was attending"
}
