package yolo

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/agent-authority/authority/internal/audit/summary"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

// held starts a job that prints its session, and ends when its input does.
func (b bed) held(flags ...string) (p *testbed.Process, session string) {
	b.T.Helper()
	p = b.Start("authority", append(append([]string{"run"}, flags...), "--", "sh", "-c", `echo "$AUTHORITY_PARENT_SESSION"; cat`)...)
	return p, p.Line()
}

func finish(p *testbed.Process) testbed.Result {
	p.Stdin.Close()
	return p.Wait()
}

func TestRunSumsUpItsWholeTreeAndCloses(t *testing.T) {
	t.Parallel()
	b := serving(t, "")
	b.arm("other")
	p, session := b.held("--yolo", "1h")
	b.expect("child<"+session, asks, protocol.AutoApproved)
	b.expect("grandchild<child", asks, protocol.AutoApproved)
	b.expect("grandchild", "touch denied\x1b[2J", protocol.PolicyDeny)
	b.expect("child", trips, protocol.GuardDenied)
	b.expect("child", "echo fine", protocol.PolicyAllow)
	b.expect("other", "make elsewhere", protocol.AutoApproved)

	result := finish(p)
	wantResult(t, result, 0, "5 calls, 2 auto-approved, 2 denied", "2x make build", "[policy_deny]", trips+"  [guard_denied]")
	equal(t, "standard output", result.Stdout, session+"\n")
	for _, unwanted := range []string{"elsewhere", "echo fine", "\x1b"} {
		equal(t, "the summary holds "+unwanted, strings.Contains(result.Stderr, unwanted), false)
	}
	equal(t, "disarms", b.disarms(), "closed")
	b.expect("child", asks, protocol.ConfirmationUnavailable)
}

func TestRunCoversASessionThatAnEarlierRunLeftOpen(t *testing.T) {
	t.Parallel()
	b := serving(t, "")
	b.arm("other")
	for range 2 {
		p, session := b.held("--yolo", "1h")
		b.expect("resumed<"+session, asks, protocol.AutoApproved)
		b.expect("helper<resumed", asks, protocol.AutoApproved)
		wantResult(t, finish(p), 0, "2 calls, 2 auto-approved")
	}
	equal(t, "another session is still armed", b.window("other").Armed, true)
}

func TestRunPassesOnTheExitStatus(t *testing.T) {
	t.Parallel()
	b := serving(t, "")
	b.Write(b.Project+"/plain", "")
	wantResult(t, b.Try("run", "--yolo", "1h", "sh", "-c", "exit 7"), 7, "is closed")
	wantResult(t, b.Try("run", "--yolo", "1h", "--", "sh", "-c", "kill -9 $$"), 137, "is closed")
	wantResult(t, b.Try("run", "--yolo", "1h", "--", "no-such-program"), 127, "no-such-program")
	wantResult(t, b.Try("run", "--", "./plain"), 126, "plain")
	wantResult(t, b.Try("run", "--yolo", "soon", "--", "true"), 1, "not a length of time")
	wantResult(t, b.Try("run"), 1, "no command")
	equal(t, "disarms", b.disarms(), "closed closed")

	b.Stop()
	wantResult(t, b.Try("run", "--", "touch", "ran"), 1, "authority serve")
	if _, err := os.Stat(b.Project + "/ran"); err == nil {
		t.Error("the command ran without a session")
	}
}

func TestRunPassesOnSignals(t *testing.T) {
	t.Parallel()
	b := serving(t, "")
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1} {
		cmd := b.Command("authority", "run", "--yolo", "1h", "--", "cat")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the terminal of whoever runs the tests
		p := testbed.Start(t, cmd)
		fmt.Fprintln(p.Stdin, "ready")
		p.Line()
		p.Signal(signal)
		wantResult(t, p.Wait(), 128+int(signal), "is closed")
	}
	equal(t, "disarms", b.disarms(), "closed closed closed closed")
}

