package journal

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/minio/highwayhash"

	"github.com/agent-authority/authority/internal/conn/home"
)

// This file reads JetStream's block files, and never writes them. A record is
//
//	length(4) sequence(8) time(8) subject length(2) subject [header length(4) header] body checksum(8)
//
// in little-endian, with the length's top bit set if there is a header.
const (
	recordHead   = 22
	checksumSize = 8
	hasHeader    = 1 << 31
	// removed are the bits of a sequence that mark the record of a message's removal.
	removed = 3 << 62
)

// block is one of a stream's files.
type block struct {
	stream string
	path   string
	index  int
	size   int64
}

func streamFolder(dir home.Dir, name string) string {
	return filepath.Join(dir.Store(), "jetstream", "LOG", "streams", name)
}

func raftFolder(dir home.Dir) string { return filepath.Join(dir.Store(), "jetstream", "$SYS", "_js_") }

type volumeFolder struct {
	name   string
	number int
}

// volumeFolders returns the volumes' folders, oldest first. The name of one that is
// being deleted starts with a dot.
func volumeFolders(dir home.Dir) (folders []volumeFolder) {
	entries, _ := os.ReadDir(streamFolder(dir, "")) // the note of the head tells a loss from a first start
	for _, entry := range entries {
		if number, ok := volumeNumber(strings.TrimPrefix(entry.Name(), ".")); ok {
			folders = append(folders, volumeFolder{entry.Name(), number})
		}
	}
	slices.SortFunc(folders, func(a, b volumeFolder) int { return cmp.Compare(a.number, b.number) })
	return folders
}

// sizeOf passes over what it cannot read.
func sizeOf(dir home.Dir, stream string) (size int64) {
	blocks, _ := listBlocks(dir, stream)
	for _, b := range blocks {
		size += b.size
	}
	return size
}

// listBlocks returns a stream's files, oldest first.
func listBlocks(dir home.Dir, stream string) ([]block, error) {
	folder := filepath.Join(streamFolder(dir, stream), "msgs")
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the store: %w", err)
	}
	var blocks []block
	for _, entry := range entries {
		number, isBlock := strings.CutSuffix(entry.Name(), ".blk")
		index, err := strconv.Atoi(number)
		if !isBlock || err != nil {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, fmt.Errorf("reading the store: %w", err)
		}
		blocks = append(blocks, block{stream, filepath.Join(folder, entry.Name()), index, info.Size()})
	}
	slices.SortFunc(blocks, func(a, b block) int { return cmp.Compare(a.index, b.index) })
	return blocks, nil
}

// clustered reports whether the store is a node's. JetStream makes this folder at
// a node's first start, before any stream.
func clustered(dir home.Dir) bool {
	_, err := os.Stat(filepath.Join(raftFolder(dir), "_meta_"))
	return err == nil
}

// unreplicated reports whether a stream's own description says that it is the
// only copy, as when a single server's store was copied over a node's.
func unreplicated(dir home.Dir, name string) bool {
	var stream struct {
		Replicas int `json:"num_replicas"`
	}
	raw, err := os.ReadFile(filepath.Join(streamFolder(dir, name), "meta.inf"))
	return err == nil && json.Unmarshal(raw, &stream) == nil && stream.Replicas == 1
}

func (b block) checksum() hash.Hash64 {
	key := sha256.Sum256(fmt.Appendf(nil, "%s-%d", b.stream, b.index))
	h, _ := highwayhash.New64(key[:]) // fails only for a key of another size
	return h
}

// badRecord is a place in a block at which no sound record starts.
type badRecord struct {
	path   string
	offset int
	// final says that no record follows it in the store, as when a crash cuts a
	// write short.
	final bool
}

func (e *badRecord) Error() string {
	return fmt.Sprintf("its record, at byte %d of %s, is changed or cut short", e.offset, e.path)
}

// record is a message, and where it lies.
type record struct {
	seq    uint64
	body   []byte
	block  block
	offset int64
	size   int
}

// eachRecord calls use with each message in a stream's files, from the first, and
// stops at a *badRecord. Each block gets a buffer of its own, so use may keep what
// it is given.
func eachRecord(dir home.Dir, stream string, use func(record) error) error {
	blocks, err := listBlocks(dir, stream)
	if err != nil {
		return err
	}
	var last uint64
	for i, b := range blocks {
		data, err := os.ReadFile(b.path)
		if err != nil {
			return fmt.Errorf("reading the store: %w", err)
		}
		sum := b.checksum()
		for offset := 0; offset < len(data); {
			seq, body, size := parseRecord(data[offset:], sum)
			if size == 0 {
				followed := bytes.Contains(data[offset:], binary.LittleEndian.AppendUint64(nil, last+2)) ||
					slices.ContainsFunc(blocks[i+1:], func(b block) bool { return b.size > 0 })
				return &badRecord{path: b.path, offset: offset, final: !followed}
			}
			// JetStream also leaves one when it empties a replica to copy it afresh.
			if seq&removed == 0 {
				if err := use(record{seq, body, b, int64(offset), size}); err != nil {
					return err
				}
				last = seq
			}
			offset += size
		}
	}
	return nil
}

// again reads r's body from its file.
func (r record) again() ([]byte, error) {
	file, err := os.Open(r.block.path)
	if err != nil {
		return nil, fmt.Errorf("reading the store: %w", err)
	}
	defer file.Close()
	data := make([]byte, r.size)
	if _, err := file.ReadAt(data, r.offset); err != nil {
		return nil, fmt.Errorf("reading the store: %w", err)
	}
	_, body, _ := parseRecord(data, r.block.checksum())
	return body, nil
}

// parseRecord reads the record at the start of data. Its size is 0 if it is bad.
func parseRecord(data []byte, sum hash.Hash64) (seq uint64, body []byte, size int) {
	if len(data) < recordHead {
		return 0, nil, 0
	}
	le := binary.LittleEndian
	length := le.Uint32(data)
	size = int(length &^ hasHeader)
	subjectEnd := recordHead + int(le.Uint16(data[20:]))
	if size > len(data) || subjectEnd+checksumSize > size {
		return 0, nil, 0
	}
	body, header := data[subjectEnd:size-checksumSize], uint32(0)
	if length&hasHeader != 0 {
		if len(body) < 4 {
			return 0, nil, 0
		}
		body, header = body[4:], le.Uint32(body)
	}
	sum.Reset()
	sum.Write(data[4:20])
	sum.Write(data[recordHead:subjectEnd])
	sum.Write(body)
	if sum.Sum64() != le.Uint64(data[size-checksumSize:]) || uint64(header) > uint64(len(body)) {
		return 0, nil, 0
	}
	// The checksum leaves out the header's length.
	if header > 0 && !bytes.HasSuffix(body[:header], []byte("\r\n\r\n")) {
		return 0, nil, 0
	}
	return le.Uint64(data[4:]), body[header:], size
}
