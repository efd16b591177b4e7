// Package undo compares a project with one of its checkpoints, and puts its files
// back. It needs only the store, not the service.
package undo

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/conn/checkpoint"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

// Point is a checkpoint to go back to.
type Point struct {
	store   *checkpoint.Store
	session protocol.SessionID // whose work follows it; empty for a call with no session
	entries []checkpoint.Entry // its own, and all that follow
}

// ErrNone says that no checkpoint answers to what was named.
var ErrNone = errors.New("no checkpoint")

type project struct {
	store   *checkpoint.Store
	entries []checkpoint.Entry
}

// Finder looks checkpoints up from a working directory.
type Finder struct {
	projects []project
	here     *project // the innermost that holds the directory
	cwd      string
}

// NewFinder reads the list of every project's checkpoints.
func NewFinder(dir home.Dir, cwd string) (*Finder, error) {
	f := &Finder{cwd: checkpoint.Resolved(cwd)}
	for _, store := range checkpoint.Stores(dir) {
		entries, err := store.Entries()
		if err != nil {
			return nil, err
		}
		p := project{store, entries}
		f.projects = append(f.projects, p)
		if pathtext.Within(store.Root, f.cwd) && (f.here == nil || len(store.Root) > len(f.here.store.Root)) {
			f.here = &p
		}
	}
	return f, nil
}

// at returns the point of one entry, under its topmost session.
func (p project) at(i int) Point {
	point := Point{store: p.store, entries: p.entries[i:]}
	if sessions := p.entries[i].Sessions; len(sessions) > 0 {
		point.session = sessions[len(sessions)-1]
	}
	return point
}

func (p project) start(session protocol.SessionID) (Point, bool) {
	i := slices.IndexFunc(p.entries, func(e checkpoint.Entry) bool { return e.Of(session) })
	return Point{p.store, session, p.entries[max(i, 0):]}, i >= 0
}

// Latest returns the start of this project's latest session, with all that is above it.
func (f *Finder) Latest() (Point, error) {
	if f.here != nil {
		for i, e := range slices.Backward(f.here.entries) {
			if e.Undo || e.End {
				continue
			}
			if start, found := f.here.start(f.here.at(i).session); found {
				return start, nil
			}
			return f.here.at(i), nil
		}
	}
	return Point{}, fmt.Errorf("%w has been taken of %s\nhint: run this in the project's folder, or name a session with --session", ErrNone, f.cwd)
}

// Starts returns a session's start in each project where it, or one below it, has a checkpoint.
func (f *Finder) Starts(session protocol.SessionID) []Point {
	var points []Point
	for _, p := range f.projects {
		if start, found := p.start(session); found {
			points = append(points, start)
		}
	}
	return points
}

// Session returns a session's start in this project, or else in the only one that it changed.
func (f *Finder) Session(session protocol.SessionID) (Point, error) {
	points := f.Starts(session)
	if len(points) == 0 {
		return Point{}, fmt.Errorf("%w of session %s is on this machine: it changed nothing here, or its checkpoints were pruned", ErrNone, session)
	}
	return f.choose(points, "session "+string(session))
}

// shortestID keeps a slip of the hand from naming a checkpoint.
const shortestID = 4

// ID returns the checkpoint of a call, by the start or end of the call's id, or a
// checkpoint by the start of its own. Letter case does not count.
func (f *Finder) ID(typed string) (Point, error) {
	part := strings.ToLower(strings.Trim(typed, " \t\r\n…"))
	var points []Point
	var names []string
	for _, p := range f.projects {
		var found []string
		for i, e := range slices.Backward(p.entries) {
			name, call := e.ID, strings.ToLower(string(e.Call))
			if strings.HasPrefix(call, part) || strings.HasSuffix(call, part) {
				name = string(e.Call)
			} else if !strings.HasPrefix(e.ID, part) {
				continue
			}
			if len(part) >= shortestID && !slices.Contains(found, name) {
				found, points = append(found, name), append(points, p.at(i))
			}
		}
		names = append(names, found...)
	}
	slices.Sort(names)
	switch names = slices.Compact(names); len(names) {
	case 0:
		return Point{}, fmt.Errorf("%w has the id %s, or was taken for such a call", ErrNone, typed)
	case 1:
		return f.choose(points, typed)
	}
	return Point{}, fmt.Errorf("%s fits %d ids, such as %s and %s: give more of it", typed, len(names), names[0], names[1])
}

func (f *Finder) choose(points []Point, what string) (Point, error) {
	var roots []string
	for _, point := range points {
		if len(points) == 1 || f.here != nil && point.store == f.here.store {
			return point, nil
		}
		roots = append(roots, point.store.Root)
	}
	return Point{}, fmt.Errorf("%s has checkpoints of several projects; run this in one of them:\n  %s", what, strings.Join(roots, "\n  "))
}

// own returns the point's entry and those of its session that follow.
func (p Point) own() []checkpoint.Entry {
	own := slices.Clone(p.entries[:1])
	for _, e := range p.entries[1:] {
		if e.Of(p.session) {
			own = append(own, e)
		}
	}
	return own
}

// others lists the other sessions that have worked in the project since the point.
func (p Point) others() []protocol.SessionID {
	var others []protocol.SessionID
	for _, e := range p.entries[1:] {
		if n := len(e.Sessions); n > 0 && !e.Undo && !e.End && !e.Of(p.session) && !slices.Contains(others, e.Sessions[n-1]) {
			others = append(others, e.Sessions[n-1])
		}
	}
	return others
}
