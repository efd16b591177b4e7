package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/audit/summary"
	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ui/undo"
	"github.com/agent-authority/authority/protocol"
)

// maxChangesShown bounds the files that a summary lists for a project.
const maxChangesShown = 20

// fullSummary is what the log says of a session, and what this machine's checkpoints do.
type fullSummary struct {
	*summary.Summary
	undo.Work
}

func (a *app) sumUpSession(ctx context.Context, log *source.Log, session protocol.SessionID) error {
	sum := summary.Of(session)
	if _, err := log.Scan(ctx, func(e *events.Event) error { sum.Add(e); return nil }); err != nil {
		return err
	} else if session == "" || sum.OpenedAt.IsZero() {
		return fmt.Errorf("the log has no session %q\nhint: authority sessions --all", session)
	}
	return a.showSummary(ctx, sum)
}

func (a *app) showSummary(ctx context.Context, sum *summary.Summary) error {
	changed, err := undo.OfSession(ctx, a.home, sum.Session)
	if err != nil {
		a.warnf("warning: the changes are not known: %v", err)
	}
	full := fullSummary{sum, changed}
	return show(a, full, func() { a.printSummary(full) })
}

func (a *app) printSummary(s fullSummary) {
	state, lasted := "is closed", "It ran for "+duration.Format(max(cmp.Or(s.EndedAt, time.Now()).Sub(s.OpenedAt).Round(time.Second), time.Second))
	if s.EndedAt.IsZero() {
		state = "is live"
	}
	if s.ExitStatus != nil {
		lasted += fmt.Sprintf(", and exited with status %d", *s.ExitStatus)
	}
	a.printf("authority: %s %s: %s, %d auto-approved, %d denied, %d held back, %d confined\n%s.\n",
		visible.Line(string(s.Session)), state, count(s.Calls, "call"), s.AutoApproved.Count, s.Denied.Count, s.Held.Count, s.Confined, lasted)
	for _, end := range s.Disarms {
		a.printf("yolo was disarmed early (%s) at %s\n", end.Cause, stamp(end.At))
	}
	a.printCalls("auto-approved", s.AutoApproved)
	a.printCalls("denied", s.Denied)
	a.printCalls("held back, for you to do or drop", s.Held)
	for _, report := range s.Changes {
		a.printf("changes in %s: %s\n", visible.Line(report.Root), changeCounts(report))
		brief := *report
		brief.Files = report.Files[:min(len(report.Files), maxChangesShown)]
		printChanges(a.stdout, &brief, func(how undo.How) string { return string(how) })
		if more := len(report.Files) - len(brief.Files); more > 0 {
			a.printf("  and %d more files; see `authority changes --session %s`\n", more, sessionWord(s.Session))
		}
	}
	if s.Undo != "" {
		a.printf("To undo it all: %s\n", s.Undo)
	}
}

func (a *app) printCalls(heading string, calls summary.Calls) {
	if calls.Count == 0 {
		return
	}
	a.printf("%s:\n", heading)
	listed := 0
	for _, call := range calls.Listed {
		listed += call.Times
		a.printf("  %4dx %s", call.Times, visible.Line(call.Summary))
		if note := cmp.Or(string(call.Resolution), logview.Kinds(call.Held)); note != "" {
			a.printf("  [%s]", note)
		}
		a.printf("\n")
	}
	if more := calls.Count - listed; more > 0 {
		a.printf("  and %d more; see `authority log`\n", more)
	}
}
