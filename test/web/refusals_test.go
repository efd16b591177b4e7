package web_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

var (
	controls = []string{"POST /api/answer", "POST /api/check-grant", "POST /api/revoke", "POST /api/arm", "POST /api/disarm"}
	private  = append([]string{
		"POST /api/live", "POST /api/invite", "POST /api/sign-out", "GET /api/timeline", "GET /api/decisions/1", "GET /api/ended", "GET /api/summary",
	}, controls...)
)

// waiting starts an ask that stays open with nobody attached.
func (s *site) waiting(command string) (*testbed.Process, protocol.IntentID) {
	in := s.Bash("s1", command)
	in.Wait = true
	return s.Asking(in), s.OpenAsks(1)[0].ID
}

func answerTo(id protocol.IntentID, choice string) string {
	return `{"id":"` + string(id) + `","answer":"` + choice + `"}`
}

func TestOnlyTheSignedInPageIsServed(t *testing.T) {
	s := newSite(t)
	page := s.signIn(s.link)
	shim, id := s.waiting("make deploy")

	for name, c := range map[string]struct {
		change func(*visitor)
		status int
	}{
		"no sign-in":     {func(v *visitor) { v.cookie, v.key = nil, "" }, http.StatusUnauthorized},
		"cookie alone":   {func(v *visitor) { v.key = "" }, http.StatusUnauthorized},
		"key alone":      {func(v *visitor) { v.cookie = nil }, http.StatusUnauthorized},
		"wrong key":      {func(v *visitor) { v.key = v.cookie.Value }, http.StatusUnauthorized},
		"another origin": {func(v *visitor) { v.origin = "https://elsewhere.example" }, http.StatusForbidden},
		"another port":   {func(v *visitor) { v.origin = "http://127.0.0.1:1" }, http.StatusForbidden},
		"null origin":    {func(v *visitor) { v.origin = "null" }, http.StatusForbidden},
		"another site":   {func(v *visitor) { v.origin, v.fetchSite = "", "same-site" }, http.StatusForbidden},
		"another host":   {func(v *visitor) { v.host = "elsewhere.example" }, http.StatusForbidden},
	} {
		v := page
		c.change(&v)
		t.Log("with", name)
		for _, route := range private {
			v.want(c.status, route, answerTo(id, "allow"))
		}
	}
	unnamed := page
	unnamed.origin = ""
	for _, route := range controls {
		unnamed.want(http.StatusForbidden, route, answerTo(id, "allow"))
		page.want(http.StatusMethodNotAllowed, strings.Replace(route, "POST", "GET", 1), answerTo(id, "allow"))
	}

	s.OpenAsks(1)
	page.want(http.StatusOK, "POST /api/answer", answerTo(id, "allow"))
	if d := shim.Decision(); d.Resolution != protocol.UserApproved {
		t.Errorf("got %+v", d)
	}
	page.want(http.StatusConflict, "POST /api/answer", answerTo(id, "deny"))
}

func TestEveryResponseHasTheProtectiveHeaders(t *testing.T) {
	s := newSite(t)
	for route, status := range map[string]int{
		"GET /": http.StatusUnauthorized, "GET /sign-in": http.StatusOK, "GET /page/main.js": http.StatusOK,
		"GET /page/none.js": http.StatusNotFound, "GET /api/timeline": http.StatusUnauthorized,
	} {
		header := s.stranger().want(status, route, "").header
		csp := header.Get("Content-Security-Policy")
		if !strings.Contains(csp, "default-src 'none'") || !strings.Contains(csp, "frame-ancestors 'none'") || strings.Contains(csp, "unsafe") ||
			header.Get("X-Frame-Options") != "DENY" || header.Get("Cache-Control") != "no-store" ||
			header.Get("X-Content-Type-Options") != "nosniff" || header.Get("Set-Cookie") != "" {
			t.Errorf("%s: got %v", route, header)
		}
	}
}

func TestALinkSignsInOnce(t *testing.T) {
	s := newSite(t)
	s.stranger().want(http.StatusOK, "GET "+strings.TrimPrefix(s.link, s.origin), "") // as a link preview would
	elsewhere := s.stranger()
	elsewhere.origin = "https://elsewhere.example"
	elsewhere.want(http.StatusForbidden, "POST /api/sign-in", tokenOf(s.link))
	s.stranger().want(http.StatusUnauthorized, "POST /api/sign-in", `{}`)

	page := s.signIn(s.link)
	if c := page.cookie; !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Secure {
		t.Errorf("got the cookie %v", c)
	}
	page.want(http.StatusOK, "GET /", "")
	s.stranger().want(http.StatusUnauthorized, "POST /api/sign-in", tokenOf(s.link))
}

