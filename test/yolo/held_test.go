package yolo

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/audit/summary"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

const final = "terraform destroy"

func wantText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func TestAHeldAskIsDeniedAtOnceAndIsNoStrike(t *testing.T) {
	t.Parallel()
	b := serving(t, "guard.max_strikes: 1\n")
	b.Write(b.Home.Managed(), `{"effects": {"publishes": "ask"}}`)
	p, session := b.held("--yolo", "1h")
	for _, command := range []string{final, final, "npm publish"} {
		wantText(t, b.expect("child<"+session, command, protocol.ConfirmationUnavailable).Reason, "carry on with other work")
	}
	b.expect("child", asks, protocol.AutoApproved)
	wantResult(t, finish(p), 0, "0 denied, 3 held back", "exited with status 0", "2x terraform destroy  [changes-service]", "npm publish  [publishes]")
	wantText(t, b.Run("log"), "held back from yolo for changes-service")
	wantText(t, b.Run("audit", "replay", "--json"), `"changed":0`)
}

func TestAHeldAskWaitsIfAsksAreSetTo(t *testing.T) {
	t.Parallel()
	b := serving(t, "ask.unattended: wait\n")
	b.arm("s")
	asking := b.Asking(b.intent("s", final))
	b.Run("approve", string(b.OpenAsks(1)[0].ID))
	equal(t, "resolution", asking.Decision().Resolution, protocol.UserApproved)
}

func TestAHeldAskGoesToTheHostsPrompt(t *testing.T) {
	t.Parallel()
	b := serving(t, "")
	b.arm("s")
	in := b.intent("s", final)
	in.CanPrompt = true
	equal(t, "resolution", b.Ask(in).Resolution, protocol.HostPrompt)
}

func TestAlsoLiftsMoreForOneWindow(t *testing.T) {
	t.Parallel()
	b := serving(t, "")
	wantResult(t, b.Try("yolo", "on", "--session", "s", "--also", "drop-data"), 1, `did you mean "drops-data"`)
	wantResult(t, b.Try("run", "--also", "drops-data", "--", "true"), 1, "--yolo")
	b.arm("s", "1h", "--also", "Changes-Service, drops-data")
	b.Stop()
	b.Serve()
	b.expect("child<s", final, protocol.AutoApproved)
	b.expect("child", "pkill node", protocol.ConfirmationUnavailable)
	wantText(t, b.Run("yolo", "status", "--session", "child"), "also changes-service, drops-data")
	wantText(t, b.Run("log"), "also for changes-service, drops-data")
	b.arm("s")
	b.expect("child", final, protocol.ConfirmationUnavailable)
}

func TestAnAskIsCheckpointedAgainWhenItIsAllowed(t *testing.T) {
	t.Parallel()
	b := serving(t, "ask.unattended: wait\n")
	notes := b.Project + "/notes.txt"
	b.Write(notes, "when it asked")
	asking := b.Asking(b.intent("s", "rm notes.txt"))
	id := string(b.OpenAsks(1)[0].ID)
	b.Write(notes, "when it was allowed")
	b.Run("approve", id)
	decision := asking.Decision()
	received := b.Events(events.TypeIntentReceived)
	equal(t, "the id stored with the intent", received[len(received)-1].Data.(events.IntentReceived).Facts.Checkpoint.ID, decision.Checkpoint)
	if err := os.Remove(notes); err != nil {
		t.Fatal(err)
	}
	b.Stop()
	b.Run("undo", id, "--yes")
	text, _ := os.ReadFile(notes)
	equal(t, "the file", string(text), "when it was allowed")
}

func TestWithoutGitNothingThatNeedsACheckpointIsLifted(t *testing.T) {
	t.Parallel()
	b := serving(t, "")
	b.Write(b.Project+"/notes.txt", "")
	b.arm("s")
	bare := bed{b.With("PATH=" + b.Dir)}
	wantText(t, bare.expect("s", "rm notes.txt", protocol.ConfirmationUnavailable).Reason, "no checkpoint", "git")
	equal(t, "the checkpoint of a read", b.expect("s", "cat notes.txt", protocol.AutoApproved).Checkpoint, "")
}

func TestTheSummaryOfAnEndedSessionCanBeHadAgain(t *testing.T) {
	t.Parallel()
	b := serving(t, "")
	b.Write(b.Project+"/notes.txt", "mine")
	result := b.Try("run", "--yolo", "1h", "--", "sh", "-c", `"$0" exec -- rm notes.txt; exit 3`, testbed.Bin(t)+"/agent-shim")
	sessions := testbed.Parse[[]admin.Session](t, b.Run("sessions", "--all", "--json"))
	at := slices.IndexFunc(sessions, func(s admin.Session) bool { return s.Host == "run" && s.EndedAt != nil && s.Calls == 1 })
	if at < 0 {
		t.Fatalf("the run is not among %+v", sessions)
	}
	name := string(sessions[at].Name)
	wantResult(t, result, 3, "exited with status 3", "removed  notes.txt", "To undo it all: authority undo --session "+name)
	b.Stop()
	again := b.Try("sessions", name)
	equal(t, "the summary", strings.HasSuffix(result.Stderr, again.Stdout) && again.Stdout != "", true)
	equal(t, "its exit status", *testbed.Parse[summary.Summary](t, b.Try("sessions", name, "--json").Stdout).ExitStatus, 3)
	wantResult(t, b.Try("sessions", "none"), 1, "no session")
}
