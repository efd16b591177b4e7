package install

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/agent-authority/authority/internal/base/jsonc"
	"github.com/agent-authority/authority/internal/ruleset/known"
)

var options = Options{Shim: "/opt/bin/agent-shim", Authority: "/opt/bin/authority"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func target(t *testing.T, name known.Name) Target {
	host, _ := known.Find(name)
	home := filepath.Join(t.TempDir(), `a "user's" $home`)
	target, err := ForUser(host, func(variable string) string { return map[string]string{"HOME": home}[variable] })
	must(t, err)
	must(t, os.MkdirAll(target.Dir, 0o755))
	return target
}

// carryOut returns a function that applies a plan.
func carryOut(t *testing.T) func(Plan, error) Plan {
	return func(p Plan, err error) Plan {
		t.Helper()
		must(t, err)
		for _, change := range p.Changes {
			_, err := change.Apply()
			must(t, err)
		}
		return p
	}
}

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(path)
			files[strings.TrimPrefix(path, dir+"/")] = string(content)
		}
		return err
	}))
	return files
}

func TestRepeatSwitchAndUninstall(t *testing.T) {
	for _, host := range known.Hosts() {
		target, do := target(t, host.Name), carryOut(t)
		if p := do(target.Uninstall()); len(p.Changes) > 0 {
			t.Errorf("%s: uninstalling nothing changes %s", host.Name, p.Changes[0].Path)
		}
		do(target.Install(options))
		first := filesIn(t, target.Dir)
		if p := do(target.Install(options)); len(p.Changes) > 0 {
			t.Errorf("%s: a second install changes %s", host.Name, p.Changes[0].Path)
		}
		do(target.Install(Options{Shim: "/moved/shim", Observe: true}))
		if text := filesIn(t, target.Dir)[target.file]; strings.Contains(text, "/opt/bin") || !strings.Contains(text, "--observe") || strings.Contains(text, "exit 2") {
			t.Errorf("%s, observing: %s", host.Name, text)
		}
		do(target.Install(options))
		if again := filesIn(t, target.Dir); len(again[target.file]) != len(first[target.file]) {
			t.Errorf("%s, installed anew: %s", host.Name, again[target.file])
		}
		do(target.Uninstall())
		for name, text := range filesIn(t, target.Dir) {
			if !strings.HasSuffix(name, ".bak") && text != "{}\n" && text != "[]\n" && (host.Name != known.Cursor || strings.Join(strings.Fields(text), "") != `{"hooks":{},"version":1}`) {
				t.Errorf("%s: %s is left: %s", host.Name, name, text)
			}
		}
	}
}

var usersSettings = []string{
	"{}",
	`{"a":1}`,
	"{\n\t\"a\": [1, 2], // why\n\t\"b\": 1e400 /* last */\n}\n// end",
	"// top\r\n{\r\n    \"a\": \"<é>\",\r\n}\r\n",
	"{\n  // only a comment\n}\n",
	"{\n  \"hooks\": {\n    \"PreToolUse\": [\n      // mine\n      {\"hooks\": [{\"type\": \"command\", \"command\": \"check && agent-shim hook claude\"}]} // keep\n    ],\n    \"Other\": [], \"odd\": 3\n  },\n  \"z\": null\n}\n",
	`{"hooks": {"Stop": []}, "hooks": {"Stop": [7, {"hooks": [null, {"command": 1}]},]}}`,
}

func TestSettingsComeBackByteForByte(t *testing.T) {
	entries := target(t, known.Claude).entries(options)
	for _, before := range usersSettings {
		installed, err := setHooks(before, known.Claude, entries)
		must(t, err)
		root, fault := jsonc.Parse(installed)
		if fault != nil || !strings.Contains(root.Get("hooks").Get("SessionEnd").Items[0].Get("hooks").Items[0].Get("command").Text, "hook claude") {
			t.Fatalf("%q became %s (%v)", before, installed, fault)
		}
		if Readable(known.Claude, before) != Readable(known.Claude, installed) || strings.Contains(before, "\r") != strings.Contains(installed, "}\r\n") {
			t.Errorf("%q changed its dialect: %q", before, installed)
		}
		if after, err := setHooks(installed, known.Claude, nil); err != nil || after != before {
			t.Errorf("%q came back as %q (%v)", before, after, err)
		}
	}
}

func TestCursorsFileKeepsItsVersion(t *testing.T) {
	const before = `{"version": 1, "hooks": {}}`
	installed, err := setHooks(before, known.Cursor, target(t, known.Cursor).entries(options))
	must(t, err)
	if after, err := setHooks(installed, known.Cursor, nil); err != nil || after != before {
		t.Errorf("it came back as %q (%v)", after, err)
	}
}

