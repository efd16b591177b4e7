package undo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/agent-authority/authority/internal/conn/checkpoint"
	"github.com/agent-authority/authority/protocol"
)

// Undo carries out a report that Changes gave for the same paths. It first saves
// the project, and tells saved the checkpoint that takes the undo back. If it fails
// or is killed part of the way, it can be run again.
func (p Point) Undo(ctx context.Context, shown *Report, paths []string, saved func(id string)) error {
	if err := p.store.Lock(ctx); err != nil {
		return err
	}
	defer p.store.Unlock()
	r, state, err := p.changes(ctx, Options{Paths: paths})
	if err != nil {
		return err
	}
	if !slices.EqualFunc(r.Files, shown.Files, func(a, b Change) bool { return a.Path == b.Path && a.How == b.How && a.Later == b.Later }) {
		return errors.New("nothing was undone, because more files have changed meanwhile: stop what is changing them, and run this again")
	}
	entry := checkpoint.Entry{Undo: true, Sessions: []protocol.SessionID{protocol.SessionID("undo-" + rand.Text()[:8])}}
	if err := p.store.Record(ctx, state, entry); err != nil {
		return err
	}
	saved(state.ID)
	if err := r.restore(ctx, p.store); err != nil {
		return fmt.Errorf("not everything was put back; mend this and run it again:\n%w", err)
	}
	// With its end noted, taking this undo back can warn of what is edited after it.
	if after, err := p.store.SaveBeside(ctx, r.target, r.current); err == nil {
		entry.End = true
		_ = p.store.Record(ctx, after, entry)
	}
	return nil
}

// restore works through an os.Root, which no link leads out of. A link in a folder's
// place is removed before anything below it is written, and a file is replaced,
// never written to, since it may be a hard link.
func (r *Report) restore(ctx context.Context, store *checkpoint.Store) error {
	if err := os.MkdirAll(r.Root, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(r.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	var failures []error
	blocked := map[string]bool{}
	try := func(name string, do func() error) {
		if blocked[path.Dir(name)] {
			blocked[name] = true
		} else if err := do(); err != nil {
			blocked[name], failures = true, append(failures, fmt.Errorf("%s: %w", name, err))
		}
	}

	modes := map[string]uint32{} // of folders, set last
	for _, c := range r.steps {
		if parent := r.current[path.Dir(c.Path)]; parent.Kind == checkpoint.Folder && parent.Mode&0o700 != 0o700 {
			modes[parent.Path] = parent.Mode
			_ = root.Chmod(parent.Path, fileMode(parent.Mode|0o700)) // another's folder may be writable all the same
		}
	}
	for _, c := range slices.Backward(r.steps) {
		if c.How == Added || c.How == Changed && (c.then.Kind == checkpoint.Folder) != (c.now.Kind == checkpoint.Folder) {
			delete(modes, c.Path)
			try(c.Path, func() error { return root.Remove(c.Path) })
		}
	}
	var files []checkpoint.File
	for _, c := range r.steps {
		switch {
		case c.How == Added || blocked[c.Path]:
		case c.then.Kind != checkpoint.Folder:
			files = append(files, c.then)
		default:
			if modes[c.Path] = c.then.Mode; c.now.Kind != checkpoint.Folder && c.Path != "." {
				try(c.Path, func() error { return root.Mkdir(c.Path, 0o700) })
			}
		}
	}
	err = store.Read(ctx, files, func(f checkpoint.File, data []byte) error {
		try(f.Path, func() error { return put(root, f, data) })
		return nil
	})
	for _, name := range slices.Backward(slices.SortedFunc(maps.Keys(modes), checkpoint.ComparePaths)) {
		if !blocked[name] {
			try(name, func() error { return root.Chmod(name, fileMode(modes[name])) })
		}
	}
	return errors.Join(append(failures[:min(len(failures), 20)], err)...)
}

func put(root *os.Root, f checkpoint.File, data []byte) (err error) {
	draft := path.Join(path.Dir(f.Path), ".authority-undo-"+rand.Text())
	if f.Kind == checkpoint.Link {
		err = root.Symlink(string(data), draft)
	} else if err = root.WriteFile(draft, data, 0o600); err == nil {
		err = root.Chmod(draft, fileMode(f.Mode))
	}
	if err == nil {
		err = root.Rename(draft, f.Path)
	}
	if err != nil {
		_ = root.Remove(draft) // it may not have been made
	}
	return err
}

func fileMode(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits) & fs.ModePerm
	for bit, flag := range map[uint32]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky} {
		if bits&bit != 0 {
			mode |= flag
		}
	}
	return mode
}
