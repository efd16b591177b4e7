package summary

import (
	"cmp"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
)

// Sessions lists the sessions of a log, ended or not. One that was opened again is listed once.
type Sessions struct {
	// All is in the order of their opening. A session of one call counts as a call of its parent.
	All   []*admin.Session
	byRef map[events.SessionRef]*admin.Session
	// above has the parent of each session of one call, until that is decided.
	above map[events.SessionRef]*admin.Session
}

// Add takes the log's next event.
func (l *Sessions) Add(e *events.Event) {
	if l.byRef == nil {
		l.byRef, l.above = map[events.SessionRef]*admin.Session{}, map[events.SessionRef]*admin.Session{}
	}
	for _, begun := range logview.Begun(e) {
		l.Add(&begun)
	}
	s := l.byRef[e.Ref()]
	if e.Type == events.TypeDecisionMade {
		s = cmp.Or(s, l.above[e.Ref()])
		delete(l.above, e.Ref())
	}
	if opened, is := e.Data.(events.SessionOpened); is && opened.OneCall {
		l.above[e.Ref()] = l.byRef[opened.Parent]
	} else if is {
		if s == nil {
			s = &admin.Session{Name: e.Ref().Short(), ID: e.Ref().ID, Principal: e.Ref().Principal, OpenedAt: e.At}
			l.All, l.byRef[e.Ref()] = append(l.All, s), s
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
