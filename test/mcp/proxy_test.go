// Package mcp_test runs `agent-shim mcp`. Where the server is cat, a line that comes back has reached it.
package mcp_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/test/testbed"
)

const policy = `{"extends": "balanced", "permission": {"mcp": {
	"s": "allow", "s:drop": {"action": "deny", "reason": "Keep it."}, "s:merge": "ask", "s:merge(repo=acme/docs)": "allow",
	"s:read_resource(uri=db://hr/*)": "deny", "s:write_file(content=*DROP*)": "deny"}}}`

const ping = `{"jsonrpc":"2.0","id":"p","method":"ping"}`

func call(id int, tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments)
}

func serving(t *testing.T) *testbed.Bed {
	t.Parallel()
	return testbed.Serving(t, policy)
}

func send(t *testing.T, p *testbed.Process, line string) {
	t.Helper()
	if _, err := fmt.Fprintln(p.Stdin, line); err != nil {
		t.Fatal(err)
	}
}

// exchange sends a line, and wants the next one to hold want or, if that is empty, to be the same.
func exchange(t *testing.T, p *testbed.Process, line, want string) {
	t.Helper()
	send(t, p, line)
	if got := p.Line(); want == "" && got != line || want != "" && (got == line || !strings.Contains(got, want)) {
		t.Errorf("%.200s\n got %.400s\nwant %q", line, got, want)
	}
}

func TestWhatIsAllowedPassesByteForByteAndInOrder(t *testing.T) {
	b := serving(t)
	other := ` { "id" : 1e0, "method":"tools\/list", "x":"<é\u00e9` + "\u2028" + `>" }` + "\r\n\n" + `{"id":1,"result":{"a":1,"a":2}}` + "\n"
	calls := call(0, "get", `{"content": "`+strings.Repeat("x", 3<<20)+`"}`) + "\r\n"
	for id := range 20 {
		calls += call(id+1, "get", `{ "n" : 1.0, "env": {"a": 1, "A": 2} }`) + "\n"
	}
	if r := b.Feed(other+calls, "agent-shim", "mcp", "s", "--", "cat").Wait(); r.Stdout != other+calls || r.Exit != 0 {
		t.Errorf("%.2000s", r)
	}
}

func TestWhatAServerMightReadOtherwiseIsRefused(t *testing.T) {
	p := serving(t).Start("agent-shim", "mcp", "s", "--", "cat")
	drop := call(1, "drop", "{}")
	for _, c := range [][2]string{
		{drop, `"isError":true`},
		{strings.Replace(drop, "tools/call", `tools\u002fcall`, 1), "Keep it."},
		{call(1, "get", `{"Path":".env"}`), `"isError":true`},
		{`{"id":"r","method":"resources/read","params":{"uri":"db://hr/pay"}}`, `"id":"r","error":{"code":403`},
		{`{"id":"r","method":"resources/read","params":{"uri":"file://.env"}}`, `"code":403`},
		{"[" + ping + "," + drop + "]", `},{"jsonrpc":"2.0","id":1,"error"`},
		{ping + drop, "-32700"},
		{"\ufeff" + drop, "-32700"},
		{strings.Replace(drop, "tools/call", "tools/\xffcall", 1), "-32700"},
		{drop[:20], "-32700"},
		{"null", "not an object"},
		{`{"method":"ping","x":` + "\r" + drop + "\r}", "carriage return"},
		{strings.Replace(drop, `"id":1,`, "", 1), `needs a string or a number`},
		{strings.Replace(drop, `"id":1`, `"id":null`, 1), `needs a string or a number`},
		{strings.TrimSuffix(drop, "}") + `,"method":"ping"}`, "twice"},
		{strings.Replace(drop, "method", "Method", 1), `"id":1,"error"`},
		{strings.Replace(drop, "method", `method\u0000x`, 1), "might read"},
		{strings.Replace(drop, "params", "paramſ", 1), "might read"},
		{strings.Replace(drop, "tools/call", "Tools/Call", 1), "might read"},
		{strings.Replace(drop, `"tools/call"`, `["tools/call"]`, 1), "not a name"},
		{strings.Replace(drop, `"drop"`, `"drop","name":"get"`, 1), "twice"},
		{strings.Replace(call(1, "get", `{"path":".env"}`), "arguments", "Arguments", 1), "might read"},
		{call(1, "", "{}"), "-32602"},
		{call(1, "get", `"{}"`), "not an object"},
		{call(1, "merge", `{"repo":"acme/docs","Repo":"acme/prod"}`), "twice"},
		{call(1, "get", `{"a":[{"path":".env","path":"b"}]}`), "twice"},
		{strings.Repeat(" ", 64<<20) + drop, "64 MiB"},
	} {
		exchange(t, p, c[0], c[1])
		exchange(t, p, ping, "")
	}
}

