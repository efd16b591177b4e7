// Package demo tells what Authority does, with real processes in a throw-away
// home. The commands in its story are only judged: nothing here runs one.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/protocol"
)

// The hidden subcommands of `authority demo`, by which it plays the other parts.
const (
	AgentCommand    = "agent"    // `agent-shim ask`, which may not be installed
	ReviewerCommand = "reviewer" // Review
)

const (
	// timeLimit ends a demo that is stuck.
	timeLimit = 55 * time.Second
	// quoteWidth keeps what the model is told within 80 columns.
	quoteWidth = 72
)

// Step is a command of the story, with its decision.
type Step struct {
	Session protocol.SessionID `json:"session"`
	Command string             `json:"command"`
	protocol.Decision
}

// Run tells the story on out, pausing for beat after each scene, and returns its
// calls. It leaves no process or file behind, even when ctx ends.
func Run(ctx context.Context, out io.Writer, beat time.Duration) (calls []Step, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	s, err := newStage(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	t := &teller{stage: s, out: out, beat: beat}
	t.story()
	if t.err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("the demo was stopped, and has cleaned up: %w", context.Cause(ctx))
	}
	return t.calls, t.err
}

// teller tells a story until its first error, after which it does nothing.
type teller struct {
	*stage
	out    io.Writer
	beat   time.Duration
	scenes int
	calls  []Step
	err    error
}

// agent is a session of the story.
type agent struct {
	name            string
	session, parent protocol.SessionID
	env             []string
}

func (t *teller) do(step func() error) {
	if t.err == nil {
		t.err = step()
	}
}

func (t *teller) say(format string, args ...any) {
	t.do(func() error {
		_, err := fmt.Fprintf(t.out, format+"\n", args...)
		return err
	})
}

func (t *teller) scene(title string) {
	t.do(func() error {
		wait.For(t.ctx, t.beat)
		return t.ctx.Err()
	})
	t.scenes++
	t.say("\n%d. %s\n", t.scenes, title)
}

// quote prints text set in from the story.
func (t *teller) quote(text string) {
	for line := range strings.Lines(text) {
		t.say("   %s", visible.Block(strings.TrimSuffix(line, "\n")))
	}
}

// show runs an operator's command in the reader's sight.
func (t *teller) show(args ...string) {
	t.say("   $ authority %s", strings.Join(args, " "))
	t.do(func() error {
		text, err := t.run(args...)
		t.quote(strings.ReplaceAll(text, t.dir, "~"))
		return err
	})
}

// ask has a command judged and tells the decision, which must be the one that
// the story goes on from. While the agent waits, meanwhile runs.
func (t *teller) ask(who agent, command string, want protocol.Resolution, meanwhile ...func() error) {
	t.say("   %s wants to run: %s", who.name, command)
	t.do(func() error {
		p, err := t.start(who.env, "demo", AgentCommand)
		if err != nil {
			return err
		}
		intent := protocol.Intent{
			Session: who.session, Parent: who.parent, Agent: who.name, Tool: "bash", Input: protocol.TextInput("command", command),
			Wait: len(meanwhile) > 0, // for a terminal that is still attaching
		}
		t.err = errors.Join(jsonout.WriteLine(p.in, intent), p.in.Close())
		for _, step := range meanwhile {
			t.do(step)
		}
		t.do(func() error { return t.hear(p, Step{Session: who.session, Command: command}, want) })
		return t.err
	})
}

func (t *teller) hear(p *process, call Step, want protocol.Resolution) (err error) {
	if call.Decision, err = next[protocol.Decision](p); err != nil {
		return err
	}
	if call.Resolution != want {
		return fmt.Errorf("%q ended as %s, where the demo expects %s: %s", call.Command, call.Resolution, want, call.Reason)
	}
	t.calls = append(t.calls, call)
	if call.Result == protocol.Allow {
		t.say("     ✓ %s", askview.Outcome(call.Decision))
		return t.err
	}
	t.say("     ✗ %s. The model is told:", askview.Outcome(call.Decision))
	t.quote("    " + strings.ReplaceAll(ansi.Wordwrap(call.Reason, quoteWidth, ""), "\n", "\n    "))
	return t.err
}
