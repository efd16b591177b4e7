package client

import (
	"context"
	"slices"

	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/protocol"
)

// Prompt passes on to links what a person typed to a session. Typed is called only if
// the authority wants prompts. It returns the latest, oldest first, and none that a
// model or a program wrote: links take them for the user's word. Parent may be empty.
func (c *Client) Prompt(ctx context.Context, session, parent protocol.SessionID, typed func() []protocol.Prompt) error {
	request := protocol.PromptRequest{SessionRequest: protocol.SessionRequest{Session: session, Parent: parentOf(session, parent)}}
	reply, err := transport.Call[protocol.PromptsWanted](ctx, c.conn, protocol.VerbPrompt, request)
	if err != nil || !reply.Wanted {
		return err
	}
	return c.tell(ctx, request.SessionRequest, typed(), reply.Latest)
}

// tell sends the prompts that follow the latest which the authority holds.
func (c *Client) tell(ctx context.Context, session protocol.SessionRequest, prompts []protocol.Prompt, latest string) error {
	request := protocol.PromptRequest{SessionRequest: session}
	held := slices.IndexFunc(prompts, func(p protocol.Prompt) bool { return p.ID != "" && p.ID == latest })
	for _, request.Prompt = range prompts[max(held+1, len(prompts)-protocol.MaxPrompts):] {
		// It is cut here only to fit a request. The authority masks it before it shortens it.
		const end = 128 << 10
		if text := request.Text; len(text) > 2*end {
			request.Text = text[:end] + "\n" + text[len(text)-end:]
		}
		if _, err := transport.Call[protocol.PromptsWanted](ctx, c.conn, protocol.VerbPrompt, request); err != nil {
			return err
		}
	}
	return nil
}
