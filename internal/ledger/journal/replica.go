package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Replicas is how many copies of the log a cluster keeps.
const Replicas = 3

// ErrBehind says that a replica cannot be read yet, or lacks events that this
// node has seen. The other nodes will bring it up to date.
var ErrBehind = errors.New("this node's copy of the log is not up to date yet")

var errSealedMeanwhile = errors.New("the events that this node was to read next have been sealed")

// OpenReplica is Open for a node of a cluster. It waits for no other node: until
// the stream is there, Replay fails.
//
// A node reads its own replica, by direct gets that the bus keeps from the
// routes. Consumers and the rest of JetStream's API need the cluster's
// metadata leader, so a takeover that used them would wait for two elections.
func OpenReplica(nc *nats.Conn, dir home.Dir, realm protocol.Realm) (*Journal, error) {
	j, err := newJournal(nc, dir, realm)
	if err == nil {
		j.replica = true
	}
	return j, err
}

// Follow calls apply with the next events, as others have stored them since the
// last Replay, Follow or Append, and reports whether there may be more. After
// ErrBehind it may be called again; after any other error Replay must come first.
func (j *Journal) Follow(ctx context.Context, apply func(events.Verified) error) (more bool, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sure = false
	open := j.open.Load()
	commits, err := open.batch(ctx, j.last+1, fetchCommits)
	if err == nil {
		commits, err = open.unpack(ctx, j.last+1, commits)
	}
	v := verifier{realm: j.realm, noted: j.noted(), apply: apply, head: j.head, replica: true}
	switch {
	case err != nil && !open.onDisk():
		return false, errSealedMeanwhile
	case isLoss(err):
		return false, v.damage(err)
	case err != nil:
		return false, ErrBehind
	}
	for _, commit := range commits {
		if err := v.commit(commit); err != nil {
			return false, err
		}
		if !open.closedBy(commit) {
			j.advance(v.head, commit)
		} else if _, err := j.moveOn(ctx, commit); err != nil {
			return false, ErrBehind
		}
	}
	if j.head.Seq < v.noted.Seq {
		if len(commits) == 0 {
			return false, fmt.Errorf("%w: it ends at event %d, and once reached %d", ErrBehind, j.head.Seq, v.noted.Seq)
		}
		return true, nil
	}
	if err := j.note(j.head); err != nil {
		return false, err
	}
	j.sure = true
	return len(commits) > 0, nil
}

// Readable fails while a Replay would have to wait for the other nodes.
func (j *Journal) Readable(ctx context.Context) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sure = false
	_, _, err := j.findOpen(ctx)
	return err
}

// replicaEnd returns the replica's last commit.
func (v *volume) replicaEnd(ctx context.Context) (commitSeq, error) {
	found, err := v.direct(ctx, fmt.Sprintf(`{"last_by_subj":%q}`, v.volumeSubject(v.Volume)), 1)
	if err != nil || len(found) == 0 {
		return 0, err
	}
	return directSequence(found[0]), nil
}

// fetchReplica is fetch for commits that the replica is known to have held.
func (v *volume) fetchReplica(ctx context.Context, from commitSeq, count int) ([][]byte, error) {
	commits, err := v.batch(ctx, from, count)
	if err == nil && len(commits) == 0 {
		err = ErrBehind // JetStream has emptied the replica, to copy it afresh
	}
	return commits, err
}

// batch returns up to count commits that start at from and have no gap: none at
// the replica's end, and errMissing if it goes on without from.
func (v *volume) batch(ctx context.Context, from commitSeq, count int) ([][]byte, error) {
	found, err := v.direct(ctx, fmt.Sprintf(`{"seq":%d,"batch":%d,"max_bytes":%d}`, from, count, fetchBytes), count)
	var commits [][]byte
	for _, m := range found {
		if directSequence(m) != from+commitSeq(len(commits)) {
			break
		}
		commits = append(commits, m.Data)
	}
	if len(found) > 0 && len(commits) == 0 {
		return nil, errMissing
	}
	return commits, err
}

// direct returns up to count messages that a direct get finds.
func (v *volume) direct(ctx context.Context, request string, count int) ([]*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	sub, err := v.nc.SubscribeSync(v.nc.NewInbox())
	if err != nil {
		return nil, fmt.Errorf("reading the log: %w", err)
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only once nc is closed
	if err := v.nc.PublishRequest("$JS.API.DIRECT.GET."+v.name(), sub.Subject, []byte(request)); err != nil {
		return nil, fmt.Errorf("reading the log: %w", err)
	}
	var found []*nats.Msg
	for len(found) < count {
		m, err := sub.NextMsgWithContext(ctx)
		if errors.Is(err, nats.ErrNoResponders) {
			return nil, ErrBehind // a replica answers only once it has nearly caught up
		} else if err != nil {
			return nil, fmt.Errorf("reading the log: %w", err)
		}
		switch status := m.Header.Get("Status"); status {
		case "":
			found = append(found, m)
		case "204", "404": // the end of the batch, or of the stream
			return found, nil
		default:
			return nil, fmt.Errorf("reading the log: status %s %s", status, m.Header.Get("Description"))
		}
	}
	return found, nil
}

func directSequence(m *nats.Msg) commitSeq {
	seq, _ := strconv.ParseUint(m.Header.Get(jetstream.SequenceHeader), 10, 64)
	return commitSeq(seq)
}

// Lasting reports whether err, from a Replay or a Follow, is one that waiting
// for the other nodes will not end.
func Lasting(err error) bool {
	_, damaged := errors.AsType[*DamageError](err)
	_, unfit := errors.AsType[unfitError](err)
	return damaged || unfit
}