func FuzzSetHooks(f *testing.F) {
	for _, text := range usersSettings {
		f.Add(text)
	}
	claude, _ := known.Find(known.Claude)
	entries := Target{Host: claude, Recipe: recipes[known.Claude], File: "settings.json"}.entries(options)[:2]
	f.Fuzz(func(t *testing.T, before string) {
		installed, err := setHooks(before, known.Claude, entries)
		if err != nil {
			return
		}
		if again, err := setHooks(installed, known.Claude, entries); err != nil || again != installed {
			t.Fatalf("%q became %q, then %q (%v)", before, installed, again, err)
		}
		after, err := setHooks(installed, known.Claude, nil)
		if _, fault := jsonc.Parse(after); err != nil || fault != nil || strings.Contains(after, options.Shim) {
			t.Fatalf("%q came back as %q (%v, %v)", before, after, err, fault)
		}
	})
}

func TestHandWrittenHookIsReplacedInPlace(t *testing.T) {
	before := `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"agent-shim hook codex"}]},` +
		`{"hooks":[{"command":"mine"},{"command":"'/a b/agent-shim' hook codex"}]}]}}`
	after, err := setHooks(before, known.Codex, target(t, known.Codex).entries(options))
	must(t, err)
	root, _ := jsonc.Parse(after)
	groups := root.Get("hooks").Get("PreToolUse").Items
	if len(groups) != 2 || groups[0].Get("matcher") != nil || !strings.Contains(after, `{"hooks":[{"command":"mine"}]}`) {
		t.Errorf("got %s", after)
	}
}

func TestBrokenFileIsRefused(t *testing.T) {
	for text, place := range map[string]string{
		"{\n  \"a\": 1\n  \"b\": 2}": "settings.json:3:3", "[]": "settings.json:1:1", `{"hooks": []}`: "settings.json:1:11",
		`{"hooks": {"Stop": {}}}`: "settings.json:1:20", "{\"a\": \"caf\xe9\"}": "line 1, column 11", strings.Repeat("[", 1e6): "nested",
	} {
		target := target(t, known.Claude)
		must(t, os.WriteFile(target.File, []byte(text), 0o600))
		if _, err := target.Install(options); err == nil || !strings.Contains(err.Error(), place) {
			t.Errorf("%.30q: want an error at %s, got %v", text, place, err)
		}
	}
}

func TestBackupLinkAndMode(t *testing.T) {
	target, do := target(t, known.Gemini), carryOut(t)
	const original = "\uFEFF{\"a\": 1,}"
	dotfile := filepath.Join(t.TempDir(), "gemini.json")
	must(t, os.WriteFile(dotfile, []byte(original), 0o640))
	must(t, os.Symlink(dotfile, target.File))
	if p := do(target.Install(options)); !strings.Contains(p.Steps[0], "trailing commas") {
		t.Errorf("want a warning that the host cannot read the file, got %q", p.Steps)
	}
	installed := filesIn(t, target.Dir)["settings.json"]
	do(target.Uninstall())
	want := map[string]string{"settings.json": `{"a": 1,}`, "settings.json.authority.bak": original, "settings.json.authority.2.bak": installed}
	link, _ := os.Readlink(target.File)
	if info, _ := os.Stat(dotfile); !maps.Equal(filesIn(t, target.Dir), want) || link != dotfile || info.Mode() != 0o640 {
		t.Errorf("link to %q, mode %v, files %q", link, info.Mode(), filesIn(t, target.Dir))
	}
}

func TestLinkToNothingIsKept(t *testing.T) {
	target := target(t, known.Claude)
	must(t, os.Symlink("../dotfile.json", target.File))
	carryOut(t)(target.Install(options))
	link, _ := os.Readlink(target.File)
	if text, _ := os.ReadFile(filepath.Join(target.Dir, "../dotfile.json")); link != "../dotfile.json" || !strings.Contains(string(text), "hook claude") {
		t.Errorf("link to %q, which holds %q", link, text)
	}
}

func TestOnlyARegularFileIsReplaced(t *testing.T) {
	target := target(t, known.Codex)
	must(t, syscall.Mkfifo(target.File, 0o600))
	if _, err := target.Install(options); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v", err)
	}
}

func TestInstallingAgainDropsAByteOrderMark(t *testing.T) {
	target, do := target(t, known.Codex), carryOut(t)
	do(target.Install(options))
	installed := filesIn(t, target.Dir)["hooks.json"]
	must(t, os.WriteFile(target.File, []byte("\uFEFF"+installed), 0o644))
	do(target.Install(options))
	if got := filesIn(t, target.Dir)["hooks.json"]; got != installed {
		t.Errorf("got %.20q", got)
	}
}

