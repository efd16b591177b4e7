// Package source reads a log from its start: from a running authority, an
// export, or the store of a stopped one. It hands on only events that follow
// from those before them, and holds a few batches in memory at a time.
//
// It checks that each checkpoint is signed by the key that it names. Whether
// that is the right key is for package verify to say.
package source

import (
	"context"
	"errors"
	"fmt"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Kind says where a log is read from.
type Kind string

// The kinds.
const (
	FromService Kind = "service"
	FromFile    Kind = "file"
	FromStore   Kind = "store"
)

// Log is an open log. It can be read more than once, to the same end.
type Log struct {
	Kind Kind
	// Name is the path of the file or store, or the authority's realm.
	Name string
	// Only is set if the credentials show the events of this principal alone.
	Only protocol.Principal
	// Progress, if set, is told now and then what part of a pass is done, and 1
	// when the pass ends.
	Progress func(done float64)

	reader reader
}

type reader interface {
	walk(ctx context.Context, p pass) (End, error)
	close()
}

// pass is one reading of a log.
type pass struct {
	*Log
	each func(*events.Verified) error
	// skim says that each needs no data but that of the events about the log itself.
	skim bool
}

// End is how far a log was read.
type End struct {
	// Head is the last whole event, also after an error.
	Head events.Head
	// Closing is an export's last line.
	Closing *Closing
}

// Damage says that a log is not whole. The events before First are.
type Damage struct {
	First events.Seq
	// Line is the place in an export, or 0.
	Line  int
	Cause error
}

func (d *Damage) Error() string {
	if d.Line > 0 {
		return fmt.Sprintf("the log is not whole at event %d (line %d): %v", d.First, d.Line, d.Cause)
	}
	return fmt.Sprintf("the log is not whole at event %d: %v", d.First, d.Cause)
}

func (d *Damage) Unwrap() error { return d.Cause }

// IsDamage reports whether err is a *Damage.
func IsDamage(err error) bool {
	_, damaged := errors.AsType[*Damage](err)
	return damaged
}

// Walk calls each with every event in order. If the log is not whole, it does so
// as far as it is, and the error is a *Damage. An error from each ends the walk.
func (l *Log) Walk(ctx context.Context, each func(*events.Verified) error) (End, error) {
	return l.read(ctx, pass{Log: l, each: each})
}

// Skim is Walk for a reader of the chain alone. It is quicker, since only an
// event about the log itself is sure to have its Data.
func (l *Log) Skim(ctx context.Context, each func(*events.Event) error) (End, error) {
	return l.read(ctx, pass{Log: l, each: func(e *events.Verified) error { return each(&e.Event) }, skim: true})
}

func (l *Log) read(ctx context.Context, p pass) (End, error) {
	if l.Only != "" {
		return End{}, fmt.Errorf("these credentials read only the events of %q, and a part of a log cannot be verified or replayed; "+
			"use an auditor's (`authority creds add NAME --role auditor`)", l.Only)
	}
	defer l.progress(1)
	return l.reader.walk(ctx, p)
}

// Scan is Walk for a reader that can do with one principal's part of the log.
// Such a part is not verified.
func (l *Log) Scan(ctx context.Context, each func(*events.Event) error) (End, error) {
	if s, live := l.reader.(*service); live && l.Only != "" {
		defer l.progress(1)
		return s.scan(ctx, l, each)
	}
	return l.Walk(ctx, func(e *events.Verified) error { return each(&e.Event) })
}

// Close releases the connection or the store.
func (l *Log) Close() { l.reader.close() }

func (l *Log) progress(done float64) {
	if l.Progress != nil {
		l.Progress(min(done, 1))
	}
}
