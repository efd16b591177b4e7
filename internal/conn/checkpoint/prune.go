package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/protocol"
)

// pruneIfDue prunes once a day, and whenever a twentieth of the limit has been written.
// Projects share the tally without a lock: a lost update only puts pruning off.
func (s *Store) pruneIfDue(ctx context.Context, wrote int64) {
	tally := filepath.Join(s.home.Checkpoints(), "pruned")
	var at, since int64
	text, _ := os.ReadFile(tally)
	_, _ = fmt.Sscan(string(text), &at, &since) // with no tally, pruning is due
	since += wrote
	due := time.Since(time.Unix(at, 0)).Abs() > 24*time.Hour || since > s.limits.store/20
	if due {
		at, since = time.Now().Unix(), 0
	}
	if due || wrote > 0 {
		// Written in place at a fixed width, which is far cheaper than replacing it.
		if file, err := os.OpenFile(tally, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
			fmt.Fprintf(file, "%20d %20d\n", at, since)
			_ = file.Close()
		}
	}
	if due {
		s.prune(ctx, time.Now())
	}
}

// prune drops the checkpoints of every project that are too old, and then the oldest
// until the store fits. s is locked, and its last checkpoint stays. A project that
// is in use is passed over, and whatever fails is tried again next time.
func (s *Store) prune(ctx context.Context, now time.Time) {
	type candidate struct {
		store *Store
		index int
		used  time.Time
	}
	var all []candidate
	logs := map[*Store][]Entry{}
	excess := -s.limits.store
	for _, other := range storesWith(s.home, "lock") {
		excess += other.size()
		if other.folder == s.folder {
			other = s
		} else if locked, _ := other.tryLock(); locked {
			defer other.Unlock()
		} else {
			continue
		}
		entries, err := other.Entries()
		if err != nil {
			continue
		}
		logs[other] = entries
		for i, used := range lastUses(entries) {
			if other != s || used.Before(entries[len(entries)-1].At) {
				all = append(all, candidate{other, i, used})
			}
		}
	}
	if excess > 0 {
		excess += s.limits.store / 10 // or it would be over again at once
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return a.used.Compare(b.used) })
	for _, c := range all {
		if excess <= 0 && now.Sub(c.used) < s.limits.age {
			break
		}
		e := &logs[c.store][c.index]
		excess, e.ID = excess-e.Wrote, ""
	}
	for store, entries := range logs {
		before := len(entries)
		if kept := slices.DeleteFunc(entries, func(e Entry) bool { return e.ID == "" }); len(kept) == 0 {
			store.remove()
		} else if len(kept) < before {
			store.keepOnly(ctx, kept)
		}
	}
}

// lastUses gives the time by which each entry is pruned. The first of a session is
// what undoes it all, so it counts as no older than the session's last.
func lastUses(entries []Entry) []time.Time {
	uses := make([]time.Time, len(entries))
	first := map[protocol.SessionID]int{}
	for i, e := range entries {
		uses[i] = e.At
		for _, session := range e.Sessions {
			if _, seen := first[session]; !seen {
				first[session] = i
			}
			uses[first[session]] = e.At.Add(time.Nanosecond)
		}
	}
	return uses
}

func (s *Store) size() (bytes int64) {
	_ = filepath.WalkDir(s.folder, func(_ string, file fs.DirEntry, err error) error {
		if err == nil {
			if info, err := file.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

// remove takes what names objects before the objects, and the lock last.
func (s *Store) remove() {
	for _, name := range []string{"log", cacheFile, "root", "git", "."} {
		if os.RemoveAll(s.path(name)) != nil {
			return
		}
	}
}

// keepOnly rewrites the log, and leaves it to a git in the background to free the
// space. That git holds the lock until it ends.
func (s *Store) keepOnly(ctx context.Context, entries []Entry) {
	var log []byte
	trees, marks := map[string]bool{s.readCache().ID: true}, map[string]bool{}
	for _, e := range entries {
		log, trees[e.ID] = append(log, e.line()...), true
		for _, session := range e.Sessions {
			marks[openMark(session)] = true
		}
	}
	delete(trees, "")
	var refs []byte
	for _, id := range slices.Sorted(maps.Keys(trees)) {
		refs = fmt.Appendf(refs, "%s refs/kept/%[1]s\n", id)
	}
	if wholefile.Replace(s.path("log"), log) != nil || wholefile.Replace(s.path("git/packed-refs"), refs) != nil {
		return
	}
	for _, mark := range s.marks() {
		if !marks[mark] {
			_ = os.Remove(s.path(mark))
		}
	}
	s.sweep()
	if gc := s.git(context.WithoutCancel(ctx), "gc", "--quiet", "--force", "--prune=now"); gc.Start() == nil {
		go func() { _ = gc.Wait() }()
	}
}
