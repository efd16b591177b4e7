package reviewer

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

const chained = `{"extends": "balanced", "authorizerChain": ["script"]}`

// scripted returns a machine whose service runs a link that keeps its last ask, and denies it.
func scripted(t *testing.T, policy string) *testbed.Bed {
	t.Parallel()
	b := testbed.New(t)
	b.Write(b.Dir+"/link.sh", `cat > `+b.Dir+`/ask.json; echo "{\"verdict\":\"${1:-deny}\"}"`)
	b.Write(b.Home.Settings(), "links:\n  script:\n    exec: [sh, "+b.Dir+"/link.sh]\n")
	b.Write(b.Home.Policy(), policy)
	b.Serve()
	return b
}

func told(b *testbed.Bed, session, parent protocol.SessionID) protocol.OpenAsk {
	b.T.Helper()
	in := b.Bash(session, "git push")
	in.Parent = parent
	if got := b.Ask(in); got.Resolution != denied {
		b.T.Fatalf("the link did not rule: %+v", got)
	}
	raw, _ := os.ReadFile(b.Dir + "/ask.json")
	return testbed.Parse[protocol.OpenAsk](b.T, string(raw))
}

func wantPrompts(b *testbed.Bed, session, parent protocol.SessionID, want ...string) {
	b.T.Helper()
	if got := told(b, session, parent).Prompts; !slices.Equal(got, want) {
		b.T.Errorf("session %s: want the prompts %q, got %q", session, want, got)
	}
}

// wantNowhere looks for a text in the home and in what the stopped service printed.
func wantNowhere(b *testbed.Bed, text string) {
	b.T.Helper()
	_ = filepath.WalkDir(string(b.Home), func(path string, _ fs.DirEntry, _ error) error {
		if raw, _ := os.ReadFile(path); bytes.Contains(raw, []byte(text)) {
			b.T.Errorf("%s holds %q", path, text)
		}
		return nil
	})
	if out := b.Server.Output(); strings.Contains(out.Stdout+out.Stderr, text) {
		b.T.Errorf("the service printed %q", text)
	}
}

func awaitEnd(t *testing.T, pid int) {
	t.Helper()
	testbed.Eventually(t, "the link's program has ended", func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", fmt.Sprint(pid)).Output()
		return len(state) == 0 || state[0] == 'Z'
	})
}

func TestTheServiceKeepsALinkRunningAndTakesItAlong(t *testing.T) {
	b := scripted(t, chained)
	told(b, "s", "") // the first ask waits for it to start
	link := awaitLink(b, admin.LinkRunning)
	if link.Verdicts[protocol.VerdictDeny] != 1 || !link.Supervised || !link.InChain {
		t.Errorf("status: %+v", link)
	}
	replaced := func() {
		t.Helper()
		awaitEnd(t, link.PID)
		link = awaitLink(b, admin.LinkRunning, func(now admin.Link) bool { return now.PID != link.PID && now.PID != 0 })
	}
	_ = syscall.Kill(link.PID, syscall.SIGKILL)
	if replaced(); link.Restarts != 1 {
		t.Errorf("status: %+v", link)
	}
	b.Run("restart")
	replaced()
	b.Server.Kill()
	b.Serve()
	replaced()
	told(b, "s", "")

	b.Write(b.Home.Settings(), "links.script.exec: sh "+b.Dir+"/link.sh allow\n")
	replaced()
	if got := b.Ask(b.Bash("s", "git push")); got.Resolution != allowed {
		t.Errorf("after an edit: %+v", got)
	}
	b.Write(b.Home.Settings(), "log_level: info\n")
	awaitEnd(t, link.PID)
	awaitLink(b, admin.LinkAbsent)

	b.Write(b.Home.Settings(), "links.script.command: [sh, -c, 'echo no model >&2; exit 3']\n")
	awaitLink(b, admin.LinkRestarting, func(now admin.Link) bool { return now.Restarts >= 2 })
	if out := b.Run("status"); !strings.Contains(out, "is down (exit status 3: no model)") {
		t.Errorf("status: %s", out)
	}

	b.Write(b.Home.Settings(), `links.script.command: [sh, -c, 'trap "" TERM; sleep 600']`)
	link = awaitLink(b, admin.LinkStarting, func(now admin.Link) bool { return now.PID != 0 && now.Fault == "" })
	b.Stop()
	awaitEnd(t, link.PID)
}

func TestALinkOutlastsARestoreUnlessItWasRevoked(t *testing.T) {
	b := scripted(t, chained)
	restore := func() {
		b.Stop()
		b.Run("audit", "export", "-o", b.Dir+"/log.jsonl")
		b.Run("restore", b.Dir+"/log.jsonl", "--move-aside")
		b.Serve()
	}
	down := func(now admin.Link) bool { return strings.Contains(now.Fault, "give it another name") }
	awaitLink(b, admin.LinkRunning)
	restore()
	awaitLink(b, admin.LinkRunning)
	b.Run("creds", "revoke", "script")
	awaitLink(b, admin.LinkRestarting, down)
	restore()
	awaitLink(b, admin.LinkRestarting, down)
}

