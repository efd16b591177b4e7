package hook_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/agent/hook"
	"github.com/agent-authority/authority/internal/agent/hosts"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

const allowAll, askAll = `{"permission":{"*":"allow"}}`, `{"permission":{"*":"ask"}}`

// captured returns a real host's payload, moved to b and with further changes
// given as pairs of old and new text.
func captured(b *testbed.Bed, name string, changes ...string) string {
	raw, err := os.ReadFile("../hosts/testdata/payloads/" + name + ".json")
	if err != nil {
		b.T.Fatal(err)
	}
	return strings.NewReplacer(append(changes, "/home/user", b.UserHome)...).Replace(string(raw))
}

func feed(b *testbed.Bed, name string, changes ...string) *testbed.Process {
	return b.Feed(captured(b, name, changes...), "agent-shim", "hook", filepath.Dir(name))
}

func want(t *testing.T, got testbed.Result, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if got.Exit != 0 || !strings.Contains(got.Stdout, text) {
			t.Errorf("want %s, got %v", text, got)
		}
	}
}

func decisions(b *testbed.Bed) (all []string) {
	for _, e := range b.Events(events.TypeDecisionMade) {
		d := e.Data.(events.DecisionMade)
		all = append(all, d.Tool+" "+string(d.Resolution))
	}
	return all
}

func TestEveryCapturedPayload(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("../hosts/testdata/payloads/*/*.json")
	denying, down := testbed.Serving(t, `{"permission":{"*":"deny"}}`), testbed.New(t)
	for _, file := range files {
		name := strings.TrimSuffix(strings.TrimPrefix(file, "../hosts/testdata/payloads/"), ".json")
		gate := strings.Contains(name, "/tool-") || name == "codex/permission-request"
		for _, b := range []*testbed.Bed{denying, down} {
			got := feed(b, name).Wait()
			if silent := strings.Trim(got.Stdout, "{}\n") == ""; got.Exit != 0 || got.Stderr != "" || silent == gate || gate && !strings.Contains(got.Stdout, `"deny"`) {
				t.Errorf("%s: %v", name, got)
			}
		}
	}
	if armed := denying.Events(events.TypeYoloArmed); len(armed) > 0 {
		t.Error("a payload armed yolo through the shim")
	}
}

func TestObservingIsSilent(t *testing.T) {
	t.Parallel()
	up, down := testbed.Serving(t, `{"permission":{"*":"deny"}}`), testbed.New(t)
	for _, host := range known.Hosts() {
		call := captured(up, string(host.Name)+"/tool-shell")
		for _, p := range []*testbed.Process{
			up.Feed(call, "agent-shim", "hook", string(host.Name), "--observe"),
			up.Feed("junk", "agent-shim", "hook", "--observe", string(host.Name)),
			down.Feed(call, "agent-shim", "hook", string(host.Name), "--observe"),
		} {
			if got := p.Wait(); got != (testbed.Result{}) {
				t.Errorf("%s: %v", host.Name, got)
			}
		}
	}
	if got := decisions(up); !slices.Equal(got, slices.Repeat([]string{"bash observed"}, len(known.Hosts()))) {
		t.Errorf("the log has %q", got)
	}
	if fileExists(down.Home.Keys()) {
		down.Try("stop")
		t.Error("a hook started an authority, though autostart is off")
	}
}

func TestHostPromptAndItsReport(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, askAll)
	want(t, feed(b, "claude/tool-shell").Wait(), `"deny"`)
	want(t, feed(b.With("CLAUDE_CODE_SESSION_ATTENDED=1"), "claude/tool-shell").Wait(), `"ask"`, "authority grant")
	feed(b, "claude/post-tool").Wait()
	if reported := b.Events(events.TypeCallReported); len(reported) != 1 {
		t.Errorf("got %d reports that the call ran", len(reported))
	}
}

func TestAllowDoesNotLeaveTheSandbox(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, allowAll)
	want(t, feed(b, "claude/tool-shell", `"command"`, `"dangerouslyDisableSandbox":true,"command"`).Wait(), `"deny"`, "sandbox")
	for _, name := range []string{"codex/permission-request", "claude/permission-request", "dsh/approval-request"} {
		if got := feed(b, name).Wait(); strings.Trim(got.Stdout, "{}\n") != "" {
			t.Errorf("%s: %v", name, got)
		}
	}
	b.Run("yolo", "on", "--session", "01a2ac4c-a816-77e1-b1ac-6b699ea22f62")
	want(t, feed(b, "codex/permission-request").Wait(), `"behavior":"allow"`)
}

