// Command container-link is a link for projects that are developed in a
// container. To a policy, `docker compose exec app npm test` is only a docker
// command, so it asks. This link gives it the policy's answer for `npm test`.
//
//	authority creds add container --role link -o container.creds
//	AUTHORITY_CREDS=container.creds go run ./examples/container-link app
//
// Then add "authorizerChain": ["container"] to the policy. Run it on the agents'
// machine: a query reads the project's policy files and links from this disk.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"strings"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/protocol"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: container-link SERVICE")
	}
	c, err := client.Connect()
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return c.Link(ctx, reviewer(c, args[0]))
}

func reviewer(c *client.Client, service string) client.LinkFunc {
	return func(ctx context.Context, ask protocol.OpenAsk) protocol.LinkReply {
		inner, ok := innerCommand(ask, service)
		if machine, _ := os.Hostname(); !ok || ask.Machine != machine {
			return protocol.LinkReply{} // defer
		}
		ruling, err := c.Query(ctx, protocol.Query{Configured: true, Intent: protocol.Intent{
			Agent: ask.Agent, CWD: ask.CWD, Root: ask.Root, Tool: "bash", Input: protocol.TextInput("command", inner),
		}})
		switch {
		case err != nil || ruling.Action == protocol.Ask:
			return protocol.LinkReply{}
		case ruling.Action == protocol.Allow:
			return protocol.LinkReply{Verdict: protocol.VerdictAllow}
		}
		return protocol.LinkReply{Verdict: protocol.VerdictDeny, Reason: ruling.Reason}
	}
}

// innerCommand returns what an ask would run in the container. An allow covers
// the whole call, so the call must be that one command and ask for nothing else.
func innerCommand(ask protocol.OpenAsk, service string) (string, bool) {
	command := ask.Input.Text("command")
	if ask.Tool != "bash" || len(ask.Accesses) != 1 || ask.Accesses[0].Surface != "bash" || ask.Accesses[0].Value != command {
		return "", false
	}
	rest, isExec := strings.CutPrefix(command, "docker compose exec ")
	inner, inService := strings.CutPrefix(strings.TrimPrefix(rest, "-T "), service+" ")
	return inner, isExec && inService
}
