package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/admin"
)

func (a *app) policyReloadCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reload",
		Short: "Have the authority read its policy and settings again",
		Long: `Have the authority read its policy files and settings now, and say whether they are
valid. It also notices an edit by itself, by the next decision at the latest.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := request(cmd, (*admin.Client).Reload)
			if err != nil {
				return err
			}
			err = show(a, status, func() { a.printf("Policy %.12s is in force, since %s.\n", status.Digest, stamp(status.LoadedAt)) })
			if len(status.Problems) > 0 {
				return errors.New(strings.Join(status.Problems, "\n"))
			}
			return err
		},
	}
}
