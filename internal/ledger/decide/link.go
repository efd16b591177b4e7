package decide

import (
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// LinkKey registers the key of a link that the service runs. It replaces another key
// of that link, and one that a restore ended, but never brings back one that an operator revoked.
type LinkKey struct {
	Name protocol.Principal
	Key  string
}

func (c LinkKey) decide(t *turn) error {
	added := events.PrincipalAdded{Name: c.Name, Role: protocol.RoleLink, Key: c.Key}
	switch old := t.state.Principals[c.Name]; {
	case old.Role != protocol.RoleLink:
		return AddPrincipal{By: protocol.Service, PrincipalAdded: added}.decide(t)
	case old.Revoked && old.RevokedBy != protocol.Service:
		return fail.Refused("its credentials were revoked; give it another name")
	case old.Key != c.Key || old.Revoked:
		t.add(events.Subject{Principal: protocol.Service}, added)
	}
	return nil
}

// Brief adds to an ask what only the examined call knows. The call may show a word of
// a prompt or of an earlier call to be a secret, and so may the prompts of the call: typed
// has their secrets.
func (d *Decider) Brief(ask *protocol.OpenAsk, c *ExaminedIntent, typed []string) {
	in := &c.received.Intent
	effects, _ := redact.Value(c.masker, slices.Clone(ask.Effects))
	ask.Undo, ask.Masked = c.found.Undo(), protocol.MaskedCall{Tool: in.Tool, Input: in.Input, CWD: in.CWD, Root: in.Root, Effects: effects}
	ask.Prompts, _ = redact.Value(c.masker, ask.Prompts)
	ask.Recent, _ = redact.Value(c.masker, ask.Recent)
	if len(typed) > 0 {
		ask.Briefing, _ = redact.Value(d.key.Knowing(typed), ask.Briefing)
	}
}

// Lifted reports whether a call would be allowed once its links had deferred.
func (d *Decider) Lifted(s *projection.State, call *ExaminedIntent, now time.Time) bool {
	v, _, err := d.Verdict(s, call, now)
	return err == nil && v.Action == protocol.Allow
}

// Prompted returns the session that a prompt is for. It is not ok if an agent's
// session lies above it: then that agent wrote the prompt.
func (d *Decider) Prompted(s *projection.State, by projection.Principal, r protocol.PromptRequest, now time.Time) (ref events.SessionRef, ok bool, err error) {
	if ref, err = d.Session(s, by, r.Session); err == nil {
		err = checkName("id", r.ID)
	}
	if err != nil {
		return ref, false, err
	}
	p, err := (&turn{Decider: d, state: s, now: s.Now(now)}).locate(by, ref, r.Parent, events.SessionOpened{})
	return ref, err == nil && !slices.ContainsFunc(p.line[1:], func(above events.SessionRef) bool {
		session := s.Sessions[above]
		return session == nil || session.Host != protocol.HostRun
	}), err
}

// Mask returns a text without the secrets that are known by their names and shapes, and those.
func (d *Decider) Mask(text string) (masked string, secrets []string) { return d.key.Learn(text) }
