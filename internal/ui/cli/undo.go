package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/checkpoint"
	"github.com/agent-authority/authority/internal/ui/undo"
	"github.com/agent-authority/authority/protocol"
)

const sessionFlagUsage = "this session and its descendants (default: the project's latest)"

func (a *app) changesCommand() *cobra.Command {
	var session string
	var options undo.Options
	cmd := &cobra.Command{
		Use:   "changes",
		Short: "Show the files and commits that have changed in this project since a session began",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			finder, _, err := a.checkpoints()
			if err != nil {
				return err
			}
			point, err := sessionStart(cmd, finder, session)
			if err != nil {
				return err
			}
			report, err := point.Changes(cmd.Context(), options)
			if err != nil {
				return err
			}
			return show(a, report, func() {
				a.printf("In %s since %s: %s.\n", visible.Line(report.Root), sinceWhen(report), changeCounts(report))
				printChanges(a.stdout, report, func(how undo.How) string { return string(how) })
				if len(report.Commits) > 0 {
					a.printf("Commits:\n")
				}
				for _, c := range report.Commits {
					a.printf("  %.12s  %s\n", visible.Line(c.ID), visible.Line(c.Subject))
				}
			})
		},
	}
	cmd.Flags().StringVar(&session, "session", "", sessionFlagUsage)
	cmd.Flags().BoolVar(&options.Diff, "diff", false, "show the changed lines too")
	return cmd
}

type undoResult struct {
	*undo.Report
	// Saved is the checkpoint that takes the undo back. There is none if nothing was to be done.
	Saved string `json:"saved,omitempty"`
}

