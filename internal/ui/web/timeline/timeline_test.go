package timeline

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

func TestAQueryAgreesWithLookingAtEveryCall(t *testing.T) {
	t.Parallel()
	l := workLog(1, 4000)
	line, _ := following(t, l, operator)
	random, now := rand.New(rand.NewPCG(2, 0)), l.head.At
	for range 100 {
		q := Query{
			Since: start.Add(time.Duration(random.IntN(7000)) * time.Second), Zone: time.FixedZone("", (random.IntN(97)-48)*15*60),
			Search:  []string{"", "", "make PART1", "überblick", "s-3", "nothing", strings.ToLower(string(l.calls[900].ID))}[random.IntN(7)],
			Outcome: []ResolutionGroup{"", "", Denied, Yolo}[random.IntN(4)],
		}
		q.Until = q.Since.Add(time.Second << random.IntN(30))
		got := line.Query(q, now)

		var want []events.Seq
		bars, asked := make([]Counts, len(got.Bars)), 0
		for _, c := range slices.Backward(l.calls) {
			text := strings.ToLower(string(c.ID) + " " + c.Summary + " " + c.Session)
			missing := slices.ContainsFunc(strings.Fields(strings.ToLower(q.Search)), func(word string) bool { return !strings.Contains(text, word) })
			if missing || c.At.Before(q.Since) || !c.At.Before(q.Until) || q.Outcome != "" && q.Outcome != c.Outcome {
				continue
			}
			want = append(want, c.Seq)
			bars[(c.At.UnixMilli()-got.Edges[0])/got.StepMS][slices.Index(Outcomes[:], c.Outcome)]++
			if c.asked {
				asked++
			}
		}
		for _, p := range got.Prompters {
			asked -= p.Count
		}
		_, offset := q.Since.In(q.Zone).Zone()
		aligned := (got.Edges[0]+int64(offset)*1000)%got.StepMS == 0
		if !slices.Equal(got.Bars, bars) || len(bars) > maxBars || !aligned || asked != 0 {
			t.Fatalf("%+v: want the bars %v, got %+v", q, bars, got)
		}
		if listed := everyPage(line, q, now); !slices.Equal(listed, want) {
			t.Fatalf("%+v: want %v, got %v", q, want, listed)
		}
	}
}

func everyPage(line *Timeline, q Query, now time.Time) (listed []events.Seq) {
	for more := true; more; {
		page := line.Query(q, now)
		for _, entry := range page.Entries {
			listed, q.Before = append(listed, entry.Seq), entry.Seq
		}
		more = page.More
	}
	return listed
}

func TestWindowsAreShadedForAsLongAsTheyWereOpen(t *testing.T) {
	t.Parallel()
	hour := func(n int) time.Time { return start.Add(time.Duration(n) * time.Hour) }
	l := &memoryLog{}
	l.add(hour(1), "expires", "", events.YoloArmed{ExpiresAt: hour(2)})
	l.add(hour(3), "expires", "", events.YoloDisarmed{Cause: events.CauseExpired}) // the authority was stopped meanwhile
	l.add(hour(4), "rearmed", "", events.YoloArmed{ExpiresAt: hour(20)})
	l.add(hour(5), "rearmed", "", events.YoloArmed{ExpiresAt: hour(6)})
	l.add(hour(8), "restored", "", events.YoloArmed{})
	l.add(hour(9), "", "", events.LogRestored{})
	l.add(hour(11), "open", "", events.YoloArmed{ExpiresAt: hour(30)})
	line, _ := following(t, l, operator)
	want := []Shade{{"expires", 0, hour(1), hour(2)}, {"rearmed", 1, hour(4), hour(6)}, {"restored", 0, hour(8), hour(9)}, {"open", 0, hour(11), hour(12)}}
	if got := line.Query(Query{Since: start}, hour(12)).Shades; !slices.Equal(got, want) {
		t.Errorf("want %v, got %v", want, got)
	}
}

