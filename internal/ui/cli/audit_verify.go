package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/audit/verify"
)

func (a *app) auditVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Prove the log whole, or name its first bad event",
		Long: "Check every event's place and hash, and every signature. To catch a log that\n" +
			"was rewritten or shortened too, give the signing key and a head that you noted earlier\n" +
			"from `authority status`. Exits 0 only if the log is whole.",
		Example: "  authority audit verify\n  authority audit verify --file log.jsonl --key KEY --head SEQ:HASH",
		Args:    cobra.NoArgs,
	}
	pins := addPinFlags(cmd)
	return a.readsLog(cmd, func(ctx context.Context, log *source.Log) error {
		pinned, err := pins()
		if err != nil {
			return err
		}
		if pinned.Key != "" {
			_ = log.Sign(ctx) // if it fails, the result counts the events left unsigned
		}
		result, err := verify.Run(ctx, log, pinned)
		if err != nil && !source.IsDamage(err) {
			return err
		}
		return errors.Join(show(a, result, func() { a.printVerified(result, pinned) }), err)
	})
}

func addPinFlags(cmd *cobra.Command) func() (verify.Pins, error) {
	cmd.Flags().String("key", "", "the log must be signed by this public `KEY`")
	cmd.Flags().String("head", "", "the log must hold this event, noted earlier as `SEQ:HASH`")
	return func() (verify.Pins, error) { return verify.ParsePins(given(cmd, "key"), given(cmd, "head")) }
}

func (a *app) printVerified(r verify.Result, pins verify.Pins) {
	if !r.Whole {
		a.printf("NOT whole. The first bad event is %d.\n", r.FirstBad)
		return
	}
	a.printf("Whole: %s, %s.\n", count(int(r.Events), "event"), count(r.Checkpoints, "signature"))
	if r.Events == 0 {
		return
	}
	t := a.newTable()
	t.row("head", verify.FormatHead(r.Head))
	if r.From.Seq > 0 {
		t.row("vouched from", fmt.Sprintf("event %d; retention dropped those up to %s", r.From.Seq+1, stamp(r.From.At)))
	}
	if r.Erased > 0 {
		t.row("erased", fmt.Sprintf("the data of %s, by %s", count(r.Erased, "event"), count(r.Erasures, "logged erasure")))
	}
	t.row("last event", stamp(r.Head.At))
	if pins.Key != "" {
		t.row("signed by", string(r.Key)+" (pinned)")
	} else if r.Key != "" {
		t.row("signed by", string(r.Key)+" (not pinned: see --key)")
	}
	if pins.Head.Seq > 0 {
		t.row("pinned head", fmt.Sprintf("event %d is as noted", pins.Head.Seq))
	}
	if r.Unsigned > 0 {
		t.row("not yet signed", "the last "+count(int(r.Unsigned), "event"))
	}
	if r.Restored > 0 {
		t.row("restored", fmt.Sprintf("from an export, at event %d", r.Restored))
	}
	for _, change := range r.KeyChanges {
		why := "with no restore, but the pinned key vouches for the log"
		if change.Restored {
			why = "after a restore"
		}
		t.row("key changed", fmt.Sprintf("at event %d, from %.12s… to %.12s…, %s", change.Seq, change.From, change.To, why))
	}
	t.flush()
	if r.Partial {
		a.printf("This export is PARTIAL: its store was damaged at event %d, and whatever came from there on is not in it.\n", r.Head.Seq+1)
	}
}