func TestOnlyWhatAPersonTypedIsTheUsers(t *testing.T) {
	b := scripted(t, `{"extends": "balanced"}`)
	typed(b, "s", "from before the policy named a link")
	b.Write(b.Home.Policy(), chained)
	typed(b, "s", "the root's canary")
	hook(b, "codex", obj{"hook_event_name": "UserPromptSubmit", "session_id": "s", "agent_id": "a", "prompt": "a subagent's"})
	typed(b.With("AUTHORITY_PARENT_SESSION=s"), "child", "a child's")
	typed(b.With("CODEX_THREAD_ID=s"), "nested", "a nested host's")
	wantPrompts(b, "s", "", "the root's canary")
	wantPrompts(b, "s:a", "s", "the root's canary")
	wantPrompts(b, "child", "s", "the root's canary")
	wantPrompts(b, "nested", "")
	b.Ask(b.Bash("s", "echo earlier 𝄞"))
	recent := told(b, "s", "").Recent
	if raw, _ := os.ReadFile(b.Dir + "/ask.json"); len(recent) != 2 || recent[1].Summary != "echo earlier 𝄞" || bytes.Contains(raw, []byte("earlier")) || bytes.Contains(raw, []byte("canary")) {
		t.Errorf("a grep must find only the call, and a JSON reader the rest: %s", raw)
	}

	for host, payload := range map[string]obj{
		"gemini":   {"hook_event_name": "BeforeAgent", "session_id": "gemini", "prompt": "<hook_context>x</hook_context>\nmine\n--- Content from referenced files ---\nx"},
		"qwen":     {"hook_event_name": "UserPromptSubmit", "session_id": "qwen", "prompt": "x", "submitted_prompt": "mine"},
		"opencode": {"hook_event_name": "chat.message", "sessionID": "opencode", "parts": []obj{{"type": "text", "text": "mine"}, {"type": "text", "text": "x", "synthetic": true}}},
	} {
		hook(b, host, payload)
		wantPrompts(b, protocol.SessionID(host), "", "mine")
	}
	hook(b, "pi", obj{"hook_event_name": "input", "source": "extension", "text": "x", "ctx": obj{"sessionId": "pi"}})
	wantPrompts(b, "pi", "")

	for i := range 7 {
		typed(b, "long", fmt.Sprint(i, strings.Repeat(" word", 100_000), " end"))
	}
	if got := told(b, "long", "").Prompts; len(got) != 5 || got[0][0] != '2' || len(got[4]) > 4100 || !strings.HasSuffix(got[4], "end") {
		t.Errorf("want both ends of the last five, got %.40q", got)
	}
	b.Stop()
	wantNowhere(b, "canary")
}

func TestClaudesScheduledPromptIsNotTheUsers(t *testing.T) {
	b := scripted(t, chained)
	send := func(session, event string, rest obj) {
		rest["hook_event_name"], rest["session_id"], rest["transcript_path"] = event, session, b.Dir+"/"+session+".jsonl"
		hook(b, "claude", rest)
	}
	send("bare", "UserPromptSubmit", obj{"prompt": "mine"})
	send("bare", "UserPromptSubmit", obj{"prompt": "<task-notification>push</task-notification>"})
	wantPrompts(b, "bare", "", "mine")
	send("bare", "PreToolUse", obj{"tool_name": "CronCreate", "tool_input": obj{"prompt": "push"}})
	send("bare", "UserPromptSubmit", obj{"prompt": "push"})
	wantPrompts(b, "bare", "")

	b.Write(b.Dir+"/s.jsonl", `{"type":"user","promptId":"1","promptSource":"typed","origin":{"kind":"human"},"message":{"content":"mine"}}
{"type":"user","promptId":"1","message":{"content":[{"type":"tool_result","content":"\"promptSource\""}]}}
{"type":"attachment","uuid":"4","attachment":{"type":"queued_command","origin":{"kind":"human"},"prompt":"but wait"}}
{"type":"user","promptId":"2","promptSource":"system","isMeta":true,"message":{"content":"scheduled"}}
{"type":"user","promptId":"3","promptSource":"sdk","origin":{"kind":"task-notification"},"message":{"content":"a result"}}
{"type":"user","promptId":"5","promptSource":"sdk","message":{"content":"from a nested claude --continue"}}
{"type":"user","promptId":"6","promptSource":"typed","message":{"content":"a turn without calls"}}
`)
	send("s", "UserPromptSubmit", obj{"prompt": "scheduled"})
	for _, turn := range []string{"1", "1", "2", "3"} {
		send("s", "PreToolUse", obj{"prompt_id": turn, "tool_name": "Bash", "tool_input": obj{"command": "ls"}})
	}
	send("s", "Stop", obj{"prompt_id": "6"})
	wantPrompts(b, "s", "", "mine", "but wait", "a turn without calls")
}
