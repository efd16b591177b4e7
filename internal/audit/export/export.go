// Package export writes a log out: as JSON Lines that verify by themselves, or
// as a table of calls for a spreadsheet.
package export

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"

	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/audit/verify"
	"github.com/agent-authority/authority/internal/events"
)

// Result describes an export.
type Result struct {
	Events events.Seq  `json:"events"`
	Head   events.Head `json:"head"`
	// Calls counts the rows of a table.
	Calls int `json:"calls,omitempty"`
	// Key signed the export's head. It is empty if the head is not signed.
	Key events.PublicKey `json:"key,omitempty"`
	// Partial says that the export holds only the whole part of a damaged store,
	// and Problem where that was damaged, if this run found out.
	Partial bool   `json:"partial"`
	Problem string `json:"problem,omitempty"`
}

// Lines writes the log's events as they are stored, then the closing line.
//
// Of a damaged store it writes what is whole, marked as partial. key, which may
// be nil, is that of the store's home, and signs what its authority had not.
func Lines(ctx context.Context, log *source.Log, key ed25519.PrivateKey, w io.Writer) (Result, error) {
	if err := log.Sign(ctx); err != nil {
		return Result{}, fmt.Errorf("the authority could not sign its log: %w (once it is stopped, an export reads its store directly)", err)
	}
	out := bufio.NewWriterSize(w, 256<<10)
	var v verify.Verifier
	end, err := log.Skim(ctx, func(e *events.Event) error {
		if err := v.Add(e); err != nil {
			return err
		}
		return writeLine(out, e.Line)
	})
	closing := source.Closing{Events: end.Head.Seq, Hash: end.Head.Hash}
	result := Result{Events: end.Head.Seq, Head: end.Head}
	switch damaged := source.IsDamage(err); {
	case damaged && log.Kind == source.FromService:
		return result, fmt.Errorf("%w. Stop the authority and export again, to save what is whole", err)
	case damaged && log.Kind == source.FromStore && end.Head.Seq > 0:
		closing.Partial, result.Problem = true, err.Error()
	case err != nil:
		return result, err
	case end.Head.Seq == 0:
		return result, errors.New("the log is empty")
	case end.Closing != nil:
		closing = *end.Closing
	}

	// Who signed is a reader's question: an export copies what is there.
	found, _ := v.Finish(end, nil)
	if result.Events = found.Events; found.Unsigned == 0 {
		result.Key = found.Key
	}
	if (found.Unsigned > 0 || closing.Partial) && key != nil && found.Realm != "" && v.Continues(events.PublicKeyOf(key)) {
		cause := source.AtEnd
		if closing.Partial {
			cause = source.AtPartial
		}
		closing.Checkpoint, result.Key = new(events.Sign(key, found.Realm, end.Head, cause)), events.PublicKeyOf(key)
	}
	result.Partial = closing.Partial
	_ = writeLine(out, closing.Line()) // Flush repeats the error
	return result, out.Flush()
}

func writeLine(out *bufio.Writer, line []byte) error {
	_, _ = out.Write(line) // a bufio.Writer keeps its first error
	return out.WriteByte('\n')
}
