package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

// Store holds one project's checkpoints. Its folder has
//
//	root     the project's path
//	log      an Entry on each line
//	git/     the objects, and the cache of what was saved last
//	open-*   a mark for each session that has taken a checkpoint since it last ended
//	refused  why the project is too large, valid until the file's time
//	lock
//
// Objects are stored before the cache or the log names them, and no ref is
// ever locked, so a kill at any point leaves only garbage.
type Store struct {
	Root   string // with links resolved
	home   home.Dir
	folder string
	limits limits
	lock   *os.File
}

// Entry says when and why a checkpoint was taken. It holds none of the call's text,
// which an erasure could not reach here.
type Entry struct {
	ID       string               `json:"id"`
	At       time.Time            `json:"at"`
	Call     protocol.IntentID    `json:"call,omitempty"`
	Sessions []protocol.SessionID `json:"sessions,omitempty"` // nearest first
	End      bool                 `json:"end,omitempty"`      // taken after Sessions[0], not before a call
	Undo     bool                 `json:"undo,omitempty"`     // taken by an undo, which counts as a session
	Head     Head                 `json:"head,omitzero"`
	Wrote    int64                `json:"wrote,omitempty"` // bytes
}

// Of reports whether the entry is of a session or of one below it.
func (e Entry) Of(session protocol.SessionID) bool {
	return slices.ContainsFunc(e.Sessions, func(s protocol.SessionID) bool { return same(s, session) })
}

// same takes ID and PRINCIPAL/ID for one session, since a client does not know its principal.
func same(a, b protocol.SessionID) bool {
	_, idOfA, _ := strings.Cut(string(a), "/")
	_, idOfB, _ := strings.Cut(string(b), "/")
	return a != "" && b != "" && (a == b || idOfA == string(b) || idOfB == string(a))
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

func open(dir home.Dir, root string) (*Store, error) {
	if !filepath.IsAbs(root) {
		return nil, fmt.Errorf("the project's root %q is not an absolute path", root)
	}
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, fmt.Errorf("finding the project: %w", err)
	}
	user, _ := os.UserHomeDir() // with no home, only "/" is too wide
	if pathtext.Wide(root, Resolved(user)) {
		return nil, fmt.Errorf("%s is too wide to save, being the home directory or above it: work in a project's folder", root)
	}
	if root == Resolved(string(dir)) || pathtext.Within(Resolved(dir.Checkpoints()), root) {
		return nil, fmt.Errorf("%s is Authority's own folder", root)
	}
	return &Store{Root: root, home: dir, folder: filepath.Join(dir.Checkpoints(), digest(root)), limits: standardLimits}, nil
}

// Stores lists the projects that have checkpoints.
func Stores(dir home.Dir) []*Store { return storesWith(dir, "log") }

func storesWith(dir home.Dir, file string) []*Store {
	var stores []*Store
	folders, _ := os.ReadDir(dir.Checkpoints()) // there may be none yet
	for _, folder := range folders {
		s := &Store{home: dir, folder: filepath.Join(dir.Checkpoints(), folder.Name()), limits: standardLimits}
		if _, err := os.Lstat(s.path(file)); err == nil {
			root, _ := os.ReadFile(s.path("root")) // one that was killed early has none, and no log either
			s.Root = string(root)
			stores = append(stores, s)
		}
	}
	return stores
}

func (s *Store) path(name string) string { return filepath.Join(s.folder, name) }

