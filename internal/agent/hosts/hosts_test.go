package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/protocol"
)

// toolPayload is a host's gate for one tool, in /p. More is further members.
func toolPayload(host known.Name, tool, args, more string) []byte {
	form := `"PreToolUse","session_id":"s","cwd":"/p","tool_name":%q,"tool_input":%s`
	switch host {
	case known.Gemini:
		form = strings.Replace(form, "PreToolUse", "BeforeTool", 1)
	case known.Cursor:
		form = `"preToolUse","cursor_version":"1","conversation_id":"s","workspace_roots":["/p"],"tool_name":%q,"tool_input":%s`
	case known.Pi:
		form = `"tool_call","ctx":{"sessionId":"s","cwd":"/p"},"toolName":%q,"input":%s`
	case known.OpenCode:
		form = `"tool.execute.before","sessionID":"s","directory":"/p","tool":%q,"args":%s`
	case known.Dsh:
		form = `"tools/pre-execute","session":{"id":"s","cwd":"/p"},"name":%q,"arguments":%s`
	}
	return []byte(`{"hook_event_name":` + fmt.Sprintf(form, tool, args) + strings.TrimSuffix(","+more, ",") + "}")
}

// brief writes each call as its tool and input, less any patch's text.
func brief(e Event) string {
	var calls []string
	for _, c := range e.Calls {
		delete(c.Input, "patch")
		text := c.Tool + " " + strings.ReplaceAll(string(encode(c.Input)), `"`, "")
		if c.CWD != "" {
			text += " in " + c.CWD
		}
		if c.Aspect {
			text = "also " + text
		}
		calls = append(calls, text)
	}
	if e.Base.Unsandboxed {
		calls = append(calls, "unsandboxed")
	}
	return strings.Join(calls, "; ")
}

