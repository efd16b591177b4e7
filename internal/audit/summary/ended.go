package summary

import (
	"cmp"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
)

// Sessions lists the sessions of a log, ended or not. One that was opened again is listed once.
type Sessions struct {
	// All is in the order of their opening. It leaves out the sessions of one call.
	All   []*admin.Session
	byRef map[events.SessionRef]*admin.Session
}

// Add takes the log's next event.
func (l *Sessions) Add(e *events.Event) {
	s := l.byRef[e.Ref()]
	if opened, is := e.Data.(events.SessionOpened); is && !opened.OneCall {
		if s == nil {
			s = &admin.Session{Name: e.Ref().Short(), ID: e.Ref().ID, Principal: e.Ref().Principal, OpenedAt: e.At}
			if l.All = append(l.All, s); l.byRef == nil {
				l.byRef = map[events.SessionRef]*admin.Session{}
			}
			l.byRef[e.Ref()] = s
		}
		s.Parent, s.Agent, s.Host, s.Machine = opened.Parent.Short(), cmp.Or(opened.Agent, s.Agent), cmp.Or(opened.Host, s.Host), cmp.Or(opened.Machine, s.Machine)
		s.Root, s.Project, s.LastAt, s.EndedAt = cmp.Or(opened.Root, s.Root), cmp.Or(opened.Project, s.Project), e.At, nil
	}
	switch {
	case s == nil:
	case e.Type == events.TypeDecisionMade:
		s.Calls, s.LastAt, s.Idle = s.Calls+1, e.At, false
	case e.Type == events.TypeSessionIdle:
		s.Idle = true
	case e.Type == events.TypeSessionClosed:
		s.EndedAt = new(e.At)
	case e.Type == events.TypeYoloArmed, e.Type == events.TypeYoloDisarmed:
		s.Yolo.Armed = e.Type == events.TypeYoloArmed
	}
}
