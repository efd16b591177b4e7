package undo

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/conn/checkpoint"
	"github.com/agent-authority/authority/protocol"
)

// How says what became of a path since a checkpoint.
type How string

// A path that is now of another kind, or has another mode, is changed.
const (
	Added   How = "added"
	Changed How = "changed"
	Removed How = "removed"
)

// Change is one path that differs from the checkpoint.
type Change struct {
	Path   string `json:"path"`
	How    How    `json:"how"`
	Folder bool   `json:"folder,omitempty"`
	// Later says that it changed after the session's last checkpoint, or while the session was idle.
	Later bool   `json:"later,omitempty"`
	Diff  string `json:"diff,omitempty"`

	then, now checkpoint.File
}

// Left is a path that differs, or may, and that undo cannot put back.
type Left struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}

// Commit is one of the project's own repository.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// Report is how a project differs from a checkpoint.
type Report struct {
	Root       string             `json:"root"`
	Session    protocol.SessionID `json:"session,omitempty"`
	Checkpoint string             `json:"checkpoint"`
	Since      time.Time          `json:"since"`
	Before     protocol.IntentID  `json:"before,omitempty"` // the call that the checkpoint was taken for
	// Ended says that the session's end was noted. If not, a Later change may be its last call's.
	Ended bool `json:"ended"`
	// Files has a folder only if its mode changed, or no change lies below it.
	Files   []Change             `json:"files"`
	Left    []Left               `json:"left,omitempty"`
	Others  []protocol.SessionID `json:"other_sessions,omitempty"` // their changes are among Files
	Commits []Commit             `json:"commits"`                  // newest first
	Then    checkpoint.Head      `json:"head_then,omitzero"`
	Now     checkpoint.Head      `json:"head_now,omitzero"`

	steps           []Change // Files with every folder, in the order of a walk
	target, current tree
}

// Count returns how many of the files were added, changed or removed.
func (r *Report) Count(how How) (n int) {
	for _, c := range r.Files {
		if c.How == how {
			n++
		}
	}
	return n
}

// Options narrow or widen a Report.
type Options struct {
	// AsEnded compares with the session's end, if that was noted, and not with the present.
	AsEnded bool
	Diff    bool
	Paths   []string // absolute; none means all
}

type tree map[string]checkpoint.File

// Changes compares the project with the point.
func (p Point) Changes(ctx context.Context, o Options) (*Report, error) {
	if err := p.store.Lock(ctx); err != nil {
		return nil, err
	}
	defer p.store.Unlock()
	r, _, err := p.changes(ctx, o)
	return r, err
}

func (p Point) changes(ctx context.Context, o Options) (*Report, checkpoint.State, error) {
	if checkpoint.Resolved(p.store.Root) != p.store.Root {
		return nil, checkpoint.State{}, fmt.Errorf("%s now leads through a link to another folder; remove that link first", p.store.Root)
	}
	own := p.own()
	first, last := own[0], own[len(own)-1]
	r := &Report{
		Root: p.store.Root, Session: p.session, Checkpoint: first.ID, Since: first.At, Before: first.Call,
		Ended: last.End, Files: []Change{}, Then: first.Head, Now: last.Head,
	}
	// list keeps the first failure in err, and does nothing after one.
	var err error
	trees := map[string]tree{}
	list := func(id string) tree {
		if trees[id] == nil && err == nil {
			trees[id], err = p.store.Files(ctx, id)
		}
		return trees[id]
	}
	then, state := list(first.ID), checkpoint.State{ID: last.ID}
	if o.AsEnded && last.End {
		p.entries = p.entries[:1+slices.IndexFunc(p.entries, func(e checkpoint.Entry) bool { return e.At.Equal(last.At) })]
	} else if ended := list(last.ID); err == nil {
		state, err = p.store.SaveBeside(ctx, then, ended)
		r.Now = p.store.Head(ctx)
	}
	// Between the two checkpoints of a gap, the session was not at work.
	gaps := [][2]tree{{list(last.ID), list(state.ID)}}
	for i, e := range own[:len(own)-1] {
		if next := own[i+1]; e.End && e.ID != next.ID && len(e.Sessions) > 0 && next.Of(e.Sessions[0]) {
			gaps = append(gaps, [2]tree{list(e.ID), list(next.ID)})
		}
	}
	if r.target, r.current = then, list(state.ID); err != nil {
		return nil, state, err
	}
	r.compare(first.Undo)
	if err := r.narrow(o.Paths); err != nil {
		return nil, state, err
	}
	parents := map[string]bool{}
	for _, c := range r.steps {
		parents[path.Dir(c.Path)] = true
	}
	for _, c := range r.steps {
		if !c.Folder || c.How == Changed || !parents[c.Path] {
			c.Later = slices.ContainsFunc(gaps, func(gap [2]tree) bool { return gap[0][c.Path] != gap[1][c.Path] })
			r.Files = append(r.Files, c)
		}
	}
	r.Others, r.Commits = p.others(), p.commits(ctx, r.Now)
	if o.Diff {
		err = r.addDiffs(ctx, p.store)
	}
	return r, state, err
}

