package doctor

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/agent/install"
	"github.com/agent-authority/authority/internal/base/jsonc"
	"github.com/agent-authority/authority/internal/base/pathtext"
)

func (e *exam) claude() {
	files := e.claudeFiles()
	if len(e.hooks) == 0 {
		return
	}
	managed := slices.ContainsFunc(e.hooks, func(h hook) bool { return h.managed })
	e.refuseOffSwitch(slices.DeleteFunc(slices.Clone(files), func(f settingsFile) bool { return managed && !f.managed })...)
	if f, only := lastSet(files, "allowManagedHooksOnly"); only == "true" && f.managed && !managed {
		e.add(Fault, "have the administrator put the hook there", "%s sets allowManagedHooksOnly, which turns your own hooks off", f.path)
	}
	if !managed {
		e.refuseFlags("--bare", "--safe-mode")
		e.refuseVariables("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
	}
	for _, f := range files {
		e.claudeEnv(f)
		e.claudeSlash(f)
	}
}

// claudeFiles loads the settings that Claude Code would, weakest first.
func (e *exam) claudeFiles() (files []settingsFile) {
	add := func(source string, f settingsFile) {
		lists := flagValues(e.args, "--setting-sources")
		if source == "" || len(lists) == 0 || slices.Contains(strings.Split(strings.ReplaceAll(lists[len(lists)-1], " ", ""), ","), source) {
			files = append(files, e.load(f))
		}
	}
	add("user", settingsFile{path: e.user.File})
	for _, dir := range e.projectDirs() {
		add("project", settingsFile{path: filepath.Join(dir, "settings.json"), project: true})
		add("local", settingsFile{path: filepath.Join(dir, "settings.local.json"), project: true})
	}
	for _, given := range flagValues(e.args, "--settings") {
		if root, fault := jsonc.Parse(given); fault == nil {
			files = append(files, settingsFile{path: "--settings", root: root})
		} else {
			add("", settingsFile{path: pathtext.Absolute(e.at.CWD, given)})
		}
	}
	return append(files, e.loadManaged("claude-code", "ClaudeCode", "managed-settings.json")...)
}

// claudeEnv looks at the variables that a project gives to hooks.
func (e *exam) claudeEnv(f settingsFile) {
	env := get(f.root, "env")
	if env == nil || !f.project {
		return
	}
	for _, variable := range env.Members {
		if strings.HasPrefix(variable.Key, "AUTHORITY_") || variable.Key == "HOME" {
			e.add(Fault, "remove it, and set it in your own shell if you meant it",
				"%s sets %s for the hook, and so chooses who judges its calls", f.path, variable.Key)
		}
	}
}

func (e *exam) claudeSlash(f settingsFile) {
	for _, group := range items(f.root, "hooks", "UserPromptExpansion") {
		for _, h := range items(group, "hooks") {
			if !strings.HasSuffix(text(h, "command"), " host slash") {
				continue
			}
			if err := install.CheckSlash(e.at.Getenv); err != nil {
				e.add(Warning, e.reinstall(), "/yolo is off: %v", err)
			}
		}
	}
}
