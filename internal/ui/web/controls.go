package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ui/web/timeline"
	"github.com/agent-authority/authority/protocol"
)

// call makes a handler of a function from a request's body to its result.
func call[B, R any](do func(context.Context, B) (R, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, ok := decode[B](w, r); ok {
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

// answer takes only a whole id and named patterns, so that what is allowed and
// granted is what was on the screen.
func (s *Server) answer(ctx context.Context, a answerRequest) (timeline.Ending, error) {
	lasts, err := a.For.parse()
	switch {
	case err != nil:
		return timeline.Ending{}, err
	case !projection.ValidID(a.ID):
		return timeline.Ending{}, fail.Invalid("an answer needs the whole id of its ask")
	case len(a.Grants) == 0 && a.Choice != protocol.ChoiceAllow && a.Choice != protocol.ChoiceDeny:
		return timeline.Ending{}, fail.Invalid("a grant needs at least one pattern")
	}
	d, err := s.config.Answers.Answer(ctx, protocol.Answer{
		ID: a.ID, Choice: a.Choice, Reason: a.Reason, Grants: a.Grants, GrantForMS: admin.Milliseconds(lasts),
	})
	// The page takes a conflict to mean that the ask has ended, and says how.
	if failed, ok := errors.AsType[*protocol.Error](err); ok && failed.Code == protocol.CodeConflict && s.isOpen(ctx, a.ID) {
		err = fail.Refused("%v", err)
	}
	return timeline.EndingOf(d), err
}

func (s *Server) isOpen(ctx context.Context, id protocol.IntentID) bool {
	asks, _ := s.config.Service.Asks(ctx) // the page soon hears of an authority that is away
	return slices.ContainsFunc(asks, func(ask protocol.OpenAsk) bool { return ask.ID == id })
}

// checkGrant returns the warnings about an answer's patterns, and changes nothing.
func (s *Server) checkGrant(_ context.Context, a answerRequest) ([]string, error) {
	warnings := []string{}
	if ask, shown := s.board.Ask(a.ID); shown {
		warnings = append(warnings, askview.GrantWarnings(ask, a.Grants)...)
	}
	return warnings, nil
}

// revoke returns whom the grants with the same pattern still cover.
func (s *Server) revoke(ctx context.Context, r admin.Revoke) ([]string, error) {
	revoked, err := s.config.Service.Revoke(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	covered := []string{}
	left, _ := s.config.Service.GrantsLike(ctx, revoked) // it is revoked, whatever becomes of this
	for _, g := range left {
		covered = append(covered, askview.Grantee(g))
	}
	return covered, nil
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
