package chain

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// The bounds of what is remembered for links.
const (
	maxSessions = 1000
	// promptLength is in characters.
	promptLength = 4000
	// A session keeps maxSecrets of its prompts' secrets, each of at most secretBytes.
	maxSecrets  = 64
	secretBytes = 512
)

// memory holds what links are told of sessions, and counts their verdicts. It is
// never stored: prompts must not reach a disk.
type memory struct {
	mu       sync.Mutex
	sessions map[events.SessionRef]*remembered
	verdicts map[protocol.Principal]map[protocol.LinkVerdict]int
	// uses is a clock that ticks whenever a session is used.
	uses uint64
	// linked says that policy, the last one seen, names a link.
	policy *projection.Policy
	linked bool
}

type remembered struct {
	prompts []protocol.Prompt
	// secrets are those that were masked in its prompts. An agent uses one without its name.
	secrets []string
	// scheduled says that it has called a tool by which it can prompt itself.
	scheduled bool
	recent    []protocol.RecentCall
	denials   map[protocol.Principal]int
	usedAt    uint64
}

// linked reports whether the policy names a link. If not, nothing is remembered.
func (d *Desk) linked() bool {
	m := &d.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	if policy := d.ledger.View().Policy; policy != m.policy {
		if m.policy, m.linked = policy, len(d.decider.Links(policy)) > 0; !m.linked {
			m.sessions = nil
		}
	}
	return m.linked
}

// Prompt keeps what a person typed to one of by's sessions, if it is wanted.
func (d *Desk) Prompt(by projection.Principal, p protocol.PromptRequest) (protocol.PromptsWanted, error) {
	if !d.linked() {
		return protocol.PromptsWanted{}, nil
	}
	var ref events.SessionRef
	var users bool
	err := d.ledger.Do(ledger.Step{Read: func(s *projection.State, now time.Time) (err error) {
		ref, users, err = d.decider.Prompted(s, by, p, now)
		return err
	}})
	if err != nil || !users {
		return protocol.PromptsWanted{}, err
	}
	text, secrets := d.decider.Mask(strings.TrimSpace(p.Text))
	text = shortened(text)
	m := &d.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.use(ref)
	for _, secret := range secrets {
		if len(secret) <= secretBytes && !slices.Contains(s.secrets, secret) {
			s.secrets = last(append(s.secrets, secret), maxSecrets)
		}
	}
	switch {
	case text == "", p.ID != "" && slices.ContainsFunc(s.prompts, func(held protocol.Prompt) bool { return held.ID == p.ID }):
	case p.Unproven && s.scheduled:
		s.prompts = nil // if the user did type it, it may take them back
	default:
		s.prompts = last(append(s.prompts, protocol.Prompt{ID: p.ID, Text: text}), protocol.MaxPrompts)
		clear(s.denials)
	}
	reply := protocol.PromptsWanted{Wanted: true}
	if n := len(s.prompts); n > 0 {
		reply.Latest = s.prompts[n-1].ID
	}
	return reply, nil
}

// shortened keeps both ends of a long prompt: what is asked for stands before or
// after what was pasted.
func shortened(prompt string) string {
	letters := []rune(prompt)
	if len(letters) <= promptLength {
		return prompt
	}
	return string(letters[:promptLength/2]) + " […] " + string(letters[len(letters)-promptLength/2:])
}

func last[T any](items []T, n int) []T { return slices.Delete(items, 0, max(0, len(items)-n)) }

// use returns a session's entry, if need be in the place of the one least lately used.
// The caller holds the lock.
func (m *memory) use(ref events.SessionRef) *remembered {
	if m.sessions == nil {
		m.sessions = map[events.SessionRef]*remembered{}
	}
	m.uses++
	s := m.sessions[ref]
	if s == nil {
		if len(m.sessions) >= maxSessions {
			oldest, at := ref, m.uses
			for other, s := range m.sessions {
				if s.usedAt < at {
					oldest, at = other, s.usedAt
				}
			}
			delete(m.sessions, oldest)
		}
		s = &remembered{denials: map[protocol.Principal]int{}}
		m.sessions[ref] = s
	}
	s.usedAt = m.uses
	return s
}

func (m *memory) forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sessions = nil
}

func (m *memory) note(e *events.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch data := e.Data.(type) {
	case events.SessionClosed:
		delete(m.sessions, e.Ref())
	case events.LogErased:
		for _, s := range m.sessions {
			s.recent = nil
		}
	case events.PolicyLoaded, events.PolicyTrusted:
		m.policy, m.linked = nil, true // until the policy has been looked at
	case events.LinkRuled:
		if m.verdicts == nil {
			m.verdicts = map[protocol.Principal]map[protocol.LinkVerdict]int{}
		}
		if m.verdicts[data.Link] == nil {
			m.verdicts[data.Link] = map[protocol.LinkVerdict]int{}
		}
		m.verdicts[data.Link][data.Verdict]++
	case events.DecisionMade:
		if m.policy != nil && !m.linked {
			return
		}
		s := m.use(e.Ref())
		s.recent = last(append(s.recent, protocol.RecentCall{Summary: data.Summary, Result: data.Result, Resolution: data.Resolution}), protocol.MaxRecent)
		tool := strings.ToLower(data.Tool)
		s.scheduled = s.scheduled || strings.Contains(tool, "cron") || strings.Contains(tool, "schedule") || strings.Contains(tool, "wakeup")
		switch data.Resolution {
		case protocol.LinkDenied:
			s.denials[data.By]++
		case protocol.LinkApproved:
			delete(s.denials, data.By)
		case protocol.UserApproved, protocol.UserApprovedForSession, protocol.UserDenied, protocol.HostPrompt:
			clear(s.denials)
		}
	}
}

// recall fills in what link is told of the first session of line. The prompts are
// those of the highest session that has any. It returns the secrets of their prompts.
func (m *memory) recall(b *protocol.Briefing, line projection.Lineage, link protocol.Principal) (secrets []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, ref := range line {
		s := m.sessions[ref]
		if s == nil {
			continue
		}
		if secrets = append(secrets, s.secrets...); i == 0 {
			b.Recent, b.Denials = slices.Clone(s.recent), s.denials[link]
		}
		if len(s.prompts) > 0 {
			b.Prompts = nil
			for _, prompt := range m.use(ref).prompts {
				b.Prompts = append(b.Prompts, prompt.Text)
			}
		}
	}
	return secrets
}

// Verdicts counts a link's verdicts since the desk was made.
func (d *Desk) Verdicts(link protocol.Principal) map[protocol.LinkVerdict]int {
	d.memory.mu.Lock()
	defer d.memory.mu.Unlock()
	counts := map[protocol.LinkVerdict]int{protocol.VerdictAllow: 0, protocol.VerdictDeny: 0, protocol.VerdictDefer: 0}
	maps.Copy(counts, d.memory.verdicts[link])
	return counts
}
