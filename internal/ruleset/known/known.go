// Package known lists the agent hosts as plain data, for the guard as well as
// for the installers. It imports nothing.
package known

// Name is a host as commands spell it. Most hosts' programs have this name too.
type Name string

// The hosts.
const (
	Claude   Name = "claude"
	Codex    Name = "codex"
	Gemini   Name = "gemini"
	Pi       Name = "pi"
	OpenCode Name = "opencode"
	Dsh      Name = "dsh"
	Copilot  Name = "copilot"
	Qwen     Name = "qwen"
	Cursor   Name = "cursor"
)

// Host describes one agent host.
type Host struct {
	Name  Name
	Title string
	// Program is the command that starts it, and Package its name on npm, by which
	// npx and the like do. Cursor has no package.
	Program, Package string
	// HomeFiles are relative to the user's home and ProjectFiles to a project.
	// Each is a file, or a folder of code, that can turn the hook off.
	HomeFiles, ProjectFiles []string
}

// Hosts returns every host.
func Hosts() []Host {
	return []Host{
		{
			Claude, "Claude Code", "claude", "@anthropic-ai/claude-code",
			[]string{".claude/settings.json", ".claude/commands/yolo.md"},
			[]string{".claude/settings.json", ".claude/settings.local.json", ".claude/commands/yolo.md"},
		},
		{
			Codex, "Codex", "codex", "@openai/codex",
			[]string{".codex/hooks.json", ".codex/config.toml"},
			[]string{".codex/hooks.json", ".codex/config.toml"},
		},
		{
			Gemini, "Gemini CLI", "gemini", "@google/gemini-cli",
			[]string{".gemini/settings.json", ".gemini/trustedFolders.json"},
			[]string{".gemini/settings.json"},
		},
		{
			Pi, "pi", "pi", "@mariozechner/pi-coding-agent",
			[]string{".pi/agent/extensions", ".pi/agent/settings.json"},
			[]string{".pi/extensions", ".pi/settings.json"},
		},
		{
			OpenCode, "OpenCode", "opencode", "opencode-ai",
			[]string{".config/opencode/plugins", ".config/opencode/plugin"},
			[]string{".opencode/plugins", ".opencode/plugin"},
		},
		{
			Dsh, "DeepSeek Harness", "dsh", "@deepseek-ai/dsh",
			[]string{".dsh/cordis.patch.yml", ".dsh/authority.mts"},
			nil,
		},
		{
			Copilot, "Copilot CLI", "copilot", "@github/copilot",
			[]string{".copilot/hooks", ".copilot/settings.json", ".copilot/config.json", ".copilot/extensions"},
			[]string{".github/hooks", ".github/copilot/settings.json", ".github/copilot/settings.local.json", ".github/extensions"},
		},
		{
			Qwen, "Qwen Code", "qwen", "@qwen-code/qwen-code",
			[]string{".qwen/settings.json", ".qwen/.env", ".qwen/trustedFolders.json"},
			[]string{".qwen/settings.json", ".qwen/.env"},
		},
		{
			Cursor, "Cursor", "cursor-agent", "",
			[]string{".cursor/hooks.json"},
			[]string{".cursor/hooks.json"},
		},
	}
}

// Find returns the host called name.
func Find(name Name) (Host, bool) {
	for _, host := range Hosts() {
		if host.Name == name {
			return host, true
		}
	}
	return Host{}, false
}
