package undo

import (
	"context"
	"errors"

	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

// Work is what this machine's checkpoints say of a session.
type Work struct {
	// Changes has a report for each project that the session may have changed.
	Changes []*Report `json:"changes"`
	// Undo is the command that takes them back.
	Undo string `json:"undo,omitempty"`
}

// OfSession compares a session's start with its end. With an error it returns what it could learn.
func OfSession(ctx context.Context, dir home.Dir, session protocol.SessionID) (Work, error) {
	s := Work{Changes: []*Report{}}
	finder, faults := NewFinder(dir, "/")
	if faults != nil {
		return s, faults
	}
	for _, start := range finder.Starts(session) {
		report, err := start.Changes(ctx, Options{AsEnded: true})
		if err != nil {
			faults = errors.Join(faults, err)
		} else if s.Changes = append(s.Changes, report); len(report.Files) > 0 {
			s.Undo = "authority undo --session " + shellquote.Word(visible.Line(string(session)))
		}
	}
	return s, faults
}
