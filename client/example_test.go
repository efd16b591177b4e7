package client_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/protocol"
)

// These examples run against an authority whose policy allows `ls *`, denies
// `npm *` and asks about the rest.

func ExampleClient_Ask() {
	c, err := client.Connect()
	if err != nil {
		fmt.Println(client.Failure(err).Reason)
		return
	}
	defer c.Close()

	for _, command := range []string{"ls -l", "ls && npm install"} {
		decision := c.Ask(context.Background(), protocol.Intent{
			Session: "example", Tool: "bash", Input: protocol.TextInput("command", command),
		})
		fmt.Println(decision.Result, decision.Resolution, decision.Pattern)
	}
	// Output:
	// allow policy_allow ls *
	// deny policy_deny npm *
}

func ExampleClient_Query() {
	c, err := client.Connect()
	if err != nil {
		fmt.Println(err)
		return
	}
	defer c.Close()

	ruling, err := c.Query(context.Background(), protocol.Query{Surface: "bash", Value: "git push"})
	fmt.Println(ruling.Action, err)
	// Output: ask <nil>
}

// A terminal takes the asks of one session and of its subagents.
func ExampleClient_Terminal() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	operator, err := client.Connect(client.AsOperator())
	if err != nil {
		fmt.Println(err)
		return
	}
	defer operator.Close()
	terminal, err := operator.Terminal(ctx, "main")
	if err != nil {
		fmt.Println(err)
		return
	}

	go subagentAsks(ctx, "main", "make deploy")
	for message := range terminal.Messages() {
		if ask := message.Offer; ask != nil {
			fmt.Println(ask.Session, "asks:", ask.Input.Text("command"))
			decision, err := terminal.Answer(ctx, protocol.Answer{ID: ask.ID, Choice: protocol.ChoiceDeny, Reason: "not today"})
			fmt.Println(decision.Resolution, err)
			cancel()
		}
	}
	// Output:
	// subagent asks: make deploy
	// user_denied <nil>
}

func subagentAsks(ctx context.Context, parent protocol.SessionID, command string) {
	if c, err := client.Connect(); err == nil {
		defer c.Close()
		c.Ask(ctx, protocol.Intent{Session: "subagent", Parent: parent, Tool: "bash", Input: protocol.TextInput("command", command)})
	}
}

// A link runs with the credentials that `authority creds add reviewer --role
// link -o reviewer.creds` writes, and serves until its context ends.
func ExampleClient_Link() {
	c, err := client.Connect(client.WithCredentials("reviewer.creds"))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer c.Close()

	err = c.Link(context.Background(), func(_ context.Context, ask protocol.OpenAsk) protocol.LinkReply {
		if strings.Contains(ask.Input.Text("command"), "production") {
			return protocol.LinkReply{Verdict: protocol.VerdictDeny, Reason: "Production changes go through a pull request."}
		}
		return protocol.LinkReply{Verdict: protocol.VerdictDefer}
	})
	fmt.Println(err)
}
