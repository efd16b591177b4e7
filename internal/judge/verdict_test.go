package judge_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/conformance"
)

func granting(grants ...ruleset.Grant) []*ruleset.GrantSet {
	set := &ruleset.GrantSet{}
	for i, g := range grants {
		g.Place = i
		set.Add(g)
	}
	return []*ruleset.GrantSet{set}
}

func suggested(v judge.Verdict) []*ruleset.GrantSet { return granting(suggestions(v)...) }

func suggestions(v judge.Verdict) []ruleset.Grant {
	var grants []ruleset.Grant
	for _, ask := range v.Asking {
		for _, grant := range ask.Grants {
			grants = append(grants, ruleset.Grant{ID: fmt.Sprint("g", len(grants)), Surface: grant.Surface, Pattern: grant.Pattern, Exact: grant.Exact})
		}
	}
	return grants
}

func TestWhatASuggestedGrantCovers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, global(`{"*": "ask", "bash": {"nohup *": "ask", "cat *": "allow", "tee *": "allow"}}`),
		conformance.Disk{Dirs: []string{"{HOME}/docs"}})
	for _, c := range []struct{ approved, covered, not string }{
		{"git stash pop", "git -C a stash list", "git push"},
		{"git  stash   pop", "git stash list", "git status"},
		{"nohup make a", "nohup make b", "nohup ls"},
		{"sudo ls *", "sudo ls *", "sudo ls a"},
		{"git * a", "git * a", "git push a"},
		{"PATH=. make", "PATH=. make", "PATH=/ make"},
		{"~/bin/x a", "~/bin/x a", "~/bin/y a"},
		{"cat ~/docs", "cat ~/docs/a", "tee ~/docs/a"},
		{"tee ~/docs/a", "cat ~/docs/b", "cat ~/a"},
		{"cat ~/a", "cat ~/a", "cat ~/b"},
		{"cat '/opt/a*/b'", "cat '/opt/a*/b'", "cat /opt/ab/b"},
		{"cat ~/docs/a", "cat ~/docs/b/c", "cat ~/docs/../a"},
		{"cat > $D/../a", "cat > $D/../a", "cat > $D/b"},
	} {
		lifts := ruleset.Lifts{Grants: suggested(w.verdict(t, w.bash(c.approved)))}
		for command, want := range map[string]protocol.Resolution{c.approved: protocol.SessionApproved, c.covered: protocol.SessionApproved, c.not: ""} {
			if v := w.examine(t, w.bash(command)).Verdict(lifts); v.Resolution != want || want != "" && len(v.Grants) == 0 {
				t.Errorf("after approving %q, %q is %s %q by %v, want %q", c.approved, command, v.Action, v.Resolution, v.Grants, want)
			}
		}
	}
}

func TestAnAskListsEveryAccessOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scopes{"global": "@daily"}, conformance.Disk{})
	v := w.verdict(t, w.bash("make a; make a; watch ls; cat a.tfvars ../b/c"))
	var got []string
	for _, ask := range v.Asking {
		got = append(got, fmt.Sprint(ask.Surface, " ", ask.Value, " -> ", ask.Grants[0].Surface, " ", ask.Grants[0].Pattern))
	}
	want := []string{
		w.Fill("external_directory ../b/c -> external_directory_read {HOME}/b/*"), w.Fill("path a.tfvars -> path_read {CWD}/*"),
		"bash make a -> bash make *", "bash watch ls -> bash watch ls", "opaque watch ls -> opaque watch ls",
	}
	if !slices.Equal(got, want) || !v.PathAsks || v.PersonOnly {
		t.Errorf("got %q, paths %v, person only %v; want %q", got, v.PathAsks, v.PersonOnly, want)
	}
}

func TestOnlyAPersonSettles(t *testing.T) {
	t.Parallel()
	everything := ruleset.Lifts{Yolo: true, Grants: granting(ruleset.Grant{ID: "g", Surface: "bash", Pattern: "*"})}
	const open = `{"yoloMode": true, "shellTools": {"term": {"commandArgument": "command"}}, "permission": {"*": "ask"}}`
	for name, c := range map[string]struct {
		policy       scopes
		tool, reason string
	}{
		"managed":             {scopes{"global": open, "managed": `{"permission": {"bash": {"git push *": "ask"}}}`}, "term", "Only a person"},
		"managed, as itself":  {scopes{"global": open, "managed": `{"permission": {"term": "ask"}}`}, "term", "Only a person"},
		"invalid managed":     {scopes{"global": open, "managed": "{"}, "bash", "managed.json"},
		"invalid and trusted": {scopes{"global": open, "project": `{"permision": {}}`}, "bash", `"permission"`},
	} {
		w := newWorld(t, c.policy, conformance.Disk{})
		for _, w := range []world{w, w.untrusted()} {
			v := w.examine(t, w.query(c.tool, "command", "ls; git push")).Verdict(everything)
			if _, suggests := v.Suggestion(); v.Action != protocol.Ask || !v.PersonOnly || suggests || !strings.Contains(v.Reason, c.reason) {
				t.Errorf("%s: got %+v", name, v)
			}
		}
	}
}

func TestAnUntrustedProjectHasNoSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scopes{
		"global": `{"authorizerChain": ["ours"], "permission": {"read": "allow", "bash": {"ls *": "allow"}}}`,
		"project": `{"yoloMode": true, "authorizerChain": ["theirs"], "piInfrastructureReadPaths": ["/opt"],
			"shellTools": {"term": {"commandArgument": "command"}}, "permission": {"bash": {"make *": "allow", "ls -R *": "deny"}}}`,
	}, conformance.Disk{})
	untrusted := w.untrusted()
	for _, q := range []protocol.Query{w.bash("make"), w.bash("rm a"), w.query("read", "path", "/opt/a"), w.query("term", "command", "ls")} {
		if with, without := w.verdict(t, q).Action, untrusted.verdict(t, q).Action; with != protocol.Allow || without != protocol.Ask {
			t.Errorf("%s: %s when trusted and %s when not, want allow and ask", q.Input, with, without)
		}
	}
	untrusted.expect(t, protocol.Deny, "ls -R")
	if chain := untrusted.policy.Chain(); !slices.Equal(chain, []string{"ours"}) {
		t.Errorf("the chain is %q", chain)
	}
}

func TestResolutions(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scopes{"global": "@daily", "managed": `{"permission": {"external_directory": {"~/.pi/agent/hr/*": "deny"}}}`}, conformance.Disk{})
	for _, c := range []struct {
		q    protocol.Query
		want protocol.Resolution
	}{
		{w.bash("ls"), protocol.PolicyAllow},
		{w.bash("make"), protocol.AutoApproved},
		{w.bash("make; npm i"), protocol.PolicyDeny},
		{w.query("read", "path", "~/.pi/agent/a"), protocol.InfrastructureAutoAllowed},
		{w.query("read", "path", "~/.pi/agent/hr/a"), protocol.PolicyDeny},
		{w.query("grep", "path", "~/.pi/agent"), protocol.AutoApproved},
	} {
		if v := w.examine(t, c.q).Verdict(ruleset.Lifts{Yolo: true}); v.Resolution != c.want {
			t.Errorf("%s: got %s, want %s", c.q.Input, v.Resolution, c.want)
		}
	}
	v := w.verdict(t, w.bash("npm i "+strings.Repeat("long ", 1000)))
	if !strings.Contains(v.Reason, "This repository uses pnpm") || !strings.Contains(v.Reason, "`npm *`") || len(v.Reason) > 400 {
		t.Errorf("the reason is %q", v.Reason)
	}
}

func TestQueriesAgreeWithIntents(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scopes{"global": "@daily"}, conformance.Disk{Symlinks: map[string]string{"{CWD}/notes": ".env", "{CWD}/out": "{HOME}/Documents"}})
	for _, c := range []struct {
		surface protocol.Surface
		value   string
		want    protocol.Action
	}{
		{"read", "notes", protocol.Deny}, {"path", "notes", protocol.Deny}, {"path_read", "a", protocol.Allow},
		{"external_directory", "out/a", protocol.Deny}, {"external_directory_write", "a", protocol.Allow}, {"external_directory", "", protocol.Ask},
		{"write", "src/../a", protocol.Ask}, {"write", "", protocol.Ask}, {"bash", "ls && npm i", protocol.Deny}, {"bash", "", protocol.Ask},
		{"send_email", "", protocol.Deny}, {"skill", "prod-a", protocol.Deny}, {"mcp", "docs_a", protocol.Allow}, {"opaque", "sudo ls", protocol.Ask},
	} {
		if v := w.verdict(t, protocol.Query{Intent: w.Intent, Surface: c.surface, Value: c.value}); v.Action != c.want {
			t.Errorf("%s %q: got %s, want %s", c.surface, c.value, v.Action, c.want)
		}
	}
}

