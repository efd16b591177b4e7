package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/service/policyfiles"
	"github.com/agent-authority/authority/internal/service/settings"
	"github.com/agent-authority/authority/protocol"
)

// shortDigest is as much of a digest as status prints.
const shortDigest = 12

func (a *app) policyReloadCommand() *cobra.Command {
	var replaces string
	cmd := &cobra.Command{
		Use:   "reload",
		Short: "Put the policy files and settings in force",
		Long: `Have the authority read its policy files and settings now, and say whether they are
valid. It also notices an edit by itself, by the next decision at the latest. But
a file that is missing stays in force until this accepts the removal, and one that is
invalid until it is mended.

A cluster reads no files. It is sent those of this machine's AUTHORITY_HOME, with the
ask, link and guard settings, and takes all of them or none.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("replaces") && len(replaces) < shortDigest {
				return fmt.Errorf("--replaces needs at least the %d characters of the digest that `authority status` shows", shortDigest)
			}
			status, err := request(cmd, func(c *admin.Client, ctx context.Context) (admin.PolicyStatus, error) {
				return a.reloadPolicy(ctx, c, protocol.Digest(strings.ToLower(replaces)))
			})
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
	cmd.Flags().StringVar(&replaces, "replaces", "", "in a cluster, refuse unless this `digest` is the one in force")
	return cmd
}

func (a *app) reloadPolicy(ctx context.Context, c *admin.Client, replaces protocol.Digest) (admin.PolicyStatus, error) {
	status, err := c.Status(ctx)
	switch {
	case err != nil:
		return admin.PolicyStatus{}, err
	case status.Node == 0 && replaces != "":
		return admin.PolicyStatus{}, errors.New("--replaces is for a cluster; a single server always serves the files in its own home")
	}
	var now admin.PolicyStatus
	if status.Node == 0 {
		now, err = c.Reload(ctx)
	} else {
		now, err = a.sendPolicy(ctx, c, cmp.Or(replaces, status.Policy.Digest))
	}
	for _, old := range status.Policy.Files {
		if err == nil && !slices.ContainsFunc(now.Files, func(path string) bool { return filepath.Base(path) == filepath.Base(old) }) {
			a.warnf("note: %s is no longer in force", old)
		}
	}
	return now, err
}

// sendPolicy gives a cluster the files and settings of this machine's home.
func (a *app) sendPolicy(ctx context.Context, c *admin.Client, replaces protocol.Digest) (admin.PolicyStatus, error) {
	if a.home.Joined() && !creds.Named() {
		return admin.PolicyStatus{}, fmt.Errorf("%s holds your own rules, not the team's, so nothing was sent. Set AUTHORITY_HOME to the folder "+
			"of the cluster's policy, and %s to %s", a.home, creds.EnvOperatorCreds, creds.TeamPath(a.home.Team(), protocol.RoleOperator))
	}
	loaded, err := settings.Read(a.home, nil)
	if err != nil {
		return admin.PolicyStatus{}, fmt.Errorf("%w\nThe policy in force is unchanged", err)
	}
	for _, warning := range loaded.Warnings {
		a.warnf("warning: %s", warning)
	}
	files := policyfiles.Read(a.home)
	if !slices.ContainsFunc(files, func(f ruleset.Source) bool { return f.Scope == protocol.OriginGlobal }) {
		return admin.PolicyStatus{}, fmt.Errorf("there is no %s to send to the cluster. Start one with `authority policy init`, "+
			"or set AUTHORITY_HOME to the folder that holds the cluster's policy", a.home.Policy())
	}
	return c.ReplacePolicy(ctx, admin.NewPolicy{Replaces: replaces, Files: files, Settings: loaded.Decision()})
}
