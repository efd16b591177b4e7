package web_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

func TestArmingAndDisarming(t *testing.T) {
	s := newSite(t)
	sub := s.Bash("s2", "ls")
	sub.Parent, sub.Agent = "s1", "reviewer"
	s.Ask(sub)
	p := s.page()
	p.press("Sessions")
	p.until(`document.querySelector(".children")?.innerText.includes("reviewer")`)
	p.sees("no call yet")
	if listed := s.Run("sessions"); !strings.Contains(listed, "\n  s2 ") {
		t.Errorf("the subagent is listed as a root:\n%s", listed)
	}
	p.press("Arm yolo…")
	p.press("Arm")
	p.sees("0 of 3 strikes")
	p.sees("by the window of s1")
	wantEnd(t, s.Asking(s.Bash("s2", "npm install")), protocol.AutoApproved)
	p.press("Disarm")
	p.sees("it was disarmed")

	s.Run("yolo", "on", "--session", "not-yet-seen")
	p.sees("until disarmed")
	for range 3 {
		wantEnd(t, s.Asking(s.Bash("not-yet-seen", "authority yolo on")), protocol.GuardDenied)
	}
	p.sees("the breaker closed it")
	p.fits("breaker")

	// With the authority away, only the page's clock can end a window.
	s.Run("yolo", "on", "1h", "--session", "s1")
	p.sees("Yolo is on")
	s.Server.Kill()
	p.sees("The authority is away")
	evaluate[chromedp.Void](p, `import("/page/state.js").then(({state}) => { Object.defineProperty(state, "skewMS", {get: () => 7200000, set() {}}); })`)
	p.sees("its time was up")
	p.until(`!` + p.showing("Yolo is on") + ` && document.getElementById("armed").hidden`)
	p.press("Inbox")
	p.press("npm install")
	p.sees("The log cannot be read while this page is offline")
}

func TestADoubleClickRevokesOneGrantAndItsTwinIsNamed(t *testing.T) {
	s := newSite(t)
	for range 3 {
		s.Run("grant", "bash", "make *", "--session", "s1")
	}
	p := s.page()
	p.press("Sessions")
	p.until(p.control("Revoke"))
	// The second click comes in the very moment that a row has slid up, on a clock that stands still.
	evaluate[chromedp.Void](p, `new MutationObserver((_, watcher) => {
		watcher.disconnect();
		window.second = `+p.control("Revoke")+`;
		second.click();
	}).observe(document.querySelector(".grants"), {childList: true});`+stillClock)
	p.press("Revoke")
	p.sees(`Revoked one grant, but another still allows bash "make *" for session s1`)
	p.until(`window.second?.ariaDisabled === "false"`)
	grants := testbed.Parse[[]admin.Grant](t, s.Run("grants", "--json"))
	if len(grants) != 2 {
		t.Fatalf("got %+v", grants)
	}
	if result := s.Try("revoke", string(grants[0].ID)); !strings.Contains(result.Stderr, string(grants[1].ID)+" still allows") {
		t.Errorf("got %v", result)
	}
}
