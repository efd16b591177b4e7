package checkpoint

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/agent-authority/authority/internal/base/pathtext"
)

// The project's own repository is read here from its files, since a git process
// would cost as much as all the rest, and would obey the project's settings.

// readRegular neither waits on a pipe nor reads a device.
func readRegular(name string) (string, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > 256*megabyte {
		return "", fmt.Errorf("%s is not a file of git's", name)
	}
	var text strings.Builder
	text.Grow(int(info.Size()))
	_, err = io.CopyN(&text, file, info.Size())
	return text.String(), err
}

// follow returns the path that one of git's pointer files in a folder holds, or else fallback.
func follow(folder, file, prefix, fallback string) string {
	text, err := readRegular(folder + "/" + file)
	if target, found := strings.CutPrefix(text, prefix); err == nil && found {
		return pathtext.Join(folder, strings.TrimRight(target, "\r\n"))
	}
	return fallback
}

func gitDirOf(folder string) string { return follow(folder, ".git", "gitdir: ", folder+"/.git") }

// Head is where a project's repository stands. Either part may be empty.
type Head struct {
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// Head reads the project's HEAD.
func (s *Store) Head(ctx context.Context) Head {
	read := func(name string) string { text, _ := readRegular(name); return strings.TrimSpace(text) }
	dir := gitDirOf(s.Root)
	ref, symbolic := strings.CutPrefix(read(dir+"/HEAD"), "ref: ")
	commit := ref
	switch common := follow(dir, "commondir", "", dir); {
	case !symbolic:
		ref = ""
	case ref == "refs/heads/.invalid": // the refs are in a reftable
		ref, _ = s.AskProject(ctx, "symbolic-ref", "-q", "HEAD")
		commit, _ = s.AskProject(ctx, "rev-parse", "-q", "--verify", "HEAD")
	default:
		if commit = read(common + "/" + ref); commit == "" {
			before, _, found := strings.Cut(read(common+"/packed-refs")+"\n", " "+ref+"\n")
			if found {
				commit = before[strings.LastIndexByte(before, '\n')+1:]
			}
		}
	}
	if !isObjectID(commit) {
		commit = ""
	}
	return Head{Branch: strings.TrimPrefix(ref, "refs/heads/"), Commit: commit}
}

func isObjectID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

// index is what a repository in the project tracks. It is read when first asked.
type index struct {
	folder, prefix string // of the work tree: absolute, and in the project
	outer          *index
	read, broken   bool
	names          []string
}

// tracks reports whether git tracks a path or anything below it. An index that
// cannot be read may track anything.
func (x *index) tracks(name string) bool {
	if x == nil {
		return false
	}
	if !x.read {
		x.load()
	}
	own := strings.TrimPrefix(name, x.prefix)
	_, found := slices.BinarySearch(x.names, own)
	below, _ := slices.BinarySearch(x.names, own+"/")
	return x.broken || found || below < len(x.names) && strings.HasPrefix(x.names[below], own+"/") || x.outer.tracks(name)
}

func (x *index) load() {
	x.read = true
	dir := gitDirOf(x.folder)
	files, _ := os.ReadDir(dir) // with no repository, nothing is tracked
	for _, file := range files {
		if file.Name() != "index" && !strings.HasPrefix(file.Name(), "sharedindex.") {
			continue
		}
		text, err := readRegular(dir + "/" + file.Name())
		names, ok := indexNames(text, 20)
		if !ok {
			names, ok = indexNames(text, 32)
		}
		x.names, x.broken = append(x.names, names...), x.broken || !ok && !errors.Is(err, fs.ErrNotExist)
	}
	slices.Sort(x.names)
}

// indexNames reads the paths in an index of version 2, 3 or 4, as gitformat-index(5)
// lays it out. The file does not give its hash's size: a wrong one fails the checks.
func indexNames(text string, hashSize int) (names []string, ok bool) {
	if len(text) < 12 || text[:7] != "DIRC\x00\x00\x00" || text[7] < 2 || text[7] > 4 {
		return nil, false
	}
	const statSize, extended, lengthBits = 40, 0x4000, 0xfff
	compressed, rest, name := text[7] == 4, text[12:], ""
	for range binary.BigEndian.Uint32([]byte(text[8:12])) {
		at := statSize + hashSize + 2
		if len(rest) < at+4 {
			return nil, false
		}
		flags, drop := int(rest[at-2])<<8|int(rest[at-1]), len(name)
		if flags&extended != 0 {
			at += 2
		}
		if compressed { // a number says how much of the last name to drop
			for drop = int(rest[at] & 0x7f); rest[at] >= 0x80 && at+2 < len(rest) && drop <= len(name); at++ {
				drop = (drop+1)<<7 | int(rest[at+1]&0x7f)
			}
			at++
		}
		length := strings.IndexByte(rest[at:], 0)
		if length < 0 || drop > len(name) {
			return nil, false
		}
		name = name[:len(name)-drop] + rest[at:at+length]
		if at += length + 1; !compressed {
			at = (at + 7) &^ 7
		}
		if at > len(rest) || min(len(name), lengthBits) != flags&lengthBits || name == "" && rest[24:28] == "\x00\x00\x00\x00" {
			return nil, false
		}
		names, rest = append(names, name), rest[at:]
	}
	return names, true
}
