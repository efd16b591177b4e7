package decide

import (
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// accessesOf returns the accesses to store with a decision, and how many are
// left out. Those that no rule allowed are kept first.
func accessesOf(v judge.Verdict) (kept []events.StoredAccess, more int) {
	for _, plain := range []bool{false, true} {
		for _, f := range v.Accesses {
			lifted := f.Origin == protocol.OriginSession || f.Origin == protocol.OriginYolo
			if len(kept) < maxAccesses && plain == (f.Action == protocol.Allow && !lifted) {
				kept = append(kept, StoredAccessOf(f))
			}
		}
	}
	return kept, len(v.Accesses) - len(kept)
}

// StoredAccessOf returns one access of a verdict in the log's terms.
func StoredAccessOf(f judge.JudgedAccess) events.StoredAccess {
	stored := events.StoredAccess{Surface: f.Surface, Value: f.Value, Action: f.Action, Pattern: f.Pattern, Origin: f.Origin}
	if f.Rule != nil {
		stored.Line = f.Rule.Line
	}
	return stored
}

// askingOf returns the accesses that ask, as links and people are shown them.
func askingOf(v judge.Verdict) []protocol.Access {
	return slices.Clone(v.Asking[:min(len(v.Asking), maxAsking)])
}

// storedAccesses masks and clips asking, which it may change, for the log.
func storedAccesses(m *redact.Masker, asking []protocol.Access) (stored []protocol.Access, masked bool) {
	stored, masked = redact.Value(m, asking)
	for i := range stored {
		a := &stored[i]
		a.Value, a.Pattern, a.Suggest = visible.Clip(a.Value, valueLength), visible.Clip(a.Pattern, valueLength), visible.Clip(a.Suggest, valueLength)
		a.Grants = slices.Clone(a.Grants) // the verdict has them too
		for j := range a.Grants {
			a.Grants[j].Pattern = visible.Clip(a.Grants[j].Pattern, valueLength)
		}
	}
	return stored, masked
}

// clipped returns masked effects as the log keeps them.
func clipped(effects []protocol.Effect) []protocol.Effect {
	effects = slices.Clone(effects)
	for i := range effects {
		effects[i].Target = visible.Clip(effects[i].Target, valueLength)
	}
	return effects
}

// chainOf returns the links that the call's policy names, each once. A name that
// no principal could have would only ever defer.
func chainOf(c *ExaminedIntent) []protocol.Principal {
	var chain []protocol.Principal
	for _, name := range c.policy.Chain() {
		if link := protocol.Principal(name); protocol.ValidName(name) && c.masker.Text(name) == name && !slices.Contains(chain, link) {
			chain = append(chain, link)
		}
	}
	return chain
}

// Links returns the links that the global policy and the trusted projects name.
func (d *Decider) Links(policy *projection.Policy) []protocol.Principal {
	var files []*events.PolicyFile
	if policy.Own != nil && len(policy.Own.Files) > 0 && policy.Own.Files[0].Scope == protocol.OriginGlobal {
		files = append(files, &policy.Own.Files[0])
	}
	for project, trusted := range policy.Trust {
		for key, file := range policy.Projects {
			if key.Owner == project.Owner && slices.Contains(trusted, events.TrustedFile{Scope: protocol.OriginProject, Digest: file.Latest.Digest}) {
				files = append(files, file.InForce)
			}
		}
	}
	var links []protocol.Principal
	for _, file := range files {
		source, _ := d.source(file)
		for _, name := range ruleset.Parse(source).Settings.AuthorizerChain {
			links = append(links, protocol.Principal(d.masker.Text(name)))
		}
	}
	slices.Sort(links)
	return slices.Compact(links)
}

// deferrals says why each link that has had its turn left the ask open.
func deferrals(ask *projection.OpenIntent) (list []protocol.Deferral) {
	for _, ruled := range ask.Deferred {
		why := slices.DeleteFunc([]string{ruled.Note, ruled.Reason}, func(text string) bool { return text == "" })
		list = append(list, protocol.Deferral{Link: ruled.Link, Reason: strings.Join(why, ": ")})
	}
	return list
}

// Show returns an open ask as links and people see it. With call, the asker's
// own request, that is the real call; without, it is what the log holds.
func (d *Decider) Show(s *projection.State, ask *projection.OpenIntent, call *ExaminedIntent, now time.Time) protocol.OpenAsk {
	in, facts := &ask.Received.Intent, ask.Received.Facts
	shown := protocol.OpenAsk{
		ID: ask.ID, Principal: ask.Session.Principal, Session: ask.Session.ID,
		Accesses: ask.Ask.Accesses, PersonOnly: ask.Ask.PersonOnly, WaitsFor: ask.Ask.WaitsFor, Deferred: deferrals(ask), Redacted: true,
		Effects: append([]protocol.Effect{}, ask.Ask.Effects...), OpenedAt: ask.OpenedAt, ExpiresAt: ask.Ask.ExpiresAt,
		Briefing: protocol.Briefing{Undo: ask.Ask.Undo},
	}
	if call != nil && !call.fromLog {
		in, facts, shown.Redacted = &call.query.Intent, call.facts, false
		t := &turn{Decider: d, state: s, now: s.Now(now)}
		p := t.sessionOf(ask)
		j := judged{call, p, t.verdict(&call.ExaminedQuery, p)}
		shown.Effects = append(shown.Effects[:0], j.verdict.Effects...)
		if v := t.beforeYolo(j); v.Action == protocol.Ask {
			shown.Accesses, shown.PersonOnly = askingOf(v), v.PersonOnly
		}
	}
	shown.Agent, shown.Host, shown.Machine, shown.Home = in.Agent, in.Host, facts.Machine, facts.Home
	shown.CWD, shown.Root, shown.Tool, shown.Input = in.CWD, in.Root, in.Tool, in.Input
	if session := s.Sessions[ask.Session]; session != nil && !session.Parent.IsZero() {
		if shown.Parent = session.Parent.ID; session.Parent.Principal != shown.Principal {
			shown.Parent = protocol.SessionID(session.Parent.String())
		}
	}
	return shown
}

func (t *turn) sessionOf(ask *projection.OpenIntent) sessionAfter {
	p := sessionAfter{ref: ask.Session, line: t.state.Lineage(ask.Session)}
	if session := t.state.Sessions[ask.Session]; session != nil {
		p.known = session.SessionOpened
	}
	return p
}