func TestSigningOutClosesTheStream(t *testing.T) {
	s := newSite(t)
	laptop := s.signIn(s.link)
	phone, tablet, unused := s.signIn(laptop.invite()), s.signIn(laptop.invite()), laptop.invite()

	_, stream := phone.watch("standing")
	tablet.want(http.StatusOK, "POST /api/sign-out", `{}`)
	tablet.want(http.StatusUnauthorized, "GET /api/timeline", "")
	phone.want(http.StatusOK, "GET /api/timeline", "")

	laptop.want(http.StatusOK, "POST /api/sign-out", `{"everywhere":true}`)
	s.awaitTerminals(0)
	if _, err := io.Copy(io.Discard, stream); err != nil {
		t.Error(err)
	}
	phone.want(http.StatusUnauthorized, "GET /api/timeline", "")
	s.stranger().want(http.StatusUnauthorized, "POST /api/sign-in", tokenOf(unused))
}

func TestBadInputIsRefusedAndAnswersNothing(t *testing.T) {
	s := newSite(t)
	page := s.signIn(s.link)
	_, id := s.waiting("make deploy")
	for _, body := range []string{
		``, `[]`, `{}`, answerTo(id, ""), answerTo(id, "yes"), answerTo(id[20:], "allow"), answerTo(id, "session"),
		`{"id":"` + string(id) + `","answer":"allow","scope":"project"}`,
		`{"id":"` + string(id) + `","answer":"session","grants":[{"surface":"bash","pattern":"make *"}],"for":"soon"}`,
	} {
		page.want(http.StatusBadRequest, "POST /api/answer", body)
	}
	page.want(http.StatusRequestEntityTooLarge, "POST /api/answer", `{"reason":"`+strings.Repeat("x", 1<<20)+`"}`)
	page.want(http.StatusBadRequest, "POST /api/arm", `{"session":"s1","for":"0"}`)
	page.want(http.StatusBadRequest, "POST /api/arm", `{}`)
	for _, query := range []string{"since=x", "until=99999999999999999", "outcome=fine", "search=" + strings.Repeat("x", 400)} {
		page.want(http.StatusBadRequest, "GET /api/timeline?"+query, "")
	}
	page.want(http.StatusOK, "GET /api/timeline?since=9&until=3&rule=none&zone=../nowhere", "")
	page.want(http.StatusNotFound, "GET /api/decisions/1", "")
	page.want(http.StatusBadRequest, "GET /api/ended?limit=-1", "")
	page.want(http.StatusBadRequest, "GET /api/summary", "")
	page.want(http.StatusNotFound, "GET /api/summary?session=local/none", "")
	if changes := s.Events(events.TypeDecisionMade, events.TypeYoloArmed); len(changes) > 0 {
		t.Errorf("got %s", changes[0].Line)
	}
}

func TestAnAuditorOnlyReads(t *testing.T) {
	s := newSite(t)
	audit := serve(s.as("carol", "--role", "auditor"), "--listen", "127.0.0.1:0")
	page := audit.signIn(audit.link)
	_, id := s.waiting("deploy --password=hunter2hunter2")
	if frame, _ := page.watch(`"cards"`); strings.Contains(frame, "hunter2") || !strings.Contains(frame, "deploy --password") {
		t.Errorf("got %s", frame)
	}
	for _, route := range controls {
		page.want(http.StatusForbidden, route, answerTo(id, "allow"))
	}
	s.awaitTerminals(0)
	s.OpenAsks(1)

	s.Run("creds", "revoke", "carol")
	if result := audit.process.Wait(); result.Exit == 0 || !strings.Contains(result.Stderr, "revoked") {
		t.Errorf("with its credentials revoked: %v", result)
	}
}

func TestAnOperatorForOnePrincipalSeesOnlyThatOne(t *testing.T) {
	s := newSite(t)
	s.as("build", "--role", "agent")
	s.Ask(s.Bash("s1", "ls local-folder"))
	theirs := s.With("AUTHORITY_CREDS=" + s.Dir + "/build.creds").Ask(s.Bash("s1", "ls build-folder"))
	_, id := s.waiting("make local-target")

	own := serve(s.as("dana", "--role", "operator", "--for", "build"), "--listen", "127.0.0.1:0")
	page := own.signIn(own.link)
	page.watch("build-folder")
	if frame, _ := page.watch(`"rights"`); strings.Contains(frame, "local-") || !strings.Contains(frame, "build/s1") {
		t.Errorf("got %s", frame)
	}
	if all := page.want(http.StatusOK, "GET /api/timeline", "").body; strings.Contains(all, "local-") {
		t.Errorf("got %s", all)
	}
	page.want(http.StatusOK, "GET /api/decisions/"+testbed.JSON(t, theirs.Seq), "")
	page.want(http.StatusOK, "GET /api/summary?session=build/s1", "")
	page.want(http.StatusNotFound, "GET /api/summary?session=local/s1", "")
	page.want(http.StatusNotFound, "POST /api/answer", answerTo(id, "allow"))
}
