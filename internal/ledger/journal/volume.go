package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// volume is a stream of commits. A log is its sealed segments, and then one open
// volume. Nothing is ever taken out of a volume: when its events are sealed, the log
// goes on in the next, and the whole stream is deleted.
type volume struct {
	*streams
	// index is the zero value in volume 0.
	index
	// stream is not used on a replica.
	stream   jetstream.Stream
	pages    pages
	unpacker unpacker
	// since is the time of its first event, and swept says that Sweep is done. Both
	// belong to whoever seals.
	since time.Time
	swept bool
}

func (v *volume) name() string { return volumeName(v.Volume) }

// closedBy reports whether commit ends the volume.
func (v *volume) closedBy(commit []byte) bool {
	return isBarrier(commit) && indexIn(commit).Volume > v.Volume
}

// onDisk is false once JetStream has deleted this node's copy.
func (v *volume) onDisk() bool {
	_, err := os.Stat(streamFolder(v.dir, v.name()))
	return err == nil
}

// end returns the volume's last commit.
func (v *volume) end(ctx context.Context) (commitSeq, error) {
	if v.replica {
		return v.replicaEnd(ctx)
	}
	// Stream.Info would write to the handle that readers share.
	stream, err := v.js.Stream(ctx, v.name())
	if err != nil {
		return 0, fmt.Errorf("finding the log's end: %w", err)
	}
	return commitSeq(stream.CachedInfo().State.LastSeq), nil
}

// findOpen returns the open volume and its last commit. It finishes the move from
// a volume whose writer was stopped just after closing it.
func (j *Journal) findOpen(ctx context.Context) (v *volume, last commitSeq, err error) {
	if v = j.open.Load(); v == nil || !v.onDisk() {
		if v, err = j.discover(ctx); err != nil {
			return nil, 0, err
		}
	}
	if last, err = v.end(ctx); err == nil && last > 0 {
		// A replay says what is wrong with a commit that cannot be read.
		if commit, _ := v.getStored(ctx, last); v.closedBy(commit) {
			if v, err = j.moveOn(ctx, commit); err == nil {
				last, err = v.end(ctx)
			}
		}
	}
	if err == nil && last == 0 && v.Volume > 0 {
		err = j.notBegun()
	}
	return v, last, err
}

func (j *Journal) notBegun() error {
	if j.replica {
		return ErrBehind
	}
	return j.damage(1, errMissing)
}

// discover takes the latest volume that has begun. One after it is being made ready.
func (j *Journal) discover(ctx context.Context) (*volume, error) {
	ctx, cancel := j.brief(ctx)
	defer cancel()
	numbers, err := j.volumes(ctx)
	if err == nil && len(numbers) == 0 {
		if err = j.createFirst(ctx); err == nil {
			numbers, err = j.volumes(ctx) // a node may have stood still since it looked
		}
	}
	if err != nil {
		return nil, err
	}
	for _, number := range slices.Backward(numbers) {
		v := &volume{streams: &j.streams, index: index{Volume: number}}
		if v.stream, err = j.openVolume(ctx, number); Lasting(err) || err != nil && !j.replica {
			return nil, err
		}
		last, err := v.end(ctx)
		if err != nil || last == 0 && (number > 0 || len(numbers) > 1) {
			continue
		}
		if number > 0 {
			commit, err := v.getStored(ctx, 1)
			if v.index = indexIn(commit); err != nil && !errors.Is(err, errMissing) {
				return nil, err
			} else if v.Volume != number {
				return nil, j.damage(1, errNoIndex)
			}
		}
		return j.adopt(v)
	}
	return nil, j.notBegun()
}

// brief bounds a step that, in a cluster, may wait for an election.
func (j *Journal) brief(ctx context.Context) (context.Context, context.CancelFunc) {
	if j.replica {
		return context.WithTimeout(ctx, pullSilence)
	}
	return context.WithCancel(ctx)
}

// moveOn begins the next volume with the index that has closed the open one, unless
// another node has, and makes that the open one.
func (j *Journal) moveOn(ctx context.Context, closing []byte) (v *volume, err error) {
	ctx, cancel := j.brief(ctx)
	defer cancel()
	v = &volume{streams: &j.streams, index: indexIn(closing)}
	if j.replica {
		err = j.stillThere(ctx, v.Volume-1)
	} else {
		v.stream, err = j.openVolume(ctx, v.Volume)
	}
	if err != nil {
		return nil, err
	}
	if _, err := v.publish(ctx, closing, 0); err != nil && !errors.Is(err, ErrConflict) {
		return nil, fmt.Errorf("beginning the log's next stream: %w", err)
	}
	v.pages.endAt(v.through(), 1)
	if v, err = j.adopt(v); err == nil {
		j.last, j.packer = 1, packer{}
	}
	return v, err
}

// stillThere fails once the cluster has deleted a volume. The next one may then be
// gone too, and have been made again by a node that stood still: that must never begin.
func (j *Journal) stillThere(ctx context.Context, number int) error {
	numbers, err := j.volumes(ctx)
	if err == nil && !slices.Contains(numbers, number) {
		err = errSealedMeanwhile
	}
	return err
}

func (j *Journal) adopt(v *volume) (*volume, error) {
	if open := j.open.Load(); open != nil && open.Volume == v.Volume {
		return open, nil
	}
	if v.Volume > 0 {
		if err := v.keepSpare(j.dir); err != nil {
			return nil, fmt.Errorf("noting the log's index: %w", err)
		}
	}
	j.open.Store(v)
	return v, nil
}

// publish stores a commit, if the volume's last is after.
func (v *volume) publish(ctx context.Context, commit []byte, after commitSeq) (commitSeq, error) {
	ack, err := v.js.Publish(ctx, v.volumeSubject(v.Volume), commit, jetstream.WithExpectLastSequence(uint64(after)))
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && fencedOut(refusal.ErrorCode) {
		err = ErrConflict
	}
	if err != nil {
		return 0, err
	}
	return commitSeq(ack.Sequence), nil
}

// fencedOut knows both of the server's codes for a wrong last sequence; the
// second is a replicated stream's.
func fencedOut(code jetstream.ErrorCode) bool {
	return code == jetstream.JSErrCodeStreamWrongLastSequence || code == 10164
}
