package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// One fetch takes up to this much, or one commit if that is larger.
	fetchBytes   = 1 << 20
	fetchCommits = 8192
	// pullSilence is how long a pull may deliver nothing.
	pullSilence = 2 * time.Second
)

// fetch returns the commit from and some of those that follow it, up to through.
// If the store lacks from, the error is errMissing.
func (v *volume) fetch(ctx context.Context, from, through commitSeq) ([][]byte, error) {
	commits, err := v.fetchStored(ctx, from, through)
	if err != nil {
		return nil, err
	}
	return v.unpack(ctx, from, commits)
}

// unpack returns commits, which start at from, up to the first that it cannot unpack.
func (v *volume) unpack(ctx context.Context, from commitSeq, commits [][]byte) (_ [][]byte, err error) {
	get := func(seq commitSeq) ([]byte, error) { return v.getStored(ctx, seq) }
	for i := range commits {
		if commits[i], err = v.unpacker.unpack(commits[i], from+commitSeq(i), get); err != nil && i == 0 {
			return nil, err
		} else if err != nil {
			return commits[:i], nil
		}
	}
	return commits, nil
}

func (v *volume) fetchStored(ctx context.Context, from, through commitSeq) ([][]byte, error) {
	count := int(min(through-from+1, fetchCommits))
	if v.replica {
		return v.fetchReplica(ctx, from, count)
	}
	if from < through {
		if commits, err := v.pull(ctx, from, count); err != nil || len(commits) > 0 {
			return commits, err
		}
	}
	// A consumer passes over a damaged record, or waits for it for ever, which
	// looks just like a slow machine. Asking for the one message tells which.
	commit, err := v.getStored(ctx, from)
	if err != nil {
		return nil, err
	}
	return [][]byte{commit}, nil
}

func (v *volume) getStored(ctx context.Context, seq commitSeq) ([]byte, error) {
	if v.replica {
		commits, err := v.fetchReplica(ctx, seq, 1)
		if err != nil {
			return nil, err
		}
		return commits[0], nil
	}
	m, err := v.stream.GetMsg(ctx, uint64(seq))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, errMissing
	}
	if err != nil {
		return nil, fmt.Errorf("reading the log: %w", err)
	}
	return m.Data, nil
}

// pull returns up to count commits that start at from and have no gap, or none.
// Its consumer serves this one request, so a reader who leaves holds nothing.
func (v *volume) pull(ctx context.Context, from commitSeq, count int) ([][]byte, error) {
	consumer, err := v.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(from),
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: time.Minute,
	})
	if err != nil {
		return nil, fmt.Errorf("reading the log: %w", err)
	}
	name := v.name() + "." + consumer.CachedInfo().Name
	// The API wants a reply subject, but nobody need wait there: a consumer
	// that stays expires.
	defer func() { _ = v.nc.PublishRequest("$JS.API.CONSUMER.DELETE."+name, v.nc.NewInbox(), nil) }()

	messages := make(chan *nats.Msg, count+1)
	sub, err := v.nc.ChanSubscribe(v.nc.NewInbox(), messages)
	if err != nil {
		return nil, fmt.Errorf("reading the log: %w", err)
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only once nc is closed
	// The library's Fetch can bound the count or the bytes, but not both.
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"no_wait":true}`, count, fetchBytes)
	if err := v.nc.PublishRequest("$JS.API.CONSUMER.MSG.NEXT."+name, sub.Subject, request); err != nil {
		return nil, fmt.Errorf("reading the log: %w", err)
	}
	return collect(ctx, messages, from, count)
}

func collect(ctx context.Context, messages <-chan *nats.Msg, from commitSeq, count int) ([][]byte, error) {
	commits := make([][]byte, 0, count)
	tick := time.NewTicker(pullSilence)
	defer tick.Stop()
	for before := 0; len(commits) < count; {
		select {
		case m := <-messages:
			// The status that ends a pull has no sequence, and so ends this.
			if sequenceOf(m) != from+commitSeq(len(commits)) {
				return commits, nil
			}
			commits = append(commits, m.Data)
		case <-tick.C:
			if len(commits) == before {
				return commits, nil
			}
			before = len(commits)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return commits, nil
}

// sequenceOf reads a delivery's reply subject, which ends with its stream
// sequence, consumer sequence, time and pending count. It returns 0 for others.
func sequenceOf(m *nats.Msg) commitSeq {
	rest := m.Reply
	for range 3 {
		rest = rest[:max(strings.LastIndexByte(rest, '.'), 0)]
	}
	seq, _ := strconv.ParseUint(rest[strings.LastIndexByte(rest, '.')+1:], 10, 64)
	return commitSeq(seq)
}

// each calls use with the commits from one through another, fetching the next
// ones meanwhile.
func (v *volume) each(ctx context.Context, from, through commitSeq, use func([]byte) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var fetchErr error
	fetched := make(chan [][]byte)
	go func() {
		defer close(fetched)
		for from <= through && fetchErr == nil {
			var commits [][]byte
			commits, fetchErr = v.fetch(ctx, from, through)
			from += commitSeq(len(commits))
			select {
			case fetched <- commits:
			case <-ctx.Done():
				fetchErr = ctx.Err()
			}
		}
	}()
	for commits := range fetched {
		for _, commit := range commits {
			if err := use(commit); err != nil {
				return err
			}
		}
	}
	return fetchErr
}