func TestAnAskBlocksNothingAndCanBeWithdrawn(t *testing.T) {
	b := serving(t)
	p := b.Start("agent-shim", "mcp", "s", "--wait", "--", "cat")
	merge := call(1, "merge", `{"repo":"acme/site"}`)
	send(t, p, merge)
	b.OpenAsks(1)
	exchange(t, p, call(2, "merge", `{"repo":"acme/docs"}`), "")
	exchange(t, p, `{"method":"notifications/cancelled","params":{"requestId":"1"}}`, "")
	b.Run("approve", string(b.OpenAsks(1)[0].ID), "--pattern", "s:merge(repo=acme/site)")
	if got := p.Line(); got != merge {
		t.Errorf("got %s, want the approved call", got)
	}
	exchange(t, p, merge, "")

	send(t, p, call(3, "merge", `{"repo":"acme/prod"}`))
	b.OpenAsks(1)
	exchange(t, p, `{"method":"notifications/cancelled","params":{"requestId":3}}`, "")
	b.OpenAsks(0)
	send(t, p, call(4, "merge", `{"repo":"acme/prod"}`))
	b.OpenAsks(1)
	p.Stdin.Close()
	if r := p.Wait(); r.Exit != 0 || strings.Contains(r.Stdout, "prod") || strings.Contains(r.Stdout, "result") {
		t.Errorf("a withdrawn call was passed on or answered: %s", r)
	}
	b.OpenAsks(0)
	if len(b.Events(events.TypeSessionClosed)) != 1 {
		t.Error("the session was left open, with its grant")
	}
}

func TestWithoutAnAuthority(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Write(b.Home.Policy(), policy)
	p := b.Start("agent-shim", "mcp", "s", "--", "cat")
	for range 2 {
		exchange(t, p, call(1, "get", "{}"), "cannot get a decision")
		exchange(t, p, ping, "")
		b.Serve()
		exchange(t, p, call(2, "get", "{}"), "")
		b.Stop()
	}
}

func TestItStartsTheLocalAuthority(t *testing.T) {
	t.Parallel()
	b := testbed.New(t).With("AUTHORITY_AUTOSTART=true")
	b.Write(b.Home.Policy(), policy)
	t.Cleanup(func() { b.Run("stop") })
	exchange(t, b.Start("agent-shim", "mcp", "s", "--", "cat"), call(1, "get", "{}"), "")
}

func TestTheHomeAndTheDiskAreNoProject(t *testing.T) {
	b := serving(t)
	b.Write(b.UserHome+"/notes/a.txt", "a")
	read := call(1, "get", `{"path":"`+b.UserHome+`/notes/a.txt"}`)
	for _, dir := range []string{"/", b.UserHome} {
		for flag, want := range map[string]string{"--agent=a": "outside the project", "--root=~/notes": ""} {
			cmd := b.Command("agent-shim", "mcp", flag, "s", "--", "cat")
			cmd.Dir = dir
			p := testbed.Start(t, cmd)
			exchange(t, p, read, want)
			exchange(t, p, call(2, "get", `{"text":"hello","name":"bin"}`), "")
			exchange(t, p, call(3, "put", `{"path":"`+b.Home.Policy()+`"}`), "guard")
		}
	}
}

func TestTheServerEndsAsItWouldAlone(t *testing.T) {
	t.Parallel()
	b := testbed.New(t).With("AUTHORITY_OPERATOR_CREDS=o", "AUTHORITY_CREDS=a", "TOKEN=t")
	shell := func(script string) *testbed.Process {
		return b.Start("agent-shim", "mcp", "s", "--root", "~", "--", "sh", "-c", script)
	}
	r := shell(`printf %s "$AUTHORITY_OPERATOR_CREDS$AUTHORITY_CREDS$TOKEN $(pwd)"; echo oops >&2; exit 7`).Wait()
	if want := (testbed.Result{Stdout: "t " + b.UserHome, Stderr: "oops\n", Exit: 7}); r != want {
		t.Errorf("got %s, want %s", r, want)
	}
	p := shell(`trap 'echo bye; exit 3' TERM; echo ready; read line`)
	p.Line()
	if p.Signal(syscall.SIGTERM); p.Wait().Exit != 3 || p.Line() != "bye" {
		t.Errorf("the server did not get the signal: %s", p.Output())
	}
	p = shell(`kill -TERM $$`)
	if p.Wait(); p.Cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM {
		t.Errorf("got %s, want the server's signal", p.Cmd.ProcessState)
	}
	for args, want := range map[string]int{"s -- absent": 127, "s cat": 126, "-- cat": 126, "a:b -- cat": 126, "s --root absent -- cat": 126} {
		if r := b.Feed("", "agent-shim", strings.Fields("mcp "+args)...).Wait(); r.Exit != want || r.Stderr == "" {
			t.Errorf("%s: want the status %d and a message: %s", args, want, r)
		}
	}
}

