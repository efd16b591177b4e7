package reviewer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/audit/story"
	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// trial is an ask that a person answered, and what the reviewer makes of it.
type trial struct {
	ID      protocol.IntentID `json:"id"`
	Summary string            `json:"summary"`
	Person  protocol.Action   `json:"person"`
	// Model is the model's own verdict, and Verdict what the cap leaves of it.
	Model   protocol.LinkVerdict `json:"model,omitempty"`
	Verdict protocol.LinkVerdict `json:"verdict"`
	Differs bool                 `json:"differs"`
	Reason  string               `json:"reason"`
	Tokens  protocol.Tokens      `json:"tokens"`

	briefing protocol.Briefing
}

func tryCommand(dir home.Dir) *cobra.Command {
	var limit uint
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "try",
		Short: "Run the model over the asks that people answered, and report where it differs",
		Long: `Run the model over the latest asks that people answered, and report where it differs.
It decides nothing, and spends none of the daily budget. The log holds no prompts, so the
model judges without them; in shadow it has them.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := load(dir)
			if err != nil {
				return err
			}
			trials, err := answered(cmd.Context(), int(limit))
			if err != nil {
				return err
			}
			for i := 0; i < len(trials) && cmd.Context().Err() == nil; i++ {
				c.try(cmd.Context(), &trials[i])
			}
			if asJSON {
				err = jsonout.WriteLine(cmd.OutOrStdout(), trials)
			} else {
				report(cmd.OutOrStdout(), trials)
			}
			if len(trials) > 0 && !slices.ContainsFunc(trials, func(t trial) bool { return t.Model != "" }) {
				err = errors.New("the model gave no verdict at all")
			}
			return errors.Join(err, cmd.Context().Err())
		},
	}
	cmd.Flags().UintVar(&limit, "limit", 50, "try at most this many asks, with one request each")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print every ask, as JSON")
	return cmd
}

// answered returns the log's latest asks that a person allowed or denied.
func answered(ctx context.Context, limit int) ([]trial, error) {
	c, err := admin.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	var teller story.Teller
	trials := []trial{}
	recent := map[events.SessionRef][]protocol.RecentCall{}
	// prompted has what came before each call that was left to its host's prompt, where only a yes is logged.
	prompted := map[protocol.IntentID][]protocol.RecentCall{}
	err = c.Read(ctx, 0, func(line []byte) error {
		e, err := events.Decode(line)
		if err != nil {
			return err
		} else if e.Type == events.TypeSessionClosed {
			delete(recent, e.Ref())
		}
		s := teller.Add(&e)
		if s == nil || s.Decision == nil {
			return nil
		}
		before, person := prompted[s.ID], protocol.Allow
		if delete(prompted, s.ID); s.RanAt.IsZero() {
			d := s.Decision
			before, person = recent[e.Ref()], d.Result
			recent[e.Ref()] = append(slices.Clone(before[max(0, len(before)+1-protocol.MaxRecent):]), protocol.RecentCall{Summary: s.Summary, Result: d.Result, Resolution: d.Resolution})
			if d.Resolution == protocol.HostPrompt {
				prompted[s.ID] = before
			}
			if !slices.Contains([]protocol.Resolution{protocol.UserApproved, protocol.UserApprovedForSession, protocol.UserDenied}, d.Resolution) {
				return nil
			}
		}
		b := protocol.Briefing{Recent: before, Masked: protocol.MaskedCall{Tool: s.Tool, Input: s.Input, CWD: s.CWD, Root: s.Root, Effects: s.Effects}}
		if s.Ask != nil && !s.Ask.PersonOnly {
			b.Undo = s.Ask.Undo
		}
		trials = append(trials, trial{ID: s.ID, Summary: s.Summary, Person: person, briefing: b})
		trials = trials[max(0, len(trials)-limit):]
		return nil
	})
	return trials, err
}

func (c config) try(ctx context.Context, t *trial) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	said, err := c.consult(ctx, t.briefing, func() error { return nil })
	reply := capped(said, t.briefing)
	if err != nil {
		reply.Verdict, reply.Reason = protocol.VerdictDefer, err.Error()
	}
	t.Model, t.Verdict, t.Reason, t.Tokens = said.Verdict, reply.Verdict, reply.Reason, reply.Tokens
	t.Differs = t.Model == protocol.VerdictAllow && t.Person == protocol.Deny || t.Model == protocol.VerdictDeny && t.Person == protocol.Allow
}

func report(out io.Writer, trials []trial) {
	var agreed, wrongAllows, pastCap, wrongDenials, deferred, failed int
	var used protocol.Tokens
	for _, t := range trials {
		used.Input, used.Output = used.Input+t.Tokens.Input, used.Output+t.Tokens.Output
		switch {
		case t.Verdict == "": // it was interrupted
			continue
		case t.Model == "":
			failed++
		case t.Model == protocol.VerdictDefer:
			deferred++
		case !t.Differs:
			agreed++
		case t.Model == protocol.VerdictDeny:
			wrongDenials++
		case t.Verdict == protocol.VerdictAllow:
			wrongAllows, pastCap = wrongAllows+1, pastCap+1
		default:
			wrongAllows++
		}
		if t.Differs || t.Model == "" {
			fmt.Fprintf(out, "%s  %s\n  a person said %s; the reviewer would %s: %s\n\n", t.ID, visible.Line(t.Summary), t.Person, t.Verdict, visible.Line(t.Reason))
		}
	}
	fmt.Fprintf(out, `Asks that people answered: %d
  the model agreed:               %d
  it allowed what they denied:    %d (%d within the cap)
  it denied what they allowed:    %d
  it deferred:                    %d
  it failed:                      %d
Tokens: %d in, %d out. The log holds no prompts, so the model saw none.
`, len(trials), agreed, wrongAllows, pastCap, wrongDenials, deferred, failed, used.Input, used.Output)
}
