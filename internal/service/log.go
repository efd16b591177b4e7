package service

import (
	"bytes"
	"context"
	"time"

	"github.com/agent-authority/authority/internal/admin"
	"github.com/agent-authority/authority/internal/decide"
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
	wait, cancel := context.WithTimeout(r.ctx, time.Duration(min(body.WaitMS, maxLogWait.Milliseconds()))*time.Millisecond)
	defer cancel()
	page := admin.LogPage{Through: body.After, Head: s.awaitEvent(wait, body.After)}
	var lines []byte
	if page.Head > body.After {
		if lines, page.Through, err = s.journal.Read(r.ctx, body.After, logPageBytes); err != nil {
			return nil, err
		}
	}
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
		if view.Head.Seq > after {
			return view.Head.Seq
		}
		select {
		case <-view.Replaced:
		case <-ctx.Done():
			return view.Head.Seq
		}
	}
}

func (s *service) sign(r *request, _ admin.None) (events.Head, error) {
	return ledger.Get(s.ledger, r.by.Name, s.checkpoint(events.AtExport), func(state *projection.State, _ time.Time) (events.Head, error) {
		return state.Checkpoint, nil
	})
}

// notify runs the notifier from where the log says that it left off.
func (s *service) notify(ctx context.Context) {
	for ctx.Err() == nil {
		after, err := ledger.Get(s.ledger, "", nil, func(state *projection.State, _ time.Time) (events.Seq, error) { return state.Notified, nil })
		if err == nil {
			err = s.notifier.Run(ctx, notifyLog{s}, after)
		}
		if err != nil {
			s.Logger.Debug("notifications are held up", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// notifyLog is the notifier's way to the log.
type notifyLog struct{ *service }

// Follow reads in batches, so that a busy log is not read once for each commit.
func (l notifyLog) Follow(ctx context.Context, after events.Seq, each func(events.Event) error) error {
	const gather = 50 * time.Millisecond
	for ctx.Err() == nil {
		if l.ledger.View().Head.Seq <= after {
			l.awaitEvent(ctx, after)
			select {
			case <-ctx.Done():
			case <-time.After(gather):
			}
			continue
		}
		lines, through, err := l.journal.Read(ctx, after, logPageBytes)
		if err != nil {
			return err
		}
		for line := range bytes.Lines(lines) {
			e, err := events.DecodeEnvelope(bytes.TrimSuffix(line, []byte("\n")))
			if err == nil && e.Type != events.TypeIntentReceived { // most of the log, and news to nobody
				err = e.DecodeData()
			}
			if err == nil {
				err = each(e)
			}
			if err != nil {
				return err
			}
		}
		after = through
	}
	return ctx.Err()
}

func (l notifyLog) Handled(_ context.Context, through events.Seq) error {
	return l.ledger.Do(ledger.Step{Command: decide.Notified{Through: through}})
}
