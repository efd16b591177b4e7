package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/agent-authority/authority/internal/agent/hook"
	"github.com/agent-authority/authority/internal/agent/hosts"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// hostRemember turns Claude Code's "don't ask again" into a grant for the project.
// The transcript only says that the person chose so. What is granted comes from
// the log, and only for a call that the authority left to that prompt.
func (a *app) hostRemember(ctx context.Context) error {
	payload, err := io.ReadAll(a.stdin)
	ran, attended := hosts.ReadRan(payload, os.Getenv)
	if err != nil || !attended || !choseLastingly(ran) {
		return err
	}
	c, err := admin.Connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	patterns, err := promptedFor(ctx, c, ran)
	for _, pattern := range patterns {
		_, failure := c.Grant(ctx, admin.NewGrant{GrantPattern: pattern, Scope: protocol.ScopeProject, Session: ran.Session})
		err = errors.Join(err, failure)
	}
	return err
}

// choseLastingly waits for the call's record, which Claude Code writes only once
// the hooks that it waits for have ended.
func choseLastingly(ran hosts.Ran) bool {
	const patience, tail = 20 * time.Second, 4 << 20
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		if lasting, recorded := ran.Choice(hook.Tail(ran.Transcript, tail)); recorded {
			return lasting
		}
	}
	return false
}

// promptedFor returns what asked on the tool's own surface: the one site, MCP tool
// or skill that Claude Code's choice names. A path that asked as well asks again.
func promptedFor(ctx context.Context, c *admin.Client, ran hosts.Ran) (patterns []protocol.GrantPattern, err error) {
	const recent = 20_000 // events, while the prompt was open and the call ran
	status, err := c.Status(ctx)
	if err != nil {
		return nil, err
	}
	// A call's later intents are its other readings, such as of the file that it uploads.
	var first protocol.IntentID
	var input protocol.Input
	err = c.Read(ctx, max(status.Head.Seq, recent)-recent, func(line []byte) error {
		e, err := events.Decode(line)
		if err != nil || e.Session != ran.Session {
			return err
		}
		if in, ok := e.Data.(events.IntentReceived); ok && in.Call == ran.Call && first == "" {
			first, input = e.Intent, in.Input
		}
		if d, ok := e.Data.(events.DecisionMade); ok && e.Intent == first && d.Resolution == protocol.HostPrompt {
			for _, access := range d.Accesses {
				if d.Tool == "mcp" { // the value may be the whole server's name
					access.Value = input.Text("server") + ":" + input.Text("tool")
				}
				if access.Action == protocol.Ask && string(access.Surface) == d.Tool {
					patterns = append(patterns, protocol.GrantPattern{Surface: access.Surface, Pattern: access.Value, Exact: true})
				}
			}
		}
		return nil
	})
	return patterns, err
}
