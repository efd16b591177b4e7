package web

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// call makes a handler of a function from a request's body to its result.
func call[B, R any](do func(context.Context, B) (R, error)) handler {
	return func(w http.ResponseWriter, r request) {
		if body, ok := decode[B](w, r.Request); ok {
			result, err := do(r.Context(), body)
			reply(w, result, err)
		}
	}
}

type answerRequest struct {
	ID     protocol.IntentID       `json:"id"`
	Choice protocol.Choice         `json:"answer"`
	Reason string                  `json:"reason"`
	Grants []protocol.GrantPattern `json:"grants"`
	For    span                    `json:"for"`
}

type answerResult struct {
	Result protocol.Action `json:"result"`
	Words  string          `json:"words"`
	// Counted is false if the call ended some other way than the answer said.
	Counted bool `json:"counted"`
}

// answer takes only a whole id and named patterns, so that what is allowed and
// granted is what was on the screen.
func (s *Server) answer(ctx context.Context, a answerRequest) (answerResult, error) {
	lasts, err := a.For.parse()
	switch {
	case err != nil:
		return answerResult{}, err
	case !projection.ValidID(a.ID):
		return answerResult{}, fail.Invalid("an answer needs the whole id of its ask")
	case len(a.Grants) == 0 && a.Choice != protocol.ChoiceAllow && a.Choice != protocol.ChoiceDeny:
		return answerResult{}, fail.Invalid("a grant needs at least one pattern")
	}
	d, err := s.config.Answers.Answer(ctx, protocol.Answer{
		ID: a.ID, Choice: a.Choice, Reason: a.Reason, Grants: a.Grants, GrantForMS: admin.Milliseconds(lasts),
	})
	return answerResult{d.Result, askview.Outcome(d), d.Result == protocol.Allow || d.Resolution == protocol.UserDenied}, err
}

func (s *Server) revoke(ctx context.Context, r admin.Revoke) (protocol.Done, error) {
	_, err := s.config.Service.Revoke(ctx, r.ID)
	return protocol.Done{}, err
}

type yoloRequest struct {
	Session protocol.SessionID `json:"session"`
	For     span               `json:"for"`
}

func (s *Server) arm(ctx context.Context, r yoloRequest) (admin.Yolo, error) {
	lasts, err := r.For.parse()
	if err != nil {
		return admin.Yolo{}, err
	}
	return s.config.Service.Arm(ctx, r.Session, lasts)
}

func (s *Server) disarm(ctx context.Context, r yoloRequest) (admin.Yolo, error) {
	return s.config.Service.Disarm(ctx, r.Session)
}

// span is a length of time as a person types it, or empty for no limit.
type span string

func (s span) parse() (time.Duration, error) {
	if strings.TrimSpace(string(s)) == "" {
		return 0, nil
	}
	lasts, err := duration.Parse(string(s))
	if err != nil {
		return 0, fail.Invalid("%v", err)
	}
	return lasts, nil
}
