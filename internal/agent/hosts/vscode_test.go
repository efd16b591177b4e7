package hosts

import (
	"testing"

	"github.com/agent-authority/authority/internal/ruleset/known"
)

func TestVSCodeTools(t *testing.T) {
	m := machine(map[string]string{"HOME": "/h"}, map[string]string{
		"/p/.vscode/mcp.json": `{"servers":{"My_DB":{}}}`, "/h/.config/Code/User/mcp.json": `{"servers":{"a.very-long-name":{}}}`,
	})
	for _, c := range []struct{ tool, args, want string }{
		{"mcp_my_db_run_query", `{}`, `mcp {arguments:{},server:My_DB,tool:run_query}`},
		{"mcp_a_very-long-n_x", `{}`, `mcp {arguments:{},server:a.very-long-name,tool:x}`},
		{"mcp_billing_refund_everything_now", `{}`,
			`mcp {arguments:{},server:billing,tool:refund_everything_now}; also mcp {arguments:{},server:billing_refund,tool:everything_now}`},
		{"send_to_terminal", `{"command":"a"}`, `send_to_terminal {command:a}; also bash {command:a}`},
		{"send_to_terminal", `{"command":""}`, `send_to_terminal {command:}`},
		{"create_and_run_task", `{"task":{"command":"sh","args":["-c","a b"]},"workspaceFolder":"/p"}`,
			`create_and_run_task {task:{command:sh,args:[-c,a b]},workspaceFolder:/p}; also bash {command:sh -c a b}; also bash {command:sh -c 'a b'}`},
		{"read_file", `{"filePath":"file:///p/%2Eenv#x"}`, `read {path:file:///p/%2Eenv#x,paths:[file:///p/%2Eenv#x,/p/.env]}`},
		{"view_image", `{"filePath":"vscode-remote://h/a"}`, `read {path:vscode-remote://h/a,paths:[vscode-remote://h/a,/a]}`},
		{"create_directory", `{"dirPath":"/a"}`, `write {path:/a}`},
		{"get_errors", `{"filePaths":["/a"]}`, `read {path:/a}`},
		{"get_errors", `{}`, `ls {}`},
		{"grep_search", `{"query":"x","includePattern":"/q/**/.env","includeIgnoredFiles":true}`,
			`grep {glob:**/.env,ignoreCase:true,noIgnore:true,path:/q,pattern:x}; also grep {glob:**/.env,path:/q/.env,pattern:x}`},
		{"grep_search", `{"query":"x","includePattern":"/q/a"}`, `grep {ignoreCase:true,path:/q/a,pattern:x}`},
		{"open_simple_browser", `{"url":"https://h.test"}`, `open_simple_browser {url:https://h.test}; also web_fetch {url:https://h.test}`},
		{"search_subagent", `{"query":"x"}`, `subagent {task:x}`},
		{"vscode_askQuestions", `{}`, ``},
	} {
		for _, hook := range []known.Name{known.Copilot, known.Claude} {
			e, err := adapter(t, hook).Read(toolPayload(hook, c.tool, c.args, `"timestamp":"t","tool_use_id":"c"`), m)
			if got := brief(e); err != nil || got != c.want {
				t.Errorf("%s %s %s:\n got %s (%v)\nwant %s", hook, c.tool, c.args, got, err, c.want)
			}
		}
	}
}
