package access

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/protocol"
)

// disk answers from the facts. Where they are silent it notes the question and
// answers "nothing there", so that one pass finds all that is missing.
type disk struct {
	facts        *protocol.Facts
	paths, globs []string
	searches     []protocol.Search
	asked        map[string]bool
	bytes        int
	// absent counts the bytes of all that was sought and is missing or not known. Unlike
	// bytes, which it never falls short of, it is the same under sparse facts.
	absent int
	// maxMatches bounds the matches of one glob, and matched says that one had some.
	maxMatches int
	matched    bool
	// quiet says that no path is asked about for now: one that is not known is missing.
	quiet bool
	err   error
}

func (d *disk) fail(err error) { d.err = cmp.Or(d.err, err) }

func (d *disk) stat(name string) protocol.PathFact {
	fact, known := d.facts.Paths[name]
	switch {
	case known || !pathtext.Possible(name):
	case d.facts.Sparse || d.quiet:
		fact = implied(d.facts.Paths, name)
	case !d.repeats(name):
		d.ask(&d.paths, name)
	}
	if fact.Kind == protocol.PathMissing && !d.quiet {
		d.absent += len(name)
	}
	return fact
}

// repeats keeps a path from counting twice towards the limit. Most calls ask too
// little for that to matter, and are spared the set.
func (d *disk) repeats(name string) bool {
	const few = 100
	if len(d.paths) < few {
		return false
	}
	if d.asked == nil {
		d.asked = map[string]bool{}
	}
	seen := d.asked[name]
	d.asked[name] = true
	return seen
}

func (d *disk) resolve(name string) string { return cmp.Or(d.stat(name).Resolved, name) }

// glob returns the matches of a pattern, or false if there are too many to list.
func (d *disk) glob(pattern string) (matches []string, listed bool) {
	matches, known := d.facts.Globs[pattern]
	if len(matches) > d.maxMatches || slices.Contains(d.facts.Unlisted, pattern) {
		return nil, false
	}
	d.matched = d.matched || len(matches) > 0
	if !known && pathtext.Possible(pattern) {
		d.absent += len(pattern)
		if d.ask(&d.globs, pattern); len(d.globs) > maxGlobs {
			d.fail(fmt.Errorf("the command has more than the limit of %d globs; split it up", maxGlobs))
		}
	}
	return matches, true
}

func (d *disk) ask(list *[]string, name string) {
	*list = append(*list, name)
	if d.bytes += len(name); d.bytes > maxNeedBytes && d.err == nil {
		d.fail(fmt.Errorf("the paths that the call may name come to more than the limit of %d bytes; split it up", maxNeedBytes))
	}
}

func (d *disk) need() *protocol.Need {
	if len(d.paths)+len(d.globs)+len(d.searches) == 0 {
		return nil
	}
	slices.Sort(d.paths)
	slices.Sort(d.globs)
	return &protocol.Need{Paths: slices.Compact(d.paths), Globs: slices.Compact(d.globs), Searches: d.searches}
}

// implied returns what sparse facts say of a path that they leave out: it is
// missing, and lies wherever the nearest directory that they list leads.
func implied(paths map[string]protocol.PathFact, name string) protocol.PathFact {
	for dir := path.Dir(name); dir != "/" && dir != "." && !pathtext.Climbs(name); dir = path.Dir(dir) {
		if fact := paths[dir]; fact.Kind != protocol.PathMissing {
			if rest, below := pathtext.Below(dir, name); below && fact.Resolved != "" {
				return protocol.PathFact{Resolved: pathtext.Join(fact.Resolved, rest)}
			}
			break
		}
	}
	return protocol.PathFact{}
}

// Sparse returns facts for the log: they judge a call as f does, but leave out
// the words that turned out to name no file, and ask for no checkpoint. f is not changed.
func Sparse(f *protocol.Facts) *protocol.Facts {
	sparse := *f
	sparse.Sparse, sparse.CanCheckpoint, sparse.Paths = true, false, maps.Clone(f.Paths)
	maps.DeleteFunc(sparse.Paths, func(name string, fact protocol.PathFact) bool { return fact == implied(f.Paths, name) })
	return &sparse
}
