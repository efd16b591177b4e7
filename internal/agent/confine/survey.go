package confine

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/protocol"
)

// The project is searched whole for files that a rule singles out. Other places may be
// vast, and every call pays for each folder that is searched and each file that is found.
const (
	maxNamedFolders = 5000 // of a place that a rule or the command names
	maxWideFolders  = 48   // of scratch, or of a home that is open
	maxBranch       = 16   // of those, below one of its entries
	maxWideFinds    = 3    // after which no further entry is searched
)

// maxLinks is the kernel's limit on the symlinks in one path.
const maxLinks = 40

// survey is what a profile comes to on this disk, at this moment. Its paths have
// symlinks followed.
type survey struct {
	*rules
	// places may have another level than their folder. The value says if it is a folder.
	places map[string]bool
	// limits hold for a place and all below it, and ceilings for the place alone.
	limits, ceilings map[string]level
	// links lead to places, and are made anew where their folder is hidden.
	links map[string]string
	// watched are the closed names that no mount can hold, since nothing is there or a
	// symlink is. The value is the link's text.
	watched map[string]string
	// stray are the places that were come across in a wide folder. Those above them may be renamed.
	stray map[string]bool
	// vacant are the sealed folders that are empty.
	vacant map[string]bool

	kinds    map[string]fs.FileMode
	walked   map[string]bool
	listings *listings
}

func newSurvey(r *rules) *survey {
	r.aliases = nil
	s := &survey{
		rules: r, places: map[string]bool{"/": true}, limits: map[string]level{}, ceilings: map[string]level{},
		links: map[string]string{}, watched: map[string]string{}, stray: map[string]bool{}, vacant: map[string]bool{},
		kinds: map[string]fs.FileMode{}, walked: map[string]bool{},
	}
	for _, name := range []string{r.Home, r.Root} {
		if r.root, _ = s.find(name); r.root != name {
			r.aliases = append(r.aliases, alias{r.root, name})
		}
	}
	s.listings = loadListings(r)
	return s
}

// missing stands for the kind of a file that is not there.
const missing = fs.ModeIrregular

func (s *survey) kind(path string) fs.FileMode {
	kind, known := s.kinds[path]
	if !known {
		info, err := os.Lstat(path)
		if kind = missing; err == nil {
			kind = info.Mode().Type()
		} else if errors.Is(err, fs.ErrPermission) {
			s.hideLocked(filepath.Dir(path))
		}
		s.kinds[path] = kind
	}
	return kind
}

// hideLocked hides a folder that cannot be searched, if confined code could unlock it.
func (s *survey) hideLocked(dir string) {
	if info, err := os.Lstat(dir); err == nil && (ownedByUser(info) || info.Mode()&0o011 != 0) {
		s.places[dir], s.ceilings[dir] = true, hidden
	}
}

func ownedByUser(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() }

// find follows the symlinks in a path, and notes the place if something is there. It
// returns the links that it met.
func (s *survey) find(name string) (place string, links []string) {
	place = "/"
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(place, part)
		switch kind := s.kind(next); {
		case pathtext.Within("/proc", next) || pathtext.Within("/dev", next): // a sandbox has its own
			return next, nil
		case kind == missing || len(links) > maxLinks:
			return filepath.Join(next, rest), links
		case kind != fs.ModeSymlink:
			place = next
		default:
			target, _ := os.Readlink(next) // one that has gone leads nowhere
			s.links[next], links = target, append(links, next)
			if rest = target + "/" + rest; filepath.IsAbs(target) {
				place = "/"
			}
		}
	}
	s.places[place] = s.kind(place).IsDir()
	return place, links
}

// limit keeps what a name leads to at or below a level.
func (s *survey) limit(name string, to level) {
	place, links := s.find(name)
	if old, limited := s.limits[place]; !limited || to < old {
		s.limits[place] = to
	}
	if to == readable && s.kind(place) == missing {
		s.watched[place] = ""
	}
	for _, link := range links {
		if to == readable {
			s.watched[link] = s.links[link]
		}
	}
}

