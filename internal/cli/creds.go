package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/admin"
	"github.com/agent-authority/authority/internal/visible"
	"github.com/agent-authority/authority/protocol"
)

func (a *app) credsCommand() *cobra.Command {
	return group("creds", "Make, list and revoke the credentials of machines, links and people",
		a.credsAddCommand(), a.credsListCommand(), a.credsRevokeCommand())
}

func (a *app) credsListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List every principal, with its role, its expiry and when it was last seen",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			principals, err := request(cmd, (*admin.Client).Principals)
			if err != nil {
				return err
			}
			return show(a, principals, func() {
				t := a.newTable("NAME", "ROLE", "EXPIRES", "LAST SEEN")
				for _, p := range principals {
					seen := "never"
					if !p.LastSeen.IsZero() {
						seen = stamp(p.LastSeen)
					}
					t.row(string(p.Name), principalRole(p), principalExpiry(p), seen)
				}
				t.flush()
			})
		},
	}
}

func principalRole(p admin.Principal) string {
	switch {
	case p.For != "":
		return string(p.Role) + " for " + string(p.For)
	case p.DelegateOf != "":
		return string(p.Role) + ", delegate of " + string(p.DelegateOf)
	}
	return string(p.Role)
}

func principalExpiry(p admin.Principal) string {
	switch {
	case p.Revoked:
		return "revoked"
	case !p.ExpiresAt.IsZero() && !p.ExpiresAt.After(time.Now()):
		return "expired"
	}
	return expiresIn(p.ExpiresAt)
}

type revokedPrincipal struct {
	Name    protocol.Principal `json:"name"`
	Revoked bool               `json:"revoked"`
}

func (a *app) credsRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a principal's credentials, with its connections, sessions and grants",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := protocol.Principal(args[0])
			if err := connected(cmd, func(ctx context.Context, c *admin.Client) error { return c.RevokePrincipal(ctx, name) }); err != nil {
				return err
			}
			return show(a, revokedPrincipal{name, true}, func() {
				a.printf("Revoked %s, and closed its connections. The name cannot be used again.\n", visible.Line(string(name)))
			})
		},
	}
}
