package checkpoint

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-authority/authority/internal/base/wholefile"
)

// State is a project as it was saved.
type State struct {
	ID    string // of git's tree
	Files []File // with what is not held, each folder before what it holds
	wrote int64
}

// SaveBeside saves the project to compare it with other checkpoints. It holds what they
// hold even where that now counts as build output, and only that if the project has
// outgrown its limits. It names all output that it leaves out. The store must be locked.
func (s *Store) SaveBeside(ctx context.Context, others ...map[string]File) (State, error) {
	w := walker{hold: map[string]bool{}}
	for _, other := range others {
		for name, f := range other {
			w.hold[name] = w.hold[name] || f.Held()
		}
	}
	state, err := s.save(ctx, w)
	if w.only = errors.Is(err, errTooLarge); w.only {
		return s.save(ctx, w)
	}
	return state, err
}

// save stores what differs from the last state. It starts git only if something does.
func (s *Store) save(ctx context.Context, w walker) (State, error) {
	last := s.readCache()
	w.files = make([]File, 0, len(last.Files)+64)
	files, err := s.walk(ctx, w)
	if err != nil {
		return State{}, err
	}
	state, err := s.saveOver(ctx, last, files)
	if err != nil && last.ID != "" && ctx.Err() == nil {
		if _, gone := output(ctx, s.git(ctx, "ls-tree", "-r", "-d", last.ID)); gone != nil {
			state, err = s.saveOver(ctx, State{}, files)
		}
	}
	if err != nil {
		return State{}, fmt.Errorf("saving the project's files: %w", err)
	}
	return state, nil
}

func (s *Store) saveOver(ctx context.Context, last State, files []File) (State, error) {
	state := State{ID: last.ID, Files: files}
	var gone []File
	var fresh []*File
	old := last.Files
	for i := range files {
		f := &files[i]
		if f.unnamed {
			continue
		}
		for len(old) > 0 && old[0].Path != f.Path && ComparePaths(old[0].Path, f.Path) < 0 {
			gone, old = append(gone, old[0]), old[1:]
		}
		if len(old) > 0 && old[0].Path == f.Path {
			was := old[0]
			if old = old[1:]; was.Kind == f.Kind && was.Mode == f.Mode && was.stamp == f.stamp {
				continue
			}
			gone = append(gone, was)
		}
		fresh, state.wrote = append(fresh, f), state.wrote+f.stamp.size
	}
	if gone = append(gone, old...); len(gone)+len(fresh) == 0 && last.ID != "" {
		return state, nil
	}

	// A few objects are stored loose, by way of a pack that is not worth a sync.
	// Many bytes stay in their pack, and compressing them would keep the call waiting.
	var args []string
	if state.wrote > 32*megabyte {
		args = []string{"-c", "core.compression=0", "-c", "fastimport.unpackLimit=0"}
	} else if len(fresh) < 10 {
		args = []string{"-c", "core.fsync=none"}
	}
	s.sweep()
	cmd := s.git(ctx, append(args, "fast-import", "--quiet", "--done", "--depth=0")...)
	stream, feed, err := os.Pipe()
	if err != nil {
		return State{}, err
	}
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		defer feed.Close()
		s.writeImport(feed, last.ID, gone, fresh)
	}()
	cmd.Stdin = stream
	answer, err := output(ctx, cmd)
	_ = stream.Close() // which ends the feeding, if git has failed
	<-fed
	if state.ID = strings.TrimSpace(strings.TrimPrefix(answer, "040000 tree")); err == nil && !isObjectID(state.ID) {
		err = fmt.Errorf("git answered %q", answer)
	}
	if err != nil {
		s.sweep()
		return State{}, err
	}
	state.Files = slices.DeleteFunc(files, func(f File) bool { return f.Kind == vanished })
	return state, s.writeCache(state)
}

// ComparePaths orders paths as a walk meets them.
func ComparePaths(a, b string) int {
	key := func(name string) string {
		if name == "." {
			return ""
		}
		return strings.ReplaceAll(name, "/", "\x00")
	}
	return strings.Compare(key(a), key(b))
}

// writeImport tells git fast-import how the tree differs from base. The commit is only
// a means to make the tree, and its branch is reset, so that no ref is written.
func (s *Store) writeImport(to io.Writer, base string, gone []File, fresh []*File) {
	w := bufio.NewWriterSize(to, 64<<10)
	fmt.Fprint(w, "commit refs/heads/none\ncommitter <> 0 +0000\ndata 0\n")
	if base != "" {
		fmt.Fprintf(w, "M 040000 %s \"\"\n", base)
	}
	for _, f := range gone {
		fmt.Fprintf(w, "D %s\n", f.treeName())
	}
	root, err := os.OpenRoot(s.Root)
	if err == nil {
		defer root.Close()
	} else if len(fresh) > 0 {
		return // git fails, since the stream lacks its end
	}
	var data bytes.Buffer
	for _, f := range fresh {
		if data.Reset(); f.Kind == Regular || f.Kind == Link {
			s.load(root, f, &data)
		}
		if f.Kind == vanished {
			continue
		}
		fmt.Fprintf(w, "M 100644 inline %s\ndata %d\n", f.treeName(), data.Len())
		if _, err := data.WriteTo(w); err != nil {
			return
		}
	}
	fmt.Fprint(w, "ls \"\"\n\nreset refs/heads/none\n\ndone\n")
	_ = w.Flush() // git reports why it stopped reading
}

