package projection_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// log folds events as they are added, and keeps them.
type log struct {
	*projection.State
	t      *testing.T
	now    time.Time
	stored []events.Verified
}

func newLog(t *testing.T) *log {
	return &log{State: projection.New(), t: t, now: time.Date(2026, 1, 2, 9, 0, 0, 0, time.UTC)}
}

func ref(session protocol.SessionID) events.SessionRef {
	return events.SessionRef{Principal: protocol.LocalAgent, ID: session}
}

func (l *log) add(session protocol.SessionID, intent protocol.IntentID, data ...events.Data) {
	l.t.Helper()
	for _, one := range data {
		about := events.Subject{Principal: protocol.LocalAgent, Owner: protocol.LocalAgent, Session: session, Intent: intent}
		e, err := events.Seal(l.Head, events.ID(ulid.Make().String()), l.now, events.Draft{Subject: about, Data: one})
		if err = errors.Join(err, l.Apply(e)); err != nil {
			l.t.Fatal(err)
		}
		l.stored = append(l.stored, e)
	}
}

// decide adds a call whose digest is its id, and its decision.
func (l *log) decide(session protocol.SessionID, decision events.DecisionMade) protocol.IntentID {
	l.t.Helper()
	id := protocol.IntentID(ulid.MustNew(rand.Uint64N(ulid.MaxTime()), ulid.DefaultEntropy()).String())
	l.add(session, id, events.IntentReceived{Digest: protocol.Digest(id)}, decision)
	return id
}

// granted gives g its id for a pattern.
func granted(g events.GrantAdded) events.GrantAdded {
	g.Surface, g.Pattern = "bash", string(g.ID)
	return g
}

// lifts names the grants made by granted that cover a session in a project, and "yolo" if that does.
func (l *log) lifts(session protocol.SessionID, project string) string {
	lifts := l.Lifts(protocol.LocalAgent, l.Lineage(ref(session)), project, l.now)
	var names []string
	for _, g := range l.Grants {
		if liftedBy(lifts, string(g.ID)) != "" {
			names = append(names, string(g.ID))
		}
	}
	if lifts.Yolo {
		names = append(names, "yolo")
	}
	return strings.Join(names, " ")
}

func (l *log) wantLifts(session protocol.SessionID, project, want string) {
	l.t.Helper()
	if got := l.lifts(session, project); got != want {
		l.t.Errorf("session %s in %s has %q, want %q", session, project, got, want)
	}
}

func TestRightsReachDownATreeAndEndOnTime(t *testing.T) {
	l := newLog(t)
	end := l.now.Add(time.Hour)
	l.add("root", "", events.SessionOpened{}, granted(events.GrantAdded{ID: "root's", Scope: protocol.ScopeSession, ExpiresAt: end}))
	l.add("child", "", events.SessionOpened{Parent: ref("root")}, granted(events.GrantAdded{ID: "child's", Scope: protocol.ScopeSession}), events.YoloArmed{ExpiresAt: end})
	l.add("", "", granted(events.GrantAdded{ID: "project's", Scope: protocol.ScopeProject, Project: "/p"}))
	l.now = end.Add(-time.Microsecond)
	l.wantLifts("child", "/p", "root's child's project's yolo")
	l.wantLifts("root", "/q", "root's")
	l.wantLifts("other", "/p", "project's")
	if other := l.Lifts("ci", nil, "/p", l.now); len(other.Grants) > 0 {
		t.Errorf("another principal's project of that name has %v", other.Grants)
	}
	l.now = end
	l.wantLifts("child", "/p", "child's project's")
	l.add("child", "", events.GrantRevoked{ID: "child's"})
	l.wantLifts("child", "/q", "")
}

func TestASessionKeepsItsFirstParentAndRoot(t *testing.T) {
	l := newLog(t)
	l.add("s", "", events.SessionOpened{Root: "/first"}, events.SessionOpened{Root: "/second", Parent: ref("a")}, events.SessionOpened{Parent: ref("b")})
	if s := l.Sessions[ref("s")]; s.Root != "/first" || s.Parent != ref("a") {
		t.Errorf("got %+v", s)
	}
}

func TestAGuardDenialStrikesEveryWindowAboveIt(t *testing.T) {
	l := newLog(t)
	l.add("root", "", events.SessionOpened{}, events.YoloArmed{})
	l.add("child", "", events.SessionOpened{Parent: ref("root")}, events.YoloArmed{})
	l.decide("child", events.DecisionMade{Resolution: protocol.GuardDenied})
	l.decide("root", events.DecisionMade{Resolution: protocol.GuardDenied})
	l.decide("child", events.DecisionMade{Resolution: protocol.PolicyDeny})
	if root, child := l.Windows[ref("root")].Strikes, l.Windows[ref("child")].Strikes; root != 2 || child != 1 {
		t.Errorf("the root has %d strikes and its child %d", root, child)
	}
}

func TestEveryDecisionIsRememberedForItsTimeAndThenForgotten(t *testing.T) {
	l := newLog(t)
	want := map[protocol.IntentID]protocol.Decision{}
	for i := range 5000 { // more than a generation holds, with ids in no order
		made := events.DecisionMade{Result: protocol.Allow, Reason: fmt.Sprint(i % 100)}
		id := l.decide("s", made)
		want[id] = made.Decision(id, l.Head.Seq)
	}
	l.now = l.now.Add(projection.Remembered)
	l.add("s", "", events.SessionIdle{})
	for id, decision := range want {
		if got, ok := l.Decided.Find(id); !ok || got.Decision != decision || !got.IsOf(protocol.Digest(id)) || got.IsOf("another call") {
			t.Fatalf("%s: got %+v, want %+v", id, got, decision)
		}
	}
	l.now = l.now.Add(time.Minute)
	l.add("s", "", events.SessionIdle{})
	if len(l.Decided.Generations) > 0 || len(l.Calls) > 0 {
		t.Errorf("%d generations and %d calls are left", len(l.Decided.Generations), len(l.Calls))
	}
}

