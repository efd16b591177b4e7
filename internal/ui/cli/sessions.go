package cli

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/audit/summary"
	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

func (a *app) sessionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sessions [--all | SESSION]",
		Short: "List the sessions, with subagents under their parents, or sum one up",
		Long: "List the live sessions or, with --all, the ended ones too. Given one, live or\n" +
			"ended, print the summary that `authority run` prints.",
		Args: cobra.MaximumNArgs(1),
	}
	all := cmd.Flags().Bool("all", false, "list the ended sessions too")
	fromLog := a.readsLog(cmd, func(ctx context.Context, log *source.Log) error {
		if cmd.Flags().NArg() > 0 {
			return a.sumUpSession(ctx, log, protocol.SessionID(cmd.Flags().Arg(0)))
		}
		var list summary.Sessions
		_, err := log.Scan(ctx, func(e *events.Event) error { list.Add(e); return nil })
		sessions := []admin.Session{}
		for _, s := range list.All {
			sessions = append(sessions, *s)
		}
		return showRead(a, sessions, err, func() { a.printSessions(sessions) })
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *all || len(args) > 0 || cmd.Flags().Changed("file") {
			return fromLog(cmd, args)
		}
		return showRequest(a, cmd, (*admin.Client).Sessions, a.printSessions)
	}
	return cmd
}

func (a *app) printSessions(sessions []admin.Session) {
	if len(sessions) == 0 {
		a.printf("No live sessions. An agent's first tool call opens one.\n")
		return
	}
	children := map[protocol.SessionID][]admin.Session{}
	for _, s := range admin.WithParents(sessions) {
		children[s.Parent] = append(children[s.Parent], s)
	}

	t := a.newTable("SESSION", "HOST", "AGENT", "MACHINE", "ROOT", "CALLS", "LAST", "STATE")
	var list func(parent protocol.SessionID, indent string)
	list = func(parent protocol.SessionID, indent string) {
		for _, s := range children[parent] {
			last := "-"
			if !s.LastAt.IsZero() {
				last = duration.Format(max(time.Since(s.LastAt).Round(time.Second), time.Second)) + " ago"
			}
			t.row(indent+string(s.Name), cmp.Or(s.Host, "-"), cmp.Or(s.Agent, "-"), cmp.Or(s.Machine, "-"), cmp.Or(s.Root, "-"),
				strconv.Itoa(s.Calls), last, sessionState(s))
			list(s.Name, indent+"  ")
		}
	}
	list("", "")
	t.flush()
}

func sessionState(s admin.Session) string {
	if s.OpenedAt.IsZero() {
		return "not open"
	}
	if s.EndedAt != nil {
		return "ended " + stamp(*s.EndedAt)
	}
	state := "active"
	if s.Idle {
		state = "idle"
	}
	if s.Yolo.Armed {
		state += ", yolo"
	}
	return state
}
