package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// maxEntries bounds the different calls that one list holds.
const maxEntries = 2000

// Calls is a list in which calls that are alike share an entry.
type Calls struct {
	Total int `json:"total"`
	// Entries has the guard's denials first, then the rest in the order in which
	// they first came. Unlisted counts the calls for which there was no room.
	Entries  []*Entry `json:"entries"`
	Unlisted int      `json:"unlisted,omitempty"`

	index map[likeness]*Entry
}

type likeness struct {
	Summary    string              `json:"summary"`
	Resolution protocol.Resolution `json:"resolution"`
	Surface    protocol.Surface    `json:"surface"`
	Pattern    string              `json:"pattern"`
	Origin     protocol.Origin     `json:"origin"`
}

// Entry is some calls that are alike. ID, At, Session and By are the first one's.
type Entry struct {
	likeness
	Count   int                `json:"count"`
	ID      protocol.IntentID  `json:"id"`
	At      time.Time          `json:"at"`
	Session protocol.SessionID `json:"session"`
	By      protocol.Principal `json:"by"`
}

func (c *Calls) add(e *events.Event, d events.DecisionMade) {
	c.Total++
	key := likeness{Summary: d.Summary, Resolution: d.Resolution, Surface: d.Surface, Pattern: d.Pattern, Origin: d.Origin}
	// The guard has room of its own, so that no flood of other denials hides it.
	room := maxEntries
	if d.Origin == protocol.OriginGuard {
		room *= 2
	}
	switch entry := c.index[key]; {
	case entry != nil:
		entry.Count++
	case len(c.Entries) >= room:
		c.Unlisted++
	default:
		if c.index == nil {
			c.index = map[likeness]*Entry{}
		}
		c.index[key] = &Entry{likeness: key, Count: 1, ID: e.Intent, At: e.At, Session: e.Ref().Short(), By: d.By}
		c.Entries = append(c.Entries, c.index[key])
	}
}

func (c *Calls) finish() {
	rank := func(e *Entry) int {
		if e.Origin == protocol.OriginGuard {
			return 0
		}
		return 1
	}
	c.Entries = append([]*Entry{}, c.Entries...)
	slices.SortStableFunc(c.Entries, func(a, b *Entry) int { return cmp.Compare(rank(a), rank(b)) })
}