func TestAnExplanationReachesBackToItsGrantAndItsCall(t *testing.T) {
	t.Parallel()
	const id = "01J00000000000000000000ASK"
	l := &memoryLog{}
	l.add(start, "s1", "", events.GrantAdded{ID: "G1", Scope: protocol.ScopeSession, GrantPattern: protocol.GrantPattern{Surface: "bash", Pattern: "make *"}})
	l.add(start, "s1", id, events.IntentReceived{Intent: protocol.Intent{Tool: "bash", Input: protocol.TextInput("command", "make \u202eall")}})
	for range 4000 {
		l.add(start, "s2", "", events.SessionIdle{})
	}
	l.add(start, "s1", id, events.DecisionMade{Result: protocol.Allow, Resolution: protocol.SessionApproved, Tool: "bash", Grants: []events.GrantID{"G1"}})
	line, _ := following(t, l, operator)
	x, err := line.Explain(t.Context(), l.head.Seq)
	if err != nil {
		t.Fatal(err)
	}
	granted := slices.ContainsFunc(x.Facts, func(f Fact) bool { return strings.HasPrefix(f.Text, `bash "make *" for the session`) })
	if !granted || x.Body[0].Text != `make \u{202e}all` || len(x.Steps) != 2 {
		t.Errorf("got %+v", x)
	}
}

func TestAReplacedLogIsReadAfresh(t *testing.T) {
	t.Parallel()
	l := workLog(1, 100)
	line, _ := following(t, l, operator)
	for _, other := range []*memoryLog{workLog(2, 300), workLog(3, 20)} {
		l.mu.Lock()
		l.lines, l.head = other.lines, other.head
		l.mu.Unlock()
		testbed.Eventually(t, "only the new log is listed", func() bool {
			latest := line.Latest(1000)
			return len(latest) == len(other.calls) && latest[len(latest)-1].Summary == other.calls[0].Summary && line.Progress().Problem == ""
		})
	}
}

func TestTheLogsEndIsKnownOnlyFromARecentPage(t *testing.T) {
	t.Parallel()
	line, before := New(&memoryLog{}, operator), time.Now()
	line.take(admin.LogPage{Through: 7, Head: 7}, nil)
	if !line.EndsAt(7, before) || line.EndsAt(6, before) || line.EndsAt(7, time.Now().Add(2*pageWait)) {
		t.Error("want the end at event 7, and not known after two waits without a page")
	}
}

func TestALogThatStartsLateAndLacksACallIsRead(t *testing.T) {
	t.Parallel()
	l := workLog(1, 100)
	first := l.calls[3]
	l.dropBefore(t, first.Seq)
	line, _ := following(t, l, operator)
	x, err := line.Explain(t.Context(), first.Seq)
	if err != nil || x.Body[0].Text != first.Summary || len(line.Latest(1000)) != len(l.calls)-3 {
		t.Errorf("got %+v, %v", x, err)
	}
}

func TestBarsFollowTheClockThroughItsChanges(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"America/New_York", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for since := start; since.Before(start.AddDate(1, 0, 0)); since = since.Add(61 * time.Hour) {
			for _, span := range []time.Duration{40 * time.Hour, 5 * day, 30 * day, 3000 * day} {
				step, edges := grid(since, since.Add(span), zone)
				covers := edges[0] <= since.UnixMilli() && edges[len(edges)-1] >= since.Add(span).UnixMilli()
				// A day on which midnight is skipped starts an hour off.
				offMidnight := slices.ContainsFunc(edges, func(edge int64) bool {
					at := time.UnixMilli(edge).In(zone)
					return step >= day.Milliseconds() && at.Hour() != 0 && name != "America/Santiago"
				})
				if !covers || offMidnight || !slices.IsSorted(edges) || len(edges) > maxBars+1 {
					t.Fatalf("%s, %v from %v: got %v", name, span, since, edges)
				}
			}
		}
	}
}
