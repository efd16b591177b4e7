package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
)

// The disk is nearly full below lowDisk, or below a tenth of the store's size:
// a large log is one that grows quickly.
const lowDisk = 1 << 30

func diskWarnings(free, store int64) []string {
	if free < 0 || free >= max(lowDisk, store/10) {
		return nil
	}
	return []string{fmt.Sprintf("the store's disk has only %d MB left; once it is full, every call is denied", free/1e6)}
}

// appendIfWritable fails as soon as the store does, and with its reason.
func (s *service) appendIfWritable(ctx context.Context, evs []events.Verified) error {
	writable := s.bus.Writable()
	if writable.Err() != nil {
		return context.Cause(writable)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(writable, cancel)()
	if err := s.append(ctx, evs); err != nil {
		return cmp.Or(context.Cause(writable), err)
	}
	return nil
}

// loadIfWritable spares the ledger a replay that no commit could follow.
func (s *service) loadIfWritable(ctx context.Context) (*projection.State, error) {
	if err := context.Cause(s.bus.Writable()); err != nil {
		return nil, err
	}
	return s.load(ctx)
}

// reopenWithRoom ends the run once a write has failed and the disk has room again.
// Until then the service stays, to say why it denies.
func (s *service) reopenWithRoom(ctx context.Context) {
	var pause time.Duration
	if s.bus.Writable().Err() != nil { // room was not what it lacked, or not enough
		pause = 5 * time.Second
	}
	if wait.On(ctx, s.bus.Writable().Done()) && s.awaitRoom(ctx, pause) {
		s.Logger.Info("the disk takes writes again; reopening the store")
		s.endFor(reopen)
	}
}

// awaitRoom first looks after pause. It reports false if ctx ends first.
func (s *service) awaitRoom(ctx context.Context, pause time.Duration) bool {
	for ; ctx.Err() == nil && wait.For(ctx, pause); pause = 500 * time.Millisecond {
		if s.tryWriting() == nil {
			return true
		}
	}
	return false
}

// tryWriting finds out whether the store's disk has room for a start and some
// decisions. The free space that it reports knows nothing of quotas.
func (s *service) tryWriting() error {
	file, err := os.CreateTemp(s.Home.Store(), "room-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	filling := make([]byte, 256<<10)
	rand.Read(filling) // a disk that compresses would find room for zeros
	_, err = file.Write(filling)
	return errors.Join(err, file.Sync())
}
