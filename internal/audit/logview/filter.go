// Package logview chooses events of the log, and puts them into words.
package logview

import (
	"fmt"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Filter chooses events. The zero value chooses all.
type Filter struct {
	// Since is the first moment chosen, and Until the first that is not.
	Since, Until time.Time
	// Session is an id, of any principal's, or PRINCIPAL/ID. Its descendants
	// are chosen with it.
	Session protocol.SessionID
	// Principal chooses what that principal did, and what happened in its sessions.
	Principal protocol.Principal

	// parents holds the parent of each open session that has one.
	parents map[events.SessionRef]events.SessionRef
}

// Match reports whether e is chosen. It learns the session tree as it goes, so
// it must be given every event, in order. It decodes the data that it needs.
func (f *Filter) Match(e *events.Event) bool {
	inSession := f.Session == "" || f.inSession(e)
	return inSession && f.During(e.At) && (f.Principal == "" || e.Principal == f.Principal || e.Owner == f.Principal)
}

// During reports whether a moment lies between Since and Until.
func (f *Filter) During(at time.Time) bool {
	return !at.Before(f.Since) && (f.Until.IsZero() || at.Before(f.Until))
}

func (f *Filter) inSession(e *events.Event) bool {
	ref := e.Ref()
	switch e.Type {
	case events.TypeSessionOpened, events.TypeLogStart:
		f.adopt(e)
	case events.TypeSessionClosed:
		defer delete(f.parents, ref)
	}
	// A line that was not verified could hold a cycle.
	for range len(f.parents) + 1 {
		if ref.IsZero() {
			break
		}
		if ref.ID == f.Session || ref.String() == string(f.Session) {
			return true
		}
		ref = f.parents[ref]
	}
	return false
}

func (f *Filter) adopt(e *events.Event) {
	if e.Data == nil && e.DecodeData() != nil {
		return
	}
	for _, begun := range Begun(e) {
		f.adopt(&begun)
	}
	if opened, ok := e.Data.(events.SessionOpened); ok && !opened.Parent.IsZero() {
		if f.parents == nil {
			f.parents = map[events.SessionRef]events.SessionRef{}
		}
		f.parents[e.Ref()] = opened.Parent
	}
}

// ParseTime reads a moment as a person types it: a span before now ("2h"), a
// date, a date and time, or a time of today. Without a zone it is in now's.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	switch strings.ToLower(text) {
	case "today":
		return midnight, nil
	case "yesterday":
		return midnight.AddDate(0, 0, -1), nil
	}
	written := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, day := range []string{"", midnight.Format("2006-01-02T")} {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
			if at, err := time.ParseInLocation(layout, day+written, now.Location()); err == nil {
				return at, nil
			}
		}
	}
	if span, err := duration.Parse(strings.TrimSuffix(text, " ago")); err == nil {
		return now.Add(-span), nil
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write a span before now (90m, 2d), a date (2026-01-31), a time (14:30), or both (2026-01-31T14:30:00Z)", text)
}