// nearest returns the entry of a path, or else of the closest above it, with the path one below that.
func (t tree) nearest(name string) (found checkpoint.File, below string) {
	for ; ; below, name = name, path.Dir(name) {
		if f, named := t[name]; named {
			return f, below
		} else if name == "." {
			return checkpoint.File{Kind: checkpoint.Folder}, below
		}
	}
}

// compare finds the steps between two trees. A step needs both sides to be known:
// each holds the path, or is sure that it was not there. Only an undo's own checkpoint
// names all output, and so is sure that there was none.
func (r *Report) compare(namesOutput bool) {
	then, now := r.target, r.current
	either := maps.Clone(then)
	maps.Copy(either, now)
	var differ []string
	for name := range either {
		if then[name] != now[name] {
			differ = append(differ, name)
		}
	}
	slices.SortFunc(differ, checkpoint.ComparePaths)
	stays := map[string]bool{} // folders that cannot be emptied
	for name, f := range now {
		if !f.Held() {
			stays[path.Dir(name)] = true
		}
	}
	left := func(name, why string) { r.Left = append(r.Left, Left{name, why}) }
	quiet := func(f checkpoint.File) bool { return f.Kind == checkpoint.Output || f.Kind == checkpoint.Special }
	for _, name := range slices.Backward(differ) {
		was, existed := then[name]
		is, exists := now[name]
		aboveThen, absentFrom := then.nearest(name)
		aboveNow, _ := now.nearest(name)
		switch {
		case !aboveThen.Held() || !existed && !namesOutput && now[absentFrom].NamedAsOutput():
			if existed && !quiet(was) && was.Kind != is.Kind && (exists || aboveNow.Held()) {
				left(name, "was not saved: it "+was.Kind.Why())
			}
		case !aboveNow.Held():
			if exists && (existed || !quiet(is)) {
				left(name, is.Kind.Why()+", so it cannot be saved first")
			}
		case is.Kind == checkpoint.Folder && was.Kind != checkpoint.Folder && (stays[name] || name == "."):
			if existed {
				left(name, "is now a folder, with files that cannot be saved first")
			}
		default:
			c := Change{Path: name, How: Changed, then: was, now: is}
			if !existed {
				c.How = Added
			} else if !exists {
				c.How = Removed
			}
			c.Folder = (!existed || was.Kind == checkpoint.Folder) && (!exists || is.Kind == checkpoint.Folder)
			r.steps = append(r.steps, c)
			continue
		}
		stays[path.Dir(name)] = stays[path.Dir(name)] || exists
	}
	slices.Reverse(r.steps)
	slices.Reverse(r.Left)
}

// narrow keeps the steps at or below the paths, and those that make folders for them.
func (r *Report) narrow(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	var names []string
	for _, given := range paths {
		// A link that has taken a folder's place is not followed: the path as typed comes first.
		spellings := []string{given, path.Join(checkpoint.Resolved(path.Dir(given)), path.Base(given)), checkpoint.Resolved(given)}
		before := len(names)
		for _, full := range spellings {
			name, inside := pathtext.Below(r.Root, full)
			if full == r.Root {
				return nil
			} else if inside && (r.target[name].Path != "" || r.current[name].Path != "") {
				names = append(names, name)
				break
			}
		}
		if len(names) == before {
			return fmt.Errorf("%s is not among the saved files of %s, now or in the checkpoint", given, r.Root)
		}
	}
	chosen := func(name string, orAbove bool) bool {
		return slices.ContainsFunc(names, func(n string) bool {
			return pathtext.Within(n, name) || orAbove && (name == "." || pathtext.Within(name, n))
		})
	}
	r.steps = slices.DeleteFunc(r.steps, func(c Change) bool {
		return !chosen(c.Path, c.then.Kind == checkpoint.Folder && c.now.Kind != checkpoint.Folder)
	})
	r.Left = slices.DeleteFunc(r.Left, func(l Left) bool { return !chosen(l.Path, true) })
	for _, name := range names { // one that was asked for by name is not passed over in silence
		if f, _ := r.current.nearest(name); !f.Held() && !slices.ContainsFunc(r.Left, func(l Left) bool { return l.Path == f.Path }) {
			r.Left = append(r.Left, Left{f.Path, f.Kind.Why()})
		}
	}
	return nil
}

