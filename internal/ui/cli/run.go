package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/internal/ui/run"
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [--yolo DURATION [--also KINDS]] -- CMD...",
		Short: "Run an agent in a session of its own, and sum up what it did",
		Long: "Open a session and run CMD under it, passing on signals and the exit code. Asks\n" +
			"that are left wait for a person. When CMD ends, close the session and print, on\n" +
			"standard error, what changed, what was auto-approved, held back and denied, and how\n" +
			"to undo it all.",
		Example: "  authority run --yolo 4h -- claude -p 'fix the failing tests'",
		RunE:    a.runJob,
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().String("yolo", "", "arm the session for this long, such as 4h or 90m")
	addAlsoFlag(cmd)
	return cmd
}

func (a *app) runJob(cmd *cobra.Command, argv []string) (err error) {
	if len(argv) == 0 {
		return errors.New("no command given\nhint: authority run --yolo 4h -- CMD")
	}
	var span time.Duration
	if flag := cmd.Flag("yolo"); flag.Changed {
		if span, err = duration.Parse(flag.Value.String()); err != nil {
			return err
		}
	}
	also, err := alsoKinds(cmd)
	if err != nil {
		return err
	} else if also != nil && span == 0 {
		return errors.New("--also widens a yolo window, and there is none\nhint: add --yolo 4h")
	}
	if err := refuseUngoverned(argv); err != nil {
		return err
	}
	process, err := run.Prepare(argv, a.stdin, a.stdout, a.stderr)
	if err != nil {
		a.warnf("error: %v", err)
		return exitStatus(run.StatusOf(err))
	}
	defer process.Release()

	if err := startFor(cmd); err != nil {
		return err
	}
	session, err := run.Open(cmd.Context())
	if err != nil {
		return err
	}
	defer session.Release()
	// From here on a signal is CMD's to act on, and must not cut the closing short.
	ctx := context.WithoutCancel(cmd.Context())
	if span > 0 {
		window, err := session.Arm(cmd.Context(), span, also)
		if errors.Is(err, transport.ErrUnchanged) { // the session has no rights, and ends by itself in time
			brief, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			_ = session.Close(brief, func() {})
			return err
		} else if err != nil {
			a.closeJob(ctx, session, true) // an unanswered request may have armed it
			return err
		}
		a.warnf("authority: yolo is on for %s; it lifts %s, and ends %s", session.Name, windowLifts(window), windowEnd(window))
		a.warnIfUnconfined()
	} else {
		a.warnf("authority: running in session %s", session.Name)
	}

	status, err := process.Run(session.ID)
	if err != nil {
		a.warnf("error: %v", err)
	}
	if session.ExitStatus = &status; a.closeJob(ctx, session, span > 0) {
		if err := session.CloseDescendants(ctx); err != nil {
			a.warnf("warning: the sessions below %s could not be closed: %v", session.Name, err)
		}
		a.sumUp(ctx, session)
	}
	if status != 0 {
		return exitStatus(status)
	}
	return nil
}

// closeJob closes the session, and reports whether it could.
func (a *app) closeJob(ctx context.Context, session *run.Session, armed bool) bool {
	err := session.Close(ctx, func() { a.warnf("authority: no answer yet; still trying to close %s", session.Name) })
	switch {
	case err != nil && armed:
		a.warnf("WARNING: THE YOLO WINDOW OF %s COULD NOT BE CLOSED, and stays open until it expires: %v\n"+
			"hint: once the authority is back, run `authority yolo off --session %s`", session.Name, err, session.Name)
	case err != nil:
		a.warnf("warning: session %s could not be closed, nor its log read: %v", session.Name, err)
	}
	return err == nil
}

// sumUp writes to standard error: standard output is CMD's.
func (a *app) sumUp(ctx context.Context, session *run.Session) {
	summary, err := session.Summary(ctx)
	if err != nil {
		a.warnf("warning: %s is closed, but there is no summary: %v", session.Name, err)
		return
	}
	out := *a
	out.stdout = a.stderr
	_ = out.showSummary(ctx, summary) // nowhere is left to report a failure
}
