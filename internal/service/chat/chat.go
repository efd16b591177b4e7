// Package chat shows asks in Slack and ntfy, and takes answers from there.
//
// To the desk, each operator who can be reached in chat has a console like any
// other, whose subject [Chat.Before] serves inside the process. So the desk
// chooses who is asked, and the ledger who may answer; nothing here has rights.
package chat

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/agent-authority/authority/internal/chain"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/service/notify"
	"github.com/agent-authority/authority/protocol"
)

// Desk is the authority, as chat uses it.
type Desk interface {
	// Attach attaches or renews a console of operator's, and fails unless that is a live operator.
	Attach(operator protocol.Principal, terminal string) error
	// Masked returns the log's copy of an open ask, and fails for one that is not for chat.
	Masked(id protocol.IntentID) (protocol.OpenAsk, error)
	// Decline hands back an ask that the consoles on subjects have taken.
	Decline(id protocol.IntentID, subjects []string)
	Answer(ctx context.Context, operator protocol.Principal, answer protocol.Answer) (protocol.Decision, error)
	// Ended says in words how those of ids ended that are no longer open.
	Ended(ids []protocol.IntentID) map[protocol.IntentID]string
}

// Chat is every chat service of one authority.
type Chat struct {
	home        home.Dir
	slack, ntfy *room
}

// New returns a Chat that is connected to nothing.
func New(desk Desk, realm protocol.Realm, dir home.Dir, logger *slog.Logger) *Chat {
	return &Chat{
		home:  dir,
		slack: newRoom("slack", desk, realm, dir.Path("slack-messages.json"), logger),
		ntfy:  newRoom("ntfy", desk, realm, "", logger),
	}
}

func (c *Chat) rooms() []*room { return []*room{c.slack, c.ntfy} }

// Configure puts settings in force. Only a service whose own have changed reconnects.
func (c *Chat) Configure(config Config, inbox notify.Inbox) {
	var slack, ntfy service
	if config.Slack.Channel != "" {
		slack = config.Slack
	}
	if config.Ntfy.Server != "" {
		ntfy = ntfyAt{config.Ntfy, c.home}
	}
	c.slack.configure(slack, inbox)
	c.ntfy.configure(ntfy, inbox)
}

// Run stays connected until ctx ends. In a cluster only the leader calls it.
func (c *Chat) Run(ctx context.Context) {
	var all sync.WaitGroup
	for _, r := range c.rooms() {
		all.Go(func() { r.run(ctx) })
	}
	all.Wait()
}

// Status describes the services that are on, and what is wrong with them.
func (c *Chat) Status() (on []admin.ChatStatus, warnings []string) {
	for _, r := range c.rooms() {
		if status, faults, ok := r.status(); ok {
			on, warnings = append(on, status), append(warnings, faults...)
		}
	}
	return on, warnings
}

// Before returns bus, with the subjects of chat's consoles served by c.
func (c *Chat) Before(bus chain.Bus) chain.Bus { return consoles{bus, c} }

type consoles struct {
	chain.Bus
	chat *Chat
}

func (b consoles) roomOf(subject string) *room {
	for _, r := range b.chat.rooms() {
		if r.owns(subject) {
			return r
		}
	}
	return nil
}

func (b consoles) Listening(subject string) bool {
	if r := b.roomOf(subject); r != nil {
		return r.listening(subject)
	}
	return b.Bus.Listening(subject)
}

// Send carries only decisions to a console, and those the room reads for itself.
func (b consoles) Send(subject string, data []byte) error {
	if r := b.roomOf(subject); r != nil {
		r.wakeSender()
		return nil
	}
	return b.Bus.Send(subject, data)
}

func (b consoles) Ask(ctx context.Context, to protocol.Principal, subject string, data []byte) ([]byte, error) {
	if r := b.roomOf(subject); r != nil {
		return nil, r.offer(subject, data)
	}
	return b.Bus.Ask(ctx, to, subject, data)
}

// requestTimeout bounds one request to a chat service.
const requestTimeout = 10 * time.Second

// newClient follows no redirect, which could carry a token to another host.
func newClient(timeout time.Duration) *http.Client {
	return &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}
