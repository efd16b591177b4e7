package web_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

func TestAnUnsafeStartIsRefused(t *testing.T) {
	s := newSite(t)
	for flags, want := range map[string]string{
		"--listen 0.0.0.0:0":                      "needs TLS",
		"--listen :0":                             "needs TLS",
		"--listen nowhere":                        "not a host and port",
		"--listen " + s.host():                    "choose another address",
		"--tls-cert cert.pem":                     "go together",
		"--tls-cert cert.pem --tls-key key.pem":   "cert.pem",
		"--public-url http://inbox.example":       "want https://",
		"--public-url inbox.example":              "want a full address",
		"--public-url https://inbox.example/mine": "under a path",
	} {
		if result := s.Try(append([]string{"web"}, strings.Fields(flags)...)...); result.Exit == 0 || !strings.Contains(result.Stderr, want) {
			t.Errorf("web %s: want %q, got %v", flags, want, result)
		}
	}
	if result := s.as("build", "--role", "agent").Try("web"); result.Exit == 0 || !strings.Contains(result.Stderr, "has the role agent") {
		t.Errorf("as an agent: %v", result)
	}
}

func TestTwoStartWithNoFlags(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, policy)
	first, second := serve(b), serve(b)
	if one, other := first.signIn(first.link), second.signIn(second.link); one.cookie.Name == other.cookie.Name {
		t.Errorf("both use the cookie %s", one.cookie.Name)
	}
	second.process.Signal(syscall.SIGTERM)
	if result := second.process.Wait(); result.Exit != 0 || strings.Count(result.Stdout, "\n") != 1 {
		t.Errorf("got %v", result)
	}
}

func TestOverTLS(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, policy)
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	b.Write(b.Dir+"/cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	b.Write(b.Dir+"/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	s := serve(b, "--listen", "127.0.0.1:0", "--tls-cert", b.Dir+"/cert.pem", "--tls-key", b.Dir+"/key.pem")
	if !strings.HasPrefix(s.link, "https://127.0.0.1:") {
		t.Fatalf("got the link %s", s.link)
	}
	s.client = lender.Client()
	page := s.signIn(s.link)
	if page.watch("standing"); !page.cookie.Secure {
		t.Errorf("got the cookie %v", page.cookie)
	}
}

func TestBehindAProxy(t *testing.T) {
	direct := newSite(t)
	s := direct.restart(direct.With("AUTHORITY_WEB_PUBLIC_URL=https://Inbox.example:443/"))
	if s.origin != "https://inbox.example" {
		t.Fatalf("got the link %s", s.link)
	}
	s.address = direct.address // the test stands where the proxy would
	page := s.signIn(s.link)
	page.host = "inbox.example"
	if page.watch("standing"); !page.cookie.Secure {
		t.Errorf("got the cookie %v", page.cookie)
	}
}

func TestASignInOutlastsARestartButNotItsRights(t *testing.T) {
	first := newSite(t)
	auditor := first.restart(first.as("carol", "--role", "auditor"))
	kept := auditor.signIn(auditor.link)
	ended := auditor.signIn(kept.invite())
	ended.want(http.StatusOK, "POST /api/sign-out", `{}`)

	again := auditor.restart(auditor.Bed)
	kept.want(http.StatusOK, "GET /api/timeline", "")
	ended.want(http.StatusUnauthorized, "GET /api/timeline", "")

	again.restart(first.Bed)
	kept.want(http.StatusUnauthorized, "GET /api/timeline", "")
}

func TestAsksMoveOnWhenTheLastPageCloses(t *testing.T) {
	s := newSite(t)
	in := s.Bash("s1", "make deploy")
	in.CanPrompt = true
	page := s.signIn(s.link)
	if d := s.Ask(in); d.Resolution != protocol.HostPrompt {
		t.Fatalf("with no page open: %+v", d)
	}
	_, one := page.watch("standing")
	shim := s.Asking(in)
	_, other := page.watch(`"here":true`)
	s.awaitTerminals(1)
	one.Close()
	other.Close()
	if d := shim.Decision(); d.Resolution != protocol.HostPrompt {
		t.Errorf("once they closed: %+v", d)
	}
}

func TestANotificationLinksToItsAsk(t *testing.T) {
	t.Parallel()
	b, next := notifying(t)
	s := serve(b, "--listen", "127.0.0.1:0")
	_, id := s.waiting("make deploy")
	if n, want := next(), s.origin+"/#ask="+string(id); n.URL != want || !strings.HasSuffix(n.Detail, want) {
		t.Errorf("want a link to %s, got %+v", want, n)
	}
}
