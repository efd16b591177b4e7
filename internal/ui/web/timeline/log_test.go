package timeline

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

var (
	operator = admin.Principal{Name: protocol.LocalOperator, Role: protocol.RoleOperator}
	start    = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
)

// memoryLog is a sealed log, and what was put in it.
type memoryLog struct {
	mu    sync.Mutex
	lines [][]byte
	head  events.Head
	calls []madeCall
	// dropped counts the lines that come before the log's start.
	dropped events.Seq
}

type madeCall struct {
	Entry
	asked bool
}

func (l *memoryLog) Page(_ context.Context, after events.Seq, _ time.Duration) (admin.LogPage, [][]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	const pageLines = 1500 // about the service's megabyte
	after = max(after, l.dropped)
	from, through := min(after, l.head.Seq), min(after+pageLines, l.head.Seq)
	return admin.LogPage{Through: max(after, through), Head: l.head.Seq}, l.lines[from:through], nil
}

// dropBefore has retention drop the events before first.
func (l *memoryLog) dropBefore(tb testing.TB, first events.Seq) {
	last, _ := events.DecodeEnvelope(l.lines[first-2])
	start, err := events.Start(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), protocol.DefaultRealm, &last, []byte("{}"))
	if err != nil {
		tb.Fatal(err)
	}
	l.dropped, l.lines[first-2] = first-2, start.Line
}

func (l *memoryLog) add(at time.Time, session protocol.SessionID, intent protocol.IntentID, data events.Data) {
	subject := events.Subject{Principal: protocol.LocalAgent, Owner: protocol.LocalAgent, Session: session, Intent: intent}
	e, err := events.Seal(l.head, events.ID(fmt.Sprintf("%026d", l.head.Seq)), at, events.Draft{Subject: subject, Data: data})
	if err != nil {
		panic(err)
	}
	l.lines, l.head = append(l.lines, e.Line), e.Head()
}

// workLog returns a log of at least n events, with a call every few seconds.
func workLog(seed uint64, n events.Seq) *memoryLog {
	random, l, at := rand.New(rand.NewPCG(seed, 0)), &memoryLog{}, start
	kinds := []struct {
		result     protocol.Action
		resolution protocol.Resolution
		outcome    ResolutionGroup
		asked      bool
	}{
		{protocol.Allow, protocol.PolicyAllow, Allowed, false}, {protocol.Allow, protocol.SessionApproved, Allowed, false},
		{protocol.Allow, protocol.AutoApproved, Yolo, false}, {protocol.Allow, protocol.UserApproved, Approved, true},
		{protocol.Ask, protocol.HostPrompt, Host, true}, {protocol.Deny, protocol.GuardDenied, Denied, false},
		{protocol.Deny, protocol.TimedOut, Denied, true},
	}
	for l.head.Seq < n {
		at = at.Add(time.Duration(random.IntN(10_000)) * time.Millisecond)
		kind, program := kinds[random.IntN(len(kinds))], []string{"go test", "git push", "Make", "cat Überblick"}[random.IntN(4)]
		id, session := protocol.IntentID(fmt.Sprintf("01J%023d", l.head.Seq)), protocol.SessionID(fmt.Sprint("s-", len(l.calls)/200))
		command := fmt.Sprintf("%s ./internal/part%d/... --run Case%d", program, random.IntN(90), random.IntN(9000))
		l.add(at, session, id, events.IntentReceived{
			Intent: protocol.Intent{CWD: "/srv/shop", Root: "/srv/shop", Tool: "bash", Input: protocol.TextInput("command", command)},
			Facts:  &protocol.Facts{Machine: "laptop", Home: "/home/me", Project: "/srv/shop"},
		})
		if kind.asked && kind.resolution != protocol.HostPrompt {
			l.add(at, session, id, events.AskOpened{Summary: command, Accesses: []protocol.Access{{Surface: "bash", Pattern: program + " *", Origin: protocol.OriginGlobal}}})
		}
		action := kind.result
		if kind.asked {
			action = protocol.Ask
		}
		l.add(at, session, id, events.DecisionMade{
			Result: kind.result, Resolution: kind.resolution, Surface: "bash", Pattern: program + " *", Origin: protocol.OriginGlobal,
			By: protocol.Service, Tool: "bash", Summary: command,
			Accesses: []events.StoredAccess{{Surface: "bash", Value: command, Action: action, Pattern: program + " *", Origin: protocol.OriginGlobal}},
		})
		l.calls = append(l.calls, madeCall{Entry{Seq: l.head.Seq, ID: id, At: at, Outcome: kind.outcome, Summary: command, Session: string(session)}, kind.asked})
	}
	return l
}

// following returns a timeline that has read l, and follows it until stop.
func following(tb testing.TB, l *memoryLog, reader admin.Principal) (t *Timeline, stop func()) {
	ctx, stop := context.WithCancel(tb.Context())
	t = New(l, reader)
	go t.Run(ctx)
	testbed.Eventually(tb, "the log is read", func() bool { return t.Progress().Ready })
	return t, stop
}
