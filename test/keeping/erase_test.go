package keeping

import (
	"strings"
	"syscall"
	"testing"

	"github.com/agent-authority/authority/internal/audit/replay"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

func (s *Site) stop() {
	s.Running[0].Signal(syscall.SIGTERM)
	if result := s.Running[0].Wait(); result.Exit != 0 {
		s.T.Fatal(result)
	}
}

func (s *Site) wantNoTrace(secret string) {
	s.T.Helper()
	if files := s.Holding(secret); len(files) > 0 || strings.Contains(s.Run("log", "--json"), secret) {
		s.T.Errorf("it is still in the log, or in %q", files)
	}
}

func TestAnErasedCallLeavesItsDigestAndWhoErasedIt(t *testing.T) {
	t.Parallel()
	s, secret := single(t, false), Word()
	kept := s.Bash("s", "ls kept")
	kept.ID = s.Ask(kept).ID
	erased := s.Bash("s", "touch a && "+secret) // its denial quotes it, and it takes a checkpoint
	erased.ID = s.Ask(erased).ID
	s.stop() // the snapshot has it now
	s.Up()
	if files := s.Holding(secret); len(files) < 2 {
		t.Fatalf("only %q hold it to begin with", files)
	}

	wantText(t, s.Try("audit", "erase", string(erased.ID)).Stderr, "nothing was erased", "--yes")
	wantText(t, s.Run("audit", "erase", string(erased.ID[20:]), "--yes", "--why", "a password"), "Erased the call "+string(erased.ID))
	s.wantNoTrace(secret)
	wantText(t, s.Run("explain", string(erased.ID)), "erased", "by operator: a password")
	wantText(t, s.Run("log"), "ls kept", "operator erased the call")
	wantText(t, s.Run("audit", "verify"), "Whole", "the data of 2 events, by 1 logged erasure")
	if got := s.Ask(kept); got.Resolution != protocol.PolicyAllow {
		t.Errorf("a repeat of another call: %+v", got)
	}
	if got := s.Ask(erased); got.Result != protocol.Deny {
		t.Errorf("a repeat of the call: %+v", got)
	}
	s.wantNoTrace(secret)
	if got := testbed.Parse[replay.Checked](t, s.Run("audit", "replay", "--json")); got.Calls != 1 || got.Agreed != 1 {
		t.Errorf("replay: %+v", got)
	}
	for _, reader := range [][]string{{"audit", "report"}, {"audit", "suggest"}, {"sessions", "--all"}, {"audit", "export", "-o", s.Dir + "/calls.csv"}} {
		s.Run(reader...)
	}

	s.stop()
	s.Run("audit", "export", "-o", s.Dir+"/log.jsonl")
	other := testbed.New(t)
	other.Run("restore", s.Dir+"/log.jsonl")
	other.Serve()
	wantText(t, other.Run("audit", "verify"), "1 logged erasure")
}

func TestErasingASessionEndsItsAsksAndTheGrantsOfItsAnswers(t *testing.T) {
	t.Parallel()
	s, secret := single(t, false), Word()
	waiting := func(session, parent protocol.SessionID, command string) *testbed.Process {
		in := s.Bash(session, command)
		in.Parent, in.Wait = parent, true
		return s.Asking(in)
	}
	s.Call("other", "ls kept", protocol.PolicyAllow)
	answered := waiting("child", "top", secret+" x")
	s.Run("approve", string(s.OpenAsks(1)[0].ID), "--scope", "project")
	answered.Decision()
	wantText(t, s.Run("grants"), secret)
	open := waiting("top", "", "frob "+secret)
	s.OpenAsks(1)

	wantText(t, s.Run("audit", "erase", "--session", "top", "--yes"), "Erased 2 calls")
	if got := open.Decision(); got.Resolution != protocol.Cancelled {
		t.Errorf("the open ask: %+v", got)
	}
	s.wantNoTrace(secret)
	wantText(t, s.Run("log"), "ls kept")
	s.Run("audit", "erase", "--principal", "local", "--yes")
	s.wantNoTrace("ls kept")
	s.Run("audit", "verify")
}

func TestOnlyAFullOperatorErasesAndOnlyWhatIsNamed(t *testing.T) {
	t.Parallel()
	s := single(t, false)
	call := s.Call("s", "ls kept", protocol.PolicyAllow)
	s.Run("creds", "add", "auditor", "--role", "auditor", "-o", s.Dir+"/auditor.creds")
	s.Run("creds", "add", "own", "--role", "operator", "--for", "local", "-o", s.Dir+"/own.creds")
	for _, file := range []string{s.Dir + "/auditor.creds", s.Dir + "/own.creds", s.Agent} {
		wantText(t, s.With("AUTHORITY_CREDS="+file).Try("audit", "erase", string(call.ID), "--yes").Stderr, "only a full operator")
		c, err := admin.Dial(t.Context(), func() (creds.File, error) { return creds.Read(file) })
		if err != nil {
			t.Fatal(err)
		}
		if _, err := c.Erase(t.Context(), events.LogErased{Calls: []protocol.IntentID{call.ID}}); err == nil {
			t.Errorf("%s erased", file)
		}
		c.Close()
	}
	for _, args := range [][]string{{}, {""}, {"ZZZZZZ"}, {"--session", "none"}, {"--session", "", "--principal", "local"}, {string(call.ID), "--session", "s"}} {
		if got := s.Try(append([]string{"audit", "erase", "--yes"}, args...)...); got.Exit == 0 {
			t.Errorf("%q: %v", args, got)
		}
	}
	s.Call("s", "authority audit erase "+string(call.ID)+" --yes", protocol.GuardDenied)
	if erasures := s.Events(events.TypeLogErased); len(erasures) > 0 {
		t.Errorf("the log has %d erasures", len(erasures))
	}
}

// approved has an ask of the agent's answered with a grant in a scope.
func (s *Site) approved(in protocol.Intent, scope string) protocol.IntentID {
	in.Wait = true
	asking := s.With("AUTHORITY_CREDS=" + s.Agent).Asking(in)
	s.Run("approve", string(s.OpenAsks(1)[0].ID), "--scope", scope)
	return asking.Decision().ID
}

func TestAnErasureReachesAGrantInTheLogsStart(t *testing.T) {
	t.Parallel()
	s, secret := single(t, true), Word()
	call := s.approved(s.Bash("s", secret+" x"), "project")
	s.Run("grant", "bash", "make *", "--project")
	s.Seal()
	s.Pass(s.Bed, 5*Day)
	s.Until("the events are dropped", func(status admin.Status) bool { return status.DroppedThrough > 0 })
	user := s.Call("t", secret+" x", protocol.SessionApproved)
	s.Run("audit", "export", "-o", s.Dir+"/log.jsonl")
	restored := siteOn(testbed.New(t)) // by its own clock, the start is too new to be sealed
	restored.Project = s.Project
	restored.Run("restore", s.Dir+"/log.jsonl", "--complete")
	restored.Up()

	for _, s := range []*Site{s, restored} {
		s.Run("audit", "erase", string(call), "--yes")
		if got := testbed.Parse[replay.Checked](t, s.Run("audit", "replay", "--json")); got.Changed != 0 || got.Uncertain != 1 {
			t.Errorf("replay of a call that the grant allowed: %+v", got)
		}
		s.Run("audit", "erase", string(user.ID), "--yes")
		s.wantNoTrace(secret)
		s.Call("t", "make all", protocol.SessionApproved)
		s.Run("audit", "verify", "--file", s.whole())
	}
}

func TestErasingADelegateReachesTheGrantOnItsParent(t *testing.T) {
	t.Parallel()
	s, secret := single(t, false), Word()
	s.Call("top", "ls kept", protocol.PolicyAllow)
	s.Agent = s.Dir + "/helper.creds"
	s.Run("creds", "add", "helper", "--role", "agent", "--delegate-of", "local", "-o", s.Agent)
	in := s.Bash("child", secret+" x")
	in.Parent = "local/top"
	s.approved(in, "tree")
	if g := s.Events(events.TypeGrantAdded)[0]; g.Owner != protocol.LocalAgent {
		t.Fatalf("the grant is %s", g.Line)
	}
	s.Run("audit", "erase", "--principal", "helper", "--yes")
	s.wantNoTrace(secret)
}
