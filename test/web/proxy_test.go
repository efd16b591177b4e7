package web_test

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
	"github.com/agent-authority/authority/test/testport"
)

// proxy is a reverse proxy with TLS, in front of a port on loopback.
type proxy struct {
	url, behind string
	// passesHost sends the browser's Host on, in place of the listening address.
	passesHost atomic.Bool
	// meddler, if set, takes the next answer in place of the proxy.
	meddler atomic.Pointer[meddler]
	// stream holds back the live stream while it is locked.
	stream sync.Mutex
}

type meddler func(w http.ResponseWriter, r *http.Request, forward http.Handler)

type gatedBody struct {
	io.ReadCloser
	gate *sync.Mutex
}

func (b gatedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	b.gate.Lock()
	defer b.gate.Unlock()
	return n, err
}

func newProxy(t *testing.T) *proxy {
	x := &proxy{behind: testport.Keep(t)}
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: x.behind})
			if r.SetXForwarded(); x.passesHost.Load() {
				r.Out.Host = r.In.Host
			}
		},
		ModifyResponse: func(r *http.Response) error {
			if r.Request.URL.Path == "/api/live" {
				r.Body = gatedBody{r.Body, &x.stream}
			}
			return nil
		},
		Transport: &http.Transport{}, ErrorLog: log.New(io.Discard, "", 0),
	}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/answer" {
			if meddle := x.meddler.Swap(nil); meddle != nil {
				(*meddle)(w, r, forward)
				return
			}
		}
		forward.ServeHTTP(w, r)
	}))
	front.EnableHTTP2, front.Config.ErrorLog = true, forward.ErrorLog
	front.StartTLS()
	t.Cleanup(func() {
		x.stream.TryLock() // a test may fail while it holds the stream
		x.stream.Unlock()
		front.Close()
	})
	x.url = front.URL
	return x
}

func (x *proxy) onNextAnswer(meddle meddler) { x.meddler.Store(&meddle) }

func newProxiedSite(t *testing.T) (*site, *proxy) {
	t.Helper()
	t.Parallel()
	x := newProxy(t)
	return serve(testbed.Serving(t, policy), "--listen", x.behind, "--public-url", x.url), x
}

type notification struct{ Detail, URL string }

// notifying starts an authority with a webhook. next waits for a notification.
func notifying(t *testing.T, env ...string) (_ *testbed.Bed, next func() notification) {
	heard := make(chan notification, 8)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var n notification
		if json.NewDecoder(r.Body).Decode(&n) == nil {
			heard <- n
		}
	}))
	t.Cleanup(hook.Close)
	b := testbed.New(t).With(append(env, "AUTHORITY_NOTIFY_WEBHOOK_URL="+hook.URL, "AUTHORITY_NOTIFY_DESKTOP_ENABLED=no")...)
	b.Write(b.Home.Policy(), policy)
	b.Serve()
	return b, func() (n notification) {
		select {
		case n = <-heard:
		case <-time.After(testbed.WaitLimit):
			t.Fatal("no notification came")
		}
		return n
	}
}

func TestANotificationsLinkLeadsThroughAProxyAndASignInToItsAsk(t *testing.T) {
	t.Parallel()
	x := newProxy(t)
	x.passesHost.Store(true)
	b, next := notifying(t, "AUTHORITY_WEB_PUBLIC_URL="+x.url)
	s := serve(b, "--listen", x.behind)
	s.waiting("make first")
	next()
	in := s.Bash("s2", "make second")
	in.Wait = true
	second, link := s.Asking(in), next().URL
	if !strings.HasPrefix(link, x.url+"/#ask=") {
		t.Fatalf("got the link %s", link)
	}

	followed := open(t, link)
	followed.sees("authority web link")
	signedIn := followed.beside(s.newLink())
	signedIn.reads("make second")
	followed.reads("make second")
	signedIn.close()
	followed.press("Allow once")
	wantEnd(t, second, protocol.UserApproved)
	followed.reads("make first")
}
