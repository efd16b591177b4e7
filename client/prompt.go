package client

import (
	"context"

	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/protocol"
)

// Prompt passes on to links what a person typed to a session. Text is called only
// if the authority wants the prompt, and returns "" unless a person typed it: links
// take it for the user's word. Parent and id may be empty.
func (c *Client) Prompt(ctx context.Context, session, parent protocol.SessionID, id string, text func() string) error {
	prompt := protocol.Prompt{SessionRequest: protocol.SessionRequest{Session: session, Parent: parentOf(session, parent)}, ID: id}
	reply, err := transport.Call[protocol.PromptWanted](ctx, c.conn, protocol.VerbPrompt, prompt)
	if err != nil || !reply.Wanted {
		return err
	}
	// It is cut here only to fit a request. The authority masks it before it shortens it.
	const most = 256 << 10
	if prompt.Text = text(); prompt.Text == "" {
		return nil
	} else if len(prompt.Text) > most {
		prompt.Text = prompt.Text[:most/2] + "\n" + prompt.Text[len(prompt.Text)-most/2:]
	}
	_, err = transport.Call[protocol.PromptWanted](ctx, c.conn, protocol.VerbPrompt, prompt)
	return err
}
