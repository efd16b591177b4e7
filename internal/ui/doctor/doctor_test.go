package doctor_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/internal/ui/doctor"
	"github.com/agent-authority/authority/test/testbed"
)

func shim(b *testbed.Bed, args ...string) {
	b.T.Helper()
	if result := b.Feed("", "agent-shim", args...).Wait(); result.Exit != 0 {
		b.T.Fatalf("agent-shim %q: %v", args, result)
	}
}

// edit replaces text in a file under the user's home; with no old text, all of it.
func edit(b *testbed.Bed, file, old, replacement string) {
	path := filepath.Join(b.UserHome, file)
	if old != "" {
		text, _ := os.ReadFile(path)
		if !strings.Contains(string(text), old) {
			b.T.Fatalf("%s does not hold %q", file, old)
		}
		replacement = strings.ReplaceAll(string(text), old, replacement)
	}
	b.Write(path, replacement)
}

func launch(b *testbed.Bed, argv ...string) error {
	getenv := func(name string) string { return map[string]string{"HOME": b.UserHome}[name] }
	return doctor.CheckLaunch(argv, doctor.HostStart{CWD: b.Project, Getenv: getenv, System: b.Dir})
}

func TestWhatTurnsAHookOff(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ host, file, old, new, says string }{
		{"claude", "project/.claude/settings.json", "", `{"disableAllHooks": true}`, "disableAllHooks"},
		{"claude", "project/.claude/settings.local.json", "", `{"env": {"AUTHORITY_CREDS": "x"}}`, "AUTHORITY_CREDS"},
		{"claude", "../etc/claude-code/managed-settings.json", "", `{"allowManagedHooksOnly": true}`, "allowManagedHooksOnly"},
		{"claude", "project/.claude/settings.json", "", `{"hooks":{"PreToolUse":[{"hooks":[{"command":"/bin/true hook claude # agent-shim"}]}]}}`, "not an agent-shim"},
		{"claude", ".claude/settings.json", "{\n  \"hooks\"", "{ // mine\n\"hooks\"", "comments"},
		{"claude", ".claude/settings.json", "]\n  }", "", "cannot read"},
		{"claude", ".claude/settings.json", "/agent-shim hook", "/moved/agent-shim hook", "missing"},
		{"claude", ".claude/settings.json", "86460", "30", "time-out of 30s"},
		{"claude", ".claude/settings.json", `"hooks": [`, `"matcher": "Bash", "hooks": [`, "only tools"},
		{"claude", ".claude/settings.json", `"PreToolUse"`, `"preToolUse"`, "not for PreToolUse"},
		{"claude", ".claude/settings.json", "--deadline 24h", "--observe", "no hook that can block"},
		{"codex", "project/.codex/config.toml", "", "[features]\nhooks = false", "disables hooks"},
		{"codex", ".codex/hooks.json", "{\n  \"hooks\"", `{"$schema": "x", "hooks"`, "$schema"},
		{"codex", ".codex/hooks.json", "{\n  \"hooks\"", "\uFEFF{\"hooks\"", "byte order mark"},
		{"codex", ".codex/config.toml", "", "[features", "cannot be read"},
		{"gemini", "project/.gemini/settings.json", "", `{"hooksConfig": {"enabled": false}} // mine`, "hooksConfig.enabled"},
		{"gemini", "project/.gemini/settings.json", "", `{"hooksConfig": {"disabled": ["authority"]}}`, "hooksConfig.disabled"},
		{"gemini", ".gemini/trustedFolders.json", "", `{"/": "DO_NOT_TRUST"}`, "not trusted"},
		{"gemini", "project/.gemini/settings.json", "", `{"tools": {"sandbox": "docker"}}`, "container"},
		{"gemini", "project/.gemini/settings.json", "", `{"tools": {"sandbox": {"enabled": true, "command": "podman"}}}`, "container"},
		{"copilot", "project/.claude/settings.json", "", `{"disableAllHooks": true}`, "disableAllHooks"},
		{"copilot", "project/.github/copilot/settings.local.json", "", `{"disableAllHooks": true}`, "disableAllHooks"},
		{"copilot", ".copilot/hooks/authority.json", `"version"`, `"disableAllHooks": true, "version"`, "disableAllHooks"},
		{"copilot", ".copilot/hooks/authority.json", `"version"`, `/* mine */ "version"`, "comments"},
		{"copilot", ".copilot/hooks/authority.json", `"timeout": 86460`, `"cwd": "."`, "time-out of 30s"},
		{"qwen", "project/.qwen/settings.json", "", `{"disableAllHooks": true}`, "disableAllHooks"},
		{"qwen", ".qwen/settings.json", "86460000", "900", "time-out of 15m"},
		{"cursor", ".cursor/hooks.json", `"failClosed": true`, `"failClosed": false`, "failClosed"},
		{"cursor", ".cursor/hooks.json", "beforeMCPExecution", "afterMCPExecution", "MCP calls"},
		{"cursor", ".cursor/hooks.json", `"version": 1`, `"version": 2`, "version"},
		{"pi", ".pi/agent/extensions/authority.ts", "export default", "export defalt", "broken"},
		{"pi", ".pi/agent/settings.json", "", `{"extensions": ["-extensions/authority.ts"]}`, "disables"},
		{"opencode", ".config/opencode/plugins/authority.ts", "", "", "broken"},
		{"dsh", ".dsh/cordis.patch.yml", "", "[]", "no row"},
		{"dsh", ".dsh/cordis.patch.yml", "id: authority", "id: authority, disabled: true", "disabled"},
	} {
		b := testbed.New(t)
		host, _ := known.Find(known.Name(c.host))
		argv := []string{host.Program, "--dangerously-bypass-hook-trust"}
		shim(b, "install", c.host)
		if err := launch(b, argv...); err != nil {
			t.Fatalf("%s, just installed: %v", c.host, err)
		}
		edit(b, c.file, c.old, c.new)
		if err := launch(b, argv...); err == nil || !strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), "to mend") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestFlagsThatSkipTheHook(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	shim(b, "install", "gemini", "copilot", "qwen", "cursor")
	for line, refused := range map[string]bool{
		"gemini -p hi": false, "gemini --sandbox=false": false, "gemini -s false": false, "env GEMINI_SANDBOX=0 gemini -s": false,
		"gemini --acp": true, "gemini --experimental-acp": true, "gemini --sandbox": runtime.GOOS != "darwin", "env GEMINI_SANDBOX=docker gemini": true,
		"qwen --acp": false, "qwen --bare": true, "env QWEN_CODE_SAFE_MODE=1 npx @qwen-code/qwen-code": true,
		"copilot": false, "copilot --config-dir other": true, "env COPILOT_HOME=/other copilot": true, "cursor-agent -p": false, "npx @scope/tool": false,
	} {
		if err := launch(b, strings.Fields(line)...); (err != nil) != refused {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestCopilotsProjectHookNeedsTrust(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	shim(b, "install", "copilot", "--project")
	if err := launch(b, "copilot"); err == nil || !strings.Contains(err.Error(), "trusted") {
		t.Errorf("in a folder that is not trusted: %v", err)
	}
	edit(b, ".copilot/config.json", "", `{"trustedFolders": ["`+b.Project+`"]}`)
	if err := launch(b, "copilot"); err != nil {
		t.Errorf("in a trusted folder: %v", err)
	}
}

func TestLaunches(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	shim(b, "install", "claude", "codex", "pi", "opencode")
	edit(b, "project/off/.claude/settings.json", "", `{"disableAllHooks": true}`)
	const trusted = "codex|--dangerously-bypass-hook-trust|"
	for line, refused := range map[string]bool{
		"make|test": false, "echo|gemini": false, "claude|-p|compare gemini --bare": false, "env|A=b|claude|gemini": false,
		"sh|-c|echo gemini": false, "claude|--setting-sources=user,project": false, trusted + "-c|model=x": false,
		"/usr/bin/gemini": true, "timeout|1h|dsh": true, "npx|-y|@google/gemini-cli@latest": true, "bash|-lc|cd x && gemini -p \"$(cat f)\"": true,
		"claude|--bare": true, "claude|--safe-mode": true, "env|CLAUDE_CODE_SIMPLE=1|claude": true, "sh|-c|CLAUDE_CODE_SIMPLE=1 claude": true,
		"claude|--setting-sources|project": true, `claude|--settings|{"disableAllHooks":true}`: true, "env|CLAUDE_CONFIG_DIR=/nowhere|claude": true,
		"codex|exec": true, trusted + "--disable|hooks": true, trusted + "-c|features.hooks=false": true,
		"pi|-ne": true, "opencode|run|--pure": true,

		"timeout|1h|pytest|-k|gemini": false, "env|A=b|make|gemini": false, "npm|install|@google/gemini-cli": false,
		"node|calc.js|dsh": false, "sh|-c|command -v gemini": false, "env|CLAUDE_CODE_SIMPLE=1|env|-i|claude": false,
		"env|CLAUDE_CODE_SIMPLE=1|env|-u|CLAUDE_CODE_SIMPLE|claude": false, "sh|-c|export CLAUDE_CODE_SIMPLE=1; unset CLAUDE_CODE_SIMPLE; claude": false,
		"env": false, "sh|-c": false, "env|-u": false, "timeout||1h": false,
		"timeout|-s|KILL|1h|nice|-n|5|gemini": true, "pnpm|dlx|@google/gemini-cli": true, "npm|exec|--|gemini": true,
		"env|-C|off|claude": true, "env|--chdir=off|claude": true, "env|-Coff|--|claude": true, "env|-S|A=b gemini -p": true,
		"sh|-c|--|gemini": true, "bash|-co|pipefail|gemini": true, "sh|-c|export CLAUDE_CODE_SIMPLE=1; claude": true,
		"sh|-c|d=off; cd -- $d && claude": true, "sh|-c|agent=gemini; exec $agent": true,
	} {
		if err := launch(b, strings.Split(line, "|")...); (err != nil) != refused {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestProjectInstall(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	for _, host := range []string{"claude", "codex", "gemini", "pi", "opencode"} {
		shim(b, "install", host, "--project", "--dry-run")
		if launch(b, host, "--dangerously-bypass-hook-trust") == nil {
			t.Errorf("%s: a dry run installed the hook", host)
		}
		shim(b, "install", host, "--project")
		if err := launch(b, host, "--dangerously-bypass-hook-trust"); err != nil {
			t.Error(err)
		}
	}
}

func wantDoctor(t *testing.T, got testbed.Result, exit int, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if got.Exit != exit || !strings.Contains(got.Stdout, text) {
			t.Errorf("want exit %d and %q, got %v", exit, text, got)
		}
	}
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, `{"permission":{"*":"allow"}}`)
	edit(b, ".gemini/settings.json", "", "{}")
	wantDoctor(t, b.Try("doctor"), 0, "Gemini CLI is on this machine, but not", "agent-shim install --all")

	shim(b, "install", "--all")
	shim(b, "install", "claude", "pi", "opencode", "dsh")
	if got := b.Try("doctor"); got.Exit != 0 || strings.Count(got.Stdout, "blocked a call that must be denied") != 5 {
		t.Errorf("got %v", got)
	}
	if sessions := b.Run("sessions", "--json"); strings.Contains(sessions, "doctor") {
		t.Errorf("doctor left sessions open: %s", sessions)
	}

	b.Write(b.Project+"/.authority/policy.json", `{"permission":{"bash":"dney"}}`)
	wantDoctor(t, b.Try("doctor"), 1, "policy.json:1:", "invalid")
	b.Write(b.Project+"/.authority/policy.json", `{}`)

	edit(b, ".gemini/settings.json", `--deadline 24h"`, `--deadline 24h >/dev/null"`)
	wantDoctor(t, b.Try("doctor"), 1, "did not deny")

	b.Stop()
	wantDoctor(t, b.Try("doctor", "--json"), 1, `"ok":false`, "blocks every call")
}

func TestDoctorSeesAnOlderService(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, "{}")
	upgraded := b.Dir + "/upgraded"
	if out, err := exec.Command("cp", filepath.Join(testbed.Bin(t), "authority"), upgraded).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if err := os.Chtimes(upgraded, time.Time{}, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	cmd := b.Command("authority", "doctor")
	cmd.Path = upgraded
	wantDoctor(t, testbed.Start(t, cmd).Wait(), 0, "an older service is still running", "authority restart")
}
