package shim

import (
	"context"
	"fmt"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/agent/intake"
	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/protocol"
)

func runAsk(ctx context.Context, s streams, args []string) int {
	var decision protocol.Decision
	switch q, err := readQuery(s, args); {
	case err != nil:
		decision = client.Failure(err)
	case q.Surface != "" || q.Value != "" || q.Configured:
		decision = client.Failure(fail.Invalid(`"surface", "value" and "configured" belong to agent-shim query; an intent has "tool" and "input"`))
	default:
		decision = ask(ctx, s, q.Intent)
	}
	if jsonout.WriteLine(s.stdout, decision) != nil || decision.Result != protocol.Allow {
		return exitBlocked
	}
	return 0
}

func ask(ctx context.Context, s streams, in protocol.Intent) protocol.Decision {
	c, err := client.Connect()
	if err != nil {
		decision := client.Failure(err)
		decision.ID = in.ID
		return decision
	}
	defer c.Close()
	return c.AskAndTell(ctx, in, func(people []protocol.Principal) {
		if people != nil {
			fmt.Fprintln(s.stderr, "agent-shim: waiting for the approval of", visible.Line(protocol.AnyOf(people)))
		}
	})
}

// failedQuery is a denial in the shape of a ruling, so that a script that reads
// only "action" fails closed.
type failedQuery struct {
	protocol.Ruling
	Resolution protocol.Resolution `json:"resolution"`
}

func runQuery(ctx context.Context, s streams, args []string) int {
	ruling, err := query(ctx, s, args)
	if err == nil {
		err = jsonout.WriteLine(s.stdout, ruling)
	}
	if err != nil {
		failure := client.Failure(err)
		_ = jsonout.WriteLine(s.stdout, failedQuery{protocol.Ruling{Reason: failure.Reason}, failure.Resolution}) // the status says it too
		return exitBlocked
	}
	return 0
}

func query(ctx context.Context, s streams, args []string) (protocol.Ruling, error) {
	q, err := readQuery(s, args)
	if err != nil {
		return protocol.Ruling{}, err
	}
	c, err := client.Connect()
	if err != nil {
		return protocol.Ruling{}, err
	}
	defer c.Close()
	return c.Query(ctx, q)
}

// readQuery reads standard input. It takes the "-" and "--json" that a user of
// `authority policy check` would add, which change nothing here.
func readQuery(s streams, args []string) (protocol.Query, error) {
	for _, arg := range args {
		if arg != "-" && arg != "--json" {
			return protocol.Query{}, fail.Invalid(
				`unexpected argument %q: give the intent on standard input, such as {"tool":"bash","input":{"command":"ls"}}`, arg)
		}
	}
	return intake.Read(s.stdin)
}
