package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/ui/web/signin"
	"github.com/agent-authority/authority/protocol"
)

const (
	// maxBodyBytes is room for the most patterns that one answer may grant.
	maxBodyBytes = 1 << 20
	// keyHeader carries signin.Secrets.Key.
	keyHeader = "Authority-Key"

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

// checked lets through only requests that name this server, and that no other
// site has made.
func (s *Server) checked(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
			"Referrer-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		switch {
		case !s.knowsHost(r.Host):
			refuse(w, http.StatusForbidden, fmt.Sprintf("this server is not called %.80q; behind a tunnel or proxy, start it with --public-url", r.Host))
		case !s.fromOurPage(r):
			refuse(w, http.StatusForbidden, "only this server's own page may make this request; behind a tunnel or proxy, check --public-url")
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
			next.ServeHTTP(w, r)
		}
	})
}

// knowsHost keeps out a site that has pointed its own name at this address.
func (s *Server) knowsHost(host string) bool {
	host = strings.ToLower(host)
	return slices.Contains(s.endpoint.origins, "http://"+strings.TrimSuffix(host, ":80")) ||
		slices.Contains(s.endpoint.origins, "https://"+strings.TrimSuffix(host, ":443"))
}

// fromOurPage also passes a link followed from elsewhere, such as a
// notification's, which loads only the empty page.
func (s *Server) fromOurPage(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" || r.Method != http.MethodGet && r.Method != http.MethodHead {
		return slices.Contains(s.endpoint.origins, origin)
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return site == "" || site == "none" || site == "same-origin" ||
		r.Header.Get("Sec-Fetch-Dest") == "document" && !strings.HasPrefix(r.URL.Path, "/api/")
}

// cookieName has the port in it, since cookies do not tell ports apart.
func (s *Server) cookieName() string { return "authority-" + s.endpoint.port }

func (s *Server) isSignedIn(r *http.Request) bool {
	return slices.ContainsFunc(r.CookiesNamed(s.cookieName()), func(cookie *http.Cookie) bool {
		return s.book.Admits(signin.Secrets{Cookie: cookie.Value, Key: r.Header.Get(keyHeader)})
	})
}

func (s *Server) signedIn(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.isSignedIn(r) {
			next(w, r)
			return
		}
		refuse(w, http.StatusUnauthorized, "not signed in; open a link from `authority web`")
	}
}

// control is signedIn for a request that changes the authority.
func (s *Server) control(next http.HandlerFunc) http.HandlerFunc {
	return s.signedIn(func(w http.ResponseWriter, r *http.Request) {
		if s.you.Role != protocol.RoleOperator {
			refuse(w, http.StatusForbidden, "an auditor may only read")
			return
		}
		defer s.board.Nudge()
		next(w, r)
	})
}
