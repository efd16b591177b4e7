package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
)

// Check reads the store's files and returns a *DamageError if a record is bad or
// missing. Call it before the server starts: JetStream's own recovery cuts a file
// off at the first bad record, and would destroy the sound events behind it.
// Check leaves the hash chain to Replay.
//
// It also refuses a node's store, which alone could take writes that its cluster
// never sees.
func (l *StoreLock) Check() error {
	if clustered(l.dir) {
		return fmt.Errorf("%s is the store of a cluster's node, and cannot be served alone. Put the node's cluster.json back, "+
			"or move the log with `authority audit export -o FILE` and, in another home, `authority restore FILE`", l.dir.Store())
	}
	return l.check(false)
}

// CheckReplica is Check for a node. A replica may be short or absent, since
// JetStream fills it again from its own log and from the other nodes. One that is
// damaged is refused, as JetStream might spread the loss; and so is the store of
// a single server or of another node, which it would delete or overwrite.
//
// It notes node, which names the node and its cluster, in a store that it passes.
func (l *StoreLock) CheckReplica(node string) error {
	if name := openFolder(l.dir).name; sizeOf(l.dir, name) > 0 && (!clustered(l.dir) || unreplicated(l.dir, name)) {
		return fmt.Errorf("%s is the store of a single server, which a cluster would delete. Take it out of this home; to move its log, "+
			"run `authority audit export -o FILE` in its own home, and `authority cluster init ... --restore FILE`", l.dir.Store())
	}
	err := l.check(true)
	if damage, ok := errors.AsType[*DamageError](err); ok {
		damage.Replica = true
	}
	if err != nil {
		return err
	}
	return l.claim(node)
}

// claim notes which node the store belongs to, or refuses another node's store. The
// note is inside the store, so that the two move together.
func (l *StoreLock) claim(node string) error {
	path := filepath.Join(l.dir.Store(), "node")
	noted, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(l.dir.Store(), 0o700); err != nil {
			return err
		}
		return wholefile.Create(path, []byte(node+"\n"))
	}
	if owner := strings.TrimSpace(string(noted)); err == nil && owner != node {
		return fmt.Errorf("%s is the store of %.100q, and this home's cluster.json is that of %q. Nothing was deleted. "+
			"Put the store's own cluster.json back, or move store and log.head out of this home", l.dir.Store(), owner, node)
	}
	return err
}

func (l *StoreLock) check(replica bool) error {
	marks, err := readMark(l.dir)
	if err != nil {
		return err
	}
	v := verifier{noted: marks.mark}
	err = walkFiles(l.dir, replica, func(segment Segment, _ record) error {
		v.head.Seq = segment.Last
		return nil
	}, func(commit []byte, _ commitSeq) error {
		if v.head.Seq == 0 { // the log may start later than at 1
			v.head.Seq = max(firstEvent(commit), 1) - 1
		}
		v.head.Seq += countEvents(commit)
		return nil
	})
	if bad, isBad := errors.AsType[*badRecord](err); replica && (err == nil || isBad && bad.final) {
		return nil
	}
	return v.conclude(marks, err)
}

// Salvage is Replay without a server, and changes nothing: it calls apply with
// each event that is whole, and returns the last one's head. On a damaged store
// it does so too, and the error is a *DamageError.
func (l *StoreLock) Salvage(apply func(events.Verified) error) (events.Head, error) {
	marks, err := readMark(l.dir)
	if err != nil {
		return events.Head{}, err
	}
	v := verifier{noted: marks.mark, apply: apply}
	var u unpacker
	err = walkFiles(l.dir, false, func(segment Segment, r record) error {
		lines, err := r.again()
		if err == nil {
			lines, err = segment.open(lines)
		}
		if err != nil {
			return err
		}
		return v.commit(bytes.TrimSuffix(lines, newline))
	}, func(commit []byte, at commitSeq) error {
		// A base comes before the commits that name it.
		lines, err := u.unpack(commit, at, func(commitSeq) ([]byte, error) { return nil, errBadCommit })
		if err != nil {
			return err
		}
		return v.commit(lines)
	})
	err = v.conclude(marks, err)
	return v.head, err
}

// conclude judges how a walk over the store's files ended.
func (v *verifier) conclude(marks *markFile, err error) error {
	if _, judged := errors.AsType[*DamageError](err); judged {
		return err
	}
	bad, isBad := errors.AsType[*badRecord](err)
	switch {
	case isBad && bad.final && marks.valid && v.head.Seq >= marks.Seq:
		// A crash or a full disk cut this write short, and nobody was told of it.
		return nil
	case isBad || isLoss(err):
		return v.damage(err)
	case err != nil:
		return err
	case v.head.Seq == 0 && marks.expectsEvents():
		return v.damage(errMissing)
	}
	return v.finish()
}

// Inspect is Check for a store that another process is using, and whose records
// that process may be serving from memory. It needs no lock: the note of the
// head is read first and never leads the files, so a record that is being
// written counts as one that a crash cut short.
func Inspect(dir home.Dir) error {
	for {
		before := volumeFolders(dir)
		err := (&StoreLock{dir: dir}).Check()
		if swept := errors.Is(err, fs.ErrNotExist) || !slices.Equal(before, volumeFolders(dir)); err == nil || !swept {
			return err
		}
	}
}
