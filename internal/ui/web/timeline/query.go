package timeline

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/agent-authority/authority/internal/events"
)

const pageLength = 50

// Query chooses decisions. The zero value chooses all.
type Query struct {
	// Since is the first moment chosen, and Until the first that is not.
	Since, Until time.Time
	// Zone is the reader's, on whose hours and days bars start. Without it that is UTC.
	Zone *time.Location
	// Search holds words, all of which must be found.
	Search  string
	Outcome ResolutionGroup
	// Rule is the Name of a Prompter.
	Rule string
	// Before lists only what was decided before that event.
	Before events.Seq
}

// Counts has a number for each of Outcomes.
type Counts [len(Outcomes)]int

// Result is a chart, and one page of its decisions.
type Result struct {
	// Edges has the start of each bar and the end of the last, in milliseconds. A
	// clock change makes a bar wider or narrower than StepMS.
	Edges  []int64  `json:"edges"`
	StepMS int64    `json:"step_ms"`
	Bars   []Counts `json:"bars"`
	// InRange counts the decisions of the span, whatever else the query asks.
	InRange int `json:"in_range"`
	// Totals ignores the query's Outcome, and Prompters its Rule, so that each can
	// label the choice of one.
	Totals    Counts     `json:"totals"`
	Shades    []Shade    `json:"windows"`
	Prompters []Prompter `json:"prompters"`
	// Entries are newest first, and More says that older ones follow.
	Entries []Entry `json:"entries"`
	More    bool    `json:"more"`
}

// Shade is a stretch of the past in which a yolo window was open.
type Shade struct {
	// Session is that of the first window, and Others counts the rest.
	Session string    `json:"session"`
	Others  int       `json:"others"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
}

// Query answers q from as much of the log as has been read.
func (t *Timeline) Query(q Query, now time.Time) Result {
	s := t.snapshot()
	q.Since, q.Until = s.span(q, now)
	result := s.query(q)
	result.Shades = shades(t.Windows(q.Since, q.Until), now, time.Duration(result.StepMS)*time.Millisecond/10)
	return result
}

// shades joins windows that are less than gap apart, so that any number of them
// make few enough to draw.
func shades(windows []Window, now time.Time, gap time.Duration) []Shade {
	joined := []Shade{}
	for _, w := range windows {
		if w.End.IsZero() || w.End.After(now) {
			w.End = now
		}
		if len(joined) == 0 || w.Armed.At.Sub(joined[len(joined)-1].To) > gap {
			joined = append(joined, Shade{Session: sessionName(w.Armed.Ref()), From: w.Armed.At, To: w.End})
			continue
		}
		last := &joined[len(joined)-1]
		if last.Others++; w.End.After(last.To) {
			last.To = w.End
		}
	}
	return joined
}

// span fills in the ends that q leaves open.
func (s snapshot) span(q Query, now time.Time) (since, until time.Time) {
	since, until = now, now
	if n := len(s.rows); n > 0 {
		since = s.rows[0].at()
		if last := s.rows[n-1].at(); last.After(now) { // the authority's clock may be ahead
			until = last
		}
	}
	since, until = cmp.Or(q.Since, since), cmp.Or(q.Until, until.Add(time.Millisecond))
	if !since.Before(until) {
		since = until.Add(-time.Millisecond)
	}
	return since, until
}

func (s snapshot) query(q Query) Result {
	step, edges := grid(q.Since, q.Until, cmp.Or(q.Zone, time.UTC))
	rows := s.rows[s.firstAt(q.Since):s.firstAt(q.Until)]
	result := Result{Edges: edges, StepMS: step, Bars: make([]Counts, len(edges)-1), InRange: len(rows), Entries: []Entry{}}
	column := make([]int, len(s.endings))
	for i, e := range s.endings {
		column[i] = slices.Index(Outcomes[:], e.outcome())
	}
	wanted, words, prompted := slices.Index(Outcomes[:], q.Outcome), s.words(q.Search), make([]int, len(s.prompts))
	byRule := s.setsWith(func(r Rule) bool { return r.name() == q.Rule })

	for i, bar := len(rows)-1, len(result.Bars)-1; i >= 0; i-- {
		r := &rows[i]
		if !allIn(words, r) {
			continue
		}
		outcome := column[r.ending]
		hasOutcome, hasRule := wanted < 0 || outcome == wanted, q.Rule == "" || byRule[r.prompt]
		if hasOutcome {
			prompted[r.prompt]++
		}
		if hasRule {
			result.Totals[outcome]++
		}
		if !hasOutcome || !hasRule {
			continue
		}
		for bar > 0 && r.atMS < edges[bar] {
			bar--
		}
		result.Bars[bar][outcome]++
		switch {
		case q.Before != 0 && r.seq >= q.Before:
		case len(result.Entries) < pageLength:
			result.Entries = append(result.Entries, s.entry(r))
		default:
			result.More = true
		}
	}
	result.Prompters = s.top(prompted, q.Rule)
	return result
}

func (s snapshot) firstAt(at time.Time) int {
	ms := at.UnixMilli()
	return sort.Search(len(s.rows), func(i int) bool { return s.rows[i].atMS >= ms })
}
