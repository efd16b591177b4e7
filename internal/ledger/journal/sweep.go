package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/agent-authority/authority/internal/events"
)

// Sweep deletes the closed volumes, and the segments that the index does not list.
// That is safe on a node that only believes that it leads: it touches nothing newer
// than its own index. Sweep, Seal and Unsealed must not run at once.
func (j *Journal) Sweep(ctx context.Context, done func(Step)) error {
	v := j.open.Load()
	if v.Volume == 0 || v.swept {
		return nil
	}
	_, err := v.getStored(ctx, 1) // until the index is there, only the closed volume has it
	if err == nil {
		err = v.deleteClosed(ctx, done)
	}
	if err == nil {
		err = v.deleteUnlisted(ctx, done)
	}
	if v.swept = err == nil; err != nil {
		return fmt.Errorf("deleting what was sealed, dropped or erased: %w", err)
	}
	return nil
}

func (v *volume) deleteClosed(ctx context.Context, done func(Step)) error {
	numbers, err := v.volumes(ctx)
	if err != nil {
		return err
	}
	for _, number := range numbers {
		if number >= v.Volume {
			break
		}
		if err := v.js.DeleteStream(ctx, volumeName(number)); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		done(DeletedVolume)
	}
	// A server that is killed while it deletes a stream forgets the folder. A node
	// deletes it again when it starts.
	for _, folder := range volumeFolders(v.dir) {
		if folder.number < v.Volume && !v.replica {
			err = errors.Join(err, os.RemoveAll(streamFolder(v.dir, folder.name)))
		}
	}
	return err
}

func (v *volume) deleteUnlisted(ctx context.Context, done func(Step)) error {
	stream, err := v.js.Stream(ctx, sealedName)
	if err != nil {
		return err
	}
	info, err := stream.Info(ctx, jetstream.WithDeletedDetails(true))
	if err != nil {
		return err
	}
	left, newest := map[uint64]bool{}, uint64(0)
	for _, segment := range v.Segments {
		left[segment.Message], newest = true, max(newest, segment.Message)
	}
	for _, message := range info.State.Deleted {
		left[message] = true
	}
	for message := max(info.State.FirstSeq, 1); message < newest; message++ {
		if !left[message] {
			if err := stream.DeleteMsg(ctx, message); err != nil {
				return err
			}
			done(DeletedSegment)
		}
	}
	return nil
}

// SweptThrough returns the last event that this store's files hold only as the open
// volume's index has it: every erasure up to there is done with. It returns 0 while
// the files of a closed volume are left.
func (j *Journal) SweptThrough() events.Seq {
	v := j.open.Load()
	if v == nil {
		return 0
	}
	folders := volumeFolders(j.dir)
	// A node also has a Raft log for each stream, under a name of JetStream's choosing.
	raftLogs, _ := os.ReadDir(raftFolder(j.dir))
	const others = 2 // of the sealed stream, and of the cluster itself
	if len(raftLogs) > len(folders)+others || slices.ContainsFunc(folders, func(f volumeFolder) bool { return f.number < v.Volume }) {
		return 0
	}
	return v.through()
}
