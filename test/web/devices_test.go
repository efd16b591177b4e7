package web_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-authority/authority/test/testbed"
	"github.com/agent-authority/authority/test/testport"
)

func (s *site) newLink() string {
	s.T.Helper()
	for line := range strings.Lines(s.Run("web", "link", "--json")) {
		if link := testbed.Parse[struct{ URL string }](s.T, line).URL; strings.HasPrefix(link, s.origin+"/") {
			return link
		}
	}
	s.T.Fatalf("no link is for %s", s.origin)
	return ""
}

func TestASecondDeviceAndSigningOutOfEveryInbox(t *testing.T) {
	s := newSite(t)
	other, stopped := serve(s.Bed, "--listen", "127.0.0.1:0"), serve(s.Bed, "--listen", testport.Keep(t))
	tablet, unused := stopped.signIn(stopped.link), other.newLink()
	stopped.process.Kill()
	laptop, desktop := s.page(), other.page()
	open(t, s.link).sees("has been used, or has expired")

	laptop.press("Devices")
	laptop.press("Sign in another device")
	laptop.until(`document.querySelector(".qr")`)
	phone := open(t, evaluate[string](laptop, `document.querySelector("dialog input").value`))
	phone.sees("Nothing is waiting")
	laptop.press("Sign out everywhere")
	for _, p := range []*tab{phone, laptop, desktop} {
		p.sees("This browser is not signed in")
	}
	other.stranger().want(http.StatusUnauthorized, "POST /api/sign-in", tokenOf(unused))
	other.signIn(other.newLink()).want(http.StatusOK, "GET /api/timeline", "")
	stopped.restart(s.Bed)
	tablet.want(http.StatusUnauthorized, "GET /api/timeline", "")
}

func TestSigningOutEndsATabFromAnEarlierSignIn(t *testing.T) {
	s := newSite(t)
	older := s.page()
	newer := older.beside(s.newLink())
	newer.press("Devices")
	newer.press("Sign out")
	newer.sees("This browser is not signed in")
	s.waiting("make unseen")
	older.until(older.showing("This browser is not signed in") + " || " + older.showing("make unseen"))
	if evaluate[bool](older, older.showing("make unseen")) {
		t.Error("the older tab went on reading")
	}
}

func TestANewLinkIsOnlyForARunningInboxWithTheSameRights(t *testing.T) {
	s := newSite(t)
	link := s.newLink()
	s.signIn(link)
	s.stranger().want(http.StatusUnauthorized, "POST /api/sign-in", tokenOf(link))
	auditor := s.as("carol", "--role", "auditor").Try("web", "link")
	s.process.Kill()
	for _, result := range []testbed.Result{auditor, s.Try("web", "link")} {
		if result.Exit == 0 || !strings.Contains(result.Stderr, "no inbox runs") {
			t.Errorf("got %v", result)
		}
	}
	if left, _ := filepath.Glob(s.Home.Path("web-serving-*")); left != nil {
		t.Errorf("the killed inbox left %v", left)
	}
}
