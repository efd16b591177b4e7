package judge_test

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/conformance"
)

var balanced = scopes{"global": `{"extends": "balanced"}`}

func withSecrets(t *testing.T, policy scopes) world {
	return newWorld(t, policy, conformance.Disk{
		Texts: map[string]string{
			"{CWD}/.env":           "API_KEY=made-up\nDB_URL=postgres://app:p4ss@db/shop\n# TODO (a+b)\n",
			"{CWD}/.env.example":   "API_KEY=\nONLY_HERE=\n",
			"{CWD}/src/main.go":    "API_KEY retryCount TODO\n",
			"{CWD}/ops/tls/a.key":  "BEGIN PRIVATE\n",
			"{CWD}/ops/store.p12":  "\x00BINARY\n",
			"{CWD}/ops/notes.txt":  "salary\n",
			"{HOME}/away/prod.env": "FAR=1\n",
		},
		Symlinks: map[string]string{"{CWD}/lib/away": "{HOME}/away", "{CWD}/lib/loop": "{CWD}/lib", "{CWD}/via": "{CWD}/ops"},
	})
}

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

func TestSearchThatPrintsADeniedLine(t *testing.T) {
	t.Parallel()
	withSecrets(t, balanced).expect(t, protocol.Deny, lines(`
grep -rn KEY .
tar cf - ops | cat
tar c .
diff -rN ops /tmp/none
grep KEY $(find . -type f)
for f in $(find . -type f); do grep KEY $f; done
grep -r KEY
grep -ri api_key .
grep -r 'nothing\|API' .
grep -rE 'nothing|^DB_[A-Z]{3}=' .
egrep -r 'nothing|API' .
grep -rF '(a+b)' .
grep -r '(a+b)' .
grep -r -e nothing -e API .
grep -rv nothing .
grep -rw TODO .
grep -rx API_KEY=made-up .
grep -r '\<TODO\>' .
grep -r '[[:upper:]]_[]K]EY' .
grep -r '\(s\)\1' .
grep -rP '(?<=API)_' .
grep -r "$WORD" .
grep -rf ops/notes.txt .
grep -r --include='*.env' KEY .
grep -r --exclude='*.go' --exclude-dir=.env KEY .
grep -r --exclude=x --include='*.go' KEY .
grep -r --exclude="$X" KEY .
grep -r --exclude=ops PRIVATE .
grep -ra BINARY ops
grep -R FAR lib
grep -r PRIVATE via
grep -r PRIVATE *
cd ops && grep -r PRIVATE tls
cd src && grep -r KEY ..
for w in nothing KEY; do grep -r $w .; done
grep -r nothing .; grep -r KEY .
timeout 5 bash -c 'grep -r KEY . | head'
find . -type f -exec grep KEY {} +
find . -name '*.key' | xargs grep PRIVATE
rg PRIVATE
rg --hidden KEY
rg -uu KEY
rg -S. api_key
rg -g '*' KEY
rg --iglob '*.KEY' PRIVATE
rg -g '*.{go,key}' PRIVATE
rg -t sh KEY
rg -U. 'made-up\nDB'
rg --hidden --passthru nothing
rtk grep -r 'nothing\|KEY' .
ag private
ag --hidden KEY
ack KEY
git grep --no-index KEY`)...)
}

