package service

import (
	"bytes"
	"context"
	"time"

	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

const (
	logPageBytes = 1 << 20
	maxLogWait   = 10 * time.Second
)

// log pages through the stream on a reader's behalf: the JetStream API that
// reading takes would also let a client write.
func (s *service) log(r *request) ([]byte, error) {
	body, err := decode[admin.LogRequest](r.Data)
	if err != nil {
		return nil, err
	}
	if body.WaitMS == 0 { // its reader takes the head for the log's end
		if err := s.confirm(r.by.Name); err != nil {
			return nil, err
		}
	}
	waiting, cancel := context.WithTimeout(r.ctx, time.Duration(min(body.WaitMS, maxLogWait.Milliseconds()))*time.Millisecond)
	defer cancel()
	page := admin.LogPage{Through: body.After, Head: s.awaitEvent(waiting, body.After)}
	// Taken first, so that it is never newer than the lines.
	dropped, sealed := s.journal.Bounds()
	page.Forgotten = dropped + min(sealed, s.ledger.View().Erased)
	var lines []byte
	if page.Head > body.After {
		if lines, page.Through, err = s.journal.Read(r.ctx, body.After, logPageBytes); err != nil {
			return nil, err
		}
	}
	_, page.Sealed = s.journal.Bounds()
	page.Head = max(page.Head, min(page.Through, s.ledger.View().Head.Seq))
	reply, err := encode(protocol.Reply[admin.LogPage]{Result: &page})
	if r.by.For == "" {
		return append(reply, lines...), err
	}
	for line := range bytes.Lines(lines) {
		if e, err := events.DecodeEnvelope(bytes.TrimSuffix(line, []byte("\n"))); err == nil && e.Owner == r.by.For {
			reply = append(reply, line...)
		}
	}
	return reply, err
}

// awaitEvent returns the log's last event once it is past after, or ctx ends.
func (s *service) awaitEvent(ctx context.Context, after events.Seq) events.Seq {
	for {
		view := s.ledger.View()
		if view.Head.Seq > after || !wait.On(ctx, view.Replaced) {
			return view.Head.Seq
		}
	}
}

func (s *service) sign(r *request, _ admin.None) (events.Head, error) {
	return ledger.Get(s.ledger, r.by.Name, s.checkpoint(events.AtExport), func(state *projection.State, _ time.Time) (events.Head, error) {
		return state.Checkpoint, nil
	})
}
