package journal

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/agent-authority/authority/internal/conn/home"
)

// openFolder returns that of the latest volume that has begun.
func openFolder(dir home.Dir) volumeFolder {
	for _, folder := range slices.Backward(volumeFolders(dir)) {
		if folder.name == volumeName(folder.number) && sizeOf(dir, folder.name) > 0 && begun(dir, folder) {
			return folder
		}
	}
	return volumeFolder{name: StreamName}
}

var errFound = errors.New("found")

// begun is false for a volume whose first commit a crash cut short, while the volume
// that it was to follow is still there.
func begun(dir home.Dir, folder volumeFolder) bool {
	err := eachRecord(dir, folder.name, func(record) error { return errFound })
	bad, isBad := errors.AsType[*badRecord](err)
	torn := err == nil || isBad && bad.final
	return !torn || sizeOf(dir, volumeName(folder.number-1)) == 0
}

// walkFiles calls sealed with each segment of the log in dir's files, and then open
// with each commit of the open volume, as it is stored. It stops at a loss or a
// *badRecord. With lagging, segments that are merely absent are passed over.
func walkFiles(dir home.Dir, lagging bool, sealed func(Segment, record) error, open func([]byte, commitSeq) error) error {
	folder, next := openFolder(dir), commitSeq(1)
	err := eachRecord(dir, folder.name, func(r record) error {
		if commitSeq(r.seq) != next {
			return errMissing
		}
		if next == 1 && folder.number > 0 {
			x := indexIn(r.body)
			if x.Volume != folder.number {
				return errNoIndex
			}
			next++
			return eachSealed(dir, x, lagging, sealed)
		}
		next++
		return open(r.body, next-1)
	})
	if spare, _ := os.ReadFile(spareIndex(dir)); next == 1 && len(spare) > 0 && !lagging {
		return cmp.Or(eachSealed(dir, indexIn(spare), false, sealed), err, errNoIndex)
	}
	return err
}

func eachSealed(dir home.Dir, x index, lagging bool, use func(Segment, record) error) error {
	records := map[uint64]record{}
	readErr := eachRecord(dir, sealedName, func(r record) error {
		r.body = nil // or the whole log would be in memory
		records[r.seq] = r
		return nil
	})
	bad, isBad := errors.AsType[*badRecord](readErr)
	for _, segment := range x.Segments {
		switch r, found := records[segment.Message]; {
		case found:
			if err := use(segment, r); err != nil {
				return err
			}
		case lagging && (readErr == nil || isBad && bad.final):
		case isBad: // a listed segment was whole once, whatever follows it
			return &badRecord{path: bad.path, offset: bad.offset}
		default:
			return cmp.Or(readErr, errMissing)
		}
	}
	return nil
}