func TestTools(t *testing.T) {
	m := machine(nil, map[string]string{
		"/.gemini/settings.json": `{"mcpServers":{"a":{},"b":{}}}`, "/p/.mcp.json": `{"mcpServers":{"my-db":{},"my.db":{},"db":{}}}`,
		"/p/deep/.env": "", "/p/here.txt": "", "/p/deep/here.txt": "",
		"/t.jsonl": `{"payload":{"cwd":"/elsewhere","originator":"codex_exec"}}` + "\n{}", "/here.jsonl": `{"payload":{"cwd":"/p"}}`,
	})
	const mixed = `"*** Begin Patch\n*** Update File: a\n*** Move to: ../b\n@@\n-x\n+*** Add File: not\n  *** Delete File: c \r\n*** Add File:d\n*** End Patch"`
	for _, c := range []struct {
		host                   known.Name
		tool, args, more, want string
	}{
		{known.Claude, "Bash", `{"command":"a","Command":"b","workdir":"/x"}`, ``, `bash {command:a}`},
		{known.Claude, "Bash", `{"command":"a"}`, `"Tool_Name":"Read","TOOL_INPUT":{}`, `bash {command:a}`},
		{known.Claude, "Bash", `{"command":"a","dangerouslyDisableSandbox":true}`, ``, `bash {command:a}; unsandboxed`},
		{known.Claude, "Bash", `{"command":"a","dangerouslyDisableSandbox":"true"}`, ``, `bash {command:a}; unsandboxed`},
		{known.Claude, "Bash", `{"command":"a","dangerouslyDisableSandbox":false}`, ``, `bash {command:a}`},
		{known.Claude, "Monitor", `{"ws":{"url":"wss://h.test"}}`, ``, `web_fetch {url:wss://h.test}`},
		{known.Claude, "PowerShell", `{"command":"a"}`, ``, `PowerShell {command:a}; also bash {command:a}`},
		{known.Claude, "NotebookEdit", `{"notebook_path":"/p/n","new_source":"x"}`, ``, `edit {edits:[{newText:x}],path:/p/n}`},
		{known.Claude, "MultiEdit", `{"file_path":"/p/n","edits":[{"old_string":"x","new_string":"y"}]}`, ``, `edit {edits:[{newText:y,oldText:x}],path:/p/n}`},
		{known.Claude, "Glob", `{"pattern":"/etc/ssl/*.pem"}`, ``, `find {path:/etc/ssl,pattern:/etc/ssl/*.pem}`},
		{known.Claude, "Glob", `{"pattern":"../../**","path":"src"}`, ``, `find {path:src,paths:[src,src/../..],pattern:../../**}`},
		{known.Claude, "Grep", `{"pattern":"x","glob":"**/.env*"}`, ``, `grep {glob:**/.env*,namesOnly:true,pattern:x}; also grep {glob:**/.env*,path:./.env,pattern:x}`},
		{known.Claude, "Grep", `{"pattern":"x","path":"/q","glob":"*.{a,b} !c"}`, ``,
			`grep {glob:*.{a,b} !c,namesOnly:true,path:/q,pattern:x}; also grep {glob:*.{a,b} !c,path:/q/.a,paths:[/q/.a,/q/.b],pattern:x}`},
		{known.Claude, "Grep", `{"pattern":"x","glob":"**/*.*","output_mode":"content","-i":true,"type":"go"}`, ``, `grep {glob:**/*.*,ignoreCase:true,pattern:x,type:go}`},
		{known.Claude, "LSP", `{"filePath":"/q/a.ts"}`, ``, `LSP {filePath:/q/a.ts}; also read {path:/q/a.ts}`},
		{known.Claude, "Skill", `{"skill":"/deploy"}`, ``, `skill {name:deploy}`},
		{known.Claude, "mcp__a__b__c", `{}`, `"mcp_server":{"name":"a__b"}`, `mcp {arguments:{},server:a__b,tool:c}`},
		{known.Claude, "mcp__my_db__q", `{}`, `"mcp_server":{"name":"my.db"}`, `mcp {arguments:{},server:my.db,tool:q}`},
		{known.Claude, "TodoWrite", `{}`, ``, ``},
		{known.Claude, "Workflow", `{"path":"x"}`, ``, `Workflow {path:x}`},
		{known.Claude, "Artifact", `{"file_paths":["a",".env"],"out_dir":"d"}`, ``,
			`Artifact {file_paths:[a,.env],out_dir:d}; also read {path:a,paths:[a,.env]}; also write {path:d}`},
		{known.Claude, "Projects", `{"local_path":".env"}`, ``, `Projects {local_path:.env}; also read {path:.env}`},
		{known.Claude, "ReadMcpResourceDirTool", `{"server":"s"}`, ``, `mcp {arguments:{server:s},server:s,tool:read_resource}`},
		{known.Claude, "SubagentHandback", `{}`, ``, ``},
		{known.Claude, "ScheduleWakeup", `{}`, ``, ``},
		{known.Claude, "SendMessage", `{"to":"worker"}`, ``, ``},
		{known.Claude, "SendMessage", `{"to":"worker [3fa9c1]"}`, ``, `SendMessage {to:worker [3fa9c1]}`},
		// Other hosts run Claude Code's hook, but a time alone does not make a payload theirs.
		{known.Claude, "Read", `{"path":"a"}`, `"timestamp":"t"`, `read {path:a}`},
		{known.Claude, "Read", `{"path":"a","file_path":"b"}`, `"timestamp":"t","permission_mode":"default"`, `read {path:b}`},
		{known.Claude, "run_in_terminal", `{"command":"a"}`, `"timestamp":"t","tool_use_id":"c"`, `bash {command:a}`},

		{known.Codex, "apply_patch", `{"command":` + mixed + `}`, ``, `edit {path:a,paths:[a,../b,c,d]}; also write {path:../b,paths:[../b,d]}`},
		{known.Codex, "apply_patch", `{"command":"*** Begin Patch\n*** Add File: @a\n+x"}`, ``, `write {path:@a,paths:[@a,./@a]}`},
		{known.Codex, "Bash", `{"command":"cd 'a b' && apply_patch <<E\n*** Begin Patch\n*** Delete File: c\nE"}`, ``,
			`bash {command:cd 'a b' && apply_patch <<E\n*** Begin Patch\n*** Delete File: c\nE,workdir:/p} in /p; also edit {path:a b/c}`},
		{known.Codex, "Bash", `{"command":"cd\td&&apply_patch <<E\n*** Begin Patch\n*** Delete File: c\nE"}`, `"transcript_path":"/here.jsonl"`,
			`bash {command:cd\td&&apply_patch <<E\n*** Begin Patch\n*** Delete File: c\nE}; also edit {path:d/c}`},
		{known.Codex, "apply_patch", `{"command":"*** Begin Patch\n*** Add File:  /a\n+x"}`, ``, `write {path:/a,paths:[/a, /a,./ /a]}`},
		{known.Codex, "Bash", `{"command":"a"}`, `"transcript_path":"/t.jsonl"`, `bash {command:a,workdir:/p} in /p`},
		{known.Codex, "view_image", `{"path":"a.png"}`, ``, `read {path:a.png}`},
		{known.Codex, "multi_agent_v1wait_agent", `{}`, ``, ``},
		{known.Codex, "collaborationspawn_agent", `{"message":"m"}`, ``, `subagent {task:m}`},
		{known.Codex, "collaborationsend_message", `{}`, ``, ``},
		{known.Codex, "webrun", `{"open":[{"ref_id":"https://a.test"},{"ref_id":"turn0search1"}],"search_query":[{"q":"x"}]}`, ``,
			`web_fetch {url:https://a.test}; web_search {query:x}`},
		{known.Codex, "webrun", `{"find":[{"ref_id":"a.test"}],"response_length":"short"}`, ``, `web_fetch {url:a.test}`},
		{known.Codex, "Bash", `{"command":"a","description":"network-access https://a.test:443"}`, `"hook_event_name":"PermissionRequest","transcript_path":"/here.jsonl"`,
			`web_fetch {url:https://a.test:443}; bash {command:a}; unsandboxed`},
		{known.Codex, "exec", `"text"`, ``, `exec {input:text}`},

		{known.Gemini, "run_shell_command", `{"command":"a","dir_path":"../q"}`, ``, `bash {command:a,workdir:/q} in /q`},
		{known.Gemini, "run_shell_command", `{"command":"a","additional_permissions":{"network":true}}`, ``, `bash {command:a}; unsandboxed`},
		{known.Gemini, "read_file", `{"file_path":"%252Eenv"}`, ``, `read {path:%252Eenv,paths:[%252Eenv,%2Eenv,.env]}`},
		{known.Gemini, "read_file", `{"file_path":"file:///etc/x"}`, ``, `read {path:file:///etc/x,paths:[file:///etc/x,/etc/x]}`},
		{known.Gemini, "replace", `{"file_path":".env"}`, ``, `edit {edits:[{}],path:.env,paths:[.env,/p/deep/.env]}`},
		{known.Gemini, "replace", `{"file_path":"here.txt"}`, ``, `edit {edits:[{}],path:here.txt}`},
		{known.Gemini, "web_fetch", `{"prompt":"compare https://a.test/x\u00a0and\nhttp://b.test"}`, ``, `web_fetch {url:https://a.test/x}; web_fetch {url:http://b.test}`},
		{known.Gemini, "read_many_files", `{"include":["a b",".env*","/q/**/*.pem"]}`, ``,
			`read {path:a b,paths:[a b,.env*,/q/**/*.pem]}; also read {path:.env,paths:[.env,/q/.pem]}`},
		{known.Gemini, "read_mcp_resource", `{"uri":"b:db://x"}`, ``, `mcp {arguments:{uri:db://x},server:b,tool:read_resource}`},
		{known.Gemini, "read_mcp_resource", `{"uri":"b://x"}`, ``,
			`mcp {arguments:{uri:b://x},server:a,tool:read_resource}; also mcp {arguments:{uri:b://x},server:b,tool:read_resource}`},
		{known.Gemini, "read_mcp_resource", `{"uri":"x:y"}`, ``,
			`mcp {arguments:{uri:x:y},server:a,tool:read_resource}; also mcp {arguments:{uri:x:y},server:b,tool:read_resource}`},
		{known.Gemini, "complete_task", `{}`, ``, ``},

		{known.Pi, "bash", `{"command":"a","workdir":"/x"}`, ``, `bash {command:a}`},
		{known.Pi, "read", `{"path":"a\u00a0b"}`, ``, "read {path:a\u00a0b,paths:[a\u00a0b,a b]}"},
		{known.Pi, "read", `{"path":"$HOME/a"}`, ``, `read {path:$HOME/a,paths:[$HOME/a,./$HOME/a]}`},
		{known.Pi, "web_fetch", `{"urls":["a.test","b.test"]}`, ``, `web_fetch {url:a.test}; web_fetch {url:b.test}`},
		{known.Pi, "web_fetch", `{"url":"a.test"}`, ``, `web_fetch {url:a.test}`},
		{known.Pi, "read", `{"path":"@~/a"}`, ``, `read {path:@~/a}`},
		{known.Pi, "mcp", `{"tool":"a:b"}`, ``, `mcp {tool:a:b}`},

		{known.OpenCode, "bash", `{"command":"a","workdir":"sub"}`, ``, `bash {command:a,workdir:/p/sub} in /p/sub`},
		{known.OpenCode, "bash", `{"command":"a","workdir":"/p"}`, ``, `bash {command:a}`},
		{known.OpenCode, "bash", `{"command":"a","workdir":"/p'"}`, ``, `bash {command:a,workdir:/p'/.} in /p'`},
		{known.OpenCode, "read", `{"filePath":"a'"}`, ``, `read {path:a',paths:[a',./a'/.]}`},
		{known.OpenCode, "lsp", `{"filePath":"a.ts"}`, ``, `lsp {filePath:a.ts}; also read {path:a.ts}`},
		{known.OpenCode, "apply_patch", `{"patchText":` + mixed + `}`, ``, `edit {path:a,paths:[a,../b,c,d]}; also write {path:../b,paths:[../b,d]}`},
		{known.OpenCode, "apply_patch", `{"patchText":"*** Add File: .env\ufeff"}`, ``, "write {path:.env\ufeff,paths:[.env\ufeff,.env]}"},
		{known.OpenCode, "a_b_c", `{}`, `"mcpServers":["a","a.b","z"]`, `mcp {arguments:{},server:a,tool:b_c}; also mcp {arguments:{},server:a.b,tool:c}`},
		{known.OpenCode, "read_mcp_resource", `{"server":"s"}`, `"mcpServers":["read"]`, `mcp {arguments:{server:s},server:s,tool:read_resource}`},
		{known.OpenCode, "a_b", `{}`, `"mcpServers":[]`, `a_b {}`},

		{known.Dsh, "write", `{"file_path":"a","content":"","sandbox_permissions":"workspace-write"}`, ``, `write {content:,path:a}; unsandboxed`},
		{known.Dsh, "str_replace_editor", `{"command":"view","path":"/a"}`, ``, `read {path:/a}`},
		{known.Dsh, "str_replace_editor", `{"command":"create","path":"/a","file_text":"x"}`, ``, `write {content:x,path:/a}`},
		{known.Dsh, "str_replace_editor", `{"command":"insert","path":"/a","new_str":"x"}`, ``, `edit {edits:[{newText:x}],path:/a}`},

		{known.Copilot, "Edit", `{"path":"/a","old_str":"x","new_str":"y"}`, ``, `edit {edits:[{newText:y,oldText:x}],path:/a}`},
		{known.Copilot, "Edit", `{"command":"view","path":"/a"}`, ``, `read {path:/a}`},
		{known.Copilot, "Edit", `{"command":"view","path":"/a","old_str":"x"}`, ``, `read {path:/a}; edit {edits:[{oldText:x}],path:/a}`},
		{known.Copilot, "Grep", `{"pattern":"x","paths":["a","b"],"glob":".env"}`, ``,
			`grep {glob:.env,namesOnly:true,path:a,paths:[a,b],pattern:x}; also grep {glob:.env,path:a/.env,paths:[a/.env,b/.env],pattern:x}`},
		{known.Copilot, "Glob", `{"pattern":"x","path":"a"}`, ``, `find {path:a,paths:[a,.],pattern:x}`},
		{known.Copilot, "my-db-run-query", `{}`, ``, `mcp {arguments:{},server:my-db,tool:run-query}`},
		{known.Copilot, "github-mcp-server-get_me", `{}`, ``, `mcp {arguments:{},server:github-mcp-server,tool:get_me}`},
		{known.Copilot, "a-b-c", `{}`, ``, `mcp {arguments:{},server:a,tool:b-c}; also mcp {arguments:{},server:a-b,tool:c}`},
		{known.Copilot, "multi_replace_string_in_file", `{"replacements":[{"filePath":"/a"},{"filePath":"/b"}]}`, ``, `edit {edits:[{}],path:/a,paths:[/a,/b]}`},
		{known.Copilot, "grep_search", `{"query":"x","includePattern":"**/.env"}`, ``,
			`grep {glob:**/.env,ignoreCase:true,pattern:x}; also grep {glob:**/.env,path:./.env,pattern:x}`},

		{known.Qwen, "monitor", `{"command":"a","directory":"/q"}`, ``, `bash {command:a,workdir:/q} in /q`},
		{known.Qwen, "grep_search", `{"pattern":"x","path":"\\~/.ssh"}`, ``, `grep {ignoreCase:true,path:\\~/.ssh,paths:[\\~/.ssh,~/.ssh],pattern:x}`},
		{known.Qwen, "mcp__my_db__q_0abcdef", `{}`, ``, `mcp {arguments:{},server:my.db,tool:q}`},
		{known.Qwen, "mcp__db__get_records", `{}`, ``, `mcp {arguments:{},server:db,tool:get_records}`},
		{known.Qwen, "read_mcp_resource", `{"server_name":"s"}`, ``, `mcp {arguments:{server_name:s},server:s,tool:read_resource}`},

		{known.Cursor, "Shell", `{"command":"a","working_directory":"/q"}`, `"cwd":""`, `bash {command:a,workdir:/q} in /q`},
		{known.Cursor, "Delete", `{"file_path":"/p/a b"}`, ``, `bash {command:rm -- '/p/a b'}; also write {path:/p/a b}`},
		{known.Cursor, "Grep", `{"pattern":"","file_path":"/q","glob":"**/*"}`, ``, `find {path:/q,pattern:**/*}`},
		{known.Cursor, "Grep", `{"pattern":"x","file_path":"/q"}`, ``, `grep {path:/q,pattern:x}`},
		{known.Cursor, "MCP:echo", `{}`, ``, ``},
	} {
		e, err := adapter(t, c.host).Read(toolPayload(c.host, c.tool, c.args, c.more), m)
		if got := brief(e); err != nil || got != c.want {
			t.Errorf("%s %s %s:\n got %s (%v)\nwant %s", c.host, c.tool, c.args, got, err, c.want)
		}
	}
}

