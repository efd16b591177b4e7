package projection

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// maxPrompted is more calls than a host has waiting at its own prompt at once.
const maxPrompted = 32

// Session is a live session.
type Session struct {
	events.SessionOpened
	// RootRedacted says that Root is not the real path: that held a secret.
	RootRedacted bool      `json:"root_redacted,omitzero"`
	OpenedAt     time.Time `json:"opened_at,omitzero"`
	LastAt       time.Time `json:"last_at,omitzero"`
	Idle         bool      `json:"idle,omitzero"`
	Calls        int       `json:"calls,omitzero"`
	// Prompted are the latest calls that were left to the host's own prompt, and
	// that the host has not yet reported as run.
	Prompted []Prompted `json:"prompted,omitempty"`
	// Disarmed is how its last yolo window ended, if it has had one.
	Disarmed Disarmed `json:"disarmed,omitzero"`
}

// Prompted ties a host's own id for a call to its intent.
type Prompted struct {
	Call   string            `json:"call,omitzero"`
	Intent protocol.IntentID `json:"intent,omitzero"`
}

// Merged returns what is known of a session once more has been told.
func Merged(known, told events.SessionOpened) events.SessionOpened {
	return events.SessionOpened{
		Parent:       cmp.Or(known.Parent, told.Parent),
		Agent:        cmp.Or(known.Agent, told.Agent),
		Host:         cmp.Or(known.Host, told.Host),
		Machine:      cmp.Or(known.Machine, told.Machine),
		Root:         cmp.Or(known.Root, told.Root),
		Project:      cmp.Or(known.Project, told.Project),
		DefaultAgent: cmp.Or(known.DefaultAgent, told.DefaultAgent),
		Wait:         known.Wait || told.Wait,
		OneCall:      known.OneCall || told.OneCall,
	}
}

func (s *State) openSession(e *events.Envelope, data events.SessionOpened) {
	session := s.Sessions[e.Ref()]
	if session == nil {
		session = &Session{OpenedAt: e.At}
		s.Sessions[e.Ref()] = session
	}
	if session.Root == "" && data.Root != "" {
		session.RootRedacted = e.Redacted
	}
	session.SessionOpened, session.LastAt = Merged(session.SessionOpened, data), e.At
}

func (s *State) touch(e *events.Envelope, change func(*Session)) {
	if session := s.Sessions[e.Ref()]; session != nil {
		session.LastAt = e.At
		change(session)
	}
}

func (session *Session) forgetPrompted(id protocol.IntentID) {
	session.Prompted = slices.DeleteFunc(session.Prompted, func(p Prompted) bool { return p.Intent == id })
}

// Lineage is a session, then its parent, and so on to the root. A session in it
// need not be open: a child may be seen before its parent, or outlive it.
type Lineage []events.SessionRef

// Lineage returns ref's lineage. No cycle is ever stored, so it ends.
func (s *State) Lineage(ref events.SessionRef) Lineage {
	var line Lineage
	for !ref.IsZero() {
		line = append(line, ref)
		session := s.Sessions[ref]
		if session == nil {
			break
		}
		ref = session.Parent
	}
	return line
}

// SeenBy reports whether the session is p's to see and settle: its own
// principal's, or a delegate's below one of those.
func (line Lineage) SeenBy(p Principal) bool {
	return slices.ContainsFunc(line, func(ref events.SessionRef) bool { return p.Owns(ref.Principal) })
}

// WaitsUnattended reports whether all the asks of an agent wait for a person who is not there.
func (s *State) WaitsUnattended(agent protocol.Principal) bool {
	if own := s.Principals[agent].Unattended; own != "" {
		return own == events.UnattendedWait
	}
	return s.Policy.Settings().WaitUnattended
}

// Waits reports whether the session, or one above it, was opened to have its asks wait.
func (s *State) Waits(line Lineage) bool {
	return slices.ContainsFunc(line, func(ref events.SessionRef) bool {
		session := s.Sessions[ref]
		return session != nil && session.Wait
	})
}

// Named returns the session that p means by name: PRINCIPAL/ID if there is
// such an agent principal, and otherwise one of p's default owner.
func (ps Principals) Named(p Principal, name protocol.SessionID) events.SessionRef {
	owner, id, found := strings.Cut(string(name), "/")
	if found && id != "" && ps[protocol.Principal(owner)].Role == protocol.RoleAgent {
		return events.SessionRef{Principal: protocol.Principal(owner), ID: protocol.SessionID(id)}
	}
	return events.SessionRef{Principal: p.DefaultOwner(), ID: name}
}

// CompareRefs orders sessions, for results that must not follow a map's order.
func CompareRefs(a, b events.SessionRef) int {
	return cmp.Or(cmp.Compare(a.Principal, b.Principal), cmp.Compare(a.ID, b.ID))
}
