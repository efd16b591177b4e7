package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/agent/autostart"
	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/service/settings"
)

// request connects as the operator, for as long as send takes.
func request[T any](cmd *cobra.Command, send func(*admin.Client, context.Context) (T, error)) (result T, err error) {
	err = connected(cmd, func(ctx context.Context, c *admin.Client) (err error) {
		result, err = send(c, ctx)
		return err
	})
	return result, err
}

// connected is request for work that has no result.
func connected(cmd *cobra.Command, work func(context.Context, *admin.Client) error) error {
	if err := startFor(cmd); err != nil {
		return err
	}
	c, err := admin.Connect(cmd.Context())
	if err != nil {
		return err
	}
	defer c.Close()
	return work(cmd.Context(), c)
}

// showRequest sends one request, and shows its result by text or as JSON.
func showRequest[T any](a *app, cmd *cobra.Command, send func(*admin.Client, context.Context) (T, error), text func(T)) error {
	result, err := request(cmd, send)
	if err != nil {
		return err
	}
	return show(a, result, func() { text(result) })
}

// connectToAnswer connects as an operator who answers asks.
func connectToAnswer(cmd *cobra.Command) (*client.Client, error) {
	if err := startFor(cmd); err != nil {
		return nil, err
	}
	return client.ConnectContext(cmd.Context(), client.AsOperator())
}

// onlyLooks is the annotation of a command that must not start the authority.
const onlyLooks = "only looks"

func startingNothing(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{onlyLooks: "yes"}
	return cmd
}

// startFor starts a local authority for a command that needs one, where a hook would.
func startFor(cmd *cobra.Command) error {
	dir, err := home.Find()
	if err != nil || cmd.Annotations[onlyLooks] != "" || !source.Local() || dir.Running() {
		return err
	}
	started, err := startIfAllowed(cmd.Context(), dir)
	if err != nil {
		return fmt.Errorf("no authority is running, and starting it failed: %w", err)
	}
	if started {
		cmd.PrintErrln("authority: started the service in the background; `authority stop` ends it")
	}
	return nil
}

func startIfAllowed(ctx context.Context, dir home.Dir) (started bool, _ error) {
	if dir.Stopped() || dir.Joined() {
		return false, nil
	}
	s, err := settings.Load(dir, nil)
	if err != nil || !s.Autostart {
		return false, err
	}
	program, err := ownPath()
	if err != nil {
		return false, err
	}
	return autostart.Start(ctx, dir, program)
}