func TestSearchThatPrintsNoDeniedLine(t *testing.T) {
	t.Parallel()
	withSecrets(t, balanced).expect(t, protocol.Allow, lines(`
grep -rn retryCount .
grep -rn ONLY_HERE .
grep -rn KEY src
grep -r api_key .
grep -r 'nothing|API' .
grep -rE 'nothing\|API' .
fgrep -r 'A.I' .
grep -rw KEY .
grep -rx KEY .
grep -rv '[=TP]' .
grep -r 'retry(\|func.*[Ll]ist' .
grep -rl KEY .; grep -rc KEY .; grep -rq KEY .; grep -rL KEY .
grep -r --include=*.go KEY .
grep -r --include='*.'{go,ts} KEY .
grep -r --exclude=.env KEY .
grep -r --exclude-dir=tls PRIVATE .
grep -r BINARY ops
grep -r FAR lib
grep -R nothing lib
grep -r KEY *
find . -name '*.go' | xargs grep KEY
rg KEY
rg -l --hidden KEY
rg --hidden -g '!.env' KEY
rg --hidden -S Api_key
rg -g '*.{go,ts}' KEY
rg --iglob '*.GO' KEY
rg -g 'src/**' KEY
rg -g '!ops/tls' PRIVATE
rg --hidden -t go KEY
ag KEY
cat src/main.go | grep KEY`)...)
}

func TestSearchHonoursWhatGitIgnoresAndTracks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, balanced, conformance.Disk{Texts: map[string]string{
		"{CWD}/.gitignore": ".env\n/out/\n*.key\n!shown.key\n", "{CWD}/.env": "IGNORED\n", "{CWD}/out/a.pem": "BUILT\n", "{CWD}/app/.env": "FORCED\n",
		"{CWD}/app/shown.key": "SHOWN\n", "{CWD}/app/b.key": "HIDDEN\n", "{CWD}/app/main.go": "\n",
	}})
	w.expect(t, protocol.Deny, "rg --hidden IGNORED") // outside a repository, .gitignore does not count
	w.expect(t, protocol.Allow, "git grep IGNORED")
	for _, args := range [][]string{{"init"}, {"add", "-f", "app/.env"}} {
		git := exec.Command("git", args...)
		git.Dir, git.Env = w.Project, w.Environ()
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	w.expect(t, protocol.Allow, "rg --hidden IGNORED", "rg BUILT", "cd app && rg HIDDEN", "git grep IGNORED", "git grep SHOWN", "git grep FORCED -- '*.go'",
		"git grep FORCED -- ':!*.env'", "git grep FORCED app/main.go", "git grep -l FORCED")
	w.expect(t, protocol.Deny, "rg --hidden --no-ignore IGNORED", "rg SHOWN", "rg BUILT out", "rg -g '*.key' HIDDEN", "grep -r IGNORED .", "git grep FORCED",
		"git grep -n FORCED HEAD", "git grep -e FORCED HEAD", "git grep --recurse-submodules FORCED", "git grep --bad FORCED",
		"git grep -e FORCED app", "git grep FORCED -- ':!*.go'", "git -C app grep -i forced", "git grep FORCED -- 'app/*'")
}

func TestSearchMeetsEveryKindOfDeny(t *testing.T) {
	t.Parallel()
	for _, policy := range []scopes{
		{"global": `{"extends": "balanced", "effects": {"reads": {"ops/n*": "deny"}}}`},
		{"global": `{"extends": "balanced", "permission": {"path_read": {"~/project/ops/*.txt": "deny"}}}`},
		{"global": `{"permission": {"*": "allow", "path": {"*notes.???": "deny"}}}`},
		{"global": `{"extends": "permissive"}`, "managed": `{"effects": {"reads": {"*/notes.txt": "deny"}}}`},
	} {
		w := withSecrets(t, policy)
		w.expect(t, protocol.Deny, "grep -r salary .", "rg salary via")
		w.expect(t, protocol.Allow, "grep -r wages .")
	}
	withSecrets(t, scopes{"global": `{"extends": "balanced", "effects": {"reads": {"*.env": "allow"}}}`}).expect(t, protocol.Allow, "grep -r KEY .")
}

