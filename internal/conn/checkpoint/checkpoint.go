// Package checkpoint saves a project's files, byte for byte, in a git directory
// under the authority's home. It walks and reads the project itself and hands git
// only bytes, so no attribute, filter, hook or setting of the project has a say.
// A checkpoint is not a snapshot of one instant: files are read one after another.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

type limits struct {
	file    int64 // a file is read into memory whole
	project int64 // with names, what a first checkpoint can save while a hook waits
	names   int
	store   int64 // all projects together
	age     time.Duration
}

const megabyte = 1_000_000

var standardLimits = limits{file: 100 * megabyte, project: 1000 * megabyte, names: 200_000, store: 5000 * megabyte, age: 14 * 24 * time.Hour}

// Take saves the project's files before a call. Taken again for the same call, it
// replaces that call's entry.
func Take(ctx context.Context, dir home.Dir, root string, call protocol.IntentID, need protocol.CheckpointNeed) protocol.Checkpoint {
	s, err := open(dir, root)
	if err != nil {
		return problem(err)
	}
	return s.take(ctx, call, need)
}

func (s *Store) take(ctx context.Context, call protocol.IntentID, need protocol.CheckpointNeed) protocol.Checkpoint {
	if err := s.refusal(); err != nil {
		return problem(err)
	}
	if err := s.Lock(ctx); err != nil {
		return problem(err)
	}
	defer s.Unlock()
	began := time.Now()
	state, err := s.save(ctx, walker{})
	if errors.Is(err, errTooLarge) {
		s.refuseFor(refusalFactor*time.Since(began), err)
	}
	if err == nil {
		err = s.Record(ctx, state, Entry{Call: call, Sessions: need.Sessions})
	}
	if err != nil {
		return problem(err)
	}
	s.pruneIfDue(ctx, state.wrote)
	return protocol.Checkpoint{ID: state.ID, Lacks: s.lacks(state.Files, need)}
}

// Survey gives the answer that Take would, without an ID, and writes nothing.
func Survey(ctx context.Context, dir home.Dir, root string, need protocol.CheckpointNeed) protocol.Checkpoint {
	s, err := open(dir, root)
	if err != nil {
		return problem(err)
	}
	if err := s.refusal(); err != nil {
		return problem(err)
	}
	if _, _, err := s.findGit(); err != nil {
		return problem(err)
	}
	files, err := s.walk(ctx, walker{})
	if err != nil {
		return problem(err)
	}
	return protocol.Checkpoint{Lacks: s.lacks(files, need)}
}

// End notes how the files stand in each project where the session, or one below it,
// has taken a checkpoint since it last ended. It does so whatever root is. If it
// fails, undo knows less and warns of more.
func End(ctx context.Context, dir home.Dir, _ string, session protocol.SessionID) {
	for _, s := range storesWith(dir, openMark(session)) {
		if s.Lock(ctx) != nil {
			continue
		}
		if ending := s.openBelow(session); len(ending) > 0 {
			state, err := s.save(ctx, walker{})
			for i := 0; i < len(ending) && err == nil; i++ {
				err = s.Record(ctx, state, Entry{Sessions: ending[i], End: true})
			}
		}
		s.Unlock()
	}
}

// Unsaved returns the absolute paths that the project's last checkpoint found too large, or could not read.
func Unsaved(dir home.Dir, root string) (paths []string) {
	s, err := open(dir, root)
	if err != nil {
		return nil // such a project has no checkpoint
	}
	for _, f := range s.readCache().Files {
		if f.Kind == TooLarge || f.Kind == Unreadable {
			paths = append(paths, path.Join(s.Root, f.Path))
		}
	}
	return paths
}

func problem(err error) protocol.Checkpoint { return protocol.Checkpoint{Problem: err.Error()} }

// A project that is too large is not walked again for this many times as long as the walk took.
const refusalFactor = 200

func (s *Store) refuseFor(span time.Duration, why error) {
	if name := s.path("refused"); os.WriteFile(name, []byte(why.Error()), 0o600) == nil {
		_ = os.Chtimes(name, time.Time{}, time.Now().Add(min(span, 10*time.Minute))) // or it is walked again
	}
}

func (s *Store) refusal() error {
	if info, err := os.Stat(s.path("refused")); err == nil && time.Until(info.ModTime()) > 0 {
		if why, _ := os.ReadFile(s.path("refused")); len(why) > 0 {
			return errors.New(string(why))
		}
	}
	return nil
}

// lacks says what of the need is not among the files that are held.
func (s *Store) lacks(files []File, need protocol.CheckpointNeed) map[string]string {
	var lost []File
	for _, f := range files {
		if !f.Held() && f.Kind != Output && f.Kind != Special {
			lost = append(lost, f)
		}
	}
	var lacks map[string]string
	note := func(key string, touched func(File) bool) {
		var found []File
		for _, f := range lost {
			if touched(f) {
				found = append(found, f)
			}
		}
		if len(found) == 0 {
			return
		}
		if lacks == nil {
			lacks = map[string]string{}
		}
		lacks[key] = found[0].Path + " " + found[0].Kind.Why()
		if len(found) > 1 {
			lacks[key] += fmt.Sprintf(" (and %d more)", len(found)-1)
		}
	}
	if need.Tracked {
		note("", func(f File) bool { return f.tracked })
	}
	for _, given := range need.Paths {
		name, inside := s.locate(given)
		if !inside {
			if lacks == nil {
				lacks = map[string]string{}
			}
			lacks[given] = given + " leads out of the project"
			continue
		}
		// Letter case is ignored, as the file system may ignore it.
		name = strings.ToLower(name)
		note(given, func(f File) bool {
			lower := strings.ToLower(f.Path)
			return name == "." && f.Path != ".git" || pathtext.Within(name, lower) || pathtext.Within(lower, name)
		})
	}
	return lacks
}

// locate follows the links on the way to a path, and gives its name in the project.
func (s *Store) locate(given string) (string, bool) {
	full := pathtext.Absolute(s.Root, given)
	if full == s.Root {
		return ".", true
	}
	return pathtext.Below(s.Root, path.Join(Resolved(path.Dir(full)), path.Base(full)))
}

// Resolved follows the links in as much of an absolute path as exists.
func Resolved(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	} else if name == filepath.Dir(name) {
		return name
	}
	return filepath.Join(Resolved(filepath.Dir(name)), filepath.Base(name))
}
