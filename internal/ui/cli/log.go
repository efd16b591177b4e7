package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/base/nearest"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// logPrinter prints the events that the flags of `authority log` choose.
type logPrinter struct {
	filter *logview.Filter
	// result is an action or a resolution.
	result            string
	all, follow, json bool
	// after is the last event that has been read, or is not wanted.
	after events.Seq
	out   *bufio.Writer
	warnf func(string, ...any)
}

func (a *app) logCommand() *cobra.Command {
	p := &logPrinter{warnf: a.warnf}
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Show what was decided, and why",
		Long: "Show the log, oldest first: the time, the session, the end of the call's id (which\n" +
			"`authority explain` takes), and what happened. With --json, every event as it is stored.",
		Example: "  authority log --follow\n  authority log --result deny --since 2h\n  authority log --json --follow --after 1200",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := p.checkResult(); err != nil {
				return err
			}
			p.json, p.out = a.json, bufio.NewWriter(a.stdout)
			return errors.Join(connected(cmd, p.print), p.out.Flush())
		},
	}
	p.filter = addFilterFlags(cmd)
	cmd.Flags().BoolVarP(&p.follow, "follow", "f", false, "keep printing as events are stored")
	cmd.Flags().StringVar(&p.result, "result", "", "only decisions with this result (allow, ask, deny) or resolution (auto_approved, …)")
	cmd.Flags().Uint64Var((*uint64)(&p.after), "after", 0, "only the events after number `SEQ`, to go on where an earlier reading stopped")
	cmd.Flags().BoolVar(&p.all, "all", false, "also show bookkeeping, such as signatures")
	return cmd
}

func (p *logPrinter) checkResult() error {
	known := []string{protocol.Allow.String(), protocol.Ask.String(), protocol.Deny.String()}
	for _, resolution := range logview.Resolutions {
		known = append(known, string(resolution))
	}
	if p.result = strings.ToLower(p.result); p.result == "" || slices.Contains(known, p.result) {
		return nil
	}
	word, _ := nearest.Word(p.result, known)
	return fmt.Errorf("--result: %q is neither a result nor a resolution; did you mean %q?", p.result, word)
}

func (p *logPrinter) print(ctx context.Context, c *admin.Client) error {
	from := p.after
	if from > 0 {
		if status, err := c.Status(ctx); err != nil {
			return err
		} else if status.Head.Seq < from {
			return fmt.Errorf("--after %d: the log ends at event %d; is it another log, or a restored one?", from, status.Head.Seq)
		}
	}
	if p.filter.Session != "" {
		from = 0 // its descendants may have opened earlier
	}
	if !p.follow {
		return c.Read(ctx, from, p.line)
	}
	err := c.Follow(ctx, from, func(line []byte) error { return errors.Join(p.line(line), p.out.Flush()) })
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (p *logPrinter) line(line []byte) error {
	e, err := events.DecodeEnvelope(line)
	after := p.after
	if p.after = max(after, e.Seq); e.Type == events.TypeLogStart && 0 < after && after < e.Seq {
		p.warnf("warning: retention has dropped the events %d to %d", after+1, e.Seq)
	}
	if err != nil || !p.filter.Match(&e) || e.Seq <= after || p.result != "" && e.Type != events.TypeDecisionMade {
		return err
	}
	if !p.json || p.result != "" {
		if err := e.DecodeData(); err != nil {
			return fmt.Errorf("event %d: %w", e.Seq, err)
		}
	}
	switch d, decided := e.Data.(events.DecisionMade); {
	case p.result != "" && (!decided || p.result != d.Result.String() && p.result != string(d.Resolution)):
	case p.json:
		_, err = fmt.Fprintf(p.out, "%s\n", line)
	case p.all || !logview.Routine(&e):
		_, err = fmt.Fprintln(p.out, logview.Line(&e, time.Local))
	}
	return err
}
