package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-authority/authority/internal/base/pathtext"
)

// Kind says what a path is, or why it is not held. Its letters are stored.
type Kind byte

// What a checkpoint holds, and then what it only names.
const (
	Regular Kind = 'f'
	Folder  Kind = 'd'
	Link    Kind = 'l'

	Output     Kind = 'o'
	Special    Kind = 's'
	TooLarge   Kind = 'b'
	TooMany    Kind = 'm'
	Unreadable Kind = 'u'
	History    Kind = 'g'
	OwnHome    Kind = 'h'
)

// Why ends a sentence that starts with a path which is not held.
func (k Kind) Why() string {
	switch k {
	case Output:
		return "is build output or a cache"
	case Special:
		return "is a socket, pipe or device"
	case TooLarge:
		return fmt.Sprintf("is larger than %d MB", standardLimits.file/megabyte)
	case TooMany:
		return "is past the limit for a project"
	case History:
		return "is a repository's history"
	case OwnHome:
		return "is Authority's home"
	}
	return "cannot be read"
}

// File is one path of a project. The root is ".".
type File struct {
	Path string
	Kind Kind
	Mode uint32 // the twelve permission bits of a file or folder
	Blob string // set by Store.Files

	stamp   stamp
	tracked bool // by git; known only of what is not held
	unnamed bool // left out of the stored tree, so that a build does not change the ID
}

// Held reports whether a checkpoint can put the path back.
func (f File) Held() bool { return f.Kind == Regular || f.Kind == Folder || f.Kind == Link }

// permissions takes a mode of whichever width the system has.
func permissions[M uint16 | uint32](mode M) uint32 { return uint32(mode) & 0o7777 }

// stamp differs after any write to a file. The zero stamp matches no file.
type stamp struct{ size, modified, changed, inode int64 }

func stampOf(st *unix.Stat_t) stamp {
	return stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), int64(st.Ino)}
}

// settledBy reports whether a write after the time is sure to give another stamp,
// though a file system's clock moves in ticks, and some tick in whole seconds.
func (s stamp) settledBy(at time.Time) bool {
	tick := 50 * time.Millisecond
	if s.changed%int64(time.Second) == 0 {
		tick = 3 * time.Second
	}
	return s.changed < at.Add(-tick).UnixNano()
}

var errTooLarge = errors.New("the project is too large to save")

// walker lists a project, each folder before what it holds. It follows no link.
type walker struct {
	hold map[string]bool // paths to hold even in build output
	only bool            // hold nothing else

	root, home string // home is relative to root, or empty
	limits     limits
	user       uint32
	files      []File
	bytes      int64
}

func (s *Store) walk(ctx context.Context, w walker) ([]File, error) {
	w.root, w.limits, w.user = s.Root, s.limits, uint32(os.Geteuid())
	w.home, _ = pathtext.Below(s.Root, Resolved(string(s.home)))
	var st unix.Stat_t
	if err := unix.Lstat(s.Root, &st); errors.Is(err, unix.ENOENT) {
		return nil, nil
	}
	if err := w.folder(ctx, unix.AT_FDCWD, s.Root, File{Path: ".", Kind: Folder, Mode: permissions(st.Mode)}, nil, false); err != nil {
		return nil, err
	}
	if !w.files[0].Held() {
		return nil, fmt.Errorf("%s cannot be read as a folder", s.Root)
	}
	return w.files, nil
}

// venvNames are what Python's tools put at the top of a virtual environment.
var venvNames = strings.Fields("pyvenv.cfg bin include lib lib64 share etc man local .gitignore .lock CACHEDIR.TAG")

