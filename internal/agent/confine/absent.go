package confine

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/agent-authority/authority/internal/base/pathtext"
)

// This file protects paths at which nothing lies yet. A mount needs something to lie on.

// standInMode marks an empty folder that is there only to be mounted on.
const standInMode = 0o777 | fs.ModeSticky

// leftovers is what has to be seen to when a sandbox has ended.
type leftovers struct {
	StandIns []string
	// Watched is the survey's.
	Watched map[string]string

	// files are open until then. A lock on a stand-in keeps another sandbox from removing it,
	// which would end the mount on it.
	files []*os.File
}

// seal keeps the profile's Fixed paths from being made. A folder of settings, such as
// .claude, takes no new entry, and if it is missing an empty one stands in for it.
func (s *survey) seal(left *leftovers) {
	for _, name := range s.Fixed {
		dir, _ := s.find(filepath.Dir(name))
		if relative, _ := pathtext.Below(s.Root, filepath.Dir(name)); !strings.Contains("/"+relative, "/.") {
			continue
		}
		if _, err := os.Lstat(name); err == nil {
			continue
		}
		for s.kind(filepath.Dir(dir)) == missing {
			dir = filepath.Dir(dir)
		}
		if parent := filepath.Dir(dir); s.kind(dir) == missing && strings.Contains(strings.TrimPrefix(parent, s.root), "/.") {
			dir = parent
		}
		if _, done := s.ceilings[dir]; done || s.level(filepath.Dir(dir), true) != writable && s.level(dir, true) != writable || !left.hold(dir) {
			continue
		}
		s.kinds[dir], s.places[dir], s.ceilings[dir] = fs.ModeDir, true, readable
		entries, err := os.ReadDir(dir) // what is not listed stays read-only
		s.vacant[dir] = err == nil && len(entries) == 0
		for _, entry := range entries {
			if entry.Type() != fs.ModeSymlink {
				s.places[filepath.Join(dir, entry.Name())] = entry.IsDir()
			}
		}
	}
}

// hold makes sure that a folder is there until tidy, and reports whether it could.
func (l *leftovers) hold(dir string) bool {
	for range 10 {
		if err := os.Mkdir(dir, standInMode); err != nil && !errors.Is(err, fs.ErrExist) {
			return false
		}
		file, info := lock(dir, syscall.LOCK_SH)
		if now, err := os.Lstat(dir); err == nil && now.Mode()&fs.ModeSticky == 0 {
			file.Close()
			return now.IsDir()
		} else if err == nil && os.SameFile(info, now) {
			l.StandIns, l.files = append(l.StandIns, dir), append(l.files, file)
			return true
		}
		file.Close() // another sandbox has just removed it
	}
	return false
}

// lock locks a stand-in. It returns nil if dir is none, or if it cannot.
func lock(dir string, how int) (*os.File, fs.FileInfo) {
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, nil
	}
	if info, err := file.Stat(); err == nil && info.Mode()&fs.ModeSticky != 0 && syscall.Flock(int(file.Fd()), how) == nil {
		return file, info
	}
	file.Close()
	return nil, nil
}

// heldSuffix ends the name of a file that confined code was not to make.
const heldSuffix = ".held"

// tidy removes the stand-ins that no other sandbox uses, and undoes each change of a
// watched name. It returns those names. What was made there is kept under another.
func (l *leftovers) tidy() (undone []string) {
	for _, name := range slices.Sorted(maps.Keys(l.Watched)) {
		_, err := os.Lstat(name)
		if target, _ := os.Readlink(name); target == l.Watched[name] && (target != "" || err != nil) {
			continue
		}
		held := name + heldSuffix
		for _, err := os.Lstat(held); err == nil; _, err = os.Lstat(held) {
			held += heldSuffix
		}
		if _ = os.Rename(name, held); l.Watched[name] != "" { // a link may simply be gone
			_ = os.Symlink(l.Watched[name], name) // the caller reports the name either way
		}
		undone = append(undone, name)
	}
	for _, file := range l.files {
		file.Close()
	}
	for _, dir := range l.StandIns {
		if file, info := lock(dir, syscall.LOCK_EX|syscall.LOCK_NB); file != nil {
			if syscall.Rmdir(dir) != nil {
				_ = file.Chmod(info.Mode().Perm()) // it has been put to use, and is the user's now
			}
			file.Close()
		}
	}
	return undone
}
