package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestTheTimelineFindsAndExplainsADecision(t *testing.T) {
	s := newSite(t)
	s.Ask(s.Bash("s1", "git push origin main"))
	s.Run("yolo", "on", "1h", "--session", "s1")
	s.Ask(s.Bash("s1", "make Needle"))
	agent := s.Agent()
	for i := range 55 {
		agent.Ask(t.Context(), s.Bash("s1", fmt.Sprint("ls ", i)))
	}
	p := s.page()
	p.press("Timeline")
	p.sees("57 decisions")
	p.until(`document.querySelector(".shade")`)
	p.press("Older")
	p.sees("git push origin main")
	p.press("bash git push *")
	p.sees("1 decision\n")
	p.press("bash git push *")
	p.sees("57 decisions")

	p.fill("#search", "needle")
	p.sees("1 decision\n")
	p.press("make Needle")
	p.sees("over session s1, armed by operator")
	p.sees(`yolo, where "*" asks`)
}

func TestAnAuditorsPageHasNoControls(t *testing.T) {
	s := newSite(t)
	s.waiting("make deploy")
	s.Run("grant", "bash", "npm run *", "--session", "s1")
	s.Run("yolo", "on", "--session", "s2")
	p := serve(s.as("carol", "--role", "auditor"), "--listen", "127.0.0.1:0").page()
	p.reads("make deploy")
	p.press("Sessions")
	p.sees("npm run *")
	p.sees("Yolo is on")
	if n := evaluate[int](p, `document.querySelectorAll("#inbox :is(button, input), #sessions button").length`); n != 0 {
		t.Errorf("it has %d controls", n)
	}
}

func TestAPageOnAnotherPortIsRefused(t *testing.T) {
	s := newSite(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>another page") }))
	defer other.Close()
	_, id := s.waiting("make deploy")
	p := s.page()
	p.do(chromedp.Navigate(other.URL))
	evaluate[chromedp.Void](p, fmt.Sprintf(`{
		const form = Object.assign(document.createElement("form"), {method: "post", action: "%s/api/answer", enctype: "text/plain"});
		form.append(Object.assign(document.createElement("input"), {name: '{"id":"%s","answer":"allow","reason":"', value: '"}'}));
		document.body.append(form);
		form.submit();
	}`, s.origin, id))
	p.sees("only this server's own page may make this request")
	s.OpenAsks(1)
}
