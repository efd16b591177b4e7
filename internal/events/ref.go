package events

import (
	"strings"

	"github.com/agent-authority/authority/protocol"
)

// SessionRef names a session in the whole realm. Its text is PRINCIPAL/ID, or
// empty for the zero value, which names none.
type SessionRef struct {
	Principal protocol.Principal
	ID        protocol.SessionID
}

// IsZero reports whether r names no session.
func (r SessionRef) IsZero() bool { return r.ID == "" }

func (r SessionRef) String() string {
	if r.IsZero() {
		return ""
	}
	return string(r.Principal) + "/" + string(r.ID)
}

// Short returns r as an operator types it: the local agents' sessions by their
// id alone, unless that could be read as another principal's.
func (r SessionRef) Short() protocol.SessionID {
	if r.IsZero() || r.Principal == protocol.LocalAgent && !strings.Contains(string(r.ID), "/") {
		return r.ID
	}
	return protocol.SessionID(r.String())
}

// MarshalText writes PRINCIPAL/ID.
func (r SessionRef) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads PRINCIPAL/ID. A principal's name holds no slash.
func (r *SessionRef) UnmarshalText(text []byte) error {
	principal, id, _ := strings.Cut(string(text), "/")
	*r = SessionRef{protocol.Principal(principal), protocol.SessionID(id)}
	return nil
}