// levelOf is the level that a place gets.
func (s *survey) levelOf(place string, isDir bool) level {
	l := s.level(place, isDir)
	if ceiling, has := s.ceilings[place]; has {
		l = min(l, ceiling)
	}
	for dir := place; dir != "/"; dir = filepath.Dir(dir) {
		if limit, has := s.limits[dir]; has {
			l = min(l, limit)
		}
	}
	return l
}

// search finds the places that the profile names, and those that its patterns match
// in the folders that are open. The call is known to be about the named paths.
func (s *survey) search(named ...string) {
	for _, name := range s.Hidden {
		s.limit(name, hidden)
	}
	for _, name := range s.Fixed {
		s.limit(name, readable)
	}
	budgets := map[string]int{}
	s.eachPattern(func(pattern, set string) {
		for _, name := range s.expand(pattern) {
			place, links := s.find(name)
			if _, exists := s.places[place]; place != name && exists {
				s.follow(name, place, links)
			}
			switch {
			case set == protocol.SetScratch || pathtext.Wide(name, s.Home):
				budgets[place] = maxWideFolders
			case set == "":
				budgets[place] = maxNamedFolders
			case set == protocol.SetRuntime && pathtext.Within(s.Home, pattern): // from PATH, and maybe the user's own
				budgets[place] = max(budgets[place], 1)
			}
		}
		s.watchInRoot(pattern)
	})
	s.walk(s.root, math.MaxInt)
	for _, name := range named {
		place, _ := s.find(name)
		for dir := filepath.Dir(place); dir != "/"; dir = filepath.Dir(dir) {
			if s.kind(dir).IsDir() && s.levelOf(dir, true) != hidden {
				s.list(dir)
			}
		}
		if _, has := budgets[place]; !has {
			budgets[place] = maxNamedFolders
		}
	}
	home, _ := s.find(s.Home)
	budgets[home] = maxWideFolders
	for _, place := range slices.Backward(slices.Sorted(maps.Keys(budgets))) {
		if budget := budgets[place]; budget == maxWideFolders {
			s.walkNewest(place)
		} else if s.places[place] {
			s.walk(place, budget)
		}
	}
}

