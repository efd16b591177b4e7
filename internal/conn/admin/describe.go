package admin

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// GrantOf describes a grant.
func GrantOf(g *projection.Grant) Grant {
	return Grant{
		ID: g.ID, GrantPattern: g.GrantPattern, Scope: g.Scope, Principal: g.Owner, Session: g.Ref().Short(),
		Project: g.Project, By: g.By, AddedAt: g.AddedAt, ExpiresAt: g.ExpiresAt,
	}
}

// YoloOf describes the nearest window that covers a session.
func YoloOf(s *projection.State, ref events.SessionRef, now time.Time) Yolo {
	yolo := Yolo{MaxStrikes: s.Policy.Settings().MaxStrikes}
	line := s.Lineage(ref)
	windows := s.Covering(line, now)
	if len(windows) == 0 {
		last := s.LastDisarmed(line)
		yolo.EndedBy, yolo.EndedAt, yolo.Strikes = last.Cause, last.At, last.Strikes
		return yolo
	}
	w := *windows[0]
	yolo.Armed, yolo.Session, yolo.Strikes, yolo.ArmedBy, yolo.ArmedAt = true, w.Session.Short(), w.Strikes, w.ArmedBy, w.ArmedAt
	for _, covering := range windows {
		yolo.Also = append(yolo.Also, covering.Also...)
	}
	yolo.Also = slices.Compact(slices.Sorted(slices.Values(yolo.Also)))
	if !w.ExpiresAt.IsZero() {
		yolo.ExpiresAt = &w.ExpiresAt
	}
	return yolo
}

// SessionsOf describes the sessions that are p's to see, oldest first.
func SessionsOf(s *projection.State, p projection.Principal, now time.Time) []Session {
	sessions := []Session{}
	for ref, session := range s.Sessions {
		if !s.Lineage(ref).SeenBy(p) {
			continue
		}
		sessions = append(sessions, Session{
			Name: ref.Short(), ID: ref.ID, Principal: ref.Principal, Parent: session.Parent.Short(),
			Agent: session.Agent, Host: session.Host, Machine: session.Machine, Root: session.Root, Project: session.Project,
			OneCall: session.OneCall, Idle: session.Idle, OpenedAt: session.OpenedAt, LastAt: session.LastAt, Calls: session.Calls,
			Yolo: YoloOf(s, ref, now),
		})
	}
	slices.SortFunc(sessions, func(a, b Session) int { return cmp.Or(a.OpenedAt.Compare(b.OpenedAt), cmp.Compare(a.Name, b.Name)) })
	return sessions
}

// PrincipalOf describes a principal, but for when it was last seen.
func PrincipalOf(p projection.Principal) Principal {
	return Principal{
		Name: p.Name, Role: p.Role, For: p.For, DelegateOf: p.DelegateOf, AddedAt: p.AddedAt, AddedBy: p.AddedBy, ExpiresAt: p.ExpiresAt, Revoked: p.Revoked,
		Person: p.Person, LifeMS: p.LifeMS, Unattended: p.Unattended,
	}
}

// WithParents puts before the sessions a stand-in for each parent that is not among
// them, which has only its name. Without it a subagent would pass for a root.
func WithParents(sessions []Session) []Session {
	listed := map[protocol.SessionID]bool{"": true}
	for _, s := range sessions {
		listed[s.Name] = true
	}
	var parents []Session
	for _, s := range sessions {
		if !listed[s.Parent] {
			listed[s.Parent], parents = true, append(parents, Session{Name: s.Parent})
		}
	}
	return append(parents, sessions...)
}
