package journal

import (
	"bytes"
	"slices"
	"sort"
	"sync"

	"github.com/agent-authority/authority/internal/events"
)

const (
	// tailBytes is the size at which the page of the newest events is closed. A
	// follower less than that behind never makes JetStream load a block.
	tailBytes = 1 << 20
	// keptPages bounds the memory that readers cost: two pages for each of a
	// few who read at once. Any more readers are slower, and no worse.
	keptPages = 8
)

// page holds the events of some consecutive commits. A page only ever grows at
// its end, so a copy of the struct stays true without a lock.
type page struct {
	first events.Seq
	// lines holds each event and a newline; ends[i] is where the i-th stops.
	lines []byte
	ends  []int
	// next is the commit that follows.
	next commitSeq
	// starts says that first is a log.start, and so stands for all before it.
	starts bool
}

// through returns the last event, which for an empty page is that before it.
func (p page) through() events.Seq { return p.first + events.Seq(len(p.ends)) - 1 }

func (p page) holds(seq events.Seq) bool { return (p.starts || p.first <= seq) && seq <= p.through() }

func (p *page) add(commit []byte) {
	if p.next++; isBarrier(commit) {
		return
	}
	for line := range bytes.SplitSeq(commit, newline) {
		if len(p.ends) == 0 {
			if e, _ := events.DecodeEnvelope(line); e.Type == events.TypeLogStart {
				p.first, p.starts = e.Seq, true
			}
		}
		p.lines = append(append(p.lines, line...), '\n')
		p.ends = append(p.ends, len(p.lines))
	}
}

// slice returns the event from, and as many more as fit in maxBytes.
func (p page) slice(from events.Seq, maxBytes int) (lines []byte, through events.Seq) {
	from = max(from, p.first)
	start, ends := 0, p.ends[from-p.first:]
	if from > p.first {
		start = p.ends[from-p.first-1]
	}
	count := max(1, sort.Search(len(ends), func(i int) bool { return ends[i]-start > maxBytes }))
	return slices.Clip(p.lines[start:ends[count-1]]), from + events.Seq(count) - 1
}

// pages is what readers can have without asking JetStream.
type pages struct {
	mu sync.Mutex
	// tail ends where the log does, though it may be empty.
	tail page
	// kept is in order of use, the latest last.
	kept []page
	// loading has a channel, closed at the end, for each commit that is being
	// fetched ahead of its reader.
	loading map[commitSeq]chan struct{}
}

// endAt says that the log ends with this event, in this commit.
func (c *pages) endAt(head events.Seq, last commitSeq) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keepLocked(c.tail)
	c.tail = page{first: head + 1, next: last + 1}
}

// extend adds the log's next commit.
func (c *pages) extend(first events.Seq, seq commitSeq, commit []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.tail.lines) > 0 && len(c.tail.lines)+len(commit) >= tailBytes {
		// Only the newest closed tail is of use: to a follower just behind.
		c.kept = slices.DeleteFunc(c.kept, func(p page) bool { return p.through()+1 == c.tail.first })
		c.keepLocked(c.tail)
		c.tail = page{first: first, next: seq, lines: make([]byte, 0, tailBytes)}
	}
	c.tail.add(commit)
}

func (c *pages) keep(p page) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keepLocked(p)
}

func (c *pages) keepLocked(p page) {
	if len(p.ends) == 0 {
		return
	}
	if len(c.kept) == keptPages {
		c.kept = slices.Delete(c.kept, 0, 1)
	}
	c.kept = append(c.kept, p)
}

// end returns the log's last event and commit, or zeros before a replay.
func (c *pages) end() (events.Seq, commitSeq) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tail.first == 0 {
		return 0, 0
	}
	return c.tail.through(), c.tail.next - 1
}

// find returns a page that holds seq.
func (c *pages) find(seq events.Seq) (page, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tail.holds(seq) {
		return c.tail, true
	}
	i := slices.IndexFunc(c.kept, func(p page) bool { return p.holds(seq) })
	if i < 0 {
		return page{}, false
	}
	p := c.kept[i]
	c.kept = append(slices.Delete(c.kept, i, i+1), p)
	return p, true
}

// claim marks a commit as being loaded. If it already was, done is nil and wait
// is closed when that load ends.
func (c *pages) claim(seq commitSeq) (done func(), wait <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ended, ok := c.loading[seq]; ok {
		return nil, ended
	}
	if c.loading == nil {
		c.loading = map[commitSeq]chan struct{}{}
	}
	ended := make(chan struct{})
	c.loading[seq] = ended
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.loading, seq)
		close(ended)
	}, nil
}
