package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/ui/web/live"
)

const (
	// streamLife makes a page prove that it is still there, by asking again. A
	// sleeping phone's connection can look open for hours, and would hold asks.
	streamLife = time.Minute
	// signInCheck is how soon a stream ends after its sign-in, which another process may end.
	signInCheck = 250 * time.Millisecond
	// writeWaitLimit is how long a page may leave a frame unread.
	writeWaitLimit = 20 * time.Second
)

// stream sends server-sent events, which proxies know not to hold back.
func (s *Server) stream(w http.ResponseWriter, r *http.Request) {
	ctx, stop := context.WithTimeout(r.Context(), streamLife)
	defer stop()
	go func() {
		for wait.For(ctx, signInCheck) {
			if !s.isSignedIn(r) {
				stop()
			}
		}
	}()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	s.board.Feed(ctx, func(frame live.Frame) error {
		if !s.isSignedIn(r) {
			return context.Canceled
		}
		text, err := jsonout.Marshal(frame)
		if err != nil {
			return err
		}
		if err := control.SetWriteDeadline(time.Now().Add(writeWaitLimit)); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "data: %s\n\n", text); err != nil {
			return err
		}
		return control.Flush()
	})
}
