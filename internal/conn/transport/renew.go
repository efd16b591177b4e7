package transport

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

// VerbClock asks for the authority's time. It is the least that a key can be used for.
const VerbClock protocol.Verb = "clock"

const (
	// usesPerLife is how often, within one life, a machine in use uses its operator's key.
	usesPerLife = 10
	// renewLimit bounds what that adds to a call.
	renewLimit = 2 * time.Second
)

// RenewOperator keeps the operator's key of a joined machine from lapsing while only
// its agents work. The authority renews a key that is used, and an agent's key cannot
// speak for another, so now and then this uses the operator's.
//
// The time of that key's file says when it last did. No key changes, so any number of
// processes may be here at once, and any may be killed.
func (c *Conn) RenewOperator(ctx context.Context) {
	if !c.endpoint.joined || c.Role != protocol.RoleAgent {
		return
	}
	dir, err := home.Find()
	if err != nil {
		return
	}
	path := creds.TeamPath(dir.Team(), protocol.RoleOperator)
	if info, err := os.Stat(path); err != nil || time.Since(info.ModTime()).Abs() < c.life/usesPerLife {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, renewLimit)
	defer cancel()
	operator, err := Dial(ctx, func() (creds.File, error) { return creds.Team(dir, protocol.RoleOperator) }, renewLimit)
	if err == nil {
		defer operator.Close()
		_, err = Call[time.Time](ctx, operator, VerbClock, struct{}{})
	}
	if err == nil || errors.Is(err, ErrRefusedKey) {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // at worst the next call does all this again
	}
}
