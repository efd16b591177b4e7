package web

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/agent-authority/authority/internal/audit/summary"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ui/undo"
	"github.com/agent-authority/authority/protocol"
)

// maxFiles bounds the files that a summary lists for a project.
const maxFiles = 200

// endedSession is a session as it is listed once it has ended. Ref is raw.
type endedSession struct {
	Ref     events.SessionRef `json:"ref"`
	Label   string            `json:"label"`
	Agent   string            `json:"agent"`
	Host    string            `json:"host"`
	Root    string            `json:"root"`
	Calls   int               `json:"calls"`
	EndedAt time.Time         `json:"ended_at"`
}

type endedList struct {
	Sessions []endedSession `json:"sessions"`
	More     bool           `json:"more"`
}

func (s *Server) ended(w http.ResponseWriter, r *http.Request) {
	limit, err := strconv.ParseUint(r.URL.Query().Get("limit"), 10, 31)
	if err != nil {
		refuse(w, http.StatusBadRequest, "limit: want a whole number")
		return
	}
	all := s.timeline.Ended()
	list := endedList{Sessions: []endedSession{}, More: len(all) > int(limit)}
	for _, e := range all[:min(len(all), int(limit))] {
		list.Sessions = append(list.Sessions, endedSession{
			events.SessionRef{Principal: e.Principal, ID: e.ID}, visible.Line(string(e.Name)),
			visible.Line(e.Agent), visible.Line(e.Host), visible.Line(e.Root), e.Calls, *e.EndedAt,
		})
	}
	reply(w, list, nil)
}

// summaryView is what `authority sessions ID` prints, ready to be laid out.
type summaryView struct {
	OpenedAt     time.Time        `json:"opened_at"`
	EndedAt      time.Time        `json:"ended_at,omitzero"`
	ExitStatus   *int             `json:"exit_status,omitempty"`
	Calls        int              `json:"calls"`
	Confined     int              `json:"confined"`
	Disarms      []summary.Disarm `json:"disarms,omitempty"`
	Held         tallies          `json:"held"`
	Denied       tallies          `json:"denied"`
	AutoApproved tallies          `json:"auto_approved"`
	Changes      []changes        `json:"changes,omitempty"`
	Undo         string           `json:"undo,omitempty"`
	// Problem says why some changes are not known.
	Problem string `json:"problem,omitempty"`
}

// tallies counts some things, and lists the first of them.
type tallies struct {
	Count  int     `json:"count"`
	Listed []tally `json:"listed,omitempty"`
}

type tally struct {
	Text  string `json:"text"`
	Note  string `json:"note"`
	Times int    `json:"times"`
}

// changes is what a session did to one project's files.
type changes struct {
	Root    string  `json:"root"`
	Files   tallies `json:"files"`
	Commits int     `json:"commits"`
}

func (s *Server) summary(w http.ResponseWriter, r *http.Request) {
	var ref events.SessionRef
	if err := ref.UnmarshalText([]byte(r.URL.Query().Get("session"))); err != nil || ref.IsZero() {
		refuse(w, http.StatusBadRequest, "session: want PRINCIPAL/ID")
		return
	}
	view, err := s.sumUp(r.Context(), ref)
	reply(w, view, err)
}

func (s *Server) sumUp(ctx context.Context, ref events.SessionRef) (summaryView, error) {
	sum, err := s.timeline.Summary(ctx, ref)
	if err != nil {
		return summaryView{}, err
	}
	view := summaryView{
		OpenedAt: sum.OpenedAt, EndedAt: sum.EndedAt, ExitStatus: sum.ExitStatus, Calls: sum.Calls, Confined: sum.Confined, Disarms: sum.Disarms,
		Held: talliesOf(sum.Held), Denied: talliesOf(sum.Denied), AutoApproved: talliesOf(sum.AutoApproved),
	}
	// Checkpoints are this machine's files and no part of the log, so narrower rights do not reach them.
	if s.you.Role != protocol.RoleOperator || s.you.For != "" {
		return view, nil
	}
	changed, err := undo.OfSession(ctx, s.config.Home, ref.Short())
	if view.Undo = changed.Undo; err != nil {
		view.Problem = visible.Line(fmt.Sprint("The changes are not known: ", err))
	}
	for _, report := range changed.Changes {
		files := tallies{Count: len(report.Files)}
		for _, file := range report.Files[:min(len(report.Files), maxFiles)] {
			files.Listed = append(files.Listed, tally{visible.Line(file.Path), string(file.How), 1})
		}
		view.Changes = append(view.Changes, changes{visible.Line(report.Root), files, len(report.Commits)})
	}
	return view, nil
}

func talliesOf(calls summary.Calls) tallies {
	t := tallies{Count: calls.Count}
	for _, call := range calls.Listed {
		note := ""
		if call.Held != nil {
			note = askview.Held(call.Held)
		} else if call.Resolution != "" {
			note = askview.Outcome(protocol.Decision{Result: protocol.Deny, Resolution: call.Resolution})
		}
		t.Listed = append(t.Listed, tally{visible.Line(call.Summary), note, call.Times})
	}
	return t
}
