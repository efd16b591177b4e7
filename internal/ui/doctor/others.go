package doctor

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-authority/authority/internal/agent/install"
	"github.com/agent-authority/authority/internal/base/jsonc"
	"github.com/agent-authority/authority/internal/base/pathtext"
)

func (e *exam) qwen() {
	e.refuseOffSwitch(e.geminiFiles("QWEN_CODE_SYSTEM_SETTINGS_PATH", "qwen-code", "QwenCode")...)
	e.refuseFlags("--bare", "--safe-mode")
	e.refuseVariables("QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE")
}

func (e *exam) copilot() {
	for _, dir := range flagValues(e.args, "--config-dir") {
		e.user.Dir = pathtext.Absolute(e.at.CWD, dir)
	}
	for _, dir := range []string{e.user.Dir, filepath.Join(e.root, e.user.ProjectDir)} {
		entries, _ := os.ReadDir(filepath.Join(dir, "hooks")) // a missing folder has none
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) != ".json" {
				continue
			}
			before := len(e.hooks)
			// In a file of hooks, the switch is for that file alone.
			if f := e.load(settingsFile{path: filepath.Join(dir, "hooks", entry.Name()), project: dir != e.user.Dir}); len(e.hooks) > before {
				e.refuseOffSwitch(f)
			}
		}
	}
	for _, path := range []string{
		e.user.Dir + "/settings.json", e.root + "/.claude/settings.json", e.root + "/.claude/settings.local.json",
		e.root + "/.github/copilot/settings.json", e.root + "/.github/copilot/settings.local.json",
	} {
		root, _, _ := install.ReadSettings(path) // Copilot CLI goes on without a broken one
		e.refuseOffSwitch(settingsFile{path: path, root: root})
	}
	// The user's hook comes first, and needs no trust.
	if len(e.hooks) > 0 && e.hooks[0].project && !slices.Contains(e.args, "--trust-folder") && e.at.Getenv("COPILOT_ALLOW_ALL") != "true" {
		state, _, _ := install.ReadSettings(e.user.Dir + "/config.json") // a broken one trusts nothing
		if !slices.ContainsFunc(items(state, "trustedFolders"), func(dir *jsonc.Node) bool { return pathtext.Within(dir.Text, e.at.CWD) }) {
			e.add(Fault, "start `copilot` here and trust the folder", "Copilot CLI skips %s until the folder is trusted", e.hooks[0].file)
		}
	}
}

func (e *exam) cursor() {
	files := append(e.loadManaged("cursor", "Cursor", "hooks.json"), e.load(settingsFile{path: e.user.File}))
	for _, dir := range e.projectDirs() {
		files = append(files, e.load(settingsFile{path: filepath.Join(dir, "hooks.json"), project: true}))
	}
	e.caveat = "; Cursor itself has not been tested with it"
	for _, f := range files {
		for _, h := range e.handlers(f, "preToolUse") {
			mcp := e.handlers(f, "beforeMCPExecution")
			switch {
			case text(f.root, "version") != "1":
				e.add(Fault, `set "version" to 1`, "Cursor ignores %s, which is not of version 1", f.path)
			case len(mcp) == 0 || text(mcp[0].node, "matcher") != "":
				e.add(Fault, e.reinstall(), "%s lacks the hook for every beforeMCPExecution, so MCP calls go unjudged", f.path)
			case !(hook{argv: h.argv}).observes() && (text(h.node, "failClosed") != "true" || text(mcp[0].node, "failClosed") != "true"):
				e.add(Fault, e.reinstall(), "the hook in %s lacks failClosed, so a call runs when the hook fails", f.path)
			}
		}
	}
}