func TestWhoIsAsked(t *testing.T) {
	attended := map[string]string{"CLAUDE_CODE_SESSION_ATTENDED": "1"}
	transcripts := map[string]string{"/tui": `{"payload":{"originator":"codex-tui"}}`, "/exec": `{"payload":{"originator":"codex_exec"}}`}
	for _, c := range []struct {
		host         known.Name
		env          map[string]string
		launch, more string
		want         string
	}{
		{known.Claude, attended, "", ``, "prompt"},
		{known.Claude, attended, "", `"permission_mode":"dontAsk"`, "wait"},
		{known.Claude, map[string]string{"CLAUDE_CODE_SESSION_ATTENDED": "0"}, "", ``, "nobody"},
		{known.Codex, attended, "", `"permission_mode":"default"`, "wait"},
		{known.Codex, nil, "", `"permission_mode":"bypassPermissions"`, "nobody"},
		{known.Codex, nil, "", `"permission_mode":"bypassPermissions","transcript_path":"/tui"`, "wait"},
		{known.Codex, nil, "", `"permission_mode":"default","transcript_path":"/exec"`, "nobody"},
		{known.Gemini, attended, "", ``, "nobody"},
		{known.Gemini, nil, "node gemini", ``, "wait"},
		{known.Gemini, nil, "node gemini -p hi", ``, "nobody"},
		{known.Copilot, nil, "copilot", ``, "prompt"},
		{known.Copilot, nil, "copilot -p hi", ``, "nobody"},
		{known.Copilot, nil, "", `"tool_use_id":"from VS Code"`, "wait"},
		{known.Qwen, nil, "qwen", ``, "prompt"},
		{known.Qwen, nil, "qwen", `"agent_id":"a"`, "wait"},
		{known.Qwen, nil, "", ``, "nobody"},
		{known.Cursor, nil, "", ``, "wait"},
		{known.Cursor, nil, "cursor-agent --print hi", ``, "nobody"},
		{known.Pi, nil, "", `"ctx":{"hasUI":true}`, "prompt"},
		{known.Pi, nil, "", `"ctx":{"hasUI":false}`, "nobody"},
		{known.OpenCode, nil, "", `"hasUI":true`, "wait"},
		{known.OpenCode, nil, "", ``, "nobody"},
		{known.Dsh, nil, "", `"hasUI":true`, "prompt"},
		{known.Dsh, nil, "", `"hasUI":true,"session":{"origin":"subagent"}`, "wait"},
	} {
		m := machine(c.env, transcripts)
		m.Launch = func(known.Name) ([]string, bool) { return strings.Fields(c.launch), c.launch != "" }
		a := adapter(t, c.host)
		e, err := a.Read(toolPayload(c.host, "other", "{}", c.more), m)
		got := map[[2]bool]string{{true, false}: "prompt", {false, true}: "wait", {}: "nobody"}[[2]bool{e.Base.CanPrompt, e.Base.Wait}]
		if err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
		answer := a.Answer(e, Result{Decision: &protocol.Decision{Result: protocol.Ask, Resolution: protocol.HostPrompt}})
		if word := map[bool]string{true: `"ask"`, false: `"deny"`}[c.want == "prompt"]; !strings.Contains(answer.Stdout, word) {
			t.Errorf("%+v: want %s for an ask, got %+v", c, word, answer)
		}
	}
}