func TestOtherTools(t *testing.T) {
	t.Parallel()
	w := newWorld(t, global(`{"*": "allow", "external_directory": "ask", "sandbox": {"go test *": "allow"},
		"web_fetch": {"*": "ask", "good.example": "allow", "bad.example": "deny"}}`), conformance.Disk{})
	for address, want := range map[string]protocol.Action{
		"good.example:8080/a": protocol.Allow, "HTTP://u:p@Good.Example./a?b=bad.example": protocol.Allow, "file:///good.example": protocol.Ask,
		`https://bad.example\@good.example`: protocol.Deny, `https://good.example\@bad.example`: protocol.Deny, "https:bad.example": protocol.Deny,
		"https://b%61d.exam\tple#@good.example": protocol.Deny, "//ｂad。example": protocol.Deny, "//": protocol.Ask,
	} {
		if v := w.verdict(t, w.query("web_fetch", "url", address)); v.Action != want {
			t.Errorf("%q: got %s for %q, want %s", address, v.Action, v.Value, want)
		}
	}
	for command, want := range map[string]protocol.Action{"go test .": protocol.Allow, "ls": protocol.Ask, "go test . && curl x": protocol.Ask} {
		q := w.bash(command)
		if q.Unsandboxed = true; w.verdict(t, q).Action != want {
			t.Errorf("%q outside the sandbox: want %s", command, want)
		}
	}
	q := w.bash("touch x")
	if q.Input.SetText("workdir", "/opt"); w.verdict(t, q).Surface != "external_directory" {
		t.Error("a working directory outside the project does not ask")
	}
	q = w.bash("cat ../../x")
	if q.Input.SetText("workdir", "a/b"); w.verdict(t, q).Action != protocol.Ask {
		t.Error("an argument that the host may ignore moves a path into the project")
	}
}

func TestRootAndHomeBehindSymlinks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scopes{"global": "@daily"}, conformance.Disk{
		Files:    []string{"{HOME}/.ssh/id"},
		Symlinks: map[string]string{"{ROOT}/alias": "home", "{CWD}/key": "{HOME}/.ssh/id"},
	})
	w.Env.Home, w.Intent.Root, w.Intent.CWD = w.Root+"/alias", w.Root+"/alias/project", w.Root+"/alias/project"
	w.policy = judge.Compose(w.Files(), w.Env.Home, noGuard)
	w.expect(t, protocol.Allow, "cat ./a {CWD}/a ~/project/a")
	w.expect(t, protocol.Deny, "cat key", "cat {ROOT}/home/.ssh/id")
}

func TestInvalidCalls(t *testing.T) {
	t.Parallel()
	w := newWorld(t, global(`{"*": "allow"}`), conformance.Disk{})
	const excerpt = `{"$preview": "a", "$size": 9, "$sha256": "0"}`
	for _, c := range []struct{ tool, input, want string }{
		{"", `{}`, "names no tool"},
		{"bash", `{"command": ["ls"]}`, "not a string"},
		{"bash", `{"command": ` + excerpt + `}`, "excerpt"},
		{"read", `{"path": ` + excerpt + `}`, "excerpt"},
		{"edit", `{"paths": ["a", ` + excerpt + `]}`, "excerpt"},
		{"mcp", `{"tool": "a", "arguments": ` + excerpt + `}`, "excerpt"},
		{"web_fetch", `{"url": ` + excerpt + `}`, "excerpt"},
		{"read", `{"path": ".env\u0000a"}`, "NUL"},
		{"read", `{"path": "` + strings.Repeat("a/", 400_000) + `"}`, "limit"},
		{"bash", `{"command": "cat ` + strings.Repeat("a/b ", 40_000) + `"}`, "limit"},
	} {
		q := w.query(c.tool, "", "")
		if err := json.Unmarshal([]byte(c.input), &q.Input); err != nil {
			t.Fatal(err)
		}
		if _, _, err := w.Examine(w.policy, q); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %.80s: got %v, want an error with %q", c.tool, c.input, err, c.want)
		}
	}
}

func TestAToolNamedAfterItsServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, global(`{"mcp": {"*": "allow", "db": "deny", "my_db:*": "ask"}}`), conformance.Disk{})
	f := &protocol.Facts{MCPServers: []string{"db", "my_db"}}
	for tool, want := range map[string]string{"drop_db": "deny ", "drop_my_db": "ask my_db:*", "db_to_db": "allow ", "drop": "allow "} {
		c, _, err := w.policy.Examine(w.query("mcp", "tool", tool), f)
		if err != nil {
			t.Fatal(err)
		}
		v := c.Verdict(ruleset.Lifts{})
		if grant, _ := v.Suggestion(); fmt.Sprint(v.Action, " ", grant.Pattern) != want {
			t.Errorf("%s: got %s and %q, want %q", tool, v.Action, grant.Pattern, want)
		}
	}
}

func TestOrdinaryCallsTakeOneRoundTrip(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scopes{"global": "@daily"}, someDisk)
	queries := []protocol.Query{w.bash("git status"), w.bash("go test -v ./... 2>&1 | tail -5")}
	for _, name := range []string{"src/a.go", "@'settings", "~/other/a.txt", "../x"} {
		queries = append(queries, w.query("read", "path", name))
	}
	for _, q := range queries {
		f, err := w.Env.Gather(&q.Intent)
		if c, need, _ := w.policy.Examine(q, f); c == nil {
			t.Errorf("%s: got %+v and %v", q.Input, need, err)
		}
	}
}
