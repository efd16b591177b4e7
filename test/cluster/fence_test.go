package cluster

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/service/settings"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

// Two real ledgers on one real stream both believe that they lead, as after a
// pause. A window is armed through the first and disarmed through the second, and
// then an agent reaches the first. The fence is taken out on the wire, so no build
// of the product is without it.
func TestTheCheckFailsWithoutTheFence(t *testing.T) {
	t.Parallel()
	for name, ask := range map[string]func(*writer) (bool, error){"intent": (*writer).intent, "query": (*writer).query} {
		t.Run(name, func(t *testing.T) {
			if found := deposedLeader(t, true, ask); len(found) > 0 {
				t.Errorf("with the fence: %s", found)
			}
			found := deposedLeader(t, false, ask)
			if len(found) != 1 || !strings.Contains(found[0], "is Illegal") {
				t.Errorf("without the fence the check should find the allow after the disarm, and found %q", found)
			}
		})
	}
}

func deposedLeader(t *testing.T, fenced bool, ask func(*writer) (bool, error)) (violations []string) {
	s, err := server.NewServer(&server.Options{JetStream: true, StoreDir: t.TempDir(), DontListen: true, NoSigs: true})
	check(t, err)
	s.Start()
	t.Cleanup(s.WaitForShutdown)
	t.Cleanup(s.Shutdown)
	h, window := newHistory(), subject{name: "s", window: true}
	answered := func(w *writer) bool {
		called := h.now()
		allowed, err := ask(w)
		if err == nil {
			h.saw(window, called, allowed)
		}
		return err == nil
	}

	old := newWriter(t, wire{s, fenced})
	sources := []ruleset.Source{{Scope: protocol.OriginGlobal, Path: "policy.json", Text: policy}}
	check(t, old.do(decide.LocalKeys{Agent: "agent's key", Operator: "operator's key"}))
	check(t, old.do(old.decider.OwnPolicy(protocol.Service, nil, sources, settings.Defaults().Decision())))
	operator := old.View().Principals[protocol.LocalOperator]
	check(t, h.change(opens, window, func() error { return old.do(decide.Arm{By: operator, Session: "s"}) }))
	if !answered(old) {
		t.Fatal("the only leader gave no answer")
	}

	next := newWriter(t, wire{s, fenced})
	check(t, h.change(ends, window, func() error { return next.do(decide.Disarm{By: operator, Session: "s"}) }))
	testbed.Eventually(t, "the old leader answers", func() bool { return answered(old) })
	return h.violations()
}

// wire connects to a server, with or without the header that is the fence.
type wire struct {
	server *server.Server
	fenced bool
}

func (w wire) InProcessConn() (net.Conn, error) {
	conn, err := w.server.InProcessConn()
	if w.fenced || err != nil {
		return conn, err
	}
	return unfenced{conn}, nil
}

type unfenced struct{ net.Conn }

func (c unfenced) Write(p []byte) (int, error) {
	header := []byte(jetstream.ExpectedLastSeqHeader)
	return c.Conn.Write(bytes.ReplaceAll(p, header, bytes.Repeat([]byte("X"), len(header))))
}

// writer is a node's ledger and journal, under a hint that always says it leads.
type writer struct {
	*ledger.Ledger
	*journal.Journal
	t       *testing.T
	decider *decide.Decider
}

func (*writer) Leads() bool              { return true }
func (*writer) Loaded(*projection.State) {}
func (*writer) Stored([]events.Verified) {}

func (*writer) Follow(context.Context, *projection.State) (more, whole bool, err error) {
	return false, true, nil // it has only just loaded the state
}

func newWriter(t *testing.T, through wire) *writer {
	nc, err := nats.Connect("", nats.InProcessServer(through), nats.Timeout(testbed.WaitLimit))
	check(t, err)
	t.Cleanup(nc.Close)
	w := &writer{t: t, decider: decide.New([32]byte{1})}
	w.Journal, err = journal.Open(t.Context(), nc, home.Dir(t.TempDir()), protocol.DefaultRealm)
	check(t, err)
	w.Ledger, err = ledger.Open(t.Context(), ledger.Config{
		Load: func(ctx context.Context) (*projection.State, error) {
			state := projection.New()
			_, err := w.Replay(ctx, state.Apply)
			return state, err
		},
		Append: w.Append, Shared: w, Decider: w.decider, Now: time.Now, Logger: slog.New(slog.DiscardHandler),
		Probe: decide.Checkpoint{Key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), Realm: protocol.DefaultRealm, Cause: events.AtStart},
	})
	check(t, err)
	var running sync.WaitGroup
	running.Go(func() { w.Run(t.Context(), w) })
	t.Cleanup(running.Wait)
	testbed.Eventually(t, "the writer takes over", func() bool { return w.View().Fault == nil })
	return w
}

func (w *writer) do(command decide.Command) error { return w.Do(ledger.Step{Command: command}) }

func (w *writer) request() (*protocol.Request, projection.Principal) {
	r := &protocol.Request{Query: protocol.Query{Intent: protocol.Intent{ID: newID(), Session: "s", CWD: "/", Root: "/", Tool: "web_search"}}}
	var err error
	r.Facts, err = facts.Gather(&r.Intent)
	check(w.t, err)
	r.Facts.Policies = nil
	return r, w.View().Principals[protocol.LocalAgent]
}

func (w *writer) intent() (allowed bool, err error) {
	request, agent := w.request()
	call, err := w.decider.Examine(w.View().Policy, agent, request)
	check(w.t, err)
	return ledger.Get(w.Ledger, agent.Name, decide.Intent{Call: call}, func(s *projection.State, _ time.Time) (bool, error) {
		decided, _ := s.Decided.Find(call.ID())
		return decided.Decision.Result == protocol.Allow, nil
	})
}

func (w *writer) query() (allowed bool, err error) {
	request, agent := w.request()
	examined, err := w.decider.ExamineQuery(w.View().Policy, agent, events.SessionRef{Principal: agent.Name, ID: "s"}, request)
	check(w.t, err)
	return ledger.Get(w.Ledger, agent.Name, nil, func(s *projection.State, now time.Time) (bool, error) {
		ruling, err := w.decider.Query(s, examined, now)
		return ruling.Action == protocol.Allow, err
	})
}

func TestTheCheckFindsADecisionLostOrDoubled(t *testing.T) {
	heard := protocol.Decision{ID: newID(), Seq: 7, Result: protocol.Allow, Resolution: protocol.PolicyAllow}
	stored := func(seq events.Seq) events.Event {
		return events.Event{
			Envelope: events.Envelope{Seq: seq, Subject: events.Subject{Intent: heard.ID}},
			Data:     events.DecisionMade{Result: protocol.Allow, Resolution: protocol.PolicyAllow},
		}
	}
	for name, log := range map[string][]events.Event{"kept": {stored(7)}, "lost": nil, "made again": {stored(9)}, "doubled": {stored(7), stored(9)}} {
		h := newHistory()
		h.heard(h.now(), heard)
		if h.end(log); (len(h.violations()) == 0) != (name == "kept") {
			t.Errorf("a decision that was %s: %q", name, h.violations())
		}
	}
}
