package confine

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// maxMounts keeps below bubblewrap's limit of 9,000 arguments.
const maxMounts = 1200

// mounts returns bubblewrap's arguments for the file system: a mount for each place
// whose level is not that of the mount above it.
func (s *survey) mounts(cwd string) (args, last []string, err error) {
	mounted, pins := map[string]level{}, map[string][]string{}
	above := func(place string) string {
		for {
			place = filepath.Dir(place)
			if _, is := mounted[place]; is || place == "/" {
				return place
			}
		}
	}
	var order []string
	for _, place := range slices.Sorted(maps.Keys(s.places)) {
		l, top := s.levelOf(place, s.places[place]), above(place)
		if place != "/" && l == mounted[top] {
			continue
		}
		mounted[place], order = l, append(order, place)
		for dir := filepath.Dir(place); mounted[top] == writable && dir != top; dir = filepath.Dir(dir) {
			pins[top] = append(pins[top], dir)
		}
	}
	if len(order) > maxMounts {
		return nil, nil, fmt.Errorf("the policy singles out %d files and folders here, such as %s, past the limit of %d", len(order), order[len(order)/2], maxMounts)
	}

	for _, place := range order {
		switch l := mounted[place]; {
		case l == writable:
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
		if mounted[above(link)] == hidden {
			args = append(args, "--symlink", s.links[link], link)
		}
	}
	for _, dir := range []string{s.Home, cwd} {
		if dir, err := filepath.EvalSymlinks(dir); err == nil && mounted[above(dir+"/x")] == hidden {
			args = append(args, "--dir", dir)
		}
	}
	return args, last, nil
}
