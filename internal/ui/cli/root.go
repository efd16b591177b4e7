// Package cli is the authority command. Results go to standard output and
// diagnostics to standard error; with --json, a result is one JSON value, or
// one on each line for a stream. Text that came from an agent passes through
// package visible before it reaches a terminal.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/base/version"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/home"
)

// app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	home           home.Dir
	json           bool
	// ctx ends when the command is interrupted.
	ctx context.Context
}

// exitStatus ends the program with a status of its own, and no message.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Run runs the command line args and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, ctx: ctx}
	root := a.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err != nil {
		fmt.Fprintln(stderr, "error:", visible.Block(err.Error()))
		return 1
	}
	return 0
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "authority",
		Short:         "One permission service for all your coding agents",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			a.home, err = home.Find()
			return err
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON, for scripts")
	root.AddCommand(a.commands()...)
	refuseSecondValues(root)
	showUsageOnWrongArguments(root)
	return root
}

// showUsageOnWrongArguments covers cmd and the commands below it.
func showUsageOnWrongArguments(cmd *cobra.Command) {
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return fmt.Errorf("%w\nusage: %s", err, cmd.UseLine())
			}
			return nil
		}
	}
	for _, member := range cmd.Commands() {
		showUsageOnWrongArguments(member)
	}
}

// group returns a command that only holds others, and refuses an unknown one.
func group(use, short string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(members...)
	return cmd
}

// printf writes to standard output.
func (a *app) printf(format string, args ...any) { fmt.Fprintf(a.stdout, format, args...) }

// warnf writes one line to standard error.
func (a *app) warnf(format string, args ...any) {
	fmt.Fprintln(a.stderr, visible.Block(fmt.Sprintf(format, args...)))
}

// show prints a result: as one line of JSON with --json, else by calling text.
func show[T any](a *app, result T, text func()) error {
	if !a.json {
		text()
		return nil
	}
	return jsonout.WriteLine(a.stdout, result)
}

// commands lists the top-level commands.
func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.serveCommand(),
		startingNothing(a.statusCommand()),
		a.stopCommand(),
		a.restartCommand(),
		a.sessionsCommand(),
		a.logCommand(),
		a.policyCommand(),
		a.explainCommand(),
		a.auditCommand(),
		a.restoreCommand(),
		a.attendCommand(),
		a.webCommand(),
		a.asksCommand(),
		a.approveCommand(),
		a.denyCommand(),
		a.grantCommand(),
		a.grantsCommand(),
		a.revokeCommand(),
		a.inviteCommand(),
		a.joinCommand(),
		a.leaveCommand(),
		a.credsCommand(),
		a.clusterCommand(),
		a.linkCommand(),
		a.notifyCommand(),
		a.yoloCommand(),
		a.runCommand(),
		a.changesCommand(),
		a.undoCommand(),
		a.doctorCommand(),
		a.demoCommand(),
		a.hostCommand(),
	}
}
