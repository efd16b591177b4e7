package operator_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

// hostile returns a machine on which the demo fails if it uses anything of the user's.
func hostile(t *testing.T) *testbed.Bed {
	b := testbed.New(t)
	b.Write(b.Home.Policy(), `{"permission": {"*": "deny"}}`)
	b.Write(b.Dir+"/tmp/.keep", "")
	return b.With("TMPDIR="+b.Dir+"/tmp", "AUTHORITY_CREDS=/none", "AUTHORITY_OPERATOR_CREDS=/none",
		"AUTHORITY_ASK_TIMEOUT=junk", "AUTHORITY_PARENT_SESSION=other/s")
}

func wantNothingLeft(b *testbed.Bed, group int) {
	b.T.Helper()
	for _, dir := range []string{b.Dir + "/tmp", string(b.Home)} {
		if left, err := os.ReadDir(dir); err != nil || len(left) != 1 {
			b.T.Errorf("in %s: %v, %v", dir, left, err)
		}
	}
	if syscall.Kill(-group, 0) == nil {
		b.T.Error("a process of the demo is still running")
	}
}

func demoIn(b *testbed.Bed, args ...string) *exec.Cmd {
	cmd := b.Command("authority", append([]string{"demo"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func TestDemo(t *testing.T) {
	t.Parallel()
	b := hostile(t)
	demo := testbed.Start(t, demoIn(b))
	result := demo.Wait()
	if result.Exit != 0 || result.Stderr != "" {
		t.Fatal(result)
	}
	wantIn(t, result.Stdout, "from subagent releaser", "$ authority log",
		"policy_allow", "policy_deny", "link_denied", "link_approved", "user_approved_for_session", "session_approved",
		"holds it back", "restore  plan.md", "A week of work")
	wantNothingLeft(b, demo.Cmd.Process.Pid)

	calls := testbed.Parse[[]protocol.Decision](t, b.Run("demo", "--json"))
	if len(calls) == 0 || slices.ContainsFunc(calls, func(d protocol.Decision) bool { return d.Seq == 0 }) {
		t.Errorf("want stored decisions, got %+v", calls)
	}
}

func TestDemoCleansUpWhenInterrupted(t *testing.T) {
	t.Parallel()
	b := hostile(t)
	// On a terminal it pauses between scenes, so it cannot end first.
	screen := onTerminal(t, b.Command("authority", "demo"), 100, 60)
	screen.await("allowed by the policy")
	screen.write("\x03")
	if status := screen.wait(); status == 0 || !strings.Contains(screen.text(), "cleaned up") {
		t.Errorf("exit %d:\n%s", status, screen.text())
	}
	wantNothingLeft(b, screen.cmd.Process.Pid)
}