func TestCodexWorkdirIsJudgedWithoutATranscript(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, `{"permission":{"*":"allow","external_directory":"deny"}}`)
	if got := feed(b, "codex/tool-shell").Wait(); got != (testbed.Result{}) {
		t.Errorf("in the project: %v", got)
	}
	want(t, feed(b, "codex/tool-shell", "/home/user/project", "/etc").Wait(), `"deny"`, "/etc")
}

func TestDenialThatNobodyHearsStillBlocks(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	for name, exit := range map[string]int{"claude/tool-shell": 2, "pi/stop": 0} {
		var said strings.Builder
		cmd := b.Command("agent-shim", "hook", filepath.Dir(name))
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(captured(b, name)), nil, &said
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != exit || strings.Contains(said.String(), "authority serve") != (exit == 2) {
			t.Errorf("%s: %v, %s", name, err, &said)
		}
	}
}

func TestPatchIsAlsoAWrite(t *testing.T) {
	t.Parallel()
	for policy, logged := range map[string][]string{
		`"edit":"allow","write":"allow"`: {"edit policy_allow"},
		`"edit":"allow","write":"deny"`:  {"edit policy_allow", "write policy_deny"},
		`"edit":"allow","write":"ask"`:   {"edit policy_allow", "write confirmation_unavailable"},
		`"edit":"deny","write":"allow"`:  {"edit policy_deny"},
	} {
		b := testbed.Serving(t, `{"permission":{`+policy+`}}`)
		got := feed(b, "codex/tool-patch").Wait()
		if !slices.Equal(decisions(b), logged) || (got.Stdout == "") != (len(logged) == 1 && logged[0] == "edit policy_allow") {
			t.Errorf("%s: logged %q, answered %v", policy, decisions(b), got)
		}
	}
}

func TestSearchIsJudgedByItsFilter(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, `{"permission":{"*":"allow","path":{"*":"allow","*.env":"deny"}}}`)
	want(t, feed(b, "claude/tool-grep", `"hello"`, `"hello","glob":"*.{go,md}"`).Wait(), `"allow"`)
	if got := decisions(b); len(got) != 1 {
		t.Errorf("a search that is allowed was logged as %q", got)
	}
	want(t, feed(b, "claude/tool-grep", `"hello"`, `"hello","glob":"**/.env*"`).Wait(), `"deny"`, "*.env")
}

func TestPatchAsksAPersonOnce(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, askAll)
	waiting := feed(b, "codex/tool-patch", "bypassPermissions", "default")
	b.Run("approve", string(b.OpenAsks(1)[0].ID))
	if got := waiting.Wait(); got != (testbed.Result{}) {
		t.Errorf("got %v", got)
	}
}

func TestLargeWrite(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, allowAll)
	large := strings.Repeat("0123456789abcde ", 20<<20/16)
	want(t, feed(b, "claude/tool-write", `one\n`, large).Wait(), `"allow"`)
	want(t, feed(b, "pi/tool-edit", "bye", large).Wait(), `"allow"`)
}

func TestDeadlineWithdrawsTheAsk(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, askAll)
	call := captured(b, "codex/tool-shell", "bypassPermissions", "default")
	want(t, b.Feed(call, "agent-shim", "hook", "codex", "--deadline", "2s").Wait(), `"deny"`, "deadline")
	b.OpenAsks(0)
}

func TestAskEndsWithItsHost(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, askAll)
	cmd := b.Command("agent-shim", "hook", "codex")
	cmd.Stdin = strings.NewReader(captured(b, "codex/tool-shell", "bypassPermissions", "default"))
	host, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	b.OpenAsks(1)
	host.Close()
	b.OpenAsks(0)
}