// expand returns the paths that an absolute pattern names, with a wildcard kept to one name.
func (s *survey) expand(pattern string) []string {
	if !s.isAbsolute(pattern) {
		return nil
	}
	if pattern = cmp.Or(strings.TrimSuffix(pattern, "/*"), "/"); !strings.ContainsAny(pattern, "*?") {
		return []string{filepath.Clean(pathtext.ExpandHome(pattern, s.Home))}
	} else if strings.HasPrefix(pattern, "/proc/") {
		return nil
	}
	glob := strings.NewReplacer(`\`, `\\`, `[`, `\[`).Replace(pathtext.ExpandHome(pattern, s.Home))
	matches, _ := filepath.Glob(glob) // it has no class that could be malformed
	return matches
}

// follow lets the rules for a name meet the place that it leads to. If confined code
// could have made a link on the way, they may only close it.
func (s *survey) follow(name, place string, links []string) {
	if !slices.ContainsFunc(links, func(link string) bool { return s.level(filepath.Dir(link), true) == writable }) {
		if a := (alias{place, name}); !slices.Contains(s.aliases, a) {
			s.aliases = append(s.aliases, a)
		}
	} else if l := s.level(name, s.places[place]); l < s.level(filepath.Dir(name), true) {
		s.limit(name, l)
	}
}

// watchInRoot watches the file that a pattern such as */.mcp.json names in the project's
// root, if it may be read but not made. A new repository has no history to lose.
func (s *survey) watchInRoot(pattern string) {
	name, isDir := strings.CutSuffix(strings.TrimPrefix(pattern, "*/"), "/*")
	if s.isAbsolute(name) || strings.ContainsAny(name, "*?") || pathtext.Within(".git", name) {
		return
	}
	if name = filepath.Join(s.root, name); s.kind(name) == missing && s.level(name, isDir) == readable {
		s.watched[name] = ""
	}
}

// walk searches up to budget folders, the nearest first, and returns how many it did.
func (s *survey) walk(top string, budget int) (done int) {
	if !pathtext.Within(s.root, top) && s.levelOf(top, true) == hidden {
		return 0
	}
	for next := []string{top}; len(next) > 0 && done < budget; {
		now := next[:min(len(next), budget-done)]
		next, done = s.list(now...), done+len(now)
	}
	return done
}

// walkNewest searches a wide folder, starting with the entry that holds the project, and
// then those that were last changed.
func (s *survey) walkNewest(top string) {
	if !s.places[top] || s.levelOf(top, true) == hidden {
		return
	}
	branches, changed := s.list(top), map[string]int64{}
	for _, dir := range branches {
		if pathtext.Within(dir, s.root) {
			changed[dir] = math.MaxInt64
		} else if info, err := os.Lstat(dir); err == nil {
			changed[dir] = info.ModTime().UnixNano()
		}
	}
	slices.SortFunc(branches, func(a, b string) int { return cmp.Compare(changed[b], changed[a]) })
	known := maps.Clone(s.places)
	for budget := maxWideFolders; budget > 0 && len(branches) > 0 && len(s.places) < len(known)+maxWideFinds; branches = branches[1:] {
		budget -= s.walk(branches[0], min(budget, maxBranch))
	}
	for place := range s.places {
		if _, was := known[place]; !was {
			s.stray[place] = true
		}
	}
}

// list notes the entries of some folders that may differ from them, and returns the folders among them.
func (s *survey) list(dirs ...string) (folders []string) {
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		limit, has := s.limits[dir]
		return has && limit == hidden || dir == "/proc" || dir == "/dev" || dir == "/sys" ||
			pathtext.Within(s.root, dir) && s.walked[dir] || !pathtext.Within(s.root, dir) && s.places[dir] && s.levelOf(dir, true) == hidden
	})
	entries, errs := make([][]string, len(dirs)), make([]error, len(dirs))
	var readers sync.WaitGroup
	for first, n := 0, min(runtime.GOMAXPROCS(0), 1+len(dirs)/16); first < n; first++ {
		readers.Go(func() {
			for i := first; i < len(dirs); i += n {
				entries[i], errs[i] = s.listings.of(dirs[i])
			}
		})
	}
	readers.Wait()
	for i, dir := range dirs {
		if s.walked[dir] = true; errs[i] != nil {
			s.hideLocked(dir)
		}
		folders = append(folders, s.note(dir, entries[i])...)
	}
	return folders
}

func (s *survey) note(dir string, entries []string) (folders []string) {
	for _, entry := range entries {
		name, kind := entry[1:], entry[0]
		path := pathtext.Join(dir, name)
		switch {
		case kind == isLink:
			info, err := os.Stat(path)
			if l := s.level(path, err == nil && info.IsDir()); l < s.level(dir, true) {
				s.limit(path, l)
			}
		case kind == isPipe && !pathtext.Within(s.root, dir): // something outside may be listening
			s.limit(path, hidden)
		case s.mayDiffer(name):
			s.places[path] = kind == isFolder
		}
		if name != ".git" && kind == isFolder {
			folders = append(folders, path)
		} else if name == ".git" && s.isScratch(dir) { // another project is no scratch
			s.limit(dir, readable)
		}
	}
	return folders
}

// isScratch reports whether a folder is open only because it lies in a scratch folder.
func (s *survey) isScratch(dir string) bool {
	if pathtext.Within(s.root, dir) || pathtext.Within(dir, s.root) || slices.Contains(s.Sets[protocol.SetScratch], dir+"/*") {
		return false
	}
	without := *s.rules
	without.sets = maps.Clone(s.sets)
	delete(without.sets, protocol.SetScratch)
	return without.level(dir, true) < writable
}
