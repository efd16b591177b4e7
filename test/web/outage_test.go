package web_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"

	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

func TestAnAnswerToAStalledAuthorityIsWithdrawn(t *testing.T) {
	s, x := newProxiedSite(t)
	p := s.page()
	first, _ := s.waiting("make first")
	s.Asking(s.Bash("s1", "make second"))
	p.sees("Also waiting (1)")
	withdrawn := make(chan struct{})
	x.onNextAnswer(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		defer close(withdrawn)
		s.Server.Freeze()
		forward.ServeHTTP(w, r)
	})
	p.press("Allow once")
	p.press("make second")
	p.reads("make second")
	p.sees("Offline")
	p.sees("It has stopped answering")
	p.press("make first")
	p.reads("Your answer has had no reply")

	awaitClosed(t, "the answer is withdrawn", withdrawn)
	s.Server.Signal(syscall.SIGCONT)
	p.press("Deny")
	wantEnd(t, first, protocol.UserDenied)
	p.sees("Denied: make first")
}

func TestAnAnswerIsReportedAsItEnded(t *testing.T) {
	s, x := newProxiedSite(t)
	p := s.page()

	// Only the reply is lost.
	shim, _ := s.waiting("make lost")
	x.onNextAnswer(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		x.stream.Lock()
		forward.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	})
	p.press("Allow once")
	p.reads("Your answer has had no reply")
	x.stream.Unlock()
	p.sees("Allowed once: make lost")
	wantEnd(t, shim, protocol.UserApproved)

	// Another answer comes first.
	_, id := s.waiting("make raced")
	x.onNextAnswer(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		x.stream.Lock()
		s.Try("deny", string(id))
		forward.ServeHTTP(w, r)
	})
	p.press("Allow once")
	p.until(`document.querySelector("article")?.innerText.includes("This ask has ended") || ` + p.showing("came too late"))
	x.stream.Unlock()
	p.sees("Your answer came too late")
	if evaluate[bool](p, p.showing(string(id))) {
		t.Error("the authority's own error is shown")
	}
	p.sees("Nothing is waiting")

	// Cancel withdraws a grant that is on its way, and says so if it came too late for that.
	shim, _ = s.waiting("make cancelled")
	for _, arrives := range []bool{false, true} {
		held, dropped := make(chan struct{}), make(chan struct{})
		x.onNextAnswer(func(_ http.ResponseWriter, r *http.Request, forward http.Handler) {
			if x.stream.Lock(); arrives {
				forward.ServeHTTP(httptest.NewRecorder(), r)
			}
			_, _ = io.Copy(io.Discard, r.Body)
			close(held)
			<-r.Context().Done()
			close(dropped)
		})
		p.press("Allow and grant…")
		p.press("Grant")
		awaitClosed(t, "the grant is sent", held)
		p.press("Cancel")
		p.sees("Cancelled.")
		awaitClosed(t, "the grant is withdrawn", dropped)
		x.stream.Unlock()
	}
	p.sees("Allowed and granted, though you cancelled")
	wantEnd(t, shim, protocol.UserApprovedForSession)
}

func awaitClosed(t *testing.T, what string, c <-chan struct{}) {
	t.Helper()
	testbed.Eventually(t, what, func() bool {
		select {
		case <-c:
			return true
		default:
			return false
		}
	})
}
