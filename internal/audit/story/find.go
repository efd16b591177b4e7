package story

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
)

// maxMatches is how many calls an ambiguous id is answered with.
const maxMatches = 5

// Finder looks for the call whose id starts or ends with what a person typed.
type Finder struct {
	// Skip keeps an event from beginning a story.
	Skip bool

	typed  string
	teller Teller
	found  []*Story
	more   bool
	// skipped says that Skip hid a call with such an id.
	skipped bool
}

// NewFinder returns a Finder for typed, in either letter case.
func NewFinder(typed string) *Finder {
	f := &Finder{typed: strings.ToUpper(strings.Trim(typed, " \t\r\n…."))}
	f.teller.Want = func(e *events.Envelope) bool {
		id := string(e.Intent)
		matches := f.typed != "" && (strings.HasPrefix(id, f.typed) || strings.HasSuffix(id, f.typed))
		f.skipped = f.skipped || matches && f.Skip
		return matches && !f.Skip
	}
	return f
}

// Add takes the next event. An id may be used again long after its decision,
// and then stands for its latest call.
func (f *Finder) Add(e *events.Event) {
	if erasure, ok := e.Data.(events.LogErased); ok {
		for _, s := range f.found {
			if s.Erased != nil && s.Erased.By == "" && erasure.Covers(s.about) {
				*s.Erased = Erasure{Act: actOf(e), Why: erasure.Why}
			}
		}
	}
	s := f.teller.Add(e)
	if s == nil {
		return
	}
	switch at := slices.IndexFunc(f.found, func(known *Story) bool { return known.ID == s.ID }); {
	case at >= 0:
		f.found[at] = s
	case len(f.found) < maxMatches:
		f.found = append(f.found, s)
	default:
		f.more = true
	}
}

// Story returns the one call found. Its error is a *protocol.Error.
func (f *Finder) Story() (*Story, error) {
	switch len(f.found) {
	case 0:
		if f.skipped {
			return nil, fail.NotFound("the log has a call with such an id, but --since, --until, --session or --principal leaves it out")
		}
		return nil, fail.NotFound("no call in the log has an id that starts or ends with %.40q; `authority log` lists them", f.typed)
	case 1:
		return f.found[0], nil
	}
	message := fmt.Sprintf("several calls have an id that starts or ends with %q; type more of it:", f.typed)
	for _, s := range f.found {
		message += fmt.Sprintf("\n  %s  %.60q", s.ID, s.Summary)
	}
	if f.more {
		message += "\n  and more"
	}
	return nil, fail.Invalid("%s", message)
}
