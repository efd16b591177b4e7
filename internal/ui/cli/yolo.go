package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

func (a *app) yoloCommand() *cobra.Command {
	on := &cobra.Command{
		Use:   "on [DURATION]",
		Short: "Arm a session and its descendants",
		Long: "Approve automatically what a session and its descendants would ask, if it can be\n" +
			"undone. Denies, managed asks and the guard still hold. DURATION is like 4h, 90m,\n" +
			"1h30m, 2d or 30s, or a number of minutes; without it the window lasts until `yolo off`,\n" +
			"or for as long as the limits in managed.json let you.",
		Args: cobra.MaximumNArgs(1),
		RunE: a.yoloOn,
	}
	addAlsoFlag(on)
	cmd := group("yolo", "Approve a session's asks automatically, for a while", on,
		&cobra.Command{Use: "off", Short: "Disarm a session", Args: cobra.NoArgs, RunE: a.yoloOff},
		&cobra.Command{Use: "status", Short: "Show the window that covers a session", Args: cobra.NoArgs, RunE: a.yoloStatus},
	)
	cmd.PersistentFlags().String("session", "", "the session, as ID or PRINCIPAL/ID (default: the one live root session in this project)")
	return cmd
}

// inSession does work on the session that --session names or, without the
// flag, on the one that the user must mean.
func inSession(cmd *cobra.Command, work func(context.Context, *admin.Client, protocol.SessionID) error) error {
	flag := cmd.Flag("session")
	return connected(cmd, func(ctx context.Context, c *admin.Client) (err error) {
		session := protocol.SessionID(flag.Value.String())
		if !flag.Changed { // an empty value is a script's unset variable, and must not arm a guess
			if session, err = currentSession(ctx, c); err != nil {
				return err
			}
		}
		return work(ctx, c, session)
	})
}

func (a *app) yoloOn(cmd *cobra.Command, args []string) (err error) {
	var span time.Duration
	if len(args) > 0 {
		if span, err = duration.Parse(args[0]); err != nil {
			return err
		}
	}
	also, err := alsoKinds(cmd)
	if err != nil {
		return err
	}
	return inSession(cmd, func(ctx context.Context, c *admin.Client, session protocol.SessionID) error {
		window, err := c.Arm(ctx, session, span, also...)
		if err != nil {
			return err
		}
		a.warnIfUnconfined()
		if span == 0 && window.ExpiresAt != nil {
			a.noteLongest("window", window.ExpiresAt.Sub(window.ArmedAt))
		}
		return a.showWindow(ctx, c, session, window)
	})
}

// noteLongest tells someone who named no length that a limit has.
func (a *app) noteLongest(what string, span time.Duration) {
	a.warnf("note: the %s lasts %s, the longest that managed.json lets you make one", what, duration.Format(span))
}

func (a *app) yoloOff(cmd *cobra.Command, _ []string) error {
	return inSession(cmd, func(ctx context.Context, c *admin.Client, session protocol.SessionID) error {
		left, err := disarm(ctx, c, session)
		if err != nil {
			return err
		}
		if left.Armed {
			a.warnf("warning: yolo is STILL ON for %s: the window of an ancestor covers it", visible.Line(string(session)))
		}
		if left.Session != "" {
			a.warnf("hint: authority yolo off --session %s", sessionWord(left.Session))
		}
		return show(a, left, func() {
			if !left.Armed {
				a.printf("Yolo is off for %s. Processes already started keep running.\n", visible.Line(string(session)))
			}
		})
	})
}

// disarm ends a session's own window, and returns any that still covers it. An
// agent may disarm but not inspect a window, so it learns only whether one is left.
func disarm(ctx context.Context, c *admin.Client, session protocol.SessionID) (admin.Yolo, error) {
	if key, err := creds.ForOperator(); err != nil || key.Role != protocol.RoleAgent {
		return c.Disarm(ctx, session)
	}
	agent, err := client.Connect(client.AsOperator())
	if err != nil {
		return admin.Yolo{}, err
	}
	defer agent.Close()
	if err := agent.Disarm(ctx, session); err != nil {
		return admin.Yolo{}, err
	}
	notice, err := agent.Notice(ctx, session, "")
	return admin.Yolo{Armed: notice != ""}, err
}

func (a *app) yoloStatus(cmd *cobra.Command, _ []string) error {
	return inSession(cmd, func(ctx context.Context, c *admin.Client, session protocol.SessionID) error {
		window, err := c.Yolo(ctx, session)
		if err != nil {
			return err
		}
		return a.showWindow(ctx, c, session, window)
	})
}

// showWindow adds the authority's warnings, since whoever is about to walk away
// relies on the channels and the guard patterns that they may be about.
func (a *app) showWindow(ctx context.Context, c *admin.Client, session protocol.SessionID, window admin.Yolo) error {
	status, _ := c.Status(ctx) // the window must be shown even without them
	result := struct {
		admin.Yolo
		Warnings []string `json:"warnings,omitempty"`
	}{window, status.Warnings}
	return show(a, result, func() {
		a.printWindow(session, window)
		for _, warning := range result.Warnings {
			a.printf("warning: %s\n", visible.Line(warning))
		}
	})
}

func (a *app) printWindow(session protocol.SessionID, w admin.Yolo) {
	t := a.newTable()
	defer t.flush()
	if w.Armed {
		t.row("yolo", "on for "+string(w.Session)+" and its descendants")
		t.row("ends", windowEnd(w))
		t.row("lifts", windowLifts(w))
		t.row("strikes", strikesText(w))
		t.row("armed by", fmt.Sprintf("%s, at %s", w.ArmedBy, stamp(w.ArmedAt)))
	} else {
		t.row("yolo", "off for "+string(session))
	}
	if w.EndedBy != "" {
		t.row("ended", fmt.Sprintf("at %s: %s", stamp(w.EndedAt), cmp.Or(endings[w.EndedBy], string(w.EndedBy))))
		t.row("strikes", strikesText(w))
	}
	if len(w.Channels) == 0 {
		t.row("notifies", "nobody: no channel is on")
	} else {
		t.row("notifies", strings.Join(w.Channels, ", "))
	}
}

var endings = map[events.Cause]string{
	events.CauseManual:  "it was turned off",
	events.CauseExpired: "its time ran out",
	events.CauseStrikes: "the guard's denials tripped the breaker; see `authority log --result deny`",
}

func windowEnd(w admin.Yolo) string {
	if w.ExpiresAt == nil {
		return "at `authority yolo off`"
	}
	return fmt.Sprintf("in %s, at %s", duration.Format(time.Until(*w.ExpiresAt).Round(time.Second)), stamp(*w.ExpiresAt))
}

func windowLifts(w admin.Yolo) string {
	if len(w.Also) == 0 {
		return "what can be undone"
	}
	return "what can be undone, and also " + logview.Kinds(w.Also)
}

func strikesText(w admin.Yolo) string {
	if w.MaxStrikes == 0 {
		return fmt.Sprintf("%d (the breaker is off)", w.Strikes)
	}
	return fmt.Sprintf("%d of %d", w.Strikes, w.MaxStrikes)
}