func TestUsersLongerCommandIsNotOurs(t *testing.T) {
	for command, ours := range map[string]bool{
		"agent-shim hook codex --deadline=1h || exit 2": true,
		"agent-shim hook codex && my-check":             false,
		"agent-shim hook codex | tee -a log":            false,
		"my-check\n/bin/agent-shim hook codex":          false,
	} {
		if isOurs(command, known.Codex) != ours {
			t.Errorf("%q: want %v", command, ours)
		}
	}
}

func TestSettingThatKeepsTheHookOffIsNamed(t *testing.T) {
	for _, c := range []struct {
		host           known.Name
		settings, says string
	}{
		{known.Claude, `{"disableAllHooks": true}`, "disableAllHooks"},
		{known.Claude, `{"disableAllHooks": false}`, ""},
		{known.Gemini, `{"hooksConfig": {"enabled": false}}`, "hooksConfig.enabled"},
		{known.Gemini, `{"hooksConfig": {"enabled": true}}`, ""},
		{known.Codex, `{"$schema": "x"}`, "$schema"},
	} {
		target := target(t, c.host)
		must(t, os.WriteFile(target.File, []byte(c.settings), 0o644))
		steps := strings.Join(carryOut(t)(target.Install(options)).Steps, "\n")
		if strings.Contains(steps, "NOT run") != (c.says != "") || !strings.Contains(steps, c.says) {
			t.Errorf("%s: got %q", c.settings, steps)
		}
	}
}

func TestUsersOwnSlashCommandIsKept(t *testing.T) {
	target, do := target(t, known.Claude), carryOut(t)
	must(t, os.Mkdir(filepath.Dir(target.slashFile()), 0o755))
	must(t, os.WriteFile(target.slashFile(), []byte("mine"), 0o644))
	do(target.Install(options))
	installed := filesIn(t, target.Dir)["settings.json"]
	do(target.Uninstall())
	if strings.Contains(installed, "host slash") || filesIn(t, target.Dir)["commands/yolo.md"] != "mine" {
		t.Errorf("got %q after %s", filesIn(t, target.Dir), installed)
	}
}

func TestCommandsOfAMissingShim(t *testing.T) {
	target := target(t, known.Gemini)
	shim := filepath.Join(target.Dir, "agent-shim")
	for i, e := range target.entries(Options{Shim: shim}) {
		cmd := exec.Command("/bin/sh", "-c", e.group.Hooks[0].Command)
		out, _ := cmd.CombinedOutput()
		says := strings.Contains(string(out), "hook "+shim+" is missing") && strings.Contains(string(out), target.File)
		if status := cmd.ProcessState.ExitCode(); i == 0 && (status != 2 || !says) || i > 0 && (status != 0 || len(out) > 0) {
			t.Errorf("%s: exit %d: %s", e.event, status, out)
		}
	}
}

func TestTimeOutIsAboveTheAsks(t *testing.T) {
	for _, ask := range []time.Duration{0, 10 * time.Minute, 24 * time.Hour, 100*time.Hour + time.Second} {
		if o := (Options{AskTimeout: ask}); o.deadline() <= ask || o.timeout() <= o.deadline() {
			t.Errorf("ask.timeout %s: deadline %s, time-out %s", ask, o.deadline(), o.timeout())
		}
	}
}

func TestPatchFile(t *testing.T) {
	const plugin = `/a "b": #c/authority.mts`
	for before, rows := range map[string]int{
		"": 1, "[]\n": 1, "# mine\n[]\n": 1, "---\n[] # none\n": 1, "- id: a\n  disabled: !!js x\n": 2, "- id: a # last": 2,
		"  - id: a\r\n\r\n  - insert:\r\n      - id: b\r\n": 3,
		"a: b\n": 0, "[{id: a}]\n": 0, "- id: a\n---\n- id: b\n": 0, "- id: a\n...\n": 0, rowBegin + "\n- id: a\n": 0,
		"- insert: [{id: a\n": 0, "- id: 'a\n": 0, "- id: \"it's\" # don't [\n  text: it's |\n  code: |\n    if (a[0 {\n": 2,
	} {
		installed, err := withPluginRow(before, plugin)
		if rows == 0 {
			if err == nil {
				t.Errorf("%q was not refused", before)
			}
			continue
		}
		must(t, err)
		var parsed []struct{ Insert []struct{ Name string } }
		if err := yaml.Unmarshal([]byte(installed), &parsed); err != nil || len(parsed) != rows || parsed[rows-1].Insert[0].Name != plugin {
			t.Errorf("%q became %q (%v)", before, installed, err)
		}
		again, _ := withPluginRow(installed, plugin)
		after, _ := withoutPluginRow(installed)
		if err := yaml.Unmarshal([]byte(after), &parsed); again != installed || err != nil || parsed == nil || len(parsed) != rows-1 || strings.Count(after, "#") != strings.Count(before, "#") {
			t.Errorf("%q became %q, then %q, and came back as %q (%v)", before, installed, again, after, err)
		}
	}
}