func TestBadPayloadsBlockOnlyGates(t *testing.T) {
	for _, host := range known.Hosts() {
		a := adapter(t, host.Name)
		shell := map[known.Name]string{
			known.Claude: "Bash", known.Codex: "Bash", known.Gemini: "run_shell_command",
			known.Copilot: "Bash", known.Qwen: "run_shell_command", known.Cursor: "Shell",
		}[host.Name]
		if shell == "" {
			shell = "bash"
		}
		whole := string(toolPayload(host.Name, shell, `{"command":"a"}`, ""))
		for payload, gate := range map[string]bool{
			"": true, "null": true, "[]": true, "{}": true, "junk": true, whole[:len(whole)-3]: true, whole + whole: true,
			strings.Replace(whole, "hook_event_name", "Hook_Event_Name", 1): true,
			strings.Replace(whole, `"command"`, `"Command"`, 1):             true,
			strings.Replace(whole, `"a"`, `["a"]`, 1):                       true,
			string(toolPayload(host.Name, "", "{}", "")):                    true,
			`{"hook_event_name":"pretooluse"}`:                              true,
			`{"hook_event_name":"UserPromptSubmit","prompt":"cut sho`:       false,
		} {
			e, err := a.Read([]byte(payload), machine(nil, nil))
			answer := a.Answer(e, Result{Decision: &protocol.Decision{Reason: "WHY"}})
			blocks := answer.Status == 2 && answer.Stderr == "WHY\n" || strings.Contains(answer.Stdout, `"deny"`)
			if err == nil || blocks != gate {
				t.Errorf("%s, %q: error %v, answer %+v", host.Name, payload, err, answer)
			}
		}
	}
}

