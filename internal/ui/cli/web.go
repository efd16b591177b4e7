package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/service/notify"
	"github.com/agent-authority/authority/internal/service/settings"
	"github.com/agent-authority/authority/internal/ui/web"
	"github.com/agent-authority/authority/internal/ui/web/signin"
	"github.com/agent-authority/authority/protocol"
)

func (a *app) webCommand() *cobra.Command {
	var address web.Address
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Answer asks from a browser or a phone, and see what the agents did",
		Long: "Serve the inbox, the sessions and the timeline, and print a link that signs one browser in.\n" +
			"Whoever signs in has your rights: an operator's, or with an auditor's credentials only\n" +
			"the right to read. While an operator's page is open, calls that ask wait for it.",
		Example: "  authority web\n  authority web --public-url https://laptop.example.ts.net",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if address.PublicURL, err = a.publicURL(cmd, address.PublicURL); err != nil {
				return err
			}
			return connected(cmd, func(ctx context.Context, service *admin.Client) error { return a.serveWeb(ctx, service, address) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&address.Listen, "listen", "", "serve on `host:port`; any but loopback needs TLS (default "+web.DefaultListen+", or a free port if that is taken)")
	flags.StringVar(&address.CertFile, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&address.KeyFile, "tls-key", "", "the certificate's key, in this PEM `file`")
	flags.StringVar(&address.PublicURL, "public-url", "", "the `address` by which browsers reach a tunnel or proxy in front (default: the setting web.public_url)")
	cmd.AddCommand(a.webLinkCommand())
	return cmd
}

func (a *app) webLinkCommand() *cobra.Command {
	return startingNothing(&cobra.Command{
		Use:   "link",
		Short: "Print a new sign-in link for the inbox that is running",
		Long:  "Print a new sign-in link for each `authority web` that runs in this home with your credentials.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return connected(cmd, func(ctx context.Context, service *admin.Client) error {
				links, you, err := web.InviteToRunning(ctx, service, a.home)
				for _, link := range links {
					err = errors.Join(err, a.printLink(link, you))
				}
				return err
			})
		},
	})
}

func (a *app) publicURL(cmd *cobra.Command, given string) (string, error) {
	if !cmd.Flags().Changed("public-url") {
		loaded, err := settings.Load(a.home, nil)
		return loaded.Notify.Inbox.PublicURL, err
	}
	origin, err := settings.PublicURL(given)
	if err != nil {
		return "", fmt.Errorf("--public-url: %w", err)
	}
	return origin, nil
}

func (a *app) serveWeb(ctx context.Context, service *admin.Client, address web.Address) error {
	answers, err := client.ConnectContext(ctx, client.AsOperator())
	if err != nil {
		return err
	}
	defer answers.Close()
	server, err := web.Listen(ctx, web.Config{Address: address, Service: service, Answers: answers, Home: a.home, Errors: log.New(a.stderr, "", 0)})
	if err != nil {
		return err
	}
	if you := server.You(); you.Role == protocol.RoleOperator && you.For == "" {
		defer notify.AnnounceInbox(a.home, server.URL())()
	}
	if withdraw, err := server.Announce(); err != nil {
		a.warnf("warning: `authority web link` will not find this inbox: %v", err)
	} else {
		defer withdraw()
	}
	if err := a.printInvitation(server); err != nil {
		return err
	}
	if isTerminal(a.stdin) && !a.json {
		go a.inviteOnEnter(server)
	}
	return server.Serve(ctx)
}

func (a *app) printInvitation(server *web.Server) error {
	err := a.printLink(server.Invite(), server.You().Name)
	if isTerminal(a.stdin) && !a.json {
		a.printf("Press Enter for another link, or Ctrl-C to stop.\n")
	}
	return err
}

func (a *app) printLink(link string, you protocol.Principal) error {
	return show(a, map[string]string{"url": link}, func() {
		if code, err := web.NewQRCode(link); err == nil && isScreen(a.stdout) {
			a.printf("%s\n", code.ForTerminal())
		}
		a.printf("Open this link to sign in as %s. It works once, within %s:\n\n  %s\n\n", you, duration.Format(signin.LinkLife), link)
	})
}

func (a *app) inviteOnEnter(server *web.Server) {
	signal.Ignore(syscall.SIGTTIN) // or reading would suspend `authority web &`
	for lines := bufio.NewScanner(a.stdin); lines.Scan(); {
		_ = a.printInvitation(server) // only JSON can fail
	}
}
