package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/agent/autostart"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/team"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/internal/service/cluster"
	"github.com/agent-authority/authority/internal/service/policyfiles"
	"github.com/agent-authority/authority/protocol"
)

var errJoined = errors.New("this machine has joined a team, and uses that authority alone; see `authority status`. " +
	"`authority leave` brings back its own, and another AUTHORITY_HOME serves one beside the team's")

type invited struct {
	Code      string             `json:"code"`
	Name      protocol.Principal `json:"name"`
	ExpiresAt time.Time          `json:"expires_at"`
}

func (a *app) inviteCommand() *cobra.Command {
	var invitation admin.Invitation
	var unattended unattendedFlag
	expires, life := spanFlag(24*time.Hour), spanFlag(30*24*time.Hour)
	cmd := &cobra.Command{
		Use:   "invite NAME",
		Short: "Print the line with which a person joins this authority",
		Long: `Print one line to send to a person. Its code works once, and ends any earlier code
for NAME. Their agents become the principal NAME, and they themselves NAME-operator,
who answers for those agents alone unless --lead is given.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			secret := creds.NewSecret()
			if _, invitation.Key, err = secret.Key(); err != nil {
				return err
			}
			invitation.Person, invitation.ForMS = protocol.Principal(args[0]), expires.milliseconds()
			invitation.Terms.LifeMS, invitation.Terms.Unattended = life.milliseconds(), events.Unattended(unattended)
			made, err := request(cmd, func(c *admin.Client, ctx context.Context) (admin.Enrolment, error) { return c.Invite(ctx, invitation) })
			if err != nil {
				return err
			}
			where := creds.File{Realm: made.Realm, Addresses: made.Addresses, Certificate: made.Certificate, LifeMS: invitation.Terms.LifeMS}
			code, err := secret.Code(creds.Invitation{File: where, Person: invitation.Person})
			if err != nil {
				return err
			}
			return show(a, invited{code, invitation.Person, made.Principal.ExpiresAt}, func() {
				a.warnf("Send %s this line, privately. It works once, until %s, on a machine that can reach %s.",
					invitation.Person, stamp(made.Principal.ExpiresAt), strings.Join(made.Addresses, " or "))
				a.printf("authority join %s\n", code)
			})
		},
	}
	set := cmd.Flags()
	set.BoolVar(&invitation.Terms.Lead, "lead", false, "make the person a full operator, who can invite, revoke and answer for anyone")
	set.BoolVar(&invitation.Again, "again", false, "invite a person who was revoked, under the same name")
	set.Var(&expires, "expires", "how long the code works")
	set.Var(&life, "key-life", "how long the person's keys last unused")
	unattended.add(cmd)
	return cmd
}

func (a *app) joinCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "join CODE",
		Short: "Have this machine use a team's authority",
		Long: `Make your two keys, and register them with the code from a lead's "authority invite".
From then on every command and hook here uses the team's authority. This machine's own
is stopped, and kept for "authority leave". Without CODE it is read from standard input.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			invitation, err := a.pastedCode(args)
			if err == nil {
				err = a.checkServesNobody(cmd.Context())
			}
			if err != nil {
				return err
			}
			you, err := team.Join(cmd.Context(), a.home, invitation)
			if err != nil {
				return err
			}
			if err := a.stopOwn(cmd.Context()); err != nil {
				a.warnf("warning: nothing uses this machine's own authority now, but it could not be stopped: %v", err)
			}
			// A whole copy of a preset would ask about all that the team allows beyond it.
			for _, u := range policyfiles.Upgrade(a.home, policyfiles.Once) {
				for _, line := range u.Lines() {
					a.warnf("note: %s", line)
				}
			}
			a.warnOfVariables()
			return show(a, you, func() { a.printJoined(you, invitation) })
		},
	}
}