// commits lists what the branches that the session was on have gained. A repository
// that is gone, or that git cannot read, has none to show.
func (p Point) commits(ctx context.Context, now checkpoint.Head) []Commit {
	first, commits := p.entries[0], []Commit{}
	tips := map[string]string{}
	for _, e := range append(p.own(), checkpoint.Entry{Head: now}) {
		if e.Head.Commit != "" {
			tips[e.Head.Branch] = e.Head.Commit
		}
	}
	args := append([]string{"rev-list", "--pretty=oneline", "--encoding=UTF-8", "--ignore-missing"}, slices.Sorted(maps.Values(tips))...)
	if first.Head.Commit != "" {
		args = append(args, "^"+first.Head.Commit)
	}
	if _, same := tips[first.Head.Branch]; !same || len(tips) > 1 { // another branch has older commits of its own
		args = append(args, fmt.Sprint("--max-age=", first.At.Unix()))
	}
	listing, _ := p.store.AskProject(ctx, append(args, "--")...)
	for line := range strings.Lines(listing) {
		id, subject, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		commits = append(commits, Commit{id, subject})
	}
	return commits
}

// WayBack returns the commands that put HEAD and the index where they were and
// change no file. There are none if HEAD has not moved, or had or has no commit.
func (r *Report) WayBack() string {
	reset := fmt.Sprintf("git reset %.12s", r.Then.Commit)
	switch {
	case r.Then == r.Now || r.Then.Commit == "" || r.Now == checkpoint.Head{}:
		return ""
	case r.Then.Branch == r.Now.Branch:
		return reset
	case r.Then.Branch == "":
		return fmt.Sprintf("git update-ref --no-deref HEAD %.12s && git reset", r.Then.Commit)
	}
	return "git symbolic-ref HEAD " + shellquote.Word("refs/heads/"+r.Then.Branch) + " && " + reset
}

func (r *Report) addDiffs(ctx context.Context, store *checkpoint.Store) error {
	const largest = 1 << 20
	var sides []checkpoint.File
	for _, c := range r.Files {
		sides = append(sides, c.then, c.now)
	}
	texts, opaque := map[string]string{}, map[string]bool{}
	sides = slices.DeleteFunc(sides, func(f checkpoint.File) bool { return f.Blob == "" })
	err := store.Read(ctx, sides, func(f checkpoint.File, data []byte) error {
		if opaque[f.Blob] = len(data) > largest || bytes.IndexByte(data, 0) >= 0; !opaque[f.Blob] {
			texts[f.Blob] = string(data)
		}
		return nil
	})
	for i, c := range r.Files {
		var diff string
		if was, is := describe(c.then), describe(c.now); c.How == Changed && was != is {
			diff = was + " became " + is + "\n"
		}
		if c.then.Blob != c.now.Blob && (opaque[c.then.Blob] || opaque[c.now.Blob]) {
			diff += "binary, or too large to show\n"
		} else {
			_, hunks, _ := strings.Cut(udiff.Unified("a", "b", texts[c.then.Blob], texts[c.now.Blob]), "+++ b\n")
			diff += hunks
		}
		r.Files[i].Diff = diff
	}
	return err
}

func describe(f checkpoint.File) string {
	switch f.Kind {
	case checkpoint.Link:
		return "a link"
	case checkpoint.Folder:
		return fmt.Sprintf("a folder of mode %04o", f.Mode)
	}
	return fmt.Sprintf("a file of mode %04o", f.Mode)
}