// vanished is the kind of a file that went between the walk and its reading.
const vanished Kind = 0

// load reads a file, and corrects f by what it finds. A file that is being written
// is read a few times, and then kept as it was read last.
func (s *Store) load(root *os.Root, f *File, data *bytes.Buffer) {
	began := time.Now()
	var err error
	if f.Kind == Link {
		var target string
		target, err = root.Readlink(f.Path)
		data.WriteString(target)
	} else {
		for steady, tries := false, 0; !steady && err == nil && tries < 3; tries++ {
			data.Reset()
			steady, err = s.loadOnce(root, f, data)
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.Kind = vanished
	case err != nil || f.Kind == Regular && int64(data.Len()) > s.limits.file:
		// Whether git tracks it is not known here, so it may.
		if *f = (File{Path: f.Path, Kind: Unreadable, tracked: true}); err == nil {
			f.Kind = TooLarge
		}
		data.Reset()
	case !f.stamp.settledBy(began):
		f.stamp = stamp{}
	}
}

func (s *Store) loadOnce(root *os.Root, f *File, data *bytes.Buffer) (steady bool, err error) {
	file, err := root.OpenFile(f.Path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return false, err
	}
	defer file.Close()
	data.Grow(int(min(f.stamp.size, s.limits.file)) + bytes.MinRead)
	var st unix.Stat_t
	if _, err := data.ReadFrom(io.LimitReader(file, s.limits.file+1)); err != nil {
		return false, err
	} else if err := unix.Fstat(int(file.Fd()), &st); err != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return false, fs.ErrInvalid
	}
	steady, f.stamp, f.Mode = f.stamp == stampOf(&st), stampOf(&st), permissions(st.Mode)
	return steady, nil
}

// sweep removes what a git that failed or was killed has left.
func (s *Store) sweep() {
	for _, folder := range []string{"git/", "git/objects/pack/"} {
		files, _ := os.ReadDir(s.path(folder)) // what stays is only garbage
		for _, file := range files {
			name := file.Name()
			if strings.Contains(name, "tmp") || strings.HasPrefix(name, "fast_import_crash") || strings.HasSuffix(name, ".keep") || strings.HasSuffix(name, ".lock") {
				_ = os.Remove(s.path(folder + name))
			}
		}
	}
}

// The cache holds the last state: its ID, a record for each name in its tree, and a checksum.
const (
	cacheFile  = "git/cache"
	idSize     = 40
	recordSize = 1 + 4 + 4*8 // kind, mode and stamp; the path and a NUL follow
)

func (s *Store) writeCache(state State) error {
	data := append(make([]byte, 0, len(state.Files)*(recordSize+48)), state.ID...)
	for _, f := range state.Files {
		if f.unnamed {
			continue
		}
		data = binary.LittleEndian.AppendUint32(append(data, byte(f.Kind)), f.Mode)
		for _, n := range [...]int64{f.stamp.size, f.stamp.modified, f.stamp.changed, f.stamp.inode} {
			data = binary.LittleEndian.AppendUint64(data, uint64(n))
		}
		data = append(append(data, f.Path...), 0)
	}
	return wholefile.WriteCache(s.path(cacheFile), wholefile.Bytes(binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))))
}

// readCache returns the zero State if the cache is missing or torn.
func (s *Store) readCache() State {
	data, _ := os.ReadFile(s.path(cacheFile))
	end := len(data) - 4
	if end < idSize || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return State{}
	}
	text := string(data[:end])
	state := State{ID: text[:idSize], Files: make([]File, 0, end/(recordSize+16))}
	for at := idSize; at+recordSize < end; {
		number := func(i int) int64 { return int64(binary.LittleEndian.Uint64(data[at+5+8*i:])) }
		name, _, _ := strings.Cut(text[at+recordSize:], "\x00")
		state.Files = append(state.Files, File{
			Path: name, Kind: Kind(data[at]), Mode: binary.LittleEndian.Uint32(data[at+1:]),
			stamp: stamp{number(0), number(1), number(2), number(3)},
		})
		at += recordSize + len(name) + 1
	}
	return state
}
