package sandbox_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"github.com/agent-authority/authority/test/testbed"
)

func TestStreamsAndStatus(t *testing.T) {
	r := newRig(t, balanced)
	code := `import sys; print(sys.stdin.read(), open(3).read(), end=''); print('warning', file=sys.stderr); sys.exit(int(sys.argv[1]))`
	run := func(status string) testbed.Result {
		return r.run("in", "/bin/sh", "-c", `agent-shim exec -- python3 -c "$0" $1 3<README`, code, status)
	}
	if got, want := run("0"), (testbed.Result{Stdout: "in hello\n", Stderr: "warning\n"}); got != want {
		t.Error(got)
	}
	if got := run("7"); got.Exit != 7 || strings.Count(got.Stderr, "\n") != 2 || !strings.Contains(got.Stderr, "agent-shim unconfined -- ") {
		t.Error(got)
	}
	if got := r.run("", r.shim, "exec", "--", "no-such-program"); got.Exit != 127 {
		t.Error(got)
	}
	if got := r.run("", r.shim, "confined", "0123456789abcdef0123", "--", "echo", "ran"); got.Exit != 126 || got.Stdout != "" {
		t.Error(got)
	}
}

func TestSignals(t *testing.T) {
	r := newRig(t, balanced)
	// The lock is free only once the code and its child, which leaves the session, have ended.
	start := func(setUp string) *testbed.Process {
		p := testbed.Start(t, r.command(r.shim, "exec", "--", "python3", "-uc", `import fcntl, os, signal, sys
fcntl.flock(os.open('README', 0), fcntl.LOCK_SH)
if not os.fork(): os.setsid(); signal.pause()
`+setUp+`
print('ready'); sys.stdin.read()`))
		p.Line()
		return p
	}
	clean := func() bool {
		lock := flock.New(r.Project + "/README")
		defer lock.Close()
		free, _ := lock.TryLock()
		entries, _ := os.ReadDir(r.Project)
		return free && len(entries) == 2
	}

	p := start(`signal.signal(signal.SIGINT, lambda *_: os._exit(3))`)
	if p.Signal(syscall.SIGINT); p.Wait().Exit != 3 || !clean() {
		t.Error("a handled signal:", p.Wait())
	}
	p = start("")
	if p.Signal(syscall.SIGTERM); p.Wait().Stderr != "" || p.Cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM || !clean() {
		t.Error("a fatal signal:", p.Wait())
	}
	p = start(`open('.mcp.json', 'w')`)
	must(t, syscall.Kill(-p.Cmd.Process.Pid, syscall.SIGKILL))
	testbed.Eventually(t, "the new file is put aside", func() bool { return os.Remove(r.Project+"/.mcp.json.held") == nil })
	testbed.Eventually(t, "nothing is left of a killed sandbox", clean)

	// The end of one sandbox opens nothing to another.
	p = start(`import atexit; atexit.register(lambda: print(os.access('.claude', os.W_OK), os.access('.claude', os.F_OK)))`)
	r.python("pass")
	if p.Stdin.Close(); p.Wait().Stdout != "ready\nFalse True\n" || !clean() {
		t.Error("two at once:", p.Wait())
	}
}
