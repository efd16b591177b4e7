package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

func (a *app) credsCommand() *cobra.Command {
	return group("creds", "Make, list and revoke the credentials of machines, links and people",
		a.credsAddCommand(), a.credsListCommand(), a.credsSetCommand(), a.credsRevokeCommand())
}

func (a *app) credsListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List every principal, with its role, its expiry and when it was last seen",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return showRequest(a, cmd, (*admin.Client).Principals, func(principals []admin.Principal) {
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
	role := string(p.Role)
	switch {
	case p.For != "":
		role += " for " + string(p.For)
	case p.DelegateOf != "":
		role += ", delegate of " + string(p.DelegateOf)
	case p.Role == protocol.RoleInvitation:
		role += " for " + string(p.Person)
	}
	if p.Unattended != "" {
		role += ", unattended: " + string(p.Unattended)
	}
	return role
}

// unattendedFlag is a flag that holds wait, deny, or "default" for the zero value.
type unattendedFlag events.Unattended

func (f *unattendedFlag) add(cmd *cobra.Command) {
	cmd.Flags().Var(f, "unattended", "what an agent's ask does when nobody is there to answer; default follows the setting ask.unattended")
}

func (f *unattendedFlag) Set(text string) error {
	switch word := events.Unattended(strings.ToLower(text)); word {
	case events.UnattendedWait, events.UnattendedDeny:
		*f = unattendedFlag(word)
	case "default":
		*f = ""
	default:
		return errors.New("want wait, deny or default")
	}
	return nil
}

func (f *unattendedFlag) String() string { return string(*f) }

func (*unattendedFlag) Type() string { return "wait|deny|default" }

func (a *app) credsSetCommand() *cobra.Command {
	var unattended unattendedFlag
	cmd := &cobra.Command{
		Use:   "set NAME --unattended wait|deny|default",
		Short: "Say whether an agent principal's asks wait when nobody is there to answer",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			change := events.PrincipalChanged{Name: protocol.Principal(args[0]), Unattended: events.Unattended(unattended)}
			if err := connected(cmd, func(ctx context.Context, c *admin.Client) error { return c.ChangePrincipal(ctx, change) }); err != nil {
				return err
			}
			return show(a, change, func() {
				a.printf("Unattended asks of %s: %s.\n", change.Name, cmp.Or(change.Unattended, "as ask.unattended says"))
			})
		},
	}
	unattended.add(cmd)
	_ = cmd.MarkFlagRequired("unattended") // it was just added
	return cmd
}

func principalExpiry(p admin.Principal) string {
	switch {
	case p.Revoked:
		return "revoked"
	case !p.ExpiresAt.IsZero() && !p.ExpiresAt.After(time.Now()):
		return "expired"
	case p.LifeMS > 0:
		return expiresIn(p.ExpiresAt) + ", unless used"
	}
	return expiresIn(p.ExpiresAt)
}

type revokedPrincipal struct {
	Name    protocol.Principal `json:"name"`
	Revoked bool               `json:"revoked"`
	// Operators were made for Name, and end with it.
	Operators []protocol.Principal `json:"operators,omitempty"`
	// Person says that Name is a person's, who may be invited again.
	Person bool `json:"person,omitempty"`
	// Delegates are agents in their own right, and go on.
	Delegates []protocol.Principal `json:"delegates,omitempty"`
	// Uninvited are the people whose unused codes Name had made, which end with it.
	Uninvited []protocol.Principal `json:"uninvited,omitempty"`
	// Admitted are the others that Name has made or invited, who go on.
	Admitted []protocol.Principal `json:"admitted,omitempty"`
}

func (a *app) credsRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a person or a principal, with its keys, invitation, connections, sessions and grants",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			done, err := request(cmd, func(c *admin.Client, ctx context.Context) (revokedPrincipal, error) {
				return revokePrincipal(ctx, c, protocol.Principal(args[0]))
			})
			if err != nil {
				return err
			}
			return show(a, done, func() {
				again := "The name cannot be used again."
				if done.Person {
					again = "Only `authority invite " + string(done.Name) + " --again` brings the name back."
				}
				a.printf("Revoked %s, and closed its connections. %s\n", done.Name, again)
				for _, name := range done.Operators {
					a.printf("Revoked %s too, which was made for it.\n", name)
				}
				for _, name := range done.Delegates {
					a.printf("Its delegate %s is an agent in its own right, and goes on; `authority creds revoke %[1]s` ends it.\n", name)
				}
				for _, name := range done.Uninvited {
					a.printf("The code that it made for %s has ended too; `authority invite %[1]s` makes another.\n", name)
				}
				for _, name := range done.Admitted {
					a.printf("It let in %s, who goes on; `authority creds revoke %[1]s` ends that.\n", name)
				}
			})
		},
	}
}

func revokePrincipal(ctx context.Context, c *admin.Client, name protocol.Principal) (revokedPrincipal, error) {
	done := revokedPrincipal{Name: name, Revoked: true}
	// The list is read first, since an operator may revoke itself.
	principals, err := c.Principals(ctx)
	if err != nil {
		return done, err
	}
	ends := func(p admin.Principal) bool { return p.Name == name || p.Person == name }
	for _, p := range principals {
		admitted := !ends(p) && slices.ContainsFunc(principals, func(by admin.Principal) bool { return by.Name == p.AddedBy && ends(by) })
		switch done.Person = done.Person || p.Person == name; {
		case p.Revoked:
		case p.For == name || p.Person == name && p.Role == protocol.RoleOperator:
			done.Operators = append(done.Operators, p.Name)
		case p.DelegateOf == name:
			done.Delegates = append(done.Delegates, p.Name)
		case !admitted:
		case p.Role == protocol.RoleInvitation:
			done.Uninvited = append(done.Uninvited, p.Person)
		case p.Person == "" || p.Person == p.Name:
			done.Admitted = append(done.Admitted, p.Name)
		}
	}
	return done, c.RevokePrincipal(ctx, name)
}
