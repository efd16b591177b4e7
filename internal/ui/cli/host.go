package cli

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/agent/hosts"
	"github.com/agent-authority/authority/internal/agent/install"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/service/settings"
)

// hostCommand holds what hooks and installers need of this program. People do
// not type these.
func (a *app) hostCommand() *cobra.Command {
	member := func(use, short string, run func(context.Context) error) *cobra.Command {
		return &cobra.Command{
			Use: use, Short: short, Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context()) },
		}
	}
	cmd := group("host", "Commands that hooks run",
		member("start", "Start the service in the background, if autostart is on", a.hostStart),
		member("ask-timeout", "Print the setting ask.timeout", a.hostAskTimeout),
		member("slash", "Answer Claude Code's /yolo", a.hostSlash),
	)
	cmd.Hidden = true
	return cmd
}

func (a *app) hostStart(ctx context.Context) error {
	_, err := startIfAllowed(ctx, a.home)
	return err
}

func (a *app) hostAskTimeout(ctx context.Context) error {
	s, err := settings.Load(a.home, nil)
	if a.home.Joined() {
		var team admin.Policy
		team, err = admin.TeamPolicy(ctx)
		s.Ask.Timeout = team.AskTimeout()
	}
	if err == nil {
		a.printf("%s\n", s.Ask.Timeout)
	}
	return err
}

func (a *app) hostSlash(ctx context.Context) error {
	payload, err := io.ReadAll(io.LimitReader(a.stdin, 1<<20))
	if err != nil {
		return err
	}
	session, words, err := hosts.ReadSlash(payload)
	if err == nil && words == nil {
		return nil
	}
	if err == nil && words[0] == "on" {
		err = install.CheckSlash(os.Getenv)
	}
	var said bytes.Buffer
	if err != nil {
		said.WriteString("Nothing was changed: " + err.Error())
	} else {
		Run(ctx, append(append([]string{"yolo"}, words...), "--session="+string(session)), strings.NewReader(""), &said, &said)
	}
	a.printf("%s", hosts.AnswerSlash(strings.TrimSpace(said.String())))
	return nil
}