func TestPanicAndStuckInputBlock(t *testing.T) {
	t.Parallel()
	claude, _ := hosts.Find(known.Claude)
	h := hook.Hook{Adapter: claude, Deadline: time.Minute} // its Machine has nil functions
	if got := h.Run(t.Context(), strings.NewReader(`{"hook_event_name":"PreToolUse"}`)); !strings.Contains(got.Stdout, `"deny"`) || !strings.Contains(got.Stdout, "crashed") {
		t.Errorf("a panic at a gate: %+v", got)
	}
	if got := h.Run(t.Context(), strings.NewReader(`{"hook_event_name":"UserPromptSubmit"}`)); got != (hosts.Answer{}) {
		t.Errorf("a panic at a prompt: %+v", got)
	}
	stuck, end := io.Pipe()
	defer end.Close()
	h.Deadline = time.Millisecond
	if got := h.Run(t.Context(), stuck); got.Status != 2 || !strings.Contains(got.Stderr, "deadline") {
		t.Errorf("input that never ends: %+v", got)
	}
}

func TestNoticeIsNotRepeatedWithEveryCall(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, allowAll)
	call := testbed.Parse[struct {
		Session    protocol.SessionID `json:"session_id"`
		Transcript string             `json:"transcript_path"`
	}](t, captured(b, "claude/tool-shell"))
	b.Run("yolo", "on", "1h", "--session", string(call.Session))
	first := feed(b, "claude/tool-shell").Wait()
	want(t, first, `"allow"`, "Yolo mode is on")
	b.Write(call.Transcript, first.Stdout)
	if again := feed(b, "claude/tool-shell").Wait(); strings.Contains(again.Stdout, "Yolo") {
		t.Errorf("got %v", again)
	}
}

func TestTenHooksStartOneAuthority(t *testing.T) {
	t.Parallel()
	b := testbed.New(t).With("AUTHORITY_AUTOSTART=true")
	b.Write(b.Home.Policy(), allowAll)
	t.Cleanup(func() { b.Try("stop") })
	var hooks []*testbed.Process
	for i := range 10 {
		hooks = append(hooks, feed(b, "claude/tool-shell", "call_1_0", fmt.Sprint("call_", i)))
	}
	for _, p := range hooks {
		want(t, p.Wait(), `"allow"`)
	}
	log, err := os.ReadFile(b.Home.Path("serve.log"))
	if loaded := b.Events(events.TypePolicyLoaded); err != nil || strings.Contains(string(log), "error") || len(loaded) != 1 || len(decisions(b)) != 10 {
		t.Errorf("%d policies loaded, %d decisions; %v: %s", len(loaded), len(decisions(b)), err, log)
	}
}

func TestWhenNoAuthorityIsStarted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ settings, env, payload, says string }{
		"turned off":      {"autostart: false", "", "claude/tool-shell", "authority serve"},
		"broken settings": {"autostrat: true", "", "claude/tool-shell", "autostrat"},
		"remote":          {"", "AUTHORITY_CREDS=/nowhere.creds", "claude/tool-shell", "AUTHORITY_CREDS"},
		"only an end":     {"", "", "claude/session-end", ""},
	} {
		b := testbed.New(t)
		b.Env = slices.DeleteFunc(b.Env, func(v string) bool { return strings.HasPrefix(v, "AUTHORITY_AUTOSTART=") })
		b.Write(b.Home.Settings(), c.settings)
		want(t, feed(b.With(strings.Fields(c.env)...), c.payload).Wait(), c.says)
		if b.Try("stop"); fileExists(b.Home.Store()) {
			t.Errorf("%s: an authority was started", name)
		}
	}
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestGuardProtectsWhatIsInstalled(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, allowAll)
	var created []string
	for _, args := range []string{"claude codex gemini pi opencode dsh", "claude codex gemini pi opencode --project"} {
		for line := range strings.Lines(b.Feed("", "agent-shim", strings.Fields("install "+args)...).Wait().Stdout) {
			if path, ok := strings.CutPrefix(strings.TrimSpace(line), "created "); ok {
				created = append(created, path)
			}
		}
	}
	for _, path := range created {
		feed(b, "claude/tool-write", "/home/user/project/new.txt", path).Wait()
	}
	commands := []string{`claude -p '/yolo on 9h'`, `pi -p '/yolo on'`, "authority host slash", "agent-shim uninstall --all"}
	for _, command := range commands {
		feed(b, "claude/tool-shell", "touch hook_allow", command).Wait()
	}
	denied := slices.Concat(slices.Repeat([]string{"write guard_denied"}, 13), slices.Repeat([]string{"bash guard_denied"}, len(commands)))
	if got := decisions(b); !slices.Equal(got, denied) {
		t.Errorf("for %q and %q the log has %q", created, commands, got)
	}
}
