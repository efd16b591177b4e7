package install

import (
	"time"

	"github.com/agent-authority/authority/internal/ruleset/known"
)

// Recipe is how one host is told to run the hook.
type Recipe struct {
	// The user's folder is $variable, or else ~/home, followed by below.
	variable, home, below string
	// file holds the hook, in that folder. A file that is not JSON is a plugin.
	file string
	// ProjectDir is the host's folder in a project, if it reads one. projectFile
	// holds the hook there, if that is not file.
	ProjectDir, projectFile string

	// others are the events that the hook listens to beside the host's gates.
	others []string
	// gate is what a gate's handler has beside its command and time-out.
	gate handler
	// name is that of every handler, where the host shows one.
	name string
	// Flat says that the file is {"version": 1, "hooks": {EVENT: [HANDLER]}}, with
	// no groups around the handlers.
	Flat bool
	// comments says that the host can read a file that has some.
	comments bool
	// inMilliseconds says that time-outs are not in seconds.
	inMilliseconds bool
	// UsualTimeout is the host's, for a handler that has none.
	UsualTimeout time.Duration
	// step is left to the person.
	step string
}

// waiting is shown while a gate's hook runs, which is long only for an ask.
const waiting = "Authority: an ask waits in `authority attend`"

var recipes = map[known.Name]Recipe{
	known.Claude: {
		variable: "CLAUDE_CONFIG_DIR", home: ".claude", file: "settings.json",
		ProjectDir: ".claude", projectFile: "settings.local.json", // the hook's path is this machine's
		others: []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart", "SubagentStop", "Stop", "SessionEnd", "PostToolUseFailure", "ConfigChange"},
		gate:   handler{OnFailure: "block", Status: waiting}, UsualTimeout: 10 * time.Minute,
	},
	known.Codex: {
		variable: "CODEX_HOME", home: ".codex", file: "hooks.json", ProjectDir: ".codex",
		others: []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart", "SubagentStop", "Stop", "SessionEnd"}, UsualTimeout: 10 * time.Minute,
		step: "Start `codex` and trust the new hooks when it asks (or in /hooks). Until then it skips them, and `codex exec` does so without a word.",
	},
	known.Gemini: {
		variable: "GEMINI_CLI_HOME", below: ".gemini", file: "settings.json", ProjectDir: ".gemini",
		others: []string{"SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"},
		name:   "authority", comments: true, inMilliseconds: true, UsualTimeout: time.Minute,
		step: "Start Gemini CLI with `--approval-mode yolo` to make the authority the only gate: in any other approval mode it also asks about allowed calls.",
	},
	known.Pi:       {variable: "PI_CODING_AGENT_DIR", home: ".pi/agent", file: "extensions/authority.ts", ProjectDir: ".pi"},
	known.OpenCode: {variable: "XDG_CONFIG_HOME", home: ".config", below: "opencode", file: "plugins/authority.ts", ProjectDir: ".opencode"},
	known.Dsh:      {variable: "DSH_HOME", home: ".dsh", file: "authority.mts"},
	known.Copilot: {
		variable: "COPILOT_HOME", home: ".copilot", file: "hooks/authority.json", ProjectDir: ".github",
		others: []string{"SessionStart", "PostToolUse", "PostToolUseFailure", "SubagentStop", "Stop", "SessionEnd"},
		Flat:   true, UsualTimeout: 30 * time.Second,
	},
	known.Qwen: {
		variable: "QWEN_HOME", home: ".qwen", file: "settings.json", ProjectDir: ".qwen",
		others: []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "SubagentStart", "SubagentStop", "Stop", "SessionEnd"},
		gate:   handler{Status: waiting}, name: "authority", comments: true, inMilliseconds: true, UsualTimeout: time.Minute,
		step: "Start Qwen Code with `--approval-mode yolo` to make the authority the only gate: in any other approval mode it also asks about allowed calls.",
	},
	known.Cursor: {
		home: ".cursor", file: "hooks.json", ProjectDir: ".cursor",
		others: []string{"sessionStart", "postToolUse", "stop", "sessionEnd"},
		gate:   handler{FailClosed: true}, Flat: true, UsualTimeout: time.Minute,
	},
}