// Lock waits until nobody else uses the store, and makes it if it is not there.
// The kernel lets go of the lock when its holders have ended, however they end.
func (s *Store) Lock(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		locked, err := s.tryLock()
		if locked {
			if err = s.create(); err == nil {
				return nil
			}
			s.Unlock()
		}
		// Pruning may remove the folder at any moment.
		if err != nil && (!errors.Is(err, fs.ErrNotExist) || ctx.Err() != nil) {
			return fmt.Errorf("opening the store of checkpoints: %w", err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for another checkpoint of this project: %w", ctx.Err())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (s *Store) tryLock() (bool, error) {
	if err := os.MkdirAll(s.folder, 0o700); err != nil {
		return false, err
	}
	file, err := os.OpenFile(s.path("lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return false, err
	}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		held, _ := file.Stat()
		if named, _ := os.Stat(file.Name()); os.SameFile(held, named) {
			s.lock = file
			return true, nil
		}
	} else if errors.Is(err, unix.EWOULDBLOCK) {
		err = nil
	}
	return false, errors.Join(err, file.Close())
}

// Unlock lets others use the store, once every git that was started has ended.
func (s *Store) Unlock() {
	_ = s.lock.Close() // nothing was written to it
	s.lock = nil
}

// create lays out what git takes for a repository. The file root comes last.
func (s *Store) create() error {
	if _, err := os.Stat(s.path("root")); err == nil {
		return nil
	}
	err := errors.Join(
		os.MkdirAll(s.path("git/objects/pack"), 0o700),
		os.MkdirAll(s.path("git/refs"), 0o700),
		os.WriteFile(s.path("git/HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(s.path("git/config"), []byte(gitConfig), 0o600))
	if err != nil {
		return err
	}
	return wholefile.Replace(s.path("root"), []byte(s.Root))
}

// Record files a saved state in the log. The store must be locked.
func (s *Store) Record(ctx context.Context, state State, e Entry) error {
	e.ID, e.At, e.Head, e.Wrote = state.ID, time.Now().UTC(), s.Head(ctx), state.wrote
	log, err := os.OpenFile(s.path("log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = log.Write(e.line())
		err = errors.Join(err, log.Close())
	}
	if err != nil {
		return fmt.Errorf("noting the checkpoint: %w", err)
	}
	// Without its mark a session's end is not noted, which costs only warnings.
	for i, session := range e.Sessions {
		mark := openMark(session)
		if e.End {
			_ = os.Remove(s.path(mark))
			break
		}
		if !slices.Equal(s.readMark(mark), e.Sessions[i:]) {
			text, _ := json.Marshal(e.Sessions[i:])
			_ = os.WriteFile(s.path(mark), text, 0o600)
		}
	}
	return nil
}

// line starts with its newline, so that a torn line does not spoil the next.
func (e Entry) line() []byte {
	text, _ := json.Marshal(e) // it holds nothing that could fail
	return append([]byte("\n"), text...)
}

// openMark is the same with and without the principal.
func openMark(session protocol.SessionID) string {
	return "open-" + digest(path.Base(string(session)))
}

// readMark returns the session that a mark stands for, and its ancestors.
func (s *Store) readMark(mark string) (sessions []protocol.SessionID) {
	text, _ := os.ReadFile(s.path(mark))
	_ = json.Unmarshal(text, &sessions) // a mark that is missing or torn stands for none
	return sessions
}

func (s *Store) marks() (names []string) {
	files, _ := os.ReadDir(s.folder)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "open-") {
			names = append(names, file.Name())
		}
	}
	return names
}

// openBelow returns the marks of a session and of those below it, the deepest first.
func (s *Store) openBelow(session protocol.SessionID) (open [][]protocol.SessionID) {
	for _, mark := range s.marks() {
		if sessions := s.readMark(mark); (Entry{Sessions: sessions}).Of(session) {
			open = append(open, sessions)
		}
	}
	slices.SortFunc(open, func(a, b []protocol.SessionID) int { return len(b) - len(a) })
	return open
}

// Entries returns the log, oldest first, with only the last entry of each call.
func (s *Store) Entries() ([]Entry, error) {
	text, err := os.ReadFile(s.path("log"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the list of checkpoints: %w", err)
	}
	var entries []Entry
	seen := map[protocol.IntentID]bool{}
	for _, line := range slices.Backward(bytes.Split(text, []byte("\n"))) {
		var e Entry
		if json.Unmarshal(line, &e) == nil && isObjectID(e.ID) && !seen[e.Call] {
			seen[e.Call] = e.Call != ""
			entries = append(entries, e)
		}
	}
	slices.Reverse(entries)
	return entries, nil
}
