package hook_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/test/testbed"
)

func TestCursorRunsClaudeCodesHookToo(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Write(b.Home.Policy(), `{"permission":{"*":"allow","bash":{"*":"allow","touch b":"ask"},"mcp":{"*":"allow","rig":"deny"}}}`)
	b.Serve()
	b.Env = append(b.Env, "CI=")
	to := func(host string, changes ...string) *testbed.Process {
		return b.Feed(captured(b, "cursor/tool-shell", changes...), "agent-shim", "hook", host)
	}
	want(t, to("claude").Wait(), `{"permission":"allow"}`)
	want(t, to("cursor").Wait(), `{"permission":"allow"}`)

	// Both hooks wait at once, for one answer.
	both := []*testbed.Process{to("cursor", "touch a", "touch b", "t1", "t2"), to("claude", "touch a", "touch b", "t1", "t2")}
	b.Run("approve", string(b.OpenAsks(1)[0].ID))
	for _, p := range both {
		want(t, p.Wait(), `{"permission":"allow"}`)
	}
	// The same command in another call asks again.
	again := to("cursor", "touch a", "touch b", "t1", "t3")
	b.Run("deny", string(b.OpenAsks(1)[0].ID))
	want(t, again.Wait(), `"deny"`)

	// An MCP call is judged where its server is named, and without that hook it is blocked.
	want(t, to("claude", "Shell", "MCP:echo").Wait(), `"deny"`, "agent-shim install cursor")
	b.Feed("", "agent-shim", "install", "cursor").Wait()
	want(t, to("claude", "Shell", "MCP:echo").Wait(), `"allow"`)
	want(t, feed(b, "cursor/tool-mcp").Wait(), `"deny"`)
	if got := decisions(b); !slices.Equal(got, []string{"bash policy_allow", "bash user_approved", "bash user_denied", "mcp policy_deny"}) {
		t.Errorf("the log has %q", got)
	}
}

func TestCursorsInstalledHookFailsClosed(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Feed("", "agent-shim", "install", "cursor").Wait()
	var file struct {
		Hooks map[string][]struct {
			Command    string
			FailClosed bool
		}
	}
	if raw, _ := os.ReadFile(b.UserHome + "/.cursor/hooks.json"); json.Unmarshal(raw, &file) != nil {
		t.Fatalf("hooks.json is %s", raw)
	}
	for event, payload := range map[string]string{"preToolUse": "cursor/tool-shell", "beforeMCPExecution": "cursor/tool-mcp"} {
		h := file.Hooks[event][0]
		run := func(command string) testbed.Result {
			cmd := exec.Command("/bin/sh", "-c", command)
			cmd.Env, cmd.Stdin = b.Env, strings.NewReader(captured(b, payload))
			return testbed.Start(t, cmd).Wait()
		}
		want(t, run(h.Command), `"deny"`, "authority serve")
		if got := run(strings.Replace(h.Command, "/agent-shim hook", "/gone hook", 1)); got.Exit != 2 || !h.FailClosed {
			t.Errorf("%s without the shim: %v, failClosed %v", event, got, h.FailClosed)
		}
	}
}

func TestCursorsGatesForOneToolAreJudged(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, `{"extends": "balanced"}`)
	for call, answer := range map[string]string{
		`"beforeShellExecution","command":"git status"`:         `"allow"`,
		`"beforeShellExecution","command":"cat .env"`:           `"deny"`,
		`"beforeReadFile","file_path":"` + b.Project + `/.env"`: `"deny"`,
	} {
		payload := `{"conversation_id":"c","workspace_roots":["` + b.Project + `"],"hook_event_name":` + call + `}`
		want(t, b.Feed(payload, "agent-shim", "hook", "cursor").Wait(), `"permission":`+answer)
	}
}
