package keeping

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-authority/authority/internal/audit/replay"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

func TestSealedEventsReadAsBeforeAndStayWithoutRetention(t *testing.T) {
	t.Parallel()
	s := single(t, false)
	call := s.Call("s", "ls first", protocol.PolicyAllow)
	told, before := s.Run("explain", string(call.ID)), s.Lines()
	s.Seal()
	s.Pass(s.Bed, 4000*Day)
	s.Call("s", "ls second", protocol.PolicyAllow)
	s.Seal()
	for range 2 {
		if after := s.Lines(); !slices.Equal(after[:len(before)], before) || s.Run("explain", string(call.ID)) != told {
			t.Errorf("the log is now %q", after)
		}
		wantText(t, s.Run("log", "--after", "5"), "ls second")
		s.stop()
		wantText(t, s.Run("audit", "verify"), "Whole")
		if err := os.Remove(s.Home.Path("snapshot")); err != nil {
			t.Fatal(err)
		}
		s.Up()
	}
}

func TestRightsOutliveTheEventsThatGaveThem(t *testing.T) {
	t.Parallel()
	s := single(t, true)
	old := s.Call("s", "ls old", protocol.PolicyAllow)
	collector := s.Start("authority", "log", "--follow")
	collector.Line()
	collector.Freeze()
	s.Run("grant", "bash", "make *", "--project")
	s.Run("creds", "add", "ci", "--role", "agent", "-o", s.Dir+"/ci.creds")
	s.Run("creds", "add", "gone", "--role", "agent", "-o", s.Dir+"/gone.creds")
	s.Run("creds", "revoke", "gone")
	s.Seal()
	s.Pass(s.Bed, 5*Day)
	s.Until("the events are dropped", func(status admin.Status) bool { return status.DroppedThrough > 0 })
	collector.Signal(syscall.SIGCONT)
	testbed.Eventually(t, "a follower is told of its gap", func() bool { return strings.Contains(collector.Output().Stderr, "retention has dropped") })
	s.stop()
	if err := os.Remove(s.Home.Path("snapshot")); err != nil {
		t.Fatal(err)
	}
	s.Run("audit", "export", "-o", s.Dir+"/log.jsonl")
	restored := siteOn(testbed.New(t))
	restored.Project, restored.Controls = s.Project, s.Controls
	restored.Run("restore", s.Dir+"/log.jsonl", "--complete")

	for _, s := range []*Site{s, restored} {
		s.Up()
		call := s.Call("t", "make all", protocol.SessionApproved)
		s.Call("t", "curl x", protocol.PolicyDeny)
		wantText(t, s.Run("explain", string(call.ID)), `bash "make *" for project`)
		wantText(t, s.Try("explain", string(old.ID)).Stderr, "no call in the log")
		wantText(t, s.Run("creds", "list"), "ci", "revoked")
		wantText(t, s.Run("audit", "verify"), "vouched from")
		wantText(t, s.Try("log", "--after", "2").Stderr, "retention has dropped the events 3 to")
		wantText(t, s.Run("audit", "report"), `"ls *"`)
		s.Until("it knows where the log starts", func(status admin.Status) bool { return status.DroppedThrough > 0 })
		if first, _, _ := strings.Cut(s.Run("log"), "\n"); !strings.Contains(first, "starts here") {
			t.Errorf("the log starts with %s", first)
		}
		if got := testbed.Parse[replay.Checked](t, s.Run("audit", "replay", "--json")); got.Calls != 2 || got.Agreed != 2 {
			t.Errorf("replay: %+v", got)
		}
	}
	if got := s.With("AUTHORITY_CREDS=" + s.Dir + "/gone.creds").Ask(s.Bash("s", "ls")); got.Result != protocol.Deny {
		t.Errorf("a key that was revoked before the log's start: %+v", got)
	}
	wantText(t, s.Run("explain", string(old.ID), "--file", s.whole()), "ls old")

	// The restored log is dropped in its turn.
	restored.stop()
	restored.Retain()
	restored.Up()
	restored.Seal()
	sealed := restored.Until("it serves", func(admin.Status) bool { return true }).SealedThrough
	restored.Pass(restored.Bed, 5*Day)
	restored.Until("the events are dropped", func(status admin.Status) bool { return status.DroppedThrough >= sealed })
	restored.Call("u", "make all", protocol.SessionApproved)
	restored.Run("audit", "verify", "--file", restored.whole())
}

func TestNothingIsDroppedThatCannotBeArchived(t *testing.T) {
	t.Parallel()
	s := single(t, true)
	s.Bed.Write(s.Archive(), "a file stands where the folder should")
	s.Seal()
	s.Pass(s.Bed, 5*Day)
	if status := s.Until("it says so", func(status admin.Status) bool { return status.LogFault != "" }); status.DroppedThrough > 0 {
		t.Fatalf("%+v", status)
	}
	wantText(t, s.Run("status"), "copying them to the archive")
	s.Run("audit", "erase", "--yes", string(s.Call("s", "ls x", protocol.PolicyAllow).ID))
}
