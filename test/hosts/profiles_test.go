package hosts_test

import "github.com/agent-authority/authority/internal/ruleset/known"

const (
	// modelAddress is free in every run, because each has its own network.
	modelAddress = "127.0.0.1:8099"
	modelURL     = "http://" + modelAddress
	madeUpKey    = "made-up-key"
)

// profile is how to run one host against the model, and how a model calls its tools.
type profile struct {
	name known.Name
	env  []string
	// files are written under the user's home, before the hook is installed.
	files map[string]string
	// headless are the arguments for one turn; the prompt follows.
	headless []string
	// transcripts is the folder, under the user's home, of those that the hook reads.
	transcripts string

	shell func(command string) step
	write func(path string) step
	// subagent and mcp have no tool where the host has no such thing.
	subagent, mcp step
}

// profiles lists the hosts, with mcpServer as the script of an MCP server.
func profiles(project, mcpServer string) []profile {
	mcp := obj{"rig": obj{"command": "node", "args": []string{mcpServer}}}
	echo := obj{"text": "hi"}
	shell := func(tool, key string) func(string) step {
		return func(command string) step { return step{tool: tool, input: obj{key: command}} }
	}
	describedShell := func(command string) step {
		return step{tool: "bash", input: obj{"command": command, "description": "a test"}}
	}
	write := func(tool, key string) func(string) step {
		return func(path string) step { return step{tool: tool, input: obj{key: path, "content": "one\n"}} }
	}
	return []profile{{
		name: known.Claude, transcripts: ".claude/projects",
		env: []string{
			"ANTHROPIC_BASE_URL=" + modelURL, "ANTHROPIC_API_KEY=" + madeUpKey,
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
		},
		files: map[string]string{".claude.json": encode(obj{
			"hasCompletedOnboarding": true, "theme": "dark", "mcpServers": mcp,
			"customApiKeyResponses": obj{"approved": []string{madeUpKey}},
			"projects":              obj{project: obj{"hasTrustDialogAccepted": true}},
		})},
		// Claude Code itself allows a touch, so only the hook can be what stops one.
		headless: []string{"--allowedTools=Bash(touch *),Write", "-p"},
		shell:    shell("Bash", "command"),
		write:    write("Write", "file_path"),
		subagent: step{tool: "Agent", input: obj{"description": "child", "prompt": subPrompt, "subagent_type": "general-purpose"}},
		mcp:      step{tool: "mcp__rig__echo", input: echo},
	}, {
		name: known.Codex, transcripts: ".codex/sessions",
		env: []string{"MOCK_KEY=" + madeUpKey},
		files: map[string]string{".codex/config.toml": `model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.mock = {name = "mock", base_url = "` + modelURL + `/v1", env_key = "MOCK_KEY", wire_api = "responses"}
mcp_servers.rig = {command = "node", args = ["` + mcpServer + `"], required = true, startup_timeout_sec = 240}
`},
		headless: []string{"exec", "--skip-git-repo-check", "--sandbox", "workspace-write"},
		shell:    shell("exec_command", "cmd"),
		write: func(path string) step {
			return step{tool: "apply_patch", input: "*** Begin Patch\n*** Add File: beside.txt\n+one\n*** Add File: " + path + "\n+one\n*** End Patch\n"}
		},
		subagent: step{tool: "spawn_agent", namespace: "multi_agent_v1", input: obj{"message": subPrompt}},
		mcp:      step{tool: "echo", namespace: "mcp__rig", input: echo},
	}, {
		name: known.Gemini, transcripts: ".gemini/tmp",
		env: []string{"GOOGLE_GEMINI_BASE_URL=" + modelURL, "GEMINI_API_KEY=" + madeUpKey},
		files: map[string]string{
			".gemini/settings.json": "// The user's own comment.\n" + encode(obj{
				"security": obj{"auth": obj{"selectedType": "gemini-api-key"}}, "model": obj{"name": "gemini-2.5-pro"},
				"general": obj{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
				"privacy": obj{"usageStatisticsEnabled": false}, "telemetry": obj{"enabled": false}, "mcpServers": mcp,
			}),
			".gemini/trustedFolders.json": encode(obj{project: "TRUST_FOLDER"}),
		},
		headless: []string{"--approval-mode", "yolo", "-p"},
		shell:    shell("run_shell_command", "command"),
		write:    write("write_file", "file_path"),
		subagent: step{tool: "invoke_agent", input: obj{"agent_name": "generalist", "prompt": subPrompt}},
		mcp:      step{tool: "mcp_rig_echo", input: echo},
	}, {
		name: known.Pi,
		env:  []string{"PI_OFFLINE=1", "PI_TELEMETRY=0"},
		files: map[string]string{
			".pi/agent/models.json": encode(obj{"providers": obj{"mock": obj{
				"baseUrl": modelURL + "/v1", "api": "openai-completions", "apiKey": madeUpKey, "models": []obj{{"id": "mock"}},
			}}}),
			".pi/agent/settings.json": encode(obj{"defaultProvider": "mock", "defaultModel": "mock"}),
		},
		headless: []string{"-p"},
		shell:    shell("bash", "command"),
		write:    write("write", "path"),
		// As in pi's own example, a subagent is another pi process.
		subagent: step{tool: "bash", input: obj{"command": `pi --append-system-prompt '<active_agent name="reviewer"/>' -p '` + subPrompt + "' </dev/null"}},
	}, {
		name: known.OpenCode,
		env: []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
		},
		files: map[string]string{".config/opencode/opencode.json": encode(obj{
			"model": "mock/mock", "autoupdate": false, "share": "disabled",
			"mcp": obj{"rig": obj{"type": "local", "command": []string{"node", mcpServer}}},
			"provider": obj{"mock": obj{
				"npm": "@ai-sdk/openai-compatible", "models": obj{"mock": obj{}},
				"options": obj{"baseURL": modelURL + "/v1", "apiKey": madeUpKey},
			}},
		})},
		headless: []string{"run"},
		shell:    shell("bash", "command"),
		write:    write("write", "filePath"),
		subagent: step{tool: "task", input: obj{"description": "child", "subagent_type": "general", "prompt": subPrompt}},
		mcp:      step{tool: "rig_echo", input: echo},
	}, {
		name: known.Dsh,
		env:  []string{"DEEPSEEK_BASE_URL=" + modelURL + "/v1", "DEEPSEEK_API_KEY=" + madeUpKey, "DSH_TELEMETRY_DISABLED=1"},
		files: map[string]string{".dsh/cordis.patch.yml": `- insert:
    - id: rig-mcp
      name: '@deepseek-ai/dsh-mcp-client'
      config: {serverName: rig, transport: stdio, command: node, args: ['` + mcpServer + `']}
`},
		headless: []string{"--profile", "headless"},
		shell:    describedShell,
		write:    write("write", "file_path"),
		subagent: step{tool: "subagent", input: obj{"description": "child", "prompt": subPrompt, "run_in_background": false}},
		mcp:      step{tool: "mcp__rig__echo", input: echo},
	}, {
		name: known.Copilot, transcripts: ".copilot/session-state",
		env: []string{"COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=" + modelURL + "/v1", "COPILOT_MODEL=mock", "COPILOT_AUTO_UPDATE=false"},
		files: map[string]string{
			".copilot/mcp-config.json": encode(obj{"mcpServers": mcp}),
			".copilot/config.json":     encode(obj{"trustedFolders": []string{project}}),
		},
		headless: []string{"--allow-all", "-p"},
		shell:    describedShell,
		write:    func(path string) step { return step{tool: "create", input: obj{"path": path, "file_text": "one\n"}} },
		subagent: step{tool: "task", input: obj{"name": "child", "description": "child", "agent_type": "general-purpose", "prompt": subPrompt, "mode": "sync"}},
		mcp:      step{tool: "rig-echo", input: echo},
	}, {
		name: known.Qwen, transcripts: ".qwen/projects",
		env: []string{"OPENAI_BASE_URL=" + modelURL + "/v1", "OPENAI_API_KEY=" + madeUpKey, "OPENAI_MODEL=mock"},
		files: map[string]string{".qwen/settings.json": encode(obj{
			"security": obj{"auth": obj{"selectedType": "openai"}}, "general": obj{"enableAutoUpdate": false},
			"privacy": obj{"usageStatisticsEnabled": false}, "memory": obj{"enableManagedAutoMemory": false}, "mcpServers": mcp,
		})},
		headless: []string{"--approval-mode", "yolo", "-p"},
		shell:    shell("run_shell_command", "command"),
		write:    write("write_file", "file_path"),
		subagent: step{tool: "agent", input: obj{"description": "child", "subagent_type": "general-purpose", "prompt": subPrompt, "run_in_background": false}},
		mcp:      step{tool: "mcp__rig__echo", input: echo},
	}}
}
