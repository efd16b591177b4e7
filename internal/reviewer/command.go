package reviewer

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/base/version"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

// Run runs authority-reviewer, and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use: "authority-reviewer", Short: "Have a model rule on asks before a person sees them", Version: version.String(),
		SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	dir, err := home.Find()
	if err == nil {
		root.AddCommand(setupCommand(dir), tryCommand(dir), serveCommand(dir))
		root.SetArgs(args)
		root.SetOut(stdout)
		root.SetErr(stderr)
		err = root.ExecuteContext(ctx)
	}
	if err != nil {
		fmt.Fprintln(stderr, "error:", visible.Block(err.Error()))
		return 1
	}
	return 0
}

func serveCommand(dir home.Dir) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Serve as the link whose credentials are in $AUTHORITY_CREDS; the authority runs this",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := load(dir); err != nil {
				return err
			}
			c, err := client.ConnectContext(cmd.Context())
			if err != nil {
				return err
			}
			defer c.Close()
			return c.Link(cmd.Context(), func(ctx context.Context, ask protocol.OpenAsk) protocol.LinkReply { return rule(ctx, dir, ask) })
		},
	}
}
