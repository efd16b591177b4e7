package live

import (
	"context"
	"maps"
	"sync"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/ui/web/timeline"
	"github.com/agent-authority/authority/protocol"
)

// maxEnded is more asks than are settled between two looks of a person's.
const maxEnded = 32

// terminal is the one that all the pages share. Only one goroutine may attach
// and detach it.
type terminal struct {
	client  *client.Client
	changed func()
	stop    context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex
	offered map[protocol.IntentID]bool
	ended   []protocol.Decision
}

func (t *terminal) attach(ctx context.Context) error {
	if t.stop != nil {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	attached, err := t.client.Terminal(ctx, "")
	if err != nil {
		stop()
		return err
	}
	t.stop, t.stopped = stop, make(chan struct{})
	t.forget()
	go func() {
		defer close(t.stopped)
		for message := range attached.Messages() {
			t.hear(message)
			t.changed()
		}
	}()
	return nil
}

func (t *terminal) detach() {
	if t.stop == nil {
		return
	}
	t.stop()
	<-t.stopped
	t.stop = nil
	t.forget()
}

func (t *terminal) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.offered, t.ended = map[protocol.IntentID]bool{}, nil
}

func (t *terminal) hear(message protocol.TerminalMessage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if message.Offer != nil {
		t.offered[message.Offer.ID] = true
		return
	}
	delete(t.offered, message.Settled.ID)
	t.ended = append(t.ended[max(0, len(t.ended)+1-maxEnded):], *message.Settled)
}

// news returns the asks that are offered here, and how the latest ones ended.
func (t *terminal) news() (offered map[protocol.IntentID]bool, ended map[protocol.IntentID]timeline.Ending) {
	t.mu.Lock()
	defer t.mu.Unlock()
	ended = map[protocol.IntentID]timeline.Ending{}
	for _, d := range t.ended {
		ended[d.ID] = timeline.EndingOf(d)
	}
	return maps.Clone(t.offered), ended
}
