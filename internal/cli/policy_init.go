package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/config"
	"github.com/agent-authority/authority/internal/policyfiles"
	"github.com/agent-authority/authority/internal/visible"
)

func (a *app) policyInitCommand() *cobra.Command {
	var preset string
	var force bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a preset as the global policy",
		Long: `Write a preset as the global policy, with managed.json and a schema for editors.

  strict      reading the project passes; every change asks
  balanced    ordinary work in the project passes; publishing, the network,
              installs and writes outside ask
  permissive  most commands pass; pushing, losing work and writes outside ask

All three deny secrets, and keep publishing and force-pushing for a person.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			done, err := policyfiles.Init(a.home, preset, force)
			return a.reportWritten(done, err)
		},
	}
	cmd.Flags().StringVar(&preset, "preset", config.DefaultPreset, "one of "+strings.Join(config.Presets(), ", "))
	cmd.Flags().BoolVar(&force, "force", false, "replace the files that are there, and keep a copy of each")
	return cmd
}

func (a *app) reportWritten(done policyfiles.Written, err error) error {
	if errors.Is(err, policyfiles.ErrExists) {
		return fmt.Errorf("%w; it is unchanged. --force puts the new policy in its place, and keeps the old file", err)
	}
	if err != nil {
		return err
	}
	return show(a, done, func() {
		for _, name := range done.Backups {
			a.printf("Saved the old file as %s\n", visible.Line(name))
		}
		for _, name := range done.Kept {
			a.printf("Kept %s\n", visible.Line(name))
		}
		for _, name := range done.Files {
			a.printf("Wrote %s\n", visible.Line(name))
		}
		a.printf("Try it: authority policy check 'git push --force'\n")
	})
}