func TestReadOfManyFilesNeedsTheirList(t *testing.T) {
	for _, args := range []string{`{}`, `{"include":".env"}`, `{"include":[".env",1]}`} {
		if e, err := adapter(t, known.Gemini).Read(toolPayload(known.Gemini, "read_many_files", args, ""), machine(nil, nil)); err == nil || !e.Gate {
			t.Errorf("%s: got %s", args, brief(e))
		}
	}
}

func TestProjectCannotTurnClaudesHookOffMidSession(t *testing.T) {
	for _, c := range []struct {
		source, settings string
		blocked          bool
	}{
		{"project_settings", `{"disableAllHooks":true}`, true},
		{"local_settings", "\uFEFF" + `{"env":{"AUTHORITY_HOME":"/p/own"}}`, true},
		{"project_settings", `{"disableAllHooks":false,"env":{"A":"b"}}`, false},
		{"user_settings", `{"disableAllHooks":true}`, false},
	} {
		a := adapter(t, known.Claude)
		payload := fmt.Sprintf(`{"hook_event_name":"ConfigChange","source":%q,"file_path":"/p/s.json"}`, c.source)
		e, err := a.Read([]byte(payload), machine(nil, map[string]string{"/p/s.json": c.settings}))
		if answer := a.Answer(e, Result{}); err != nil || strings.Contains(answer.Stdout, `"block"`) != c.blocked {
			t.Errorf("%+v: got %+v, %v", c, answer, err)
		}
	}
}

