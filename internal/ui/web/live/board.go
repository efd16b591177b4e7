// Package live keeps the open pages up to date, and stands for them on the bus:
// while an operator has one open, it holds a terminal. Every text that it hands
// out for showing has passed through package visible.
package live

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ui/web/timeline"
	"github.com/agent-authority/authority/protocol"
)

const (
	// lookEvery is how stale a page may be of anything but an ask offered here.
	lookEvery = time.Second
	// stalledAfter is how long a look may take before the pages are told. A request
	// itself waits far longer for an authority that is slow.
	stalledAfter = 3 * time.Second
	// reloadGrace keeps the terminal through a reload of the last page.
	reloadGrace = 3 * time.Second
	// recentLength fills the room below an ask.
	recentLength = 8
)

var errStalled = errors.New("it has stopped answering")

// Board is what the pages show. It is safe for concurrent use.
type Board struct {
	service  *admin.Client
	timeline *timeline.Timeline
	you      admin.Principal
	terminal terminal
	nudged   chan struct{}

	// These belong to Run.
	status statusWatch
	held   holdings
	cards  map[protocol.IntentID]*card

	mu     sync.Mutex
	pages  int
	leftAt time.Time
	// picture is nil while nobody looks, so that a new page never sees an old one.
	picture  *picture
	replaced chan struct{}
}

// New returns the board of the principal you, whose connections these are.
func New(service *admin.Client, answers *client.Client, t *timeline.Timeline, you admin.Principal) *Board {
	b := &Board{service: service, timeline: t, you: you, nudged: make(chan struct{}, 1), replaced: make(chan struct{})}
	b.terminal.client, b.terminal.changed = answers, b.Nudge
	b.status.ask, b.status.endsAt = service.Status, func(seq events.Seq) bool { return t.EndsAt(seq, time.Now()) }
	return b
}

// Nudge has the board look at the authority now.
func (b *Board) Nudge() { wait.Wake(b.nudged) }

// Run works until ctx ends, or the authority refuses the credentials.
func (b *Board) Run(ctx context.Context) error {
	defer b.terminal.detach()
	tick := time.NewTicker(lookEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		case <-b.nudged:
			b.status.forget()
		}
		if err := b.service.Ended(); err != nil {
			return err
		}
		if !b.watched() {
			b.terminal.detach()
			b.held, b.cards = holdings{}, nil
			b.publish(nil)
			continue
		}
		began := time.Now()
		b.refresh(ctx)
		// With a thousand asks open, a look is work for the authority too.
		time.Sleep(min(2*time.Since(began), lookEvery))
	}
}

func (b *Board) watched() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pages > 0 || time.Since(b.leftAt) < reloadGrace
}

func (b *Board) refresh(ctx context.Context) {
	held, looked := b.held, make(chan error)
	go func() { looked <- b.look(ctx, &held) }()
	var err error
	select {
	case err = <-looked:
	case <-time.After(stalledAfter):
		b.publish(b.draw(errStalled))
		err = <-looked
	}
	b.held = held
	b.publish(b.draw(err))
}

// look brings some holdings up to date. After an error they are the last known.
func (b *Board) look(ctx context.Context, h *holdings) error {
	status, err := b.status.get(ctx)
	if err != nil {
		return err
	}
	if !status.Serving {
		return errors.New(status.Fault)
	}
	if b.you.Role != protocol.RoleOperator {
		*h = holdingsIn(b.timeline.State(), time.Now())
	} else if err := b.terminal.attach(ctx); err != nil {
		return err
	} else if status.Head != h.head || h.provisional() {
		latest, err := holdingsAt(ctx, b.service)
		if err != nil {
			return err
		}
		*h = latest
	}
	h.head, h.problems = status.Head, status.Policy.Problems
	return nil
}

// Ask returns an ask that the pages are being shown.
func (b *Board) Ask(id protocol.IntentID) (_ protocol.OpenAsk, shown bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.picture != nil {
		for _, c := range b.picture.cards {
			if c.ID == id {
				return c.ask, true
			}
		}
	}
	return protocol.OpenAsk{}, false
}

func (b *Board) draw(fault error) *picture {
	now, progress := time.Now(), b.timeline.Progress()
	p := &picture{standing: standing{
		Name: b.you.Name, Role: b.you.Role, For: b.you.For, Log: progress, Recent: b.timeline.Latest(recentLength),
	}}
	if fault != nil {
		p.standing.Away = visible.Line(fault.Error())
	}
	for _, problem := range b.held.problems {
		p.standing.Problems = append(p.standing.Problems, visible.Line(problem))
	}
	var windows []timeline.Window
	if progress.Ready {
		windows = b.timeline.Windows(now, now)
	}
	p.rights = rightsOf(b.held, windows)

	offered, ended := b.terminal.news()
	cards := make(map[protocol.IntentID]*card, len(b.held.asks))
	p.queue = queue{Open: []inboxEntry{}, Ended: ended}
	for _, ask := range b.held.asks {
		if _, over := ended[ask.ID]; over && !offered[ask.ID] {
			continue
		}
		cards[ask.ID] = b.cards[ask.ID].of(ask, b.held.projectOf(ask), b.you.Role)
		p.cards, p.queue.Open = append(p.cards, cards[ask.ID]), append(p.queue.Open, inboxEntry{ask.ID, offered[ask.ID]})
	}
	b.cards = cards
	return p
}

func (b *Board) publish(p *picture) {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.replaced)
	b.picture, b.replaced = p, make(chan struct{})
}