// folder adds f and what it holds. In output, that is only what git tracks.
func (w *walker) folder(ctx context.Context, parent int, name string, f File, repo *index, inOutput bool) error {
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("listing the project's files: %w", err)
	}
	var names []string
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err == nil {
		dir := os.NewFile(uintptr(fd), name)
		defer dir.Close()
		names, err = dir.Readdirnames(-1)
	}
	if errors.Is(err, unix.ENOENT) && f.Path != "." {
		return nil
	} else if err != nil {
		w.leave(f, Unreadable, repo)
		return nil
	}
	slices.Sort(names)
	has := func(name string) bool { _, found := slices.BinarySearch(names, name); return found }
	prefix := f.Path + "/"
	if f.Path == "." {
		prefix = ""
	}
	// A virtual environment is output, but one may have been made in a folder of sources.
	isVenv := has("pyvenv.cfg") && prefix != "" && !has(".git")
	if has(".git") {
		repo, inOutput = &index{folder: w.root + "/" + prefix, prefix: prefix, outer: repo}, inOutput && !repo.tracks(f.Path)
	} else if isVenv && !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(venvNames, name) }) {
		if inOutput = true; !w.hold[f.Path] && !repo.tracks(f.Path) {
			w.leave(f, Output, nil)
			return nil
		}
	}
	w.files = append(w.files, f)
	for _, name := range names {
		if err := w.entry(ctx, fd, name, File{Path: prefix + name}, repo, inOutput || isVenv && slices.Contains(venvNames, name)); err != nil {
			return err
		}
		if w.only {
			continue
		} else if len(w.files) > w.limits.names {
			return fmt.Errorf("%w: it has more than %d files and folders besides build output", errTooLarge, w.limits.names)
		} else if w.bytes > w.limits.project {
			return fmt.Errorf("%w: it holds more than %d MB besides build output", errTooLarge, w.limits.project/megabyte)
		}
	}
	return nil
}

func (w *walker) entry(ctx context.Context, parent int, name string, f File, repo *index, inOutput bool) error {
	var st unix.Stat_t
	if err := unix.Fstatat(parent, name, &st, unix.AT_SYMLINK_NOFOLLOW); errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		w.leave(f, Unreadable, repo)
		return nil
	}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		f.Kind, f.Mode, f.stamp = Regular, permissions(st.Mode), stampOf(&st)
	case unix.S_IFDIR:
		f.Kind, f.Mode = Folder, permissions(st.Mode)
	case unix.S_IFLNK:
		f.Kind, f.stamp = Link, stampOf(&st)
	}
	output := inOutput || f.NamedAsOutput()
	switch {
	case f.Path == ".git" || name == ".git" && f.Kind == Folder:
		f.unnamed = f.Path == ".git"
		w.leave(f, History, nil)
	case f.Path == w.home:
		w.leave(f, OwnHome, nil)
	case !f.Held():
		w.leave(f, Special, nil)
	case output && !w.hold[f.Path] && !repo.tracks(f.Path):
		f.unnamed = !inOutput && w.hold == nil
		w.leave(f, Output, nil)
	case w.only && !w.hold[f.Path]:
		w.leave(f, TooMany, nil)
	case f.Kind == Folder:
		return w.folder(ctx, parent, name, f, repo, output)
	case f.Kind == Regular && st.Size > w.limits.file:
		w.leave(f, TooLarge, repo)
	case f.Kind == Regular && (st.Uid != w.user || st.Mode&unix.S_IRUSR == 0) && errors.Is(unix.Faccessat(parent, name, unix.R_OK, 0), unix.EACCES):
		w.leave(f, Unreadable, repo)
	default:
		w.files, w.bytes = append(w.files, f), w.bytes+st.Size
	}
	return nil
}

// NamedAsOutput reports whether a checkpoint that does not name f may have passed over it.
func (f File) NamedAsOutput() bool {
	return f.Kind == Folder && pathtext.IsOutputFolder(f.Path) ||
		f.Kind == Regular && strings.Contains(f.Path, ".") && pathtext.IsOutputFile(f.Path)
}

func (w *walker) leave(f File, why Kind, repo *index) {
	w.files = append(w.files, File{Path: f.Path, Kind: why, unnamed: f.unnamed, tracked: repo.tracks(f.Path)})
}
