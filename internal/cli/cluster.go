package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/admin"
	"github.com/agent-authority/authority/internal/cluster"
	"github.com/agent-authority/authority/internal/creds"
	"github.com/agent-authority/authority/internal/journal"
	"github.com/agent-authority/authority/internal/shellquote"
	"github.com/agent-authority/authority/internal/visible"
	"github.com/agent-authority/authority/protocol"
)

func (a *app) clusterCommand() *cobra.Command {
	return group("cluster", "Run one authority on three machines", a.clusterInitCommand())
}

func (a *app) clusterInitCommand() *cobra.Command {
	var plan cluster.Plan
	cmd := &cobra.Command{
		Use:   "init ADDR ADDR ADDR -o DIR",
		Short: "Make the homes of three nodes, and an operator's credentials",
		Long: `Write DIR/1, DIR/2 and DIR/3, each the home in which one node runs "authority serve",
and DIR/operator.creds. ADDR is the HOST:PORT at which clients reach a node; the nodes
reach each other on the next port up.`,
		Example: "  authority cluster init 10.0.0.1:4222 10.0.0.2:4222 10.0.0.3:4222 -o cluster",
		RunE: func(cmd *cobra.Command, args []string) error {
			if plan.Addresses = args; plan.Dir == "" {
				return errors.New("name the folder to write with -o DIR")
			}
			made, err := cluster.Init(cmd.Context(), plan)
			if err != nil {
				return err
			}
			return show(a, made, func() { a.printMadeCluster(made) })
		},
	}
	cmd.Flags().StringVarP(&plan.Dir, "output", "o", "", "the `folder` to write the homes in")
	cmd.Flags().StringVar((*string)(&plan.Realm), "realm", string(protocol.DefaultRealm), "the `name` of the cluster's authority and its log")
	return cmd
}

func (a *app) printMadeCluster(made cluster.Made) {
	word := func(path string) string { return visible.Line(shellquote.Word(path)) }
	a.printf("Wrote three homes. Each holds all the cluster's keys: copy it privately to its machine, and there run\n")
	for i, dir := range made.Homes {
		a.printf("  AUTHORITY_HOME=%s authority serve    # at %s\n", word(dir), visible.Line(made.Addresses[i]))
	}
	a.printf(`Then, on your own machine:
  export %s=%s
  authority status           # waits for the nodes to elect a leader
  authority policy reload    # puts this machine's policy and settings in force
  authority creds add NAME --role agent -o FILE
`, creds.EnvOperatorCreds, word(made.Operator))
}

// nodeRows adds a row for each node to a status.
func nodeRows(row func(...string), nodes []admin.Node) {
	for _, node := range nodes {
		state := "follows, current"
		switch {
		case !node.Up:
			state = "DOWN, or cut off"
		case node.Leads:
			state = "leads"
		case node.Fault != "":
			state = "NOT current: " + node.Fault
		case !node.Current:
			state = fmt.Sprintf("NOT current: at event %d", node.Head)
		}
		row(fmt.Sprintf("node %d", node.Node), node.Address+": "+state)
	}
}

// stopNode stops the node with this number or, if that is 0, the one whose home
// this is. It reports false, and does nothing, if there is neither.
func (a *app) stopNode(cmd *cobra.Command, number int) (bool, error) {
	member, err := cluster.Read(a.home)
	switch chosen := cmd.Flags().Changed("node"); {
	case err != nil:
		return true, err
	case chosen && (number < 1 || number > cluster.Size):
		return true, errors.New("--node must be 1, 2 or 3")
	case !chosen && member == nil:
		return false, nil
	case !chosen:
		number = member.Node
	}
	own := member != nil && member.Node == number
	if own && !journal.Locked(a.home) {
		return true, fmt.Errorf("nothing to stop: node %d is not running from %s", number, a.home)
	}
	err = connected(cmd, func(ctx context.Context, c *admin.Client) error { return c.StopNode(ctx, number) })
	// A node that stops at once may take its reply with it.
	if own && (err == nil || !journal.Locked(a.home)) {
		err = a.awaitRelease(cmd.Context())
	}
	if err != nil {
		return true, err
	}
	stopped := struct {
		Node int `json:"stopped_node"`
	}{number}
	return true, show(a, stopped, func() { a.printf("Stopped node %d. The cluster serves for as long as two nodes run.\n", number) })
}
