// Package console is the screen of `authority attend`: the ask being read, the
// queue behind it, and recent decisions.
//
// It holds to two rules. What a person is reading changes only when they move on
// or it is settled. And a key answers only if it can have been meant for the ask
// on the screen: see pace.
package console

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Run attaches a terminal to session, or with none an operator's console, and
// shows it until the person quits or ctx ends.
func Run(ctx context.Context, session protocol.SessionID, in, out *os.File) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c, err := client.ConnectContext(ctx, client.AsOperator())
	if err != nil {
		return err
	}
	defer c.Close()
	log, err := admin.Connect(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	terminal, err := c.Terminal(ctx, session)
	if err != nil {
		return err
	}

	m := newModel(session, world{
		now:       time.Now,
		after:     func(d time.Duration, msg tea.Msg) tea.Cmd { return tea.Tick(d, func(time.Time) tea.Msg { return msg }) },
		answer:    func(a protocol.Answer) (protocol.Decision, error) { return terminal.Answer(ctx, a) },
		connected: log.Connected,
	})
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(in), tea.WithOutput(out), tea.WithoutSignalHandler())
	go func() {
		for message := range terminal.Messages() {
			program.Send(message)
		}
		program.Send(detached{terminal.Err()})
	}()
	if session == "" {
		go followDecisions(ctx, log, func(d decided) { program.Send(d) })
	}
	if _, err := program.Run(); err != nil && (ctx.Err() == nil || errors.Is(err, tea.ErrProgramPanic)) {
		return err
	}
	if m.fault == nil && len(m.queue) > 0 {
		fmt.Fprintf(out, "Left %s unanswered. With no other terminal, an ask is denied unless it may wait.\n", plural(len(m.queue), "ask"))
	}
	return m.fault
}

// followDecisions sends the last few decisions in the log, and all later ones.
// If it fails, the console still lists those of its own asks.
func followDecisions(ctx context.Context, log *admin.Client, send func(decided)) {
	const lookBack = 100 // events
	end, _, err := log.Page(ctx, math.MaxInt64, 0)
	if err != nil {
		return
	}
	_ = log.Follow(ctx, end.Head-min(end.Head, lookBack), func(line []byte) error {
		e, err := events.DecodeEnvelope(line)
		if err == nil && e.Type == events.TypeDecisionMade && !e.IsErased() && e.DecodeData() == nil {
			send(decidedIn(&e))
		}
		return nil
	})
}
