package web

import (
	"embed"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"slices"

	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/protocol"
)

//go:embed page
var page embed.FS

// routes has a GET only where nothing changes. The live stream is a POST, since
// it attaches a terminal.
func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.home)
	mux.HandleFunc("GET /sign-in", func(w http.ResponseWriter, _ *http.Request) { serveFile(w, http.StatusOK, "index.html") })
	mux.HandleFunc("GET /page/{file}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, http.StatusOK, r.PathValue("file")) })

	mux.HandleFunc("POST /api/sign-in", s.signIn)
	mux.HandleFunc("POST /api/sign-out", s.signedIn(s.signOut))
	mux.HandleFunc("POST /api/invite", s.signedIn(s.invite))

	mux.HandleFunc("POST /api/live", s.signedIn(s.stream))
	mux.HandleFunc("GET /api/timeline", s.signedIn(s.query))
	mux.HandleFunc("GET /api/decisions/{seq}", s.signedIn(s.explain))
	mux.HandleFunc("GET /api/ended", s.signedIn(s.ended))
	mux.HandleFunc("GET /api/summary", s.signedIn(s.summary))

	mux.HandleFunc("POST /api/answer", s.control(call(s.answer)))
	mux.HandleFunc("POST /api/check-grant", s.control(call(s.checkGrant)))
	mux.HandleFunc("POST /api/revoke", s.control(call(s.revoke)))
	mux.HandleFunc("POST /api/arm", s.control(call(s.arm)))
	mux.HandleFunc("POST /api/disarm", s.control(call(s.disarm)))
	return mux
}

// home sends the page with a refusal too. It holds no data, and says how to sign
// in; and a browser that came by another site's link has held its cookie back.
func (s *Server) home(w http.ResponseWriter, r *http.Request) {
	status := http.StatusUnauthorized
	if slices.ContainsFunc(r.CookiesNamed(s.cookieName()), func(c *http.Cookie) bool { return s.book.Knows(c.Value) }) {
		status = http.StatusOK
	}
	serveFile(w, status, "index.html")
}

// serveFile names the types itself: a machine's own table may have them wrong.
func serveFile(w http.ResponseWriter, status int, name string) {
	text, err := page.ReadFile("page/" + name)
	if err != nil {
		refuse(w, http.StatusNotFound, "there is no such file")
		return
	}
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(text) // the browser has gone
}

// decode reads a request's body, or refuses the request.
func decode[T any](w http.ResponseWriter, r *http.Request) (body T, ok bool) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&body)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		refuse(w, http.StatusRequestEntityTooLarge, "the request is over the limit of 1 MiB")
	} else if err != nil {
		refuse(w, http.StatusBadRequest, "reading the request: "+err.Error())
	}
	return body, err == nil
}

// reply sends result, or else err.
func reply[T any](w http.ResponseWriter, result T, err error) {
	if err == nil {
		writeJSON(w, http.StatusOK, result)
		return
	}
	status := http.StatusInternalServerError
	if failed, ok := errors.AsType[*protocol.Error](err); ok {
		if known, ok := map[protocol.ErrorCode]int{
			protocol.CodeInvalid: http.StatusBadRequest, protocol.CodeRefused: http.StatusForbidden, protocol.CodeNotFound: http.StatusNotFound,
			protocol.CodeConflict: http.StatusConflict, protocol.CodeUnavailable: http.StatusServiceUnavailable,
		}[failed.Code]; ok {
			status = known
		}
	}
	refuse(w, status, err.Error())
}

func refuse(w http.ResponseWriter, status int, why string) {
	writeJSON(w, status, map[string]string{"error": visible.Line(why)})
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = jsonout.WriteLine(w, value) // the browser has gone
}
