package sandbox_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/test/testbed"
)

// rewritten returns the line that Claude Code would run in the place of one that is confined.
func (r *rig) rewritten(line string) string {
	r.T.Helper()
	payload := fmt.Sprintf(`{"session_id":"s","cwd":%q,"permission_mode":"default","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":%s,"timeout":5}}`,
		r.Project, testbed.JSON(r.T, line))
	result := r.run(payload, r.shim, "hook", "claude")
	answer := testbed.Parse[struct {
		HookSpecificOutput struct {
			PermissionDecision string
			UpdatedInput       struct {
				Command string
				Timeout int
			}
		}
	}](r.T, result.Stdout).HookSpecificOutput
	if answer.PermissionDecision != "allow" || answer.UpdatedInput.Timeout != 5 {
		r.T.Fatalf("%s: %v", line, result)
	}
	return answer.UpdatedInput.Command
}

const peek = `python3 -c "import os; print(os.access('.e' + 'nv', os.W_OK) and os.path.isfile('.e' + 'nv'))"`

func TestRewrittenLines(t *testing.T) {
	r := newRig(t, balanced)
	r.files(".env", "KEY=hunter2", "sub/notes", "KEY=public")
	for line, want := range map[string]string{
		peek: "False\n",
		peek + " && git commit -q --allow-empty -m x && echo committed":   "False\ncommitted\n",
		"FOO=1 AUTHORITY_HOME=/tmp " + peek + " && git add README":        "False\n",
		"python3 <<'END'\nprint(\"it's\")\nEND":                           "it's\n",
		"grep -rsh KEY . --exclude-dir=.git; python3 -c 'print()' # note": "KEY=public\n\n",
		r.rewritten(peek): "False\n",
	} {
		if got := r.run("", "/bin/bash", "-c", r.rewritten(line)); got.Stdout != want || got.Exit != 0 {
			t.Errorf("%s: %v", line, got)
		}
	}
	if got, want := r.sh(r.rewritten("cd sub && python3 -c 'print(1); exit(4)'")+"; echo $? $PWD"), "1\n4 "+r.Project+"/sub\n"; got != want {
		t.Errorf("after a cd: %q, not %q", got, want)
	}

	prefix, _, _ := strings.Cut(r.rewritten(peek), "bash -c")
	r.files(r.Project+"/fake/bwrap", "#!/bin/sh\necho fake\n")
	if got := r.sh("chmod +x fake/bwrap; PATH=$PWD/fake:$PATH HOME=/tmp AUTHORITY_HOME=/tmp " + prefix + peek); got != "False\n" {
		t.Errorf("with other variables: %q", got)
	}
	for _, e := range r.Events(events.TypeDecisionMade) {
		if strings.Contains(string(e.Line), `"profile"`) {
			t.Fatalf("the log holds a profile: %s", e.Line)
		}
	}
}

func TestAnOlderPluginIsNotToldToRun(t *testing.T) {
	r := newRig(t, balanced)
	for claim, want := range map[bool]string{false: `"deny"`, true: `"command"`} {
		payload := fmt.Sprintf(`{"hook_event_name":"tool_call","toolName":"bash","input":{"command":"python3 -c 1"},"canRewrite":%t,"ctx":{"cwd":%q}}`, claim, r.Project)
		if got := r.run(payload, r.shim, "hook", "pi"); !strings.Contains(got.Stdout, want) {
			t.Errorf("canRewrite %t: %v", claim, got)
		}
	}
}

func TestWaitingAskers(t *testing.T) {
	r := newRig(t, balanced)
	r.files(".env", "")
	wait := func(argv ...string) *testbed.Process {
		p := testbed.Start(t, r.command(append([]string{r.shim, "exec", "--wait", "--session", "s", "--"}, argv...)...))
		r.OpenAsks(1)
		return p
	}
	p := wait("agent-shim", "unconfined", "--", "sh", "-c", peek)
	if r.Run("approve", string(r.OpenAsks(1)[0].ID)); p.Wait().Stdout != "True\n" {
		t.Error("let out by a person:", p.Wait())
	}
	p = wait("python3", "-c", "import os; print('localhost', os.path.isfile('.e' + 'nv'))")
	if r.Run("yolo", "on", "1h", "--session", "s"); p.Wait().Stdout != "localhost False\n" {
		t.Error("lifted by a window:", p.Wait())
	}
}

func TestATerminal(t *testing.T) {
	r := newRig(t, balanced)
	keys, terminal, err := pty.Open()
	must(t, err)
	defer keys.Close()
	defer terminal.Close()
	cmd := r.command(r.shim, "exec", "--", "python3", "-c", "import fcntl, termios; print(input()); fcntl.ioctl(0, termios.TIOCSTI, b'x')")
	cmd.Stdin, cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = terminal, false, true, true
	fmt.Fprintln(keys, "typed")
	if got := testbed.Start(t, cmd).Wait(); got.Stdout != "typed\n" || !strings.Contains(got.Stderr, "not permitted") {
		t.Error(got)
	}
}

// The machine without a sandbox is a sandbox in which bubblewrap may make no other.
func TestWhereNoSandboxStarts(t *testing.T) {
	r := newRig(t, balanced)
	wrapped := r.rewritten("python3 -c 'print(1)'")
	program, err := os.ReadFile(testbed.Bin(t) + "/authority")
	must(t, err)
	must(t, os.WriteFile(r.Dir+"/tools/authority", program, 0o755))
	without := func(line string) testbed.Result {
		return r.run("", "/usr/bin/bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "sh", "-c", line)
	}
	if got := without(wrapped); got.Exit != 126 || got.Stdout != "" {
		t.Error("the wrapper:", got)
	}
	for line, want := range map[string]string{
		"agent-shim exec -- python3 -c 1":  "confirmation_unavailable",
		"authority doctor":                 "user namespaces",
		"authority run --yolo 1m -- true":  "unconfined",
		"authority yolo on 1m --session t": "unconfined",
	} {
		if got := without(line); !strings.Contains(got.Stdout+got.Stderr, want) {
			t.Errorf("%s: %v", line, got)
		}
	}
}