func TestAnIDHasOneSpelling(t *testing.T) {
	for id, want := range map[string]bool{
		"01ARZ3NDEKTSV4RRFFQ69G5FAV": true, "7ZZZZZZZZZZZZZZZZZZZZZZZZZ": true, "80000000000000000000000000": false,
		"01arz3ndektsv4rrffq69g5fav": false, "01ARZ3NDEKTSV4RRFFQ69G5FAv": false, "O1ARZ3NDEKTSV4RRFFQ69G5FAV": false,
		"0IARZ3NDEKTSV4RRFFQ69G5FAV": false, "0LARZ3NDEKTSV4RRFFQ69G5FAV": false, "0UARZ3NDEKTSV4RRFFQ69G5FAV": false,
		"01ARZ3NDEKTSV4RRFFQ69G5FA": false, "01ARZ3NDEKTSV4RRFFQ69G5FAVV": false, "01ARZ3NDEKTSV4RRFFQ69G5FÉ": false, "": false,
	} {
		if projection.ValidID(id) != want {
			t.Errorf("%q: want %v", id, want)
		}
	}
}

func TestAnOperatorForAnAgentEndsWithIt(t *testing.T) {
	l := newLog(t)
	end := l.now.Add(time.Hour)
	l.add("", "",
		events.PrincipalAdded{Name: "ci", Role: protocol.RoleAgent, ExpiresAt: end},
		events.PrincipalAdded{Name: "ci-operator", Role: protocol.RoleOperator, For: "ci"},
		events.PrincipalAdded{Name: "delegate", Role: protocol.RoleAgent, DelegateOf: "ci"})
	before := l.Principals
	l.add("", "", events.PrincipalRevoked{Name: "ci"})
	if operator := before["ci-operator"]; !operator.Live(l.now) || operator.Live(end) {
		t.Errorf("before the revocation: %+v", operator)
	}
	if l.Principals["ci-operator"].Live(l.now) || !l.Principals["delegate"].Live(l.now) {
		t.Errorf("after it: %+v", l.Principals)
	}
}

func TestARestoreEndsAllRightsUnlessItIsComplete(t *testing.T) {
	for complete, lifts := range map[bool]string{true: "g yolo", false: ""} {
		l := newLog(t)
		l.add("s", "",
			events.PrincipalAdded{Name: protocol.LocalAgent}, events.PrincipalAdded{Name: "ci"},
			events.PolicyTrusted{Project: "/p", Files: []events.TrustedFile{{Digest: "d"}}},
			granted(events.GrantAdded{ID: "g", Scope: protocol.ScopeSession}), events.YoloArmed{}, events.LogRestored{Complete: complete})
		l.wantLifts("s", "/p", lifts)
		if !l.Principals[protocol.LocalAgent].Live(l.now) || l.Principals["ci"].Live(l.now) != complete || (len(l.Policy.Trust) > 0) != complete {
			t.Errorf("complete %v: %+v, %+v", complete, l.Principals, l.Policy.Trust)
		}
	}
}

func TestOnlyAnIgnorableUnknownEventIsPassedOver(t *testing.T) {
	for _, ignorable := range []bool{true, false} {
		e := events.Event{Envelope: events.Envelope{Seq: 1, Ignorable: ignorable}, Data: events.Unknown{Name: "right.ended"}}
		if _, refused := errors.AsType[*projection.UnknownEventError](projection.New().Apply(events.Verified{Event: e})); refused == ignorable {
			t.Errorf("ignorable %v: refused %v", ignorable, refused)
		}
	}
}

func TestLaterEventsLeaveACloneAsItWas(t *testing.T) {
	l := newLog(t)
	const open = "01ARZ3NDEKTSV4RRFFQ69G5FAV"
	l.add("s", "", events.PrincipalAdded{Name: "ci"}, events.SessionOpened{}, events.YoloArmed{}, events.GrantAdded{ID: "a"}, events.GrantAdded{ID: "b"})
	const prompted = "01ARZ3NDEKTSV4RRFFQ69G5FAW"
	l.add("s", prompted, events.IntentReceived{Intent: protocol.Intent{Call: "c"}}, events.DecisionMade{Resolution: protocol.HostPrompt})
	l.add("s", open, events.IntentReceived{}, events.AskOpened{}, events.LinkRuled{Link: "one"})
	clone, then := l.Clone(), projection.New()
	for _, e := range l.stored {
		if err := then.Apply(e); err != nil {
			t.Fatal(err)
		}
	}
	l.add("s", prompted, events.CallReported{})
	l.add("s", open, events.LinkRuled{Link: "two"}, events.AskOffered{}, events.DecisionMade{Resolution: protocol.GuardDenied})
	l.add("s", "", events.GrantRevoked{ID: "a"}, events.PrincipalRevoked{Name: "ci"}, events.SessionIdle{}, events.LogRestored{})
	next, err := events.Seal(then.Head, "", l.now, events.Draft{Data: events.NotifyHandled{}}) // with which the clone indexes its grants
	if err = errors.Join(err, clone.Apply(next), then.Apply(next)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(clone, then) {
		t.Errorf("the clone is\n%+v\nand the state was\n%+v", clone, then)
	}
}
