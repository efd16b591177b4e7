// Package journal keeps the log in JetStream. One message, a commit, holds the
// events of one Append: a single fsync, and all or nothing. Commits go to the open
// volume, and Seal moves them from there into segments.
//
// JetStream drops damaged records without a word, so the journal trusts nothing
// that it has not verified, and notes the head outside the store. It cannot see
// a whole home put back to an earlier day.
package journal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// ErrConflict says that the log no longer ends where this writer thought, and
// that nothing was stored.
var ErrConflict = errors.New("the log has moved on")

// errUnsure is the error of an Append that a Replay must precede.
var errUnsure = errors.New("the log's end is not known until it is replayed")

// requestTimeout bounds a request to JetStream whose context does not.
const requestTimeout = 10 * time.Second

// commitSeq is a message's place in its volume.
type commitSeq uint64

// Journal is an open log. Its methods may run at any time, except where Sweep says.
type Journal struct {
	streams
	// open is nil on a replica until the stream has been found.
	open atomic.Pointer[volume]

	// mu is held to write the log, or to find its end.
	mu sync.Mutex
	// sure says that the log ends at head, in the open volume's commit last.
	sure   bool
	head   events.Head
	last   commitSeq
	packer packer

	marksMu sync.Mutex
	marks   *markFile
}

// Open opens the log through nc, a connection in its account. The stream is made
// only on a first start. Call Replay next.
func Open(ctx context.Context, nc *nats.Conn, dir home.Dir, realm protocol.Realm) (*Journal, error) {
	j, err := newJournal(nc, dir, realm)
	if err != nil {
		return nil, err
	}
	if _, err = j.discover(ctx); err != nil {
		return nil, err
	}
	return j, nil
}

func newJournal(nc *nats.Conn, dir home.Dir, realm protocol.Realm) (*Journal, error) {
	marks, err := readMark(dir)
	if err != nil {
		return nil, err
	}
	if err := marks.checkRealm(realm); err != nil {
		return nil, err
	}
	j := &Journal{streams: streams{nc: nc, dir: dir, realm: realm}, marks: marks}
	if j.js, err = jetstream.New(nc, jetstream.WithDefaultTimeout(requestTimeout)); err != nil {
		return nil, fmt.Errorf("opening the log: %w", err)
	}
	return j, nil
}

// Append stores evs, which follow the head, as one commit. It returns ErrConflict
// if another commit came first. After any other error evs may be stored, now or
// a moment later. After every error Replay must find the end before the next
// Append.
func (j *Journal) Append(ctx context.Context, evs []events.Verified) error {
	if len(evs) == 0 {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.sure {
		return errUnsure
	}
	j.sure = false
	lines, err := join(j.head.Seq, evs)
	if err != nil {
		return err
	}
	stored := lines
	// A cluster's first volume may be shared with nodes that cannot unpack.
	if !j.replica || j.open.Load().Volume > 0 {
		stored = j.packer.pack(evs, lines, j.last+1)
	}
	return j.commit(ctx, stored, lines, evs[len(evs)-1].Head())
}

// Confirm stores a commit without events. If that succeeds, the log ended at
// this writer's head at some moment during the call. Its errors are Append's.
func (j *Journal) Confirm(ctx context.Context) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.sure {
		return errUnsure
	}
	commit := barrier(j.head.Seq + 1)
	return j.commit(ctx, commit, commit, j.head)
}

// commit puts a commit behind the fence, in its stored form. With it, the log ends at head.
func (j *Journal) commit(ctx context.Context, stored, plain []byte, head events.Head) error {
	j.sure = false
	at, err := j.open.Load().publish(ctx, stored, j.last)
	if err != nil {
		j.packer = packer{}
		return fmt.Errorf("storing event %d: %w", j.head.Seq+1, err)
	}
	if err := j.note(head); err != nil {
		return err
	}
	j.sure, j.last = true, at-1
	j.advance(head, plain)
	return nil
}

// advance takes the journal past the next commit, with which the log ends at head.
func (j *Journal) advance(head events.Head, commit []byte) {
	j.last++
	j.open.Load().pages.extend(j.head.Seq+1, j.last, commit)
	j.head = head
}

func (j *Journal) note(head events.Head) error {
	j.marksMu.Lock()
	defer j.marksMu.Unlock()
	if err := j.marks.note(mark{Realm: j.realm, Seq: head.Seq, Hash: head.Hash}); err != nil {
		return fmt.Errorf("noting the log's head: %w", err)
	}
	return nil
}

// noted returns the last head that was noted.
func (j *Journal) noted() mark {
	j.marksMu.Lock()
	defer j.marksMu.Unlock()
	return j.marks.mark
}

func (j *Journal) damage(first events.Seq, cause error) error {
	return &DamageError{First: first, Known: j.noted().Seq, Cause: cause, Replica: j.replica}
}

// Sync makes the note of the head outlast a power cut. The events always do.
func (j *Journal) Sync() error {
	j.marksMu.Lock()
	defer j.marksMu.Unlock()
	if err := j.marks.sync(); err != nil {
		return fmt.Errorf("syncing the log's head: %w", err)
	}
	return nil
}

// Close syncs and closes the head file. The connection stays open.
func (j *Journal) Close() error {
	err := j.Sync()
	j.marksMu.Lock()
	defer j.marksMu.Unlock()
	if j.marks.file != nil {
		err = errors.Join(err, j.marks.file.Close())
		j.marks.file = nil
	}
	return err
}

// Size returns how many bytes the log takes on disk.
func (j *Journal) Size() int64 {
	size := sizeOf(j.dir, sealedName)
	for _, folder := range volumeFolders(j.dir) {
		size += sizeOf(j.dir, folder.name)
	}
	return size
}

// DiskFree returns the room left for the store, or -1 if that is not known.
func (s *streams) DiskFree() int64 {
	var disk syscall.Statfs_t
	if syscall.Statfs(s.dir.Store(), &disk) != nil {
		return -1
	}
	return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the fields' types differ between systems
}

// Stream returns the name of the open volume's stream.
func (j *Journal) Stream() string {
	if v := j.open.Load(); v != nil {
		return v.name()
	}
	return StreamName
}
