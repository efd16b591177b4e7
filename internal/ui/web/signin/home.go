package signin

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/home"
)

// What the inboxes of one home share are files in it. So only someone who may
// write there can make a link, and an inbox that is stopped or frozen misses nothing.
const (
	// roundFile changes when everybody is signed out. A link or a sign-in holds only
	// in the round in which it was made.
	roundFile = "web-round"
	// servingPrefix starts the name of a file that a running inbox holds locked. Its
	// first line is a Serving, and each further one a link.
	servingPrefix = "web-serving-"
)

func roundOf(dir home.Dir) string {
	text, _ := os.ReadFile(dir.Path(roundFile)) // the first round has no file
	return string(text)
}

func nextRound(dir home.Dir) error {
	if err := wholefile.Replace(dir.Path(roundFile), []byte(rand.Text())); err != nil {
		return fmt.Errorf("signed out of this inbox, but of no other: %w", err)
	}
	return nil
}

// Serving is an inbox that runs in a home.
type Serving struct {
	URL    string `json:"url"`
	Rights string `json:"rights"`

	dir  home.Dir
	path string
}

// Announce lets Running find the book's inbox, until withdraw is called.
func (b *Book) Announce(url string) (withdraw func(), err error) {
	Running(b.file.Home) // which clears up after those that were killed
	if err := b.file.Home.Make(); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(string(b.file.Home), servingPrefix)
	if err != nil {
		return nil, err
	}
	withdraw = func() { _, _ = os.Remove(file.Name()), file.Close() } // unlocked, it counts for nothing
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err == nil {
		err = jsonout.WriteLine(file, Serving{URL: url, Rights: b.file.Rights})
	}
	if err != nil {
		withdraw()
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.posted = file
	return withdraw, nil
}

// collect takes the links that have been posted since it last did.
func (b *Book) collect() {
	text, _ := io.ReadAll(b.posted) // a link that cannot be read signs nobody in
	for line := range bytes.Lines(text) {
		var l link
		if json.Unmarshal(line, &l) == nil {
			b.keep(l)
		}
	}
}

// Running lists the inboxes that run in a home.
func Running(dir home.Dir) (running []Serving) {
	entries, _ := os.ReadDir(string(dir)) // without a home there are none
	for _, entry := range entries {
		s := Serving{dir: dir, path: filepath.Join(string(dir), entry.Name())}
		if strings.HasPrefix(entry.Name(), servingPrefix) && s.read() {
			running = append(running, s)
		}
	}
	return running
}

func (s *Serving) read() (runs bool) {
	file, err := os.Open(s.path)
	if err != nil {
		return false
	}
	defer file.Close()
	// It is locked before it is written, so an empty one may be just starting.
	if json.NewDecoder(file).Decode(s) != nil {
		return false
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); err == nil {
		_ = os.Remove(s.path) // or the next reader will
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}

// Invite is Book.Invite, from another process.
func (s Serving) Invite(now time.Time) (token string, err error) {
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return "", err
	}
	token, l := newLink(s.dir, now)
	return token, errors.Join(jsonout.WriteLine(file, l), file.Close())
}