// The command leaves the terminal's group, so any interrupt that it sees has
// come from `authority run`.
func TestRunDoesNotDoubleCtrlC(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/usr/bin/perl"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs perl")
	}
	b := serving(t, "")
	cmd := b.Command("authority", "run", "--", "perl", "-e", `$| = 1; setpgrp; $SIG{INT} = sub { $seen++ }; $SIG{TERM} = sub { $done = 1 };
		print -t STDIN ? "terminal\n" : "pipe\n"; select(undef, undef, undef, 0.01) until $done; exit 40 + $seen`)
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	screen := bufio.NewReader(terminal)
	await := func(text string) {
		for seen := ""; !strings.HasSuffix(seen, text); {
			c, err := screen.ReadByte()
			if seen += string(c); err != nil {
				t.Fatalf("no %q in %q: %v", text, seen, err)
			}
		}
	}
	await("terminal")
	if _, err := terminal.WriteString("\x03"); err != nil {
		t.Fatal(err)
	}
	await("^C") // echoed once the signal is sent
	_ = cmd.Process.Signal(syscall.SIGTERM)
	await("is closed")
	_ = cmd.Wait() // its status is checked below
	equal(t, "exit status", cmd.ProcessState.ExitCode(), 40)
}

func TestAsksUnderRunWaitForAPerson(t *testing.T) {
	t.Parallel()
	b := serving(t, "")
	p := b.Start("authority", "run", "--", "agent-shim", "exec", "--", "printf", "ran")
	b.Run("approve", string(b.OpenAsks(1)[0].ID))
	result := p.Wait()
	wantResult(t, result, 0, "1 call, 0 auto-approved")
	equal(t, "output", result.Stdout, "ran")
}

func TestRunNests(t *testing.T) {
	t.Parallel()
	b := serving(t, "")
	result := b.Try("run", "--json", "--yolo", "1h", "--", "authority", "run", "--", "agent-shim", "exec", "--", "true")
	lines := strings.Split(strings.TrimSpace(result.Stderr), "\n")
	equal(t, "auto-approved", testbed.Parse[summary.Summary](t, lines[len(lines)-1]).AutoApproved.Count, 1)
}

func TestRunWithNamedCredentials(t *testing.T) {
	t.Parallel()
	local := serving(t, "")
	both := local.as(creds.EnvOperatorCreds, "boss", "operator").as(creds.EnvCreds, "ci", "agent")
	result := both.Try("run", "--yolo", "1h", "--also", "prints-secret", "--", "sh", "-c", "agent-shim exec -- env")
	wantResult(t, result, 0, "yolo is on for ci/run-", "1 auto-approved")
	equal(t, "the operator's key is named to the command", strings.Contains(result.Stdout, creds.EnvOperatorCreds), false)

	agent := local.With(creds.EnvCreds + "=" + local.Dir + "/ci.creds")
	refused := agent.Try("run", "--yolo", "1h", "--", "echo", "ran")
	wantResult(t, refused, 1, creds.EnvOperatorCreds)
	equal(t, "output", refused.Stdout, "")
	wantResult(t, agent.Try("run", "--", "true"), 0, "no summary")
}

func TestRunClosesThroughAnOutage(t *testing.T) {
	t.Parallel()
	b := serving(t, "guard.max_strikes: 1\n")
	tripped, session := b.held("--yolo", "1h")
	b.expect("child<"+session, trips, protocol.GuardDenied)
	wantResult(t, finish(tripped), 0, "disarmed early (strikes)")

	p, _ := b.held("--yolo", "1h")
	b.Server.Kill()
	p.Stdin.Close()
	testbed.Eventually(t, "it notices the outage", func() bool { return strings.Contains(p.Output().Stderr, "still trying") })
	b.Serve()
	wantResult(t, p.Wait(), 0, "is closed: 0 calls")
	equal(t, "disarms", b.disarms(), "strikes closed")
}

func TestRunSaysWhenTheWindowStaysOpen(t *testing.T) {
	t.Parallel()
	b := serving(t, "")
	p, session := b.as(creds.EnvOperatorCreds, "boss", "operator").as(creds.EnvCreds, "ci", "agent").held("--yolo", "1h")
	b.Server.Kill()
	wantResult(t, finish(p), 0, "COULD NOT BE CLOSED", "authority yolo off --session ci/"+session)
}