// pastedCode reads no more of standard input than holds a code, since a terminal's has no end.
func (a *app) pastedCode(args []string) (creds.Invitation, error) {
	text := strings.Join(args, " ")
	invitation, err := creds.ReadCode(text)
	if len(args) > 0 && text != "-" {
		return invitation, err
	}
	a.warnf("Paste the code:")
	for lines := bufio.NewScanner(io.LimitReader(a.stdin, 64<<10)); err != nil && lines.Scan(); {
		text += lines.Text()
		invitation, err = creds.ReadCode(text)
	}
	return invitation, err
}

func (a *app) dialOwn(ctx context.Context) (*admin.Client, error) {
	return admin.Dial(ctx, func() (creds.File, error) { return creds.Local(a.home, protocol.LocalOperator) })
}

// checkServesNobody keeps a home whose authority others use from joining, which would stop that.
func (a *app) checkServesNobody(ctx context.Context) error {
	member, err := cluster.Read(a.home)
	var status admin.Status
	if err == nil && member == nil && a.home.Running() {
		var c *admin.Client
		if c, err = a.dialOwn(ctx); err == nil {
			defer c.Close()
			status, err = c.Status(ctx)
		}
	}
	if member != nil || status.Listen != "" {
		return fmt.Errorf("the authority in %s serves other machines, and joining would stop it. If it is the team's, you use it already; "+
			"else join as another user. The code is not used up", a.home)
	}
	return err
}

// stopOwn stops the home's own authority, but leaves it as free to start as it was.
func (a *app) stopOwn(ctx context.Context) (err error) {
	wasStopped := a.home.Stopped()
	defer func() { err = errors.Join(err, a.home.SetStopped(wasStopped)) }()
	if err := autostart.Forbid(ctx, a.home); err != nil || !a.home.Running() {
		return err
	}
	holder := journal.Holder(a.home)
	c, err := a.dialOwn(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.Stop(ctx, 0); err != nil && journal.Locked(a.home) {
		return err
	}
	return a.awaitRelease(ctx, holder)
}

// warnOfVariables names those by which this shell and another would use different authorities.
func (a *app) warnOfVariables() {
	for _, variable := range []string{creds.EnvCreds, creds.EnvOperatorCreds} {
		if os.Getenv(variable) != "" {
			a.warnf("warning: %s is set, and wins over the new keys wherever it is; remove it from your shell's profile", variable)
		}
	}
	if user, err := os.UserHomeDir(); err == nil && string(a.home) != filepath.Join(user, ".authority") {
		a.warnf("warning: it is AUTHORITY_HOME=%s that has joined; a shell without that variable has not", a.home)
	}
}

func (a *app) printJoined(you admin.Principal, invitation creds.Invitation) {
	whose := "them"
	if you.For == "" {
		whose = "everyone, as a lead"
	}
	a.printf("Joined the team at %s.\n", visible.Line(strings.Join(invitation.Addresses, ", ")))
	a.printf("Your agents are %s, and as %s you answer for %s. The keys renew themselves, and lapse after %s unused.\n",
		you.Person, you.Name, whose, new(spanFlag(time.Duration(you.LifeMS)*time.Millisecond)))
	if _, err := os.Stat(a.home.Policy()); err == nil {
		a.printf("Your own rules in %s now count only where they are stricter than the team's.\n", visible.Line(a.home.Policy()))
	}
	a.printf(`
Next:
  agent-shim install --all     put your agents under it
  authority doctor             check that they are
  authority attend             answer their asks
`)
}

func (a *app) leaveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "leave",
		Short: "End your keys for the team, and go back to this machine's own authority",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !a.home.Joined() {
				return errors.New("this machine has joined no team")
			}
			untold, err := team.Leave(cmd.Context(), a.home)
			if err != nil {
				return err
			}
			if untold != nil {
				a.warnf("warning: the keys are deleted, but the team's authority could not be told. It lists them until they lapse, "+
					"or a lead runs `authority creds revoke`. The cause was: %v", untold)
			}
			left := struct {
				Told bool `json:"told"`
			}{untold == nil}
			return show(a, left, func() {
				a.printf("Left the team. This machine uses its own authority again, with the policy and log that it had.\n")
			})
		},
	}
}
