package decide_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

const basePolicy = `{"permission": {"*": "ask", "bash": {"ls *": "allow", "touch denied": "deny"}}}`

// world is an authority with no bus, disk or clock.
type world struct {
	t       testing.TB
	decider *decide.Decider
	state   *projection.State
	now     time.Time
	entropy *rand.ChaCha8
	lines   [][]byte
}

func newWorld(t testing.TB, seed byte) *world {
	t.Helper()
	w := &world{
		t: t, decider: decide.New(redact.Key{1}), state: projection.New(),
		now: time.Date(2026, 1, 2, 9, 0, 0, 0, time.UTC), entropy: rand.NewChaCha8([32]byte{seed}),
	}
	w.must(decide.LocalKeys{Agent: "agent's key", Operator: "operator's key"})
	w.load(basePolicy)
	return w
}

func (w *world) id() string { return ulid.MustNew(ulid.Timestamp(w.now), w.entropy).String() }

func (w *world) agent() projection.Principal    { return w.state.Principals[protocol.LocalAgent] }
func (w *world) operator() projection.Principal { return w.state.Principals[protocol.LocalOperator] }

func (w *world) do(cmd decide.Command) error {
	now := w.state.Now(w.now)
	drafts, err := w.decider.Decide(w.state, cmd, now)
	for _, draft := range drafts {
		e, err := events.Seal(w.state.Head, events.ID(w.id()), now, draft)
		if err = errors.Join(err, w.state.Apply(e)); err != nil {
			w.t.Fatal(err)
		}
		w.lines = append(w.lines, e.Line)
	}
	return err
}

func (w *world) must(cmd decide.Command) {
	w.t.Helper()
	if err := w.do(cmd); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) load(policy string) {
	sources := []ruleset.Source{ruleset.NewSource(protocol.OriginGlobal, "", "/a/policy.json", []byte(policy))}
	settings := events.Settings{MaxStrikes: 3, AskTimeoutMS: (10 * time.Minute).Milliseconds()}
	w.must(w.decider.OwnPolicy(protocol.Service, w.state.Policy.Own, sources, settings))
}

func (w *world) bash(session protocol.SessionID, command string) protocol.Intent {
	return protocol.Intent{
		ID: protocol.IntentID(w.id()), Session: session, CWD: "/h/p", Root: "/h/p", Tool: "bash", Input: protocol.TextInput("command", command),
	}
}

// examine examines a call on a disk that has no files.
func (w *world) examine(in protocol.Intent) *decide.ExaminedIntent {
	w.t.Helper()
	request := protocol.Request{Query: protocol.Query{Intent: in}, Facts: &protocol.Facts{Home: "/h", Project: "/h/p", Sparse: true}}
	call, err := w.decider.Examine(w.state.Policy, w.agent(), &request)
	if err != nil {
		w.t.Fatal(err)
	}
	return call
}

// outcome returns a call's resolution, or "open".
func (w *world) outcome(id protocol.IntentID) protocol.Resolution {
	if decided, ok := w.state.Decided.Find(id); ok {
		return decided.Decision.Resolution
	}
	return "open"
}

func (w *world) expect(in protocol.Intent, want protocol.Resolution) {
	w.t.Helper()
	if w.must(decide.Intent{Call: w.examine(in)}); w.outcome(in.ID) != want {
		w.t.Errorf("at %s, %s in %s: %s, want %s", w.now.Format(time.TimeOnly), in.Input["command"], in.Session, w.outcome(in.ID), want)
	}
}

func (w *world) grant(session protocol.SessionID, pattern string, span time.Duration) decide.AddGrant {
	return decide.AddGrant{
		By: w.operator(), ID: events.GrantID(w.id()), Scope: protocol.ScopeSession, Session: session, ForMS: span.Milliseconds(),
		GrantPattern: protocol.GrantPattern{Surface: "bash", Pattern: pattern},
	}
}

func (w *world) refuses(cmd decide.Command, inMessage string) {
	w.t.Helper()
	before := len(w.lines)
	if err := w.do(cmd); err == nil || !strings.Contains(err.Error(), inMessage) || len(w.lines) != before {
		w.t.Errorf("%T: got %v and %d events, want a refusal that says %q", cmd, err, len(w.lines)-before, inMessage)
	}
}
