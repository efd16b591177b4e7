package live

import (
	"reflect"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/ui/web/timeline"
	"github.com/agent-authority/authority/protocol"
)

// picture is all that a page shows live. It is never changed.
// page/types.js mirrors its parts.
type picture struct {
	standing standing
	queue    queue
	cards    []*card
	rights   rights
}

// standing says who looks, and how the authority and its log are doing.
type standing struct {
	Name protocol.Principal `json:"name"`
	Role protocol.Role      `json:"role"`
	For  protocol.Principal `json:"for,omitempty"`
	// Away says why the rest of the picture is only the last known.
	Away     string            `json:"away,omitempty"`
	Problems []string          `json:"problems,omitempty"`
	Log      timeline.Progress `json:"log"`
	Recent   []timeline.Entry  `json:"recent"`
}

// queue lists the open asks, oldest first, and says how the latest ones ended.
type queue struct {
	Open  []inboxEntry                          `json:"open"`
	Ended map[protocol.IntentID]timeline.Ending `json:"ended"`
}

type inboxEntry struct {
	ID protocol.IntentID `json:"id"`
	// Here is false for an ask that a link or a nearer terminal holds.
	Here bool `json:"here"`
}

// card is an ask, ready to be laid out.
type card struct {
	ID protocol.IntentID `json:"id"`
	askview.View
	// Does takes the place of the view's.
	Does      []askview.Effect `json:"does,omitempty"`
	Project   string           `json:"project"`
	ExpiresAt time.Time        `json:"expires_at"`
	Suggested []suggestion     `json:"suggested"`

	ask protocol.OpenAsk
}

// suggestion has a pattern as it is granted, and as it is shown.
type suggestion struct {
	Grant   protocol.GrantPattern `json:"grant"`
	Surface string                `json:"surface"`
	Pattern string                `json:"pattern"`
}

// of returns the card of ask: c itself, which may be nil, if that is it still.
func (c *card) of(ask protocol.OpenAsk, project string, role protocol.Role) *card {
	if project = visible.Line(project); c != nil && c.Project == project && reflect.DeepEqual(c.ask, ask) {
		return c
	}
	c = &card{ID: ask.ID, View: askview.Of(ask), Project: project, ExpiresAt: ask.ExpiresAt, Suggested: []suggestion{}, ask: ask}
	c.Does = askview.Stakes{Effects: ask.Effects, Root: ask.Root, Home: ask.Home, Undo: ask.Undo}.Weigh(askview.ListedEffects)
	if role != protocol.RoleOperator {
		c.Warnings = append(c.Warnings, "This is the log's copy, without secrets or file contents.")
		return c
	}
	for _, p := range askview.Suggested(ask) {
		c.Suggested = append(c.Suggested, suggestion{p, visible.Line(string(p.Surface)), visible.Line(p.Pattern)})
	}
	return c
}

// rights is the sessions and what they have been given. A session's Name is
// for requests, and never shown.
type rights struct {
	Sessions []session `json:"sessions"`
	Grants   []grant   `json:"grants"`
}

type session struct {
	Name    protocol.SessionID `json:"name"`
	Parent  protocol.SessionID `json:"parent,omitempty"`
	Label   string             `json:"label"`
	Agent   string             `json:"agent"`
	Host    string             `json:"host"`
	Machine string             `json:"machine"`
	Root    string             `json:"root"`
	Idle    bool               `json:"idle"`
	Calls   int                `json:"calls"`
	LastAt  time.Time          `json:"last_at,omitzero"`
	Yolo    admin.Yolo         `json:"yolo"`
	// YoloFrom labels the session that was armed.
	YoloFrom string `json:"yolo_from"`
}

type grant struct {
	ID        string             `json:"id"`
	Covers    string             `json:"covers"`
	Scope     protocol.Scope     `json:"scope"`
	Session   protocol.SessionID `json:"session,omitempty"`
	For       string             `json:"for"`
	By        protocol.Principal `json:"by"`
	ExpiresAt time.Time          `json:"expires_at,omitzero"`
}

func rightsOf(h holdings, windows []timeline.Window) rights {
	r := rights{Sessions: []session{}, Grants: []grant{}}
	listed := slices.DeleteFunc(slices.Concat(unseen(h.sessions, windows), h.sessions), func(s admin.Session) bool {
		return s.OneCall && s.Yolo.Session != s.Name
	})
	for _, s := range admin.WithParents(listed) {
		r.Sessions = append(r.Sessions, session{
			Name: s.Name, Parent: s.Parent, Label: visible.Line(string(s.Name)),
			Agent: visible.Line(s.Agent), Host: visible.Line(s.Host), Machine: visible.Line(s.Machine), Root: visible.Line(s.Root),
			Idle: s.Idle, Calls: s.Calls, LastAt: s.LastAt, Yolo: s.Yolo, YoloFrom: visible.Line(string(s.Yolo.Session)),
		})
	}
	for _, g := range h.grants {
		r.Grants = append(r.Grants, grant{string(g.ID), askview.Pattern(g.GrantPattern), g.Scope, g.Session, askview.Grantee(g), g.By, g.ExpiresAt})
	}
	return r
}

// unseen stands in for the sessions that were armed before their first call. The
// service does not list them, but no window may be out of sight.
func unseen(listed []admin.Session, windows []timeline.Window) (sessions []admin.Session) {
	for _, w := range windows {
		name := w.Armed.Ref().Short()
		if slices.ContainsFunc(listed, func(s admin.Session) bool { return s.Name == name }) {
			continue
		}
		yolo := admin.Yolo{Armed: true, Session: name, ArmedBy: w.Armed.Principal, ArmedAt: w.Armed.At}
		if !w.ExpiresAt.IsZero() {
			yolo.ExpiresAt = &w.ExpiresAt
		}
		sessions = append(sessions, admin.Session{Name: name, Yolo: yolo})
	}
	return sessions
}