func (a *app) undoCommand() *cobra.Command {
	var session string
	var yes bool
	cmd := &cobra.Command{
		Use:   "undo [--session S | ID] [PATH...]",
		Short: "Put a project's files back as they were before a session or a call",
		Long: `Puts the files back as they were before this project's latest session, or before the session
or call that you name. ID is a call's id or a checkpoint's. With PATHs, only those are put back.
It shows what it will do, asks, and saves the files first. It moves no branch.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			finder, cwd, err := a.checkpoints()
			if err != nil {
				return err
			}
			point, err := sessionStart(cmd, finder, session)
			mayBeID := len(args) > 0 && cmd.ArgsLenAtDash() != 0 && !cmd.Flags().Changed("session") && !strings.ContainsAny(args[0], "/.")
			if mayBeID {
				named, failure := finder.ID(args[0])
				switch isPath := err == nil && knowsPath(ctx, point, pathtext.Absolute(cwd, args[0])); {
				case isPath && failure == nil:
					return fmt.Errorf("%s is both a path and part of an id: write ./%[1]s, or more of the id", args[0])
				case !isPath && errors.Is(failure, undo.ErrNone):
					return fmt.Errorf("%w; nor is it among this project's saved files", failure)
				case !isPath:
					point, err, args = named, failure, args[1:]
				}
			}
			if err != nil {
				return err
			}
			paths := make([]string, len(args))
			for i, arg := range args {
				if paths[i] = pathtext.Absolute(cwd, arg); arg == "" {
					return errors.New("a PATH is empty")
				}
			}
			return a.undo(ctx, point, paths, yes)
		},
	}
	cmd.Flags().StringVar(&session, "session", "", sessionFlagUsage)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for confirmation")
	return cmd
}

func (a *app) checkpoints() (finder *undo.Finder, cwd string, err error) {
	if cwd, err = os.Getwd(); err != nil {
		return nil, "", fmt.Errorf("finding the working directory: %w\nhint: if it was removed, run this elsewhere with --session", err)
	}
	finder, err = undo.NewFinder(a.home, cwd)
	return finder, checkpoint.Resolved(cwd), err
}

func sessionStart(cmd *cobra.Command, finder *undo.Finder, session string) (undo.Point, error) {
	if !cmd.Flags().Changed("session") {
		return finder.Latest()
	} else if session == "" {
		return undo.Point{}, errors.New("--session is empty")
	}
	return finder.Session(protocol.SessionID(session))
}

func knowsPath(ctx context.Context, point undo.Point, name string) bool {
	_, err := point.Changes(ctx, undo.Options{Paths: []string{name}})
	return err == nil
}

func (a *app) undo(ctx context.Context, point undo.Point, paths []string, yes bool) error {
	report, err := point.Changes(ctx, undo.Options{Paths: paths})
	if err != nil {
		return err
	}
	out, result := a.stdout, undoResult{Report: report}
	if a.json {
		out = a.stderr
	}
	heading := "This puts %s back as at %s:\n"
	if len(report.Files) == 0 {
		heading = "Nothing to undo in %s since %s.\n"
	}
	fmt.Fprintf(out, heading, visible.Line(report.Root), sinceWhen(report))
	steps := map[undo.How]string{undo.Added: "remove", undo.Changed: "revert", undo.Removed: "restore"}
	printChanges(out, report, func(how undo.How) string { return steps[how] })
	if way := report.WayBack(); way != "" && len(paths) == 0 {
		fmt.Fprintf(out, "Undo moves no branch (%s since). To put HEAD back too, run this in the project:\n  %s\n",
			count(len(report.Commits), "commit"), visible.Line(way))
	} else if report.Then != report.Now && len(paths) == 0 {
		fmt.Fprintln(out, "HEAD has changed too. Undo moves no branch, and neither removes nor brings back a repository.")
	}
	switch {
	case len(report.Files) == 0:
		return show(a, result, func() {})
	case !yes && !isTerminal(a.stdin):
		return errors.New("nothing was undone: there is no terminal to ask in; --yes undoes without asking")
	case !yes && !a.confirm(ctx, "Undo "+count(len(report.Files), "change")+"?"):
		return errors.New("nothing was undone")
	}
	err = point.Undo(ctx, report, paths, func(id string) {
		result.Saved = id
		line := shellquote.Command(append([]string{"authority", "undo", id[:12]}, paths...))
		fmt.Fprintf(out, "The files are saved as they stand. To take this undo back:\n  %s\n", visible.Line(line))
	})
	if err != nil {
		return err
	}
	return show(a, result, func() { a.printf("Undid %s.\n", count(len(report.Files), "change")) })
}

func sinceWhen(r *undo.Report) string {
	var notes []string
	if r.Session != "" {
		notes = append(notes, "session "+sessionWord(r.Session))
	}
	if r.Before != "" {
		notes = append(notes, "before the call "+visible.Line(logview.Short(r.Before)))
	}
	if len(notes) == 0 {
		return stamp(r.Since)
	}
	return stamp(r.Since) + " (" + strings.Join(notes, ", ") + ")"
}

func changeCounts(r *undo.Report) string {
	return fmt.Sprintf("%d added, %d changed, %d removed, %s",
		r.Count(undo.Added), r.Count(undo.Changed), r.Count(undo.Removed), count(len(r.Commits), "commit"))
}

func printChanges(out io.Writer, r *undo.Report, word func(undo.How) string) {
	later := 0
	for _, c := range r.Files {
		mark, name := " ", visible.Line(c.Path)
		if c.Later {
			mark, later = "!", later+1
		}
		if c.Folder {
			name += "/"
		}
		fmt.Fprintf(out, "%s %-7s  %s\n", mark, word(c.How), name)
		for line := range strings.Lines(c.Diff) {
			fmt.Fprintf(out, "    %s\n", visible.Block(strings.TrimSuffix(line, "\n")))
		}
	}
	if later > 0 && r.Ended {
		fmt.Fprintf(out, "Warning: %s marked ! changed since the session ended, or while it was idle.\n", count(later, "path"))
	} else if later > 0 {
		fmt.Fprintf(out, "Warning: %s marked ! changed since the session's last checkpoint. Its end was not noted,\n"+
			"so that may be its last call's work, or somebody's since the session ended.\n", count(later, "path"))
	}
	if len(r.Others) > 0 && len(r.Files) > 0 {
		fmt.Fprintf(out, "Warning: this includes any changes by %s since, such as %s.\n", count(len(r.Others), "other session"), sessionWord(r.Others[0]))
	}
	if len(r.Left) > 0 {
		fmt.Fprintln(out, "Beyond undoing:")
	}
	for _, l := range r.Left {
		fmt.Fprintf(out, "  %s %s\n", visible.Line(l.Path), l.Why)
	}
}
