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
// of that link, but never brings back one that was revoked.
type LinkKey struct {
	Name protocol.Principal
	Key  string
}

func (c LinkKey) decide(t *turn) error {
	added := events.PrincipalAdded{Name: c.Name, Role: protocol.RoleLink, Key: c.Key}
	switch old := t.state.Principals[c.Name]; {
	case old.Role != protocol.RoleLink:
		return AddPrincipal{By: protocol.Service, PrincipalAdded: added}.decide(t)
	case old.Revoked:
		return fail.Refused("its credentials were revoked; give it another name")
	case old.Key != c.Key:
		t.add(events.Subject{Principal: protocol.Service}, added)
	}
	return nil
}

// Brief adds to an ask what only the examined call knows. It masks the prompts again,
// since the call may show a word of theirs to be a secret.
func (c *ExaminedIntent) Brief(ask *protocol.OpenAsk) {
	in := &c.received.Intent
	effects, _ := redact.Value(c.masker, slices.Clone(ask.Effects))
	ask.Undo, ask.Masked = c.found.Undo(), protocol.MaskedCall{Tool: in.Tool, Input: in.Input, CWD: in.CWD, Root: in.Root, Effects: effects}
	for i, prompt := range ask.Prompts {
		ask.Prompts[i] = c.masker.Text(prompt)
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

// Mask returns a text without the secrets that are known by their names and shapes.
func (d *Decider) Mask(text string) string { return d.masker.Text(text) }
