package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

type credsFlags struct {
	role, forPrincipal, delegateOf, output string
	expires                                spanFlag
	unattended                             unattendedFlag
}

// madeCreds is what `creds add` prints. It holds no key.
type madeCreds struct {
	admin.Principal
	File      string   `json:"file"`
	Addresses []string `json:"addresses"`
}

func (a *app) credsAddCommand() *cobra.Command {
	var flags credsFlags
	cmd := &cobra.Command{
		Use:   "add NAME --role R -o FILE",
		Short: "Make a credentials file: all that a machine, a CI job or a link needs",
		Long: `Make a key, register its public half under NAME, and write FILE. The roles:

  agent      sends tool calls to be judged
  operator   answers, grants and reads; with --for P, for agent P's sessions alone
  link       rules on asks, once the policy's authorizerChain names it
  auditor    reads the log`,
		Example: "  authority creds add build-7 --role agent --expires 30d -o build-7.creds",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			made, err := addCreds(cmd, protocol.Principal(args[0]), flags)
			if err != nil {
				return err
			}
			local := strings.HasPrefix(made.Addresses[0], creds.SchemeUnix)
			if local {
				a.warnf("note: this file works on this machine only. For other machines, run `authority serve --listen HOST:PORT` before making theirs.")
			}
			return show(a, made, func() { a.printMadeCreds(made, local) })
		},
	}
	set := cmd.Flags()
	set.StringVar(&flags.role, "role", "", "agent, operator, link or auditor")
	set.StringVar(&flags.forPrincipal, "for", "", "keep an operator to the sessions of this agent principal, and end it with that")
	set.StringVar(&flags.delegateOf, "delegate-of", "", "let an agent's sessions name this principal's as their parents")
	set.Var(&flags.expires, "expires", "end the credentials after this long, such as 30d")
	flags.unattended.add(cmd)
	set.StringVarP(&flags.output, "output", "o", "", "the file to write, which must not exist")
	return cmd
}

func addCreds(cmd *cobra.Command, name protocol.Principal, flags credsFlags) (madeCreds, error) {
	switch {
	case flags.role == "":
		return madeCreds{}, errors.New("say what the credentials are for, with --role agent, operator, link or auditor")
	case flags.output == "" || flags.output == "-":
		return madeCreds{}, errors.New("name the file to write with -o FILE; a private key is never printed")
	case flags.forPrincipal == "" && cmd.Flags().Changed("for"):
		return madeCreds{}, errors.New("--for is empty; leave it out to make an operator for every principal")
	}
	path, err := filepath.Abs(flags.output)
	if err == nil {
		err = tryWriting(path)
	}
	if err != nil {
		return madeCreds{}, fmt.Errorf("%w; nothing was made", err)
	}
	seed, key, err := creds.NewKey()
	if err != nil {
		return madeCreds{}, err
	}
	enrolled, err := request(cmd, func(c *admin.Client, ctx context.Context) (admin.Enrolment, error) {
		return c.AddPrincipal(ctx, admin.NewPrincipal{
			Name: name, Role: protocol.Role(flags.role), Key: key, ForMS: flags.expires.milliseconds(),
			For: protocol.Principal(flags.forPrincipal), DelegateOf: protocol.Principal(flags.delegateOf),
			Unattended: events.Unattended(flags.unattended),
		})
	})
	if err != nil {
		return madeCreds{}, err
	}
	file := creds.File{Name: name, Role: enrolled.Principal.Role, Realm: enrolled.Realm, Addresses: enrolled.Addresses, Seed: seed, Certificate: enrolled.Certificate}
	if err := file.Write(path); err != nil {
		return madeCreds{}, rescueCreds(file, err)
	}
	return madeCreds{Principal: enrolled.Principal, File: path, Addresses: enrolled.Addresses}, nil
}

// tryWriting finds out whether a credentials file could be written, while that
// costs nothing: a name that has been registered is never free again.
func tryWriting(path string) error {
	const room = 4096
	err := wholefile.Create(path, make([]byte, room))
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is never overwritten: name another file", path)
	} else if err != nil {
		return err
	}
	return os.Remove(path)
}

// rescueCreds saves a registered key whose file could not be written after all.
func rescueCreds(file creds.File, cause error) error {
	dir, err := os.MkdirTemp("", "authority-creds-")
	path := filepath.Join(dir, string(file.Name)+".creds")
	if err != nil || file.Write(path) != nil {
		return fmt.Errorf("%w; the key is lost, so run `authority creds revoke %s` and choose another name", cause, file.Name)
	}
	return fmt.Errorf("%w; the credentials are in %s instead", cause, path)
}

func (a *app) printMadeCreds(made madeCreds, local bool) {
	a.printf("Wrote %s for %s (%s)", visible.Line(made.File), made.Name, principalRole(made.Principal))
	if !made.ExpiresAt.IsZero() {
		a.printf(", valid until %s", stamp(made.ExpiresAt))
	}
	a.printf(". It holds a private key.\n")
	path := made.File
	if local {
		a.printf("Use it like this:\n")
	} else {
		path = "/path/to/" + filepath.Base(path)
		a.printf("Copy it to a machine that can reach %s, and there:\n", strings.Join(made.Addresses, " or "))
	}
	path = visible.Line(shellquote.Word(path))
	switch made.Role {
	case protocol.RoleAgent:
		a.printf("  export %s=%s\n  agent-shim exec -- git status\n", creds.EnvCreds, path)
	case protocol.RoleOperator:
		a.printf("  export %s=%s\n  authority attend\n", creds.EnvOperatorCreds, path)
	case protocol.RoleAuditor:
		a.printf("  export %s=%s\n  authority log --follow\n", creds.EnvOperatorCreds, path)
	case protocol.RoleLink:
		a.printf("  %s=%s authority link exec %s -- YOUR-PROGRAM\n", creds.EnvCreds, path, made.Name)
		a.printf("It is asked once the policy has \"authorizerChain\": [%q].\n", made.Name)
	}
}
