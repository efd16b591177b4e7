package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/audit/source"
)

func (a *app) auditCommand() *cobra.Command {
	return group("audit", "Verify, replay, sum up, export and erase from the log",
		a.auditVerifyCommand(), a.auditReplayCommand(), a.auditSuggestCommand(), a.auditReportCommand(), a.auditExportCommand(), a.auditEraseCommand())
}

// readsLog makes cmd one that runs work on a log: that of --file, or else the
// authority's, running or not.
func (a *app) readsLog(cmd *cobra.Command, work func(context.Context, *source.Log) error) *cobra.Command {
	file := cmd.Flags().String("file", "", "read the export `FILE`, and no authority")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log, err := a.openLog(cmd.Context(), *file, cmd.Flags().Changed("file"))
		if err != nil {
			return err
		}
		defer log.Close()
		a.showProgress(log)
		err = work(cmd.Context(), log)
		if source.IsDamage(err) && log.Kind == source.FromStore {
			err = fmt.Errorf("%w\nNothing was changed. Put the home back from a backup, or save what is whole with "+
				"`authority audit export -o FILE` and load it with `authority restore --move-aside FILE`", err)
		}
		return err
	}
	return cmd
}

func (a *app) openLog(ctx context.Context, file string, named bool) (*source.Log, error) {
	if named && file == "" {
		return nil, errors.New("--file: the name is empty")
	} else if named {
		return source.File(file)
	}
	log, err := source.Open(ctx, a.home)
	if err == nil && log.Kind == source.FromStore {
		a.warnf("note: the authority is not running, so its store is read directly")
	}
	return log, err
}

// showRead is show for the result of reading a log. What came before damage is
// shown too, and the command still fails.
func showRead[T any](a *app, result T, err error, text func()) error {
	if damage, ok := errors.AsType[*source.Damage](err); ok && damage.First > 1 {
		return errors.Join(show(a, result, text), fmt.Errorf("%w\nWhat is shown covers only the events before that", err))
	} else if err != nil {
		return err
	}
	return show(a, result, text)
}

// given returns a string flag's value, or nil if it was not given. A script's
// unset variable must not switch a check off.
func given(cmd *cobra.Command, name string) *string {
	if !cmd.Flags().Changed(name) {
		return nil
	}
	return new(cmd.Flags().Lookup(name).Value.String())
}
