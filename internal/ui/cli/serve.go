package cli

import (
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/service"
	"github.com/agent-authority/authority/internal/service/settings"
)

func (a *app) serveCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the authority, until it is stopped",
		Long: "Run the authority in the foreground. The first start makes its home ($AUTHORITY_HOME,\n" +
			"by default ~/.authority), its keys and a starter policy.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.home.Joined() {
				return errJoined
			}
			arriving := handedOver()
			var level slog.LevelVar
			load := func() (settings.Settings, error) {
				loaded, err := settings.Load(a.home, cmd.Flags())
				if err == nil {
					level.Set(loaded.LogLevel)
				}
				return loaded, err
			}
			if check {
				_, err := load()
				return err
			}
			path, err := ownPath()
			if err != nil {
				return err
			}
			var handler slog.Handler = slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: &level})
			if a.json {
				handler = slog.NewJSONHandler(jsonout.Escaper{To: a.stderr}, &slog.HandlerOptions{Level: &level})
			}
			return service.Run(cmd.Context(), service.Config{
				Home: a.home, Settings: load, Logger: slog.New(handler), Ready: a.greet, Program: program(path), Arriving: arriving,
			})
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "only check the settings, and start nothing")
	settings.AddFlags(cmd.Flags())
	return cmd
}

// greet says that the authority serves, and what to try.
func (a *app) greet(started service.Started) {
	_ = show(a, started.Status, func() { // a closed standard output is no reason to stop serving
		a.printf("Authority is serving from %s\n", visible.Line(started.Home))
		if started.Listen != "" {
			a.printf("Other machines reach it at %s\n", started.Listen)
		}
		if started.Node != 0 {
			a.printf("This is node %d of a cluster. Stop it with Ctrl-C or \"authority stop\".\n", started.Node)
			return
		}
		if len(started.Wrote) > 0 {
			a.printf("Wrote a starter policy: %s\n", visible.Line(strings.Join(started.Wrote, ", ")))
		}
		a.printf(`
Try this in another terminal:
  authority policy check 'git push'     see how a command is judged
  agent-shim exec -- git status         run a command under the policy
  agent-shim install claude             put an agent under it
  authority attend                      answer the calls that ask
  authority log --follow                watch the decisions

Stop it with Ctrl-C or "authority stop".
`)
	})
	a.printFaults(started.Status)
}
