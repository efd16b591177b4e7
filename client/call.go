package client

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/conn/checkpoint"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/protocol"
)

// request is an intent or a query on its way, with the facts gathered so far.
type request struct {
	client   *Client
	exchange *transport.Exchange
	request  protocol.Request
	// binds says that the answer may let the call run, so that a checkpoint must be real.
	binds bool
	// typed returns the prompts that request.Prompts offers.
	typed func() []protocol.Prompt
}

func (c *Client) begin(verb protocol.Verb, q protocol.Query, extras Extras) (*request, error) {
	var err error
	if q.Input, err = shorten(q.Tool, q.Input); err != nil {
		return nil, err
	}
	q.Parent = parentOf(q.Session, q.Parent)
	k := &request{client: c, exchange: c.conn.Begin(verb), request: protocol.Request{Query: q}, binds: verb == protocol.VerbIntent && !q.Observe}
	if k.request.Notice, k.typed = extras.Notice, extras.Typed; k.typed != nil {
		offered := extras.Prompted
		offered.Parent = parentOf(offered.Session, offered.Parent)
		k.request.Prompts = &offered
	}
	if err := k.refresh(); err != nil {
		k.exchange.Close()
		return nil, err
	}
	return k, nil
}

// refresh reads every fact of the call from the disk, and sends it.
func (k *request) refresh() error {
	var known protocol.Need
	if old := k.request.Facts; old != nil {
		known.Paths, known.Globs = slices.Collect(maps.Keys(old.Paths)), slices.Collect(maps.Keys(old.Globs))
	}
	var err error
	if k.request.Facts, err = k.client.gather(&k.request.Intent); err != nil {
		return err
	}
	k.request.Facts.CanCheckpoint = true
	return k.supply(known)
}

// checkpoint saves the project for the call or, if that will not run, looks whether it could.
func (k *request) checkpoint(ctx context.Context, need protocol.CheckpointNeed) protocol.Checkpoint {
	dir, err := home.Find()
	switch {
	case err != nil:
		return protocol.Checkpoint{Problem: err.Error()}
	case k.binds:
		return checkpoint.Take(ctx, dir, k.request.Root, k.request.ID, need)
	}
	return checkpoint.Survey(ctx, dir, k.request.Root, need)
}

func (k *request) supply(need protocol.Need) error {
	if need.Root != "" || need.Agent != "" {
		k.request.Root, k.request.Agent = cmp.Or(need.Root, k.request.Root), cmp.Or(need.Agent, k.request.Agent)
		return k.refresh()
	}
	if err := facts.Supply(k.request.Facts, need); err != nil {
		return fail.Invalid("%v", err)
	}
	return transport.Send(k.exchange, k.request)
}

// answer returns the first reply that is not a Need, supplying what each asks.
func answer[T any](ctx context.Context, k *request, deadline time.Time) (protocol.Reply[T], error) {
	for rounds := 0; rounds <= protocol.MaxNeedRounds; rounds++ {
		reply, _, err := transport.Await[T](ctx, k.exchange, deadline)
		if err != nil || reply.Need == nil {
			return reply, err
		}
		if wanted, offered := reply.Need.Prompts, k.request.Prompts; wanted != nil && offered != nil {
			_ = k.client.tell(ctx, *offered, k.typed(), wanted.Latest) // without them a link allows less
			k.request.Prompts, rounds = nil, rounds-1
		}
		if need := reply.Need.Checkpoint; need != nil {
			k.request.Facts.Checkpoint = new(k.checkpoint(ctx, *need))
		}
		if err := k.supply(*reply.Need); err != nil {
			return reply, err
		}
		if renewed := time.Now().Add(k.exchange.WaitLimit()); renewed.After(deadline) {
			deadline = renewed
		}
	}
	return protocol.Reply[T]{}, fail.Invalid("its paths were still not known after the limit of %d rounds of reading the disk", protocol.MaxNeedRounds)
}

func (c *Client) gather(in *protocol.Intent) (*protocol.Facts, error) {
	gathered, err := facts.Gather(in)
	if err != nil {
		return nil, fail.Invalid("%v", err)
	}
	for _, dir := range c.hostDirs {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsAbs(resolved) {
			gathered.HostDirs = append(gathered.HostDirs, resolved)
		}
	}
	return gathered, nil
}
