package decide

import (
	"slices"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// sessionAfter is a session as it will stand once a request has been taken.
type sessionAfter struct {
	ref   events.SessionRef
	line  projection.Lineage
	known events.SessionOpened
	// news is what the request adds, if anything, and redacted whether a secret
	// was masked in it.
	news     *events.SessionOpened
	redacted bool
}

// own returns the agent's own session called id. An id is masked like any
// other text, and in the same way each time, so it still names one session.
func (d *Decider) own(agent protocol.Principal, id protocol.SessionID) events.SessionRef {
	return events.SessionRef{Principal: agent, ID: protocol.SessionID(d.masker.Text(string(id)))}
}

// Session returns the session that p means by name, if it is p's to see. It
// need not be open.
func (d *Decider) Session(s *projection.State, p projection.Principal, name protocol.SessionID) (events.SessionRef, error) {
	if name == "" {
		return events.SessionRef{}, fail.Invalid("no session is named")
	}
	if err := checkName("session", string(name)); err != nil {
		return events.SessionRef{}, err
	}
	if p.Role == protocol.RoleAgent {
		return d.own(p.Name, name), nil
	}
	ref := s.Principals.Named(p, name)
	if ref = d.own(ref.Principal, ref.ID); !s.Lineage(ref).SeenBy(p) {
		return events.SessionRef{}, fail.Refused("these credentials are for the sessions of %q alone", p.For)
	}
	return ref, nil
}

// locate works out the session of a request from by, changing nothing. Parent
// and root are fixed once set, so a request that names others moves neither.
func (t *turn) locate(by projection.Principal, ref events.SessionRef, parent protocol.SessionID, told events.SessionOpened) (sessionAfter, error) {
	p := sessionAfter{ref: ref}
	told, p.redacted = redact.Value(t.masker, told)
	var err error
	if told.Parent, err = t.parent(by, parent); err != nil {
		return sessionAfter{}, err
	}
	session := t.state.Sessions[ref]
	if session != nil {
		p.known = session.SessionOpened
	}
	if merged := projection.Merged(p.known, told); session == nil || merged != p.known {
		p.known, p.news = merged, &merged
	}

	above := t.state.Lineage(p.known.Parent)
	if slices.Contains(above, ref) {
		return sessionAfter{}, fail.Invalid("session %q cannot have the parent %q: that would make a cycle", ref.ID, parent)
	}
	if len(above) >= maxDepth {
		return sessionAfter{}, fail.Invalid("session %q is nested past the limit of %d parents", ref.ID, maxDepth)
	}
	if p.line = above; !ref.IsZero() {
		p.line = slices.Insert(above, 0, ref)
	}
	return p, nil
}

// parent returns the session that by means by name. A session inherits grants
// and yolo, so a parent of another principal takes a delegation. A delegate's
// bare name means its own session if that is open, and else the other's.
func (t *turn) parent(by projection.Principal, name protocol.SessionID) (events.SessionRef, error) {
	if name == "" {
		return events.SessionRef{}, nil
	}
	ref := t.state.Principals.Named(by, name)
	bare := ref.ID == name
	ref = t.own(ref.Principal, ref.ID)
	if bare && by.DelegateOf != "" && t.state.Sessions[ref] == nil {
		ref.Principal = by.DelegateOf
	}
	if !by.Owns(ref.Principal) && ref.Principal != by.DelegateOf {
		return events.SessionRef{}, fail.Refused("the parent %q belongs to another principal; %q would need credentials made with --delegate-of %s",
			name, by.Name, ref.Principal)
	}
	return ref, nil
}

// open records what a request has added to its session.
func (t *turn) open(by protocol.Principal, p sessionAfter) {
	if p.news != nil {
		about := on(by, p.ref)
		about.Redacted = p.redacted
		t.add(about, *p.news)
	}
}

// ensure opens a session that an operator names before its agent has.
func (t *turn) ensure(by protocol.Principal, ref events.SessionRef) {
	if t.state.Sessions[ref] == nil {
		t.add(on(by, ref), events.SessionOpened{})
	}
}

func describe(in *protocol.Intent, facts *protocol.Facts) events.SessionOpened {
	return events.SessionOpened{Agent: in.Agent, Host: in.Host, Machine: facts.Machine, Root: in.Root, Project: facts.Project}
}

// Report is what an agent's host says of one of its sessions.
type Report struct {
	By projection.Principal
	protocol.Report
}

func (c Report) decide(t *turn) error {
	ref, err := t.Session(t.state, c.By, c.Session)
	if err != nil {
		return err
	}
	session := t.state.Sessions[ref]
	switch c.Kind {
	case protocol.ReportOpened:
		return c.opened(t, ref)
	case protocol.ReportIdle:
		if session != nil && !session.Idle {
			t.add(on(c.By.Name, ref), events.SessionIdle{Armed: len(t.state.Covering(t.state.Lineage(ref), t.now)) > 0})
		}
	case protocol.ReportClosed:
		if session != nil {
			t.closeSession(c.By.Name, ref, events.SessionClosed{Cause: events.CauseManual, ExitStatus: c.ExitStatus})
		}
	case protocol.ReportRan:
		if session != nil {
			c.ran(t, ref, session)
		}
	default:
		return fail.Invalid("unknown kind of report %.40q: want opened, idle, closed or ran", c.Kind)
	}
	return nil
}

func (c Report) opened(t *turn, ref events.SessionRef) error {
	if err := checkCaller(&c.Intent, c.Facts); err != nil {
		return err
	}
	told := describe(&c.Intent, c.Facts)
	told.Wait, told.DefaultAgent = c.Wait, c.Agent
	p, err := t.locate(c.By, ref, c.Parent, told)
	if err == nil {
		t.open(c.By.Name, p)
	}
	return err
}

func (c Report) ran(t *turn, ref events.SessionRef, session *projection.Session) {
	call := t.masker.Text(c.Call)
	for _, prompted := range slices.Backward(session.Prompted) {
		if prompted.Call == call {
			t.add(onCall(c.By.Name, ref, prompted.Intent), events.CallReported{})
			return
		}
	}
}

// closeSession ends a session with its asks, grants and window, so that nothing
// is carried over if its id is opened again.
func (t *turn) closeSession(by protocol.Principal, ref events.SessionRef, closed events.SessionClosed) {
	for _, ask := range t.state.Asks(func(c *projection.OpenIntent) bool { return c.Session == ref }) {
		t.deny(by, ask, protocol.Cancelled, "The session ended while this call waited for an answer.")
	}
	for _, g := range t.state.Grants {
		if g.Ref() == ref {
			t.add(on(by, ref), events.GrantRevoked{ID: g.ID, Cause: events.CauseClosed})
		}
	}
	if t.state.Windows[ref] != nil {
		t.add(on(by, ref), events.YoloDisarmed{Cause: events.CauseClosed})
	}
	t.add(on(by, ref), closed)
}