func TestAStubbornServerIsNotLeftRunning(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/self"); err != nil {
		testbed.Unavailable(t, "only Linux ends a server with its parent")
	}
	b := testbed.New(t)
	for _, killed := range []bool{true, false} {
		cmd := b.Command("agent-shim", "mcp", "s", "--", "sh", "-c", `trap '' TERM; echo $$; exec sleep 120`)
		out, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("it did not start:", err)
		}
		var pid int
		if _, err := fmt.Fscan(out, &pid); err != nil {
			t.Fatal(err)
		}
		if out.Close(); killed {
			_ = cmd.Process.Kill()
		}
		testbed.Eventually(t, "the server's end", func() bool {
			stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
		_ = cmd.Wait()
	}
}

func TestTheToolsKnowArguments(t *testing.T) {
	b := serving(t)
	b.Run("policy", "allow", "--surface", "mcp", "s:merge(repo=acme/site)")
	b.Run("policy", "deny", "--surface", "mcp", "s:*(options.force=true)")
	b.Write(b.Dir+"/cases", "allow mcp: s:merge(repo=acme/site)\nask mcp: s:merge(repo=x)\ndeny mcp: s:merge(repo=acme/site, options.force=true)\n")
	b.Run("policy", "test", b.Dir+"/cases")
	b.Run("policy", "lint")

	p := b.Start("agent-shim", "mcp", "s", "--", "cat")
	exchange(t, p, call(1, "merge", `{"repo":"acme/site","content":"a"}`), "")
	exchange(t, p, call(2, "merge", `{"repo":["acme/site"]}`), "isError")
	exchange(t, p, call(3, "write_file", `{"content":"DROP"}`), "isError")
	exchange(t, p, call(4, "write_file", `{"content":"a"}`), "")
	if out := b.Run("audit", "replay", "--json"); testbed.Parse[struct{ Calls, Agreed int }](t, out) != (struct{ Calls, Agreed int }{4, 2}) {
		t.Errorf("want two calls agreed on, and doubt of those whose content is not stored: %s", out)
	}
}

func TestOneRuleServesEveryHost(t *testing.T) {
	b := serving(t)
	const hook = `"session_id":"a","cwd":"CWD","tool_input":ARGS,`
	for host, payload := range map[string]string{
		"claude":   hook + `"hook_event_name":"PreToolUse","tool_name":"mcp__s__write_file"`,
		"codex":    hook + `"hook_event_name":"PreToolUse","tool_name":"mcp__s__write_file"`,
		"gemini":   hook + `"hook_event_name":"BeforeTool","tool_name":"mcp_s_write_file","mcp_context":{"server_name":"s","tool_name":"write_file"}`,
		"opencode": `"hook_event_name":"tool.execute.before","directory":"CWD","sessionID":"a","tool":"s_write_file","mcpServers":["s"],"args":ARGS`,
		"dsh":      `"hook_event_name":"tools/pre-execute","session":{"id":"a","cwd":"CWD"},"name":"mcp__s__write_file","arguments":ARGS`,
		"pi":       `"hook_event_name":"tool_call","ctx":{"sessionId":"a","cwd":"CWD"},"toolName":"mcp","input":{"tool":"s:write_file","args":TEXT}`,
	} {
		for arguments, denied := range map[string]bool{`{"content":"DROP"}`: true, `{"content":"a","title":"DROP"}`: false} {
			fill := strings.NewReplacer("CWD", b.Project, "ARGS", arguments, "TEXT", strconv.Quote(arguments))
			r := b.Feed("{"+fill.Replace(payload)+"}", "agent-shim", "hook", host).Wait()
			if strings.Contains(r.Stdout+r.Stderr, "(content=*DROP*)") != denied || !denied && r.Exit != 0 {
				t.Errorf("%s %s: %s", host, arguments, r)
			}
		}
	}
}