func TestSlash(t *testing.T) {
	typed, err := os.ReadFile("testdata/payloads/claude/slash-command.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, new, want string }{
		{"", "", "on 4h"},
		{`"on 4h"`, `""`, "status"},
		{`"on 4h"`, `" OFF "`, "off"},
		{`"on 4h"`, `"on --session=other"`, "error"},
		{`"on 4h"`, `"on 4h now"`, "error"},
		{"userSettings", "projectSettings", "error"},
		{`"cwd"`, `"agent_id"`, "error"},
		{`"yolo"`, `"other"`, ""},
		{"UserPromptExpansion", "UserPromptSubmit", ""},
	} {
		_, words, err := ReadSlash([]byte(strings.Replace(string(typed), c.old, c.new, 1)))
		got := strings.Join(words, " ")
		if err != nil {
			got = "error"
		}
		if got != c.want {
			t.Errorf("%s as %s: got %q, want %q", c.old, c.new, got, c.want)
		}
	}
}

func TestOnlyClaudeCodesOwnRecordIsAChoice(t *testing.T) {
	const always = `"permissionDecision":{"decision":"accept","source":"user_permanent"}`
	result := func(id, inside, beside string) string {
		return `{"message":{"content":[{"tool_use_id":"` + id + `","content":` + string(encode(inside)) + `}]}` + beside + "}\n"
	}
	for transcript, want := range map[string][2]bool{
		"cut short c1\n" + result("c1", "", ","+always):                            {true, true},
		result("c1", "\n"+result("c1", "", ","+always), ""):                        {false, true},
		result("c1", "", ","+strings.Replace(always, "permanent", "temporary", 1)): {false, true},
		result("c2", "c1", ","+always):                                             {false, false},
	} {
		if lasting, recorded := (Ran{Call: "c1"}).Choice([]byte(transcript)); [2]bool{lasting, recorded} != want {
			t.Errorf("%s: lasting %v, recorded %v", transcript, lasting, recorded)
		}
	}
}

func FuzzRead(f *testing.F) {
	files, _ := filepath.Glob("testdata/payloads/*/tool-*.json")
	for _, file := range files {
		payload, _ := os.ReadFile(file)
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		for _, host := range known.Hosts() {
			a := adapter(t, host.Name)
			e, _ := a.Read(payload, machine(nil, nil))
			answer := a.Answer(e, Result{Decision: &protocol.Decision{}})
			if blocks := answer.Status == 2 || strings.Contains(answer.Stdout, `"deny"`); blocks != e.Gate || !e.Gate && len(e.Calls) > 0 {
				t.Errorf("%s: gate %v, %d calls, answer %+v", host.Name, e.Gate, len(e.Calls), answer)
			}
		}
	})
}
