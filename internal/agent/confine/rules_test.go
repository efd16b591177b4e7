package confine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/ui/offline"
	"github.com/agent-authority/authority/protocol"
)

func judgeOf(dir, policy string) *offline.Judge {
	file := ruleset.Parse(ruleset.NewSource(protocol.OriginGlobal, "", "policy.json", []byte(policy)))
	return &offline.Judge{Env: facts.Env{Home: dir + "/home", AuthorityFiles: []string{dir + "/home/.authority"}}, Home: []*ruleset.File{file}}
}

// The judge is the reference: a file is open just where a tool and a command may both use it.
func TestTheSandboxAgreesWithTheJudge(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	root := dir + "/home/app"
	var files []string
	for _, name := range strings.Fields(`main.go .env .env.example src/a.go src/gen/b.go src/deep/er/.env.prod src/key.pem src/cert.pem prod.tfvars
		.husky/pre-commit .mcp.json .vscode/mcp.json .vscode/tasks.json .authority/agents/a.txt docs/a.md data/x/raw/a.csv data/x/b.csv
		../notes/a.md ../notes/.env ../shared/a ../.ssh/config ../.cargo/registry/a ../.cargo/credentials.toml ../.local/share/uv/credentials/a
		../.local/share/uv/python/a ../.authority/policy.json ../../scratch/a`) {
		name = filepath.Join(root, name)
		if files = append(files, name); os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, nil, 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	for _, policy := range []string{
		`{"extends": "balanced"}`, `{"extends": "permissive"}`, `{"extends": "strict"}`,
		`{"extends": "balanced", "effects": {"reads": {"~/notes/*": "allow", "data/*/raw/*": "deny"}, "writes": {"~/notes/*": "allow", "@project *.md": "ask", "src/gen/*": "deny"}}}`,
		`{"extends": "balanced", "effects": {"writes": {"*": "ask", "src/*": "allow"}}}`,
		`{"extends": "balanced", "effects": {"*": "allow"}}`,
		`{"extends": "balanced", "permission": {"path": {"*.tfvars": "allow", "*.env": "allow", "docs/*": "ask"}, "path_write": {"*.go": "deny"}}}`,
		`{"extends": "balanced", "permission": {"external_directory_read": {"~/shared/*": "allow", "~/.cargo/*": "deny"}, "write": {"src/*": "ask"}}}`,
		`{"effects": {"reads": {"@project": "allow", "@secrets": "deny"}, "writes": {"src/*": "allow"}}}`,
		`{"permission": {"*": "allow", "path": {"*.env": "deny"}, "external_directory": {"*": "ask", "~/notes/*": "allow"}}}`,
	} {
		j := judgeOf(dir, policy)
		profile, err := j.Profile(protocol.Intent{CWD: root})
		if err != nil {
			t.Fatal(err)
		}
		s := newSurvey(compile(profile))
		s.search(dir+"/scratch", dir+"/home")
		mounted := s.layout()
		for _, name := range files {
			allows := func(tool, key, value string) bool {
				v, _ := j.Check(protocol.Query{Intent: protocol.Intent{CWD: root, Tool: tool, Input: protocol.TextInput(key, value)}})
				return v.Action == protocol.Allow
			}
			want := hidden
			if allows("read", "path", name) && allows("bash", "command", "cat "+name) {
				if want = readable; allows("write", "path", name) && allows("bash", "command", "echo >> "+name) {
					want = writable
				}
			}
			if got := mounted[mounted.above(pathtext.Join(name, "x"))]; got != want {
				t.Errorf("%s\n%s is at level %d, not %d", policy, name, got, want)
			}
		}
	}
}

func TestSecretVariables(t *testing.T) {
	j := judgeOf(t.TempDir(), `{"extends": "balanced"}`)
	for _, name := range strings.Fields(`GITHUB_TOKEN API_KEY AWS_SECRET_ACCESS_KEY DATABASE_URL SENTRY_DSN npm_config_authToken MY_CREDS
		GH_PAT SLACK_WEBHOOK_URL DB_PASS PATH PWD OLDPWD KEY TOKEN_FILE MAX_TOKENS GIT_AUTHOR_NAME LANG`) {
		v, _ := j.Check(offline.Call(ruleset.Bash, "echo $"+name))
		if want := v.Action != protocol.Allow; isSecret(name, "x") != want {
			t.Errorf("%s: the judge says %v", name, v.Action)
		}
	}
	for value, want := range map[string]bool{
		"https://u:p@proxy:8080": true, "direct,https://token@host/x": true, "redis://:p%@host": true, "https://host/@scope": false, "ssh://git@host/x": false,
	} {
		if isSecret("PLACE", value) != want {
			t.Errorf("%s: want %t", value, want)
		}
	}
}
