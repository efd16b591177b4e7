package confine

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-authority/authority/internal/base/wholefile"
)

const (
	// settledAfter is above the step of any disk's clock. A folder that changed more lately
	// could change again and keep its stamp.
	settledAfter = 3 * time.Second
	// minNews is how many new listings are worth writing the file for.
	minNews = 32
)

// The kinds of entry in a listing.
const (
	isFile   = 'f'
	isFolder = 'd'
	isLink   = 'l'
	isPipe   = 'p'
)

// listings remembers the entries that matter of each folder, since a look at its stamp
// costs a tenth of reading it. The stamp holds the time of its last change, which no
// program can set. The file is in the authority's home, where no agent can write.
type listings struct {
	rules *rules
	file  string
	// old and now have for each folder its stamp and then its entries, each ended by a slash.
	old map[string]string

	mu   sync.Mutex
	now  map[string]string
	news int
}

func loadListings(r *rules) *listings {
	l := &listings{rules: r, old: map[string]string{}, now: map[string]string{}}
	if r.Notes == "" {
		return l
	}
	l.file = filepath.Join(r.Notes, digest(fmt.Append(nil, r.root, r.IgnoresCase, r.clueKey())))
	data, _ := os.ReadFile(l.file) // without it, every folder is read
	for fields := strings.Split(string(data), "\x00"); len(fields) > 2; fields = fields[2:] {
		l.old[fields[0]] = fields[1]
	}
	return l
}

// of returns a folder's folders, its pipes and the entries that may differ from it, each
// as its kind and its name. It is safe for concurrent use.
func (l *listings) of(dir string) ([]string, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(dir, &stat); err != nil {
		return nil, err
	}
	if stat.Uid != 0 && stat.Mode&0o001 == 0 && os.Getuid() == 0 { // in a sandbox, root has no way into another user's folder
		return nil, fs.ErrPermission
	}
	stamp, listing := fmt.Sprint(stat.Ino, stat.Ctim.Nano(), "/"), l.old[dir]
	known := strings.HasPrefix(listing, stamp)
	if !known {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		text := []byte(stamp)
		for _, entry := range entries {
			kind := byte(isFile)
			switch entry.Type() {
			case fs.ModeDir:
				kind = isFolder
			case fs.ModeSymlink:
				kind = isLink
			case fs.ModeNamedPipe:
				kind = isPipe
			}
			if kind == isFolder || kind == isPipe || l.rules.mayDiffer(entry.Name()) {
				text = append(append(append(text, kind), entry.Name()...), '/')
			}
		}
		listing = string(text)
	}
	if time.Since(time.Unix(stat.Ctim.Unix())) > settledAfter {
		l.mu.Lock()
		if l.now[dir] = listing; !known {
			l.news++
		}
		l.mu.Unlock()
	}
	parts := strings.Split(listing, "/")
	return parts[1 : len(parts)-1], nil
}

func (l *listings) save() {
	if l.file == "" || l.news < minNews || os.MkdirAll(l.rules.Notes, 0o700) != nil {
		return
	}
	var data []byte
	for dir, listing := range l.now {
		data = fmt.Appendf(data, "%s\x00%s\x00", dir, listing)
	}
	prune(l.rules.Notes)
	_ = wholefile.Replace(l.file, data) // the next call only takes longer
}
