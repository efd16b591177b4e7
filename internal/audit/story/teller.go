package story

import (
	"slices"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// maxPrompted bounds the calls kept in case their host says that they ran: it
// never says so of one that its user refused.
const maxPrompted = 1024

// Teller follows a log and builds the stories in it. It keeps only what is
// live: open calls, grants, windows and the parents of open sessions. The zero
// value is ready to use.
type Teller struct {
	// Want chooses calls by their first event; nil chooses all.
	Want func(*events.Envelope) bool

	open     map[protocol.IntentID]*Story
	prompted []*Story
	parents  map[events.SessionRef]events.SessionRef
	grants   map[events.GrantID]Grant
	windows  map[events.SessionRef]Window
	policy   events.PolicyLoaded
	loaded   Act
}

// Add takes the next event, with its data decoded, and returns the story that
// it belongs to, or nil. That is the same Story for each event of a call, and
// later events change it. A call that began before the first event added has a
// story too, without its input.
func (t *Teller) Add(e *events.Event) *Story {
	if t.open == nil {
		t.open, t.parents = map[protocol.IntentID]*Story{}, map[events.SessionRef]events.SessionRef{}
		t.grants, t.windows = map[events.GrantID]Grant{}, map[events.SessionRef]Window{}
	}
	switch data := e.Data.(type) {
	case events.IntentReceived, events.AskOpened, events.LinkRuled, events.AskOffered, events.DecisionMade:
		return t.tell(e)
	case events.Erased:
		if e.Type != events.TypeGrantAdded {
			return t.tell(e)
		}
	case events.LogStart:
		t.start(data)
	case events.CallReported:
		return t.ran(e)
	case events.PolicyLoaded:
		if data.Settings != nil {
			t.policy, t.loaded = data, actOf(e)
		}
	case events.SessionOpened:
		if !data.Parent.IsZero() {
			t.parents[e.Ref()] = data.Parent
		}
	case events.SessionClosed:
		delete(t.parents, e.Ref())
	case events.GrantAdded:
		t.grants[data.ID] = Grant{GrantAdded: data, Act: actOf(e), Session: e.Ref().Short(), Intent: e.Intent}
	case events.GrantRevoked:
		delete(t.grants, data.ID)
	case events.YoloArmed:
		t.windows[e.Ref()] = Window{Session: e.Ref().Short(), Act: actOf(e), ExpiresAt: data.ExpiresAt, Also: data.Also}
	case events.YoloDisarmed:
		delete(t.windows, e.Ref())
	}
	return nil
}

// start takes what was live when the events before the log's start had passed.
func (t *Teller) start(data events.LogStart) {
	state, err := projection.StateAt(data)
	if err != nil {
		return // as for any range that begins late
	}
	if own := state.Policy.Own; own != nil {
		t.policy = own.PolicyLoaded
	}
	for ref, session := range state.Sessions {
		t.parents[ref] = session.Parent
	}
	for _, g := range state.Grants {
		t.grants[g.ID] = Grant{GrantAdded: g.GrantAdded, Act: Act{By: g.By, At: g.AddedAt}, Session: g.Ref().Short(), Intent: g.Intent}
	}
	for ref, w := range state.Windows {
		t.windows[ref] = Window{Session: ref.Short(), Act: Act{By: w.ArmedBy, At: w.ArmedAt}, ExpiresAt: w.ExpiresAt, Also: w.Also}
	}
}

func actOf(e *events.Event) Act { return Act{By: e.Principal, At: e.At, Seq: e.Seq} }

func (t *Teller) tell(e *events.Event) *Story {
	s := t.open[e.Intent]
	if s == nil {
		if t.Want != nil && !t.Want(&e.Envelope) {
			return nil
		}
		s = &Story{
			ID: e.Intent, Seq: e.Seq, At: e.At, Principal: e.Owner,
			Session: e.Ref().Short(), Parent: t.parents[e.Ref()].Short(), Accesses: []events.StoredAccess{}, about: e.Subject,
		}
		t.open[e.Intent] = s
	}
	switch data := e.Data.(type) {
	case events.IntentReceived:
		s.received(data)
		s.Redacted = e.Redacted
	case events.AskOpened:
		s.asked(e, data)
		t.judged(s, t.policy.Digest)
	case events.LinkRuled:
		s.ask().Links = append(s.ask().Links, Link{At: e.At, LinkRuled: data})
	case events.AskOffered:
		s.Summary = data.Summary
		s.ask().Offers = append(s.ask().Offers, Offer{At: e.At, Where: data.Where, To: data.To, Attached: data.Attached.Short()})
	case events.DecisionMade:
		t.decided(s, e, data)
	case events.Erased:
		if s.Erased = new(Erasure); e.Type == events.TypeDecisionMade {
			delete(t.open, e.Intent)
		}
	}
	return s
}

func (s *Story) received(data events.IntentReceived) {
	s.Agent, s.Host, s.CWD, s.Root, s.Tool, s.Input = data.Agent, data.Host, data.CWD, data.Root, data.Tool, data.Input
	if data.Facts == nil {
		return
	}
	s.Machine, s.Home = data.Facts.Machine, data.Facts.Home
	for _, file := range data.Facts.Policies {
		s.Policy.setFile(file.Scope, file.Path)
	}
}

func (s *Story) ask() *Ask {
	if s.Ask == nil {
		s.Ask = &Ask{}
	}
	return s.Ask
}

func (s *Story) asked(e *events.Event, data events.AskOpened) {
	s.Summary, s.Effects = data.Summary, data.Effects
	s.Ask = &Ask{OpenedAt: e.At, ExpiresAt: data.ExpiresAt, Accesses: data.Accesses, PersonOnly: data.PersonOnly, WaitsFor: data.WaitsFor, Undo: data.Undo}
	for _, a := range data.Accesses {
		s.Accesses = append(s.Accesses, events.StoredAccess{Surface: a.Surface, Value: a.Value, Action: protocol.Ask, Pattern: a.Pattern, Origin: a.Origin})
	}
}

func (p *Policy) setFile(scope protocol.Origin, path string) {
	if p.Files == nil {
		p.Files = map[protocol.Origin]string{}
	}
	p.Files[scope] = path
}

func (t *Teller) judged(s *Story, digest protocol.Digest) {
	s.Policy.Digest, s.Policy.Act, s.Policy.Judge = digest, t.loaded, t.policy.Judge
	for _, file := range t.policy.Files {
		if file.Scope != protocol.OriginAgent || file.Agent == s.Agent {
			s.Policy.setFile(file.Scope, file.Path)
		}
	}
}

func (t *Teller) decided(s *Story, e *events.Event, data events.DecisionMade) {
	delete(t.open, e.Intent)
	t.judged(s, data.Policy)
	s.Tool, s.Summary = data.Tool, data.Summary
	if data.Effects != nil {
		s.Effects = data.Effects
	}
	if data.Accesses != nil {
		s.Accesses, s.MoreAccesses = data.Accesses, data.MoreAccesses
	}
	s.Decision = &Decision{
		Act: actOf(e), Result: data.Result, Resolution: data.Resolution,
		Surface: data.Surface, Pattern: data.Pattern, Origin: data.Origin, Reason: data.Reason, WaitedMS: data.WaitedMS,
		Checkpoint: data.Checkpoint, Confined: data.Confined, Held: data.Held,
	}
	for _, id := range data.Grants {
		grant := t.grants[id]
		grant.ID = id
		s.Grants = append(s.Grants, grant)
	}
	if !data.Window.IsZero() {
		window := t.windows[data.Window]
		window.Session = data.Window.Short()
		s.Yolo = &window
	}
	if data.Resolution == protocol.HostPrompt {
		t.prompted = append(t.prompted[max(0, len(t.prompted)+1-maxPrompted):], s)
	}
}

func (t *Teller) ran(e *events.Event) *Story {
	for _, s := range slices.Backward(t.prompted) {
		if s.ID == e.Intent {
			s.RanAt = e.At
			return s
		}
	}
	return nil
}
