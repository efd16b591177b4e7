package doctor

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/agent/install"
	"github.com/agent-authority/authority/internal/base/pathtext"
)

func (e *exam) gemini() {
	files := e.geminiFiles("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "gemini-cli", "GeminiCli")
	if len(e.hooks) == 0 {
		return
	}
	e.caveat = "; but Gemini CLI runs no hook under --acp, as editors start it, or in a --sandbox container"
	e.refuseFlags("--acp", "--experimental-acp")
	e.geminiSandbox(files)
	if f, on := lastSet(files, "hooksConfig", "enabled"); on == "false" {
		e.add(Fault, "remove hooksConfig.enabled from "+f.path, "%s sets hooksConfig.enabled to false, which disables hooks", f.path)
	}
	for _, f := range files {
		for _, name := range items(f.root, "hooksConfig", "disabled") {
			if name.Text == "authority" || slices.ContainsFunc(e.hooks, func(h hook) bool { return h.command == name.Text }) {
				e.add(Fault, "take it out of that list", "%s has the hook in hooksConfig.disabled", f.path)
			}
		}
	}
	f, redacts := lastSet(files, "security", "environmentVariableRedaction", "enabled")
	if redacts == "true" && cmp.Or(e.at.Getenv("AUTHORITY_CREDS"), e.at.Getenv("AUTHORITY_HOME"), e.at.Getenv("AUTHORITY_PARENT_SESSION")) != "" {
		e.add(Warning, "list them under security.environmentVariableRedaction.allowed",
			"%s hides variables from hooks, the AUTHORITY_ ones among them", f.path)
	}
	if _, asks := lastSet(files, "security", "folderTrust", "enabled"); asks != "false" {
		e.geminiTrust()
	}
}

// geminiFiles loads the settings that Gemini CLI would, weakest first, or Qwen Code.
// The administrator's are in a folder named for Linux or macOS, or where variable says.
func (e *exam) geminiFiles(variable, linux, mac string) []settingsFile {
	files := []settingsFile{e.load(settingsFile{path: e.user.File})}
	if dir := filepath.Join(e.at.CWD, e.user.ProjectDir); dir != e.user.Dir { // it looks no higher
		files = append(files, e.load(settingsFile{path: filepath.Join(dir, "settings.json"), project: true}))
	}
	if path := e.at.Getenv(variable); path != "" {
		return append(files, e.load(settingsFile{path: path, managed: true}))
	}
	return append(files, e.loadManaged(linux, mac, "settings.json")...)
}

// geminiSandbox looks for a sandbox that is a container: Gemini CLI takes the hooks
// out of the settings that it gives one. On macOS it prefers the system's own.
func (e *exam) geminiSandbox(files []settingsFile) {
	f, kind := lastSet(files, "tools", "sandbox")
	source := "tools.sandbox in " + f.path
	if setting := get(f.root, "tools", "sandbox"); text(setting, "enabled") == "true" {
		kind = cmp.Or(text(setting, "command"), "true")
	}
	for i, arg := range e.args {
		name, value, _ := strings.Cut(arg, "=")
		if arg == "--no-sandbox" || i > 0 && arg == "false" && source == e.args[i-1] {
			kind = "false"
		} else if name == "-s" || name == "--sandbox" {
			source, kind = arg, cmp.Or(value, "true")
		}
	}
	if value := strings.ToLower(strings.TrimSpace(e.at.Getenv("GEMINI_SANDBOX"))); value != "" {
		source, kind = "the variable GEMINI_SANDBOX", value
	}
	native := kind == "sandbox-exec" || runtime.GOOS == "darwin" && (kind == "true" || kind == "1")
	if !native && !slices.Contains([]string{"", "0", "false", "null"}, kind) {
		e.add(Fault, "turn that off", "%s puts Gemini CLI in a container, where it runs no hook", source)
	}
}

// geminiTrust looks for a folder that the user has refused to trust. Gemini CLI
// runs no hook there, not even the user's own.
func (e *exam) geminiTrust() {
	if slices.Contains(e.args, "--skip-trust") || e.at.Getenv("GEMINI_CLI_TRUST_WORKSPACE") == "true" {
		return
	}
	path := filepath.Join(e.user.Dir, "trustedFolders.json")
	root, _, _ := install.ReadSettings(path) // Gemini CLI does not start with a broken one
	if root == nil {
		return
	}
	nearest, trust := "", ""
	for _, rule := range root.Members {
		dir := filepath.Clean(rule.Key)
		if rule.Value.Text == "TRUST_PARENT" {
			dir = filepath.Dir(dir)
		}
		if pathtext.Within(dir, e.at.CWD) && len(rule.Key) > len(nearest) {
			nearest, trust = rule.Key, rule.Value.Text
		}
	}
	if trust == "DO_NOT_TRUST" {
		e.add(Fault, "trust it with /permissions in Gemini CLI", "%s marks %s as not trusted, and Gemini CLI runs no hook there", path, nearest)
	}
}
