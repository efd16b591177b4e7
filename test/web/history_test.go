package web_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

// counts waits until the timeline has found n decisions.
func (p *tab) counts(n int) {
	p.t.Helper()
	p.until(fmt.Sprintf(`document.querySelector("#decisions > .hint")?.innerText.startsWith("%d decision")`, n))
}

func TestEveryRuleThatAskedIsCountedAndFiltersOutlastAReload(t *testing.T) {
	s := newSite(t)
	agent := s.Agent()
	for command, times := range map[string]int{"npm install x && git push": 4, "frobnicate && git push": 3} {
		for range times {
			agent.Ask(t.Context(), s.Bash("s1", command))
		}
	}
	for range 2 { // these open an ask
		_, id := s.waiting("frobnicate && git push && git push origin")
		s.Run("deny", string(id))
	}
	for _, command := range []string{"git push --force", "ls observed"} {
		in := s.Bash("s2", command)
		in.Observe, in.Host = true, "opencode"
		agent.Ask(t.Context(), in)
	}
	in := s.Bash("s2", "ls "+strings.Repeat("x", 300)+" && curl https://far.example.com")
	in.Agent = "planner"
	agent.Ask(t.Context(), in)

	p := s.page()
	p.press("Timeline")
	p.counts(12)
	p.until(p.control("bash git push *") + `?.innerText.includes("9 asks")`)
	for search, n := range map[string]int{"planner": 1, "opencode": 3, "far.example.com": 1, "global": 12, "global install": 4} {
		p.fill("#search", search)
		p.counts(n)
		p.fill("#search", "nowhere")
		p.sees("This range has 12 decisions, and none matches the search “nowhere”")
	}
	p.press("Clear the filters")
	p.counts(12)

	evaluate[chromedp.Void](p, `[...document.querySelectorAll(".legend button")].at(-1).click()`)
	p.counts(11)
	p.sees("observed: would deny")
	p.press("bash git push *")
	p.counts(9)
	p.fill("#search", "frobnicate")
	p.counts(5)
	s.restart(s.Bed)
	p.do(chromedp.Reload())
	p.counts(5)
	p.until(`document.getElementById("search").value === "frobnicate" && document.querySelectorAll("#timeline [aria-pressed=true]").length === 3`)
}

func TestAHistoryOfDaysAcrossAClockChange(t *testing.T) {
	t.Parallel()
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	// The clocks went back on 2 November. Each day has a call just after its start, and one just before its end.
	midnight := func(day int) time.Time { return time.Date(2025, time.November, day, 0, 0, 0, 0, zone) }
	var export strings.Builder
	var head events.Head
	for day := -3; day < 8; day++ {
		for _, at := range []time.Time{midnight(day).Add(10 * time.Minute), midnight(day + 1).Add(-10 * time.Minute)} {
			about := events.Subject{Principal: protocol.Service, Owner: protocol.LocalAgent, Session: "s1", Intent: protocol.IntentID(ulid.Make().String())}
			e, err := events.Seal(head, events.ID(ulid.Make().String()), at, events.Draft{Subject: about, Data: events.DecisionMade{
				Result: protocol.Allow, Resolution: protocol.PolicyAllow, Tool: "bash", Summary: "ls " + at.Format("Jan-2-15:04"),
			}})
			if err != nil {
				t.Fatal(err)
			}
			head = e.Head()
			fmt.Fprintf(&export, "%s\n", e.Line)
		}
	}
	b := testbed.New(t)
	b.Write(b.Dir+"/export.jsonl", export.String()+string(source.Closing{Events: head.Seq, Hash: head.Hash}.Line())+"\n")
	b.Run("restore", "--unsigned", b.Dir+"/export.jsonl")
	b.Serve()

	s := serve(b, "--listen", "127.0.0.1:0")
	p := s.page()
	if _, err := chromedp.Call(p.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone.String()}); err != nil {
		t.Fatal(err)
	}
	p.do(chromedp.Navigate(fmt.Sprintf("%s/?afresh#timeline?since=%d&until=%d", s.origin, midnight(-10).UnixMilli(), midnight(20).UnixMilli())))
	p.counts(22)
	p.fits("clock-change")
	evaluate[chromedp.Void](p, `document.querySelector(".chart").focus()`)
	for _, day := range []int{1, 2, 3, 2} {
		want := fmt.Sprintf("Nov %d, 2025, 12:00 AM to Nov %d, 2025, 12:00 AM: 2 allowed", day, day+1)
		p.do(chromedp.KeyEvent(kb.Home + strings.Repeat(kb.ArrowRight, 10+day)))
		p.until(`document.querySelector(".caption").innerText.replace(/\s/g, " ").startsWith("` + want + `")`)
	}
	p.press("Zoom in")
	p.counts(2)
	p.sees("ls Nov-2-00:10")
	p.sees("ls Nov-2-23:50")
	p.until(`document.querySelectorAll(".bar").length === 25`)
}

func TestAnErasedCallLeavesAnOpenPage(t *testing.T) {
	s := newSite(t)
	s.Ask(s.Bash("s", "ls kept"))
	call := s.Ask(s.Bash("s", "ls plumword"))
	inbox := s.page()
	history := inbox.beside(s.origin)
	history.sees("plumword")
	// A page may hear of the erasure's own event first, and then the log is as long as it was.
	// The slow clock keeps the timeline's refresh of each minute from hiding that.
	evaluate[chromedp.Void](history, `import("/page/state.js").then(({state}) => {
		const clock = performance.now.bind(performance);
		performance.now = () => clock() / 2;
		let latest = state.standing;
		const get = () => ({...latest, log: {...latest.log, through: latest.log.ready ? 1 : 0}});
		Object.defineProperty(state, "standing", {get, set: (standing) => (latest = standing)});
	})`)
	history.press("Timeline")
	history.counts(2)
	s.Run("audit", "erase", string(call.ID), "--yes")
	history.counts(1)
	history.sees("ls kept")
	history.stopsSeeing("plumword")
	inbox.stopsSeeing("plumword")
}
