package timeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/agent-authority/authority/internal/audit/summary"
	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// maxDepth stops a walk up the parents: a line that was not verified could hold a cycle.
const maxDepth = 1000

// sessions keeps what the log has said of each session, ended or not.
type sessions struct {
	list  summary.Sessions
	known map[events.SessionRef]*session
	// closings counts the times that one has ended.
	closings int
}

type session struct {
	caller
	parent events.SessionRef
	root   string
	// first and last bound the events of its tree, and calls counts its tree's decisions.
	first, last events.Seq
	calls       int
}

// caller is who made a call.
type caller struct {
	ref                  events.SessionRef
	agent, host, machine string
}

func (l *sessions) of(ref events.SessionRef) *session {
	if l.known[ref] == nil {
		l.known[ref] = &session{caller: caller{ref: ref}}
	}
	return l.known[ref]
}

// summed reports whether a summary looks at such an event.
func summed(t events.Type) bool {
	return t == events.TypeSessionOpened || t == events.TypeSessionClosed || t == events.TypeYoloDisarmed || t == events.TypeDecisionMade
}

func (l *sessions) add(e *events.Event) {
	if l.list.Add(e); !summed(e.Type) {
		return
	}
	s := l.of(e.Ref())
	switch data := e.Data.(type) {
	case events.SessionOpened:
		s.caller, s.parent, s.root = caller{e.Ref(), data.Agent, data.Host, data.Machine}, data.Parent, data.Root
	case events.SessionClosed:
		l.closings++
	}
	first := cmp.Or(s.first, e.Seq)
	for range maxDepth {
		if s.first, s.last = min(cmp.Or(s.first, first), first), e.Seq; e.Type == events.TypeDecisionMade {
			s.calls++
		}
		if s.parent.IsZero() {
			return
		}
		s = l.of(s.parent)
	}
}

// Ended returns the sessions that have ended, the latest first, each with the calls
// of its whole tree. One that lies below another of them is left to that one's summary.
func (t *Timeline) Ended() (ended []admin.Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	names := map[protocol.SessionID]bool{}
	for _, s := range t.index.sessions.list.All {
		if s.EndedAt != nil {
			names[s.Name], ended = true, append(ended, *s)
			ended[len(ended)-1].Calls = t.index.sessions.of(events.SessionRef{Principal: s.Principal, ID: s.ID}).calls
		}
	}
	ended = slices.DeleteFunc(ended, func(s admin.Session) bool { return names[s.Parent] })
	slices.SortStableFunc(ended, func(a, b admin.Session) int { return b.EndedAt.Compare(*a.EndedAt) })
	return ended
}

// Summary sums up a session from its stretch of the log. Its texts are raw.
func (t *Timeline) Summary(ctx context.Context, ref events.SessionRef) (*summary.Summary, error) {
	var s session
	t.mu.Lock()
	if known := t.index.sessions.known[ref]; known != nil {
		s = *known
	}
	t.mu.Unlock()
	sum := summary.Of(protocol.SessionID(ref.String()))
	err := t.read(ctx, s.first, s.last, func(line []byte) error {
		e, err := events.DecodeEnvelope(line)
		if err == nil && summed(e.Type) {
			if err = e.DecodeData(); err == nil {
				sum.Add(&e)
			}
		}
		return err
	})
	if err == nil && sum.OpenedAt.IsZero() {
		err = fail.NotFound("the log has no session %.80q", ref.Short())
	}
	return sum, err
}
