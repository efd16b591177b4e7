package keeping

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

// Policy is that of every Site.
const Policy = `{"permission": {"*": "ask", "bash": {"ls *": "allow", "curl *": "deny"}}}`

// Day is a little more than the age at which events are sealed.
const Day = 25 * time.Hour

// Site is a single server or a cluster. Its Bed is the operator's machine.
type Site struct {
	*testbed.Bed
	Controls
	// Agent is the credentials file of the agent Owner.
	Agent string
	Owner protocol.Principal
	// Machines are those of the authorities, and Running their processes.
	Machines []*testbed.Bed
	Homes    []home.Dir
	Running  []*testbed.Process
}

// Archive returns the folder that Retain names.
func (s *Site) Archive() string { return s.Dir + "/archive" }

// Retain sets a retention of three days, for the next start.
func (s *Site) Retain() {
	for _, dir := range s.Homes {
		s.Bed.Write(dir.Settings(), "retention: 3d\narchive: "+s.Archive()+"\n")
	}
}

// Up starts the authorities that do not run, and waits until all are current.
func (s *Site) Up() {
	s.T.Helper()
	s.Running = append(s.Running, make([]*testbed.Process, len(s.Machines)-len(s.Running))...)
	for i, p := range s.Running {
		if p == nil || p.Ended() {
			s.Running[i] = s.Controls.Serve(s.Machines[i])
		}
	}
	s.Until("all are current", func(status admin.Status) bool {
		return !slices.ContainsFunc(status.Nodes, func(n admin.Node) bool { return !n.Current })
	})
}

// Until waits until the status meets a condition.
func (s *Site) Until(what string, met func(admin.Status) bool) (status admin.Status) {
	s.T.Helper()
	testbed.Eventually(s.T, what, func() bool {
		status = admin.Status{}
		return json.Unmarshal([]byte(s.Try("status", "--json").Stdout), &status) == nil && status.Serving && met(status)
	})
	return status
}

// Seal has all that is in the log sealed.
func (s *Site) Seal() {
	s.T.Helper()
	head := s.Until("it serves", func(admin.Status) bool { return true }).Head.Seq
	s.Pass(s.Bed, Day)
	s.Until("the log is sealed", func(status admin.Status) bool { return status.SealedThrough >= head })
}

// Call has the agent run a command, which must end as want.
func (s *Site) Call(session protocol.SessionID, command string, want protocol.Resolution) protocol.Decision {
	s.T.Helper()
	d := s.With("AUTHORITY_CREDS=" + s.Agent).Ask(s.Bash(session, command))
	if d.Resolution != want {
		s.T.Fatalf("%s: got %+v, want %s", command, d, want)
	}
	return d
}

// Lines returns the log, after what the archive holds of it.
func (s *Site) Lines() (lines []string) {
	s.T.Helper()
	var head events.Seq
	log := s.Run("log", "--json") // first, or a drop between the two would leave a gap
	for line := range strings.Lines(s.Archived() + log) {
		if e, _ := events.DecodeEnvelope([]byte(strings.TrimSpace(line))); e.Seq > head {
			head, lines = e.Seq, append(lines, line)
		}
	}
	return lines
}

// Archived returns the archive's files, one after the other.
func (s *Site) Archived() (text string) {
	files, _ := filepath.Glob(s.Archive() + "/*.jsonl")
	for _, file := range files {
		data, _ := os.ReadFile(file) // a gap shows in the log's chain
		text += string(data)
	}
	return text
}

// whole returns a file of the archive, and then an export.
func (s *Site) whole() string {
	s.T.Helper()
	file := s.Dir + "/whole.jsonl"
	testbed.Eventually(s.T, "no drop is under way", func() bool {
		s.Run("audit", "export", "-o", file)
		export, _ := os.ReadFile(file) // its reader misses the closing line
		archived := s.Archived()
		s.Bed.Write(file, archived+string(export))
		first, _, _ := strings.Cut(string(export), "\n")
		return archived == "" || strings.HasSuffix(archived, first[strings.LastIndex(first, `"hash"`):]+"\n")
	})
	return file
}

// tidy reports whether each store has just two streams: the sealed one, and a volume.
func (s *Site) tidy(admin.Status) bool {
	return !slices.ContainsFunc(s.Homes, func(dir home.Dir) bool {
		streams, _ := os.ReadDir(dir.Path("store", "jetstream", "LOG", "streams"))
		return len(streams) != 2
	})
}

// Word returns a new word that masking takes for no secret. It is like nothing else in
// a log, not even in its last letter, and so stands whole in a packed commit.
func Word() string {
	letters := []byte("bfgjkvwxyz")
	rand.Shuffle(len(letters), func(i, j int) { letters[i], letters[j] = letters[j], letters[i] })
	return "plum" + string(letters) + "q"
}

// Holding returns the files of the authorities' homes that hold text.
func (s *Site) Holding(text string) (files []string) {
	for _, dir := range s.Homes {
		_ = filepath.WalkDir(string(dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) { // it may be deleted meanwhile
					files = append(files, path)
				}
			}
			return nil
		})
	}
	return files
}

// keyOf returns the key of the segment that holds an event, as an index spells it.
func (s *Site) keyOf(seq events.Seq) string {
	s.T.Helper()
	commit, _ := os.ReadFile(s.Homes[0].Path("store", "index"))
	_, text, _ := strings.Cut(string(commit), "\n")
	segments := testbed.Parse[struct{ Segments []journal.Segment }](s.T, text).Segments
	at := slices.IndexFunc(segments, func(segment journal.Segment) bool { return segment.Last >= seq })
	return base64.StdEncoding.EncodeToString(segments[at].Key)
}

// keepCalling has the agent make calls until stop, which returns those that were allowed.
func (s *Site) keepCalling() (stop func() []protocol.IntentID) {
	c, allowed := s.Client(s.Agent), make(chan []protocol.IntentID, 1)
	ctx, cancel := context.WithCancel(s.T.Context())
	go func() {
		var ids []protocol.IntentID
		for pace := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-pace {
			if d := c.Ask(ctx, s.Bash("busy", "ls -l")); d.Result == protocol.Allow {
				ids = append(ids, d.ID)
			}
		}
		c.Close()
		allowed <- ids
	}()
	return func() []protocol.IntentID { cancel(); return <-allowed }
}
