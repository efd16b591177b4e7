package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/audit/erase"
	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// erasure is what `audit erase` is told to do.
type erasure struct {
	call, session, principal, why string
	yes                           bool
}

// erased is what it prints in JSON.
type erased struct {
	Event events.Seq `json:"event"`
	Calls int        `json:"calls"`
	// Absent are the nodes that are down, and erase their copy when they are back.
	Absent []int `json:"absent_nodes,omitempty"`
}

func (a *app) auditEraseCommand() *cobra.Command {
	var e erasure
	cmd := &cobra.Command{
		Use:   "erase [ID]",
		Short: "Remove the data of a call, or of many, from the log for good",
		Long: "Remove what a call was and how it ended, such as for a secret that masking missed. Its time,\n" +
			"session and digest stay, so the log still verifies, and the erasure is logged with who and why.\n" +
			"An open ask of it is denied, and a grant that its answer made ends. It cannot be taken back.",
		Example: "  authority audit erase GB7ZMY --why 'a database password'\n  authority audit erase --session night --yes",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// A script's unset variable must not widen what is erased.
			empty := func(name string) bool { value := given(cmd, name); return value != nil && *value == "" }
			if e.call = cmd.Flags().Arg(0); empty("session") || empty("principal") || (len(args) == 0) == (e.session+e.principal == "") {
				return errors.New("name what to erase: a call's ID, or else --session, --principal or both")
			}
			return connected(cmd, func(ctx context.Context, c *admin.Client) error { return a.erase(ctx, c, e) })
		},
	}
	cmd.Flags().StringVar(&e.session, "session", "", "every call of the session `S` and its descendants")
	cmd.Flags().StringVar(&e.principal, "principal", "", "every call of the agent `NAME`")
	cmd.Flags().StringVar(&e.why, "why", "", "the `reason`, which stays in the log")
	cmd.Flags().BoolVarP(&e.yes, "yes", "y", false, "do not ask first")
	return cmd
}

func (a *app) erase(ctx context.Context, c *admin.Client, e erasure) error {
	plan, err := a.planErasure(ctx, c, e)
	if err != nil {
		return err
	}
	what := count(plan.Count, "call")
	if s := plan.Call; s != nil {
		what = fmt.Sprintf("the call %s, of %s in session %s", s.ID, stamp(s.At), visible.Line(string(s.Session)))
	}
	switch {
	case e.yes:
	case !isTerminal(a.stdin):
		return fmt.Errorf("nothing was erased: there is no terminal to ask in; --yes erases %s without asking", what)
	default:
		if plan.Call != nil {
			fmt.Fprintf(a.stderr, "  %s\n", visible.Line(plan.Call.Summary))
		}
		if !a.confirm(ctx, "Erase "+what+"? This cannot be taken back.") {
			return errors.New("nothing was erased")
		}
	}
	plan.Why = e.why
	result := erased{Calls: plan.Count}
	if result.Event, err = c.Erase(ctx, plan.LogErased); err != nil {
		return err
	}
	if result.Absent, err = erase.Await(ctx, c, result.Event); err != nil {
		return fmt.Errorf("the erasure is logged, as event %d, but not finished: %w. The authority goes on with it, and `authority status` warns until it is done", result.Event, err)
	}
	err = show(a, result, func() {
		a.printf("Erased %s. Event %d records that.\nExports, backups and messages that were made earlier still hold the data.\n", what, result.Event)
	})
	for _, node := range result.Absent {
		err = errors.Join(err, fmt.Errorf("node %d is down, and its disk holds the data until it is started again", node))
	}
	return err
}

func (a *app) planErasure(ctx context.Context, c *admin.Client, e erasure) (erase.Plan, error) {
	status, err := c.Status(ctx)
	if err != nil {
		return erase.Plan{}, err
	}
	if you := status.You; you.Role != protocol.RoleOperator || you.For != "" {
		return erase.Plan{}, fmt.Errorf("only a full operator may erase, and %s is not one (%s)", you.Name, principalRole(you))
	}
	log, err := source.Service(ctx, c)
	if err != nil {
		return erase.Plan{}, err
	}
	a.showProgress(log)
	if e.session+e.principal == "" {
		return erase.OfCall(ctx, log, e.call)
	}
	return erase.OfSessions(ctx, log, protocol.SessionID(e.session), protocol.Principal(e.principal))
}
