package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/admin"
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
	c, err := admin.Connect()
	if err != nil {
		return err
	}
	defer c.Close()
	return work(cmd.Context(), c)
}