func TestGrepTool(t *testing.T) {
	t.Parallel()
	w := withSecrets(t, balanced)
	for input, want := range map[string]protocol.Action{
		`{"pattern": "KEY"}`: protocol.Deny, `{"pattern": "api_key", "ignoreCase": true, "path": "."}`: protocol.Deny,
		`{"pattern": "(a+b)", "literal": true}`: protocol.Deny, `{"pattern": "PRIVATE", "glob": "*.go,*.key"}`: protocol.Deny,
		`{"pattern": "api_key"}`: protocol.Allow, `{"pattern": "KEY", "path": "src"}`: protocol.Allow, `{"pattern": "KEY", "glob": "!.env"}`: protocol.Allow,
		`{"pattern": "KEY", "type": "go"}`: protocol.Allow, `{"pattern": "KEY", "namesOnly": true}`: protocol.Allow,
	} {
		q := w.query("grep", "pattern", "")
		if err := json.Unmarshal([]byte(input), &q.Input); err != nil {
			t.Fatal(err)
		}
		if v := w.verdict(t, q); v.Action != want {
			t.Errorf("%s: got %s, want %s. %s", input, v.Action, want, v.Reason)
		}
	}
}

func TestAdviceForASearchWorks(t *testing.T) {
	t.Parallel()
	w := withSecrets(t, balanced)
	advice := regexp.MustCompile("Leave it out with `(.*?)`")
	for _, command := range []string{"grep -rE 'KEY|PRIVATE' .", "rg --hidden 'KEY|PRIVATE'", "ag --hidden KEY", "git grep --no-index KEY"} {
		reason := w.verdict(t, w.bash(command)).Reason
		if words := advice.FindStringSubmatch(reason); words == nil {
			t.Errorf("%s: no advice in %q", command, reason)
		} else {
			w.expect(t, protocol.Allow, command+" "+words[1])
		}
	}
}

func TestFactsOfASearch(t *testing.T) {
	t.Parallel()
	w := withSecrets(t, balanced)
	q := w.bash("grep -r p.ss .")
	_, f, err := w.Examine(w.policy, q)
	if err != nil {
		t.Fatal(err)
	}
	stored := access.Sparse(f)
	if text, _ := json.Marshal(stored); strings.Contains(string(text), "p4ss") || strings.Contains(string(text), "p.ss") {
		t.Errorf("the facts hold a line or the pattern: %s", text)
	}
	// The log may hold the pattern masked.
	if c, _, _ := w.policy.Examine(w.bash("grep -r masked ."), stored); c == nil || c.Verdict(ruleset.Lifts{}).Action != protocol.Deny {
		t.Error("the stored facts do not give the same answer")
	}
	for denied, serves := range map[string]bool{"*.env": true, "*.txt": false} {
		other := newWorld(t, global(`{"path": {"`+denied+`": "deny"}}`), conformance.Disk{})
		if c, _, _ := other.policy.Examine(q, stored); (c != nil) != serves {
			t.Errorf("a policy that denies %s: want the facts to serve it: %t", denied, serves)
		}
	}
	for key, found := range stored.Searches {
		stored.Searches[key] = protocol.Searched{Interest: found.Interest, Partial: true}
	}
	if c, _, _ := w.policy.Examine(q, stored); c == nil || !c.Verdict(ruleset.Lifts{Yolo: true}).PersonOnly {
		t.Error("a search that was not looked through does not go to a person")
	}
	stored.Searches = nil
	if _, need, _ := w.policy.Examine(q, stored); need == nil {
		t.Error("facts from before searches were looked through pass for whole")
	}
}

func TestSearchMeetsADenyThatStartsWithASet(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"@project *.sql", "@output"} {
		w := newWorld(t, scopes{"global": `{"extends": "balanced", "effects": {"reads": {"` + pattern + `": "deny"}}}`},
			conformance.Disk{Texts: map[string]string{"{CWD}/dist/a.sql": "needle\n", "{CWD}/a.go": "other\n"}})
		w.expect(t, protocol.Deny, "cat dist/a.sql", "grep -rn needle .")
		w.expect(t, protocol.Allow, "grep -rn other .")
	}
}
