package confine

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-authority/authority/protocol"
)

// maxMounts keeps below bubblewrap's limit of 9,000 arguments.
const maxMounts = 1200

// layout has the level of each place that differs from the one above it, and of "/".
type layout map[string]level

func (l layout) above(place string) string {
	for {
		place = filepath.Dir(place)
		if _, is := l[place]; is || place == "/" {
			return place
		}
	}
}

func (s *survey) layout() layout {
	mounted := layout{}
	for _, place := range slices.Sorted(maps.Keys(s.places)) {
		if l := s.levelOf(place, s.places[place]); place == "/" || l != mounted[mounted.above(place)] {
			mounted[place] = l
		}
	}
	return mounted
}

// Place is a file or a folder in a sandbox. Its Access holds for all below it that is not listed.
type Place struct {
	Path   string `json:"path"`
	Access string `json:"access"` // "hidden", "read" or "write"
}

// Places returns what a profile comes to on this disk, in order. It changes nothing.
func Places(p *protocol.Profile) (places []Place) {
	s := newSurvey(compile(complete(p)))
	s.search()
	mounted := s.layout()
	for _, path := range slices.Sorted(maps.Keys(mounted)) {
		places = append(places, Place{path, [...]string{hidden: "hidden", readable: "read", writable: "write"}[mounted[path]]})
	}
	return places
}

// mounts returns bubblewrap's arguments for the file system, and those that go after any others.
// open returns the number under which bubblewrap can read a file.
func (s *survey) mounts(cwd string, open func(path string) (fd string, ok bool)) (args, last []string, err error) {
	mounted, pins := s.layout(), map[string][]string{}
	order := slices.Sorted(maps.Keys(mounted))
	for _, place := range order {
		top := mounted.above(place)
		for dir := filepath.Dir(place); mounted[top] == writable && dir != top && !s.stray[place]; dir = filepath.Dir(dir) {
			pins[top] = append(pins[top], dir)
		}
	}
	// A file that is a mount point can be written to, but not removed or replaced.
	kept := slices.DeleteFunc(slices.Clone(s.Unsaved), func(file string) bool {
		place, _ := s.find(file)
		return place != file || !s.kind(file).IsRegular() || s.levelOf(file, false) != writable
	})
	if order = append(order, kept...); len(order) > maxMounts {
		return nil, nil, fmt.Errorf("the policy singles out %d files and folders here, such as %s, past the limit of %d", len(order), order[len(order)/2], maxMounts)
	}

	for _, place := range order {
		switch l, differs := mounted[place]; {
		case !differs || l == writable:
			// A folder that is a mount point cannot be renamed, which would take a closed
			// file away from its rule. That holds too once the mount is covered, and
			// then files can still be moved in and out.
			if slices.Sort(pins[place]); len(pins[place]) > 0 {
				args = append(args, "--bind-try", place, place)
			}
			for _, dir := range slices.Backward(slices.Compact(pins[place])) {
				args = append(args, "--bind-try", dir, dir)
			}
			args = append(args, "--bind-try", place, place)
		case l == readable && s.kind(place).IsRegular() && strings.HasPrefix(place, "/etc/") && mounted[mounted.above(place)] == hidden:
			if fd, ok := open(place); ok { // a copy costs far less than a mount
				args = append(args, "--file", fd, place)
			}
		case l == readable && s.vacant[place]: // this too costs less
			args = append(args, "--perms", "0555", "--tmpfs", place)
		case l == readable:
			args = append(args, "--ro-bind-try", place, place)
		case !s.places[place]: // a device cannot be opened through such a mount
			args = append(args, "--ro-bind", os.DevNull, place)
		default:
			if last = append(last, "--remount-ro", place); place != "/" {
				args = append(args, "--tmpfs", place)
			}
		}
	}
	for _, link := range slices.Sorted(maps.Keys(s.links)) {
		if mounted[mounted.above(link)] == hidden {
			args = append(args, "--symlink", s.links[link], link)
		}
	}
	for _, dir := range []string{s.Home, cwd} {
		if dir, err := filepath.EvalSymlinks(dir); err == nil && mounted[mounted.above(dir+"/x")] == hidden {
			args = append(args, "--dir", dir)
		}
	}
	return args, last, nil
}
