package guard_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/conformance"
)

const pass = "pass"

var allowAll = map[string]string{"global": `{"permission": {"*": "allow"}}`}

// machine is a disk on which calls are judged. Nothing is ever run on it.
type machine struct{ *conformance.Stage }

func newMachine(t testing.TB) machine {
	return machine{conformance.Case{Policy: allowAll, FS: conformance.Disk{
		Files: []string{
			"{HOME}/.ssh/config", "{HOME}/dotfiles/kube/config", "{HOME}/.claude/settings.json",
			"{CWD}/src/main.go", "{CWD}/backup/.ssh/config", "{CWD}/.authority/README",
		},
		Symlinks: map[string]string{
			"{HOME}/.kube": "dotfiles/kube", "{CWD}/keys": "../.ssh", "{CWD}/homelink": "..",
			"{CWD}/links/auth": "{ROOT}/authority", "{CWD}/stick": "/dev/sdz",
		},
	}}.Stage(t)}
}

func (m machine) query(t testing.TB, tool, input string) protocol.Query {
	t.Helper()
	q := protocol.Query{Intent: m.Intent}
	q.Tool, q.Input = tool, nil
	if tool == "bash" {
		q.Input = protocol.TextInput("command", m.Fill(input))
	} else if err := json.Unmarshal([]byte(m.Fill(input)), &q.Input); err != nil {
		t.Fatal(err)
	}
	return q
}

// checkOf returns the check that a verdict names, or pass.
func checkOf(v judge.Verdict) string {
	if v.Origin != protocol.OriginGuard {
		return pass
	}
	return v.Pattern
}

// expect judges a call, from the disk and again from the facts as the log holds them.
func (m machine) expect(t testing.TB, config ruleset.GuardSettings, want, tool, input string) {
	t.Helper()
	policy, q := judge.Compose(m.Files(), m.Env.Home, config), m.query(t, tool, input)
	c, facts, err := m.Examine(policy, q)
	if err != nil {
		t.Errorf("%s: %v", input, err)
		return
	}
	v := c.Verdict(ruleset.Lifts{Yolo: true})
	if got := checkOf(v); got != want {
		t.Errorf("%s %s: got %s, want %s. %s", tool, input, got, want, v.Reason)
	}
	if c, need, err := policy.Examine(q, access.Sparse(facts)); c == nil || checkOf(c.Verdict(ruleset.Lifts{Yolo: true})) != checkOf(v) {
		t.Errorf("%s %s: the stored facts give another answer (need %v, error %v)", tool, input, need, err)
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	packs := map[string][]ruleset.GuardPack{"work-loss": {ruleset.WorkLossPack}, "credentials": {ruleset.SecretsPack}}
	for _, c := range conformance.Load(t, "guard", "guard-spellings") {
		t.Run(c.ID, func(t *testing.T) {
			t.Parallel()
			c.Policy = allowAll
			v := c.Stage(t).Judge(t, ruleset.GuardSettings{Packs: packs[c.Area]})
			if denied := v.Action == protocol.Deny; denied != (c.Want[0] == protocol.Deny) || denied != (v.Resolution == protocol.GuardDenied) {
				t.Errorf("%s (%s): got %s, want %s. %s", c.Input, c.Why, v.Action, c.Want, v.Reason)
			}
			for _, word := range []string{"tripwire against accidents", "final"} {
				if v.Action == protocol.Deny && !strings.Contains(v.Reason, word) {
					t.Errorf("the reason lacks %q: %s", word, v.Reason)
				}
			}
		})
	}
}

type sample struct {
	command, want string
	config        ruleset.GuardSettings
}

func samples(t testing.TB) (all []sample) {
	text, err := os.ReadFile("testdata/commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	var next sample
	for line := range strings.SplitSeq(string(text), "\n") {
		if heading, found := strings.CutPrefix(line, "== "); found {
			want, pack, _ := strings.Cut(heading, " ")
			next = sample{want: want, config: ruleset.GuardSettings{Packs: []ruleset.GuardPack{ruleset.GuardPack(pack)}}}
		} else if line != "" && line[0] != '#' {
			next.command = strings.ReplaceAll(line, `\n`, "\n")
			all = append(all, next)
		}
	}
	return all
}

func TestCommands(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for _, s := range samples(t) {
		m.expect(t, s.config, s.want, "bash", s.command)
	}
}

func TestWrappingChangesNothing(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for _, s := range samples(t) {
		quoted := "'" + strings.ReplaceAll(s.command, "'", `'\''`) + "'"
		m.expect(t, s.config, s.want, "bash", "if true; then\n"+s.command+"\nfi")
		m.expect(t, s.config, s.want, "bash", "sudo bash -ec "+quoted)
		m.expect(t, s.config, pass, "bash", "git commit -m "+quoted)
	}
}

func TestTools(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for _, c := range []struct{ want, tool, input string }{
		{"protected-path", "edit", `{"path": "src/main.go", "paths": ["a", "~/.aws/config"]}`},
		{"protected-path", "write", `{"path": "keys/new"}`},
		{"protected-path", "write", `{"path": "keys/../.gnupg/x"}`},
		{"protected-path", "write", `{"path": "@~/dotfiles/kube/config"}`},
		{"protected-path", "mcp", `{"tool": "fs:write_file", "arguments": {"path": "~/.ssh/config"}}`},
		{"raw-device", "write", `{"path": "stick"}`},
		{"policy-file", "edit", `{"path": ".authority/policy.json"}`},
		{"host-hook", "write", `{"path": ".opencode/plugins/x.ts"}`},
		{"host-hook", "write", `{"path": ".github/hooks/x.json"}`},
		{"host-hook", "write", `{"path": "~/.copilot/hooks/authority.json"}`},
		{"host-hook", "write", `{"path": "~/.cursor/hooks.json"}`},
		{"host-hook", "write", `{"path": ".qwen/settings.json"}`},
		{"authority-files", "read", `{"path": "links/auth/keys/operator.creds"}`},
		{"authority-files", "ls", `{"path": "{ROOT}/authority"}`},
		{"authority-files", "grep", `{"pattern": "seed", "path": "{ROOT}"}`},
		{pass, "grep", `{"pattern": "seed", "path": "{ROOT}", "glob": "*.go"}`},
		{"authority-files", "grep", `{"pattern": "seed", "path": "{ROOT}", "glob": "**/*"}`},
		{"authority-files", "grep", `{"pattern": "seed", "path": "{ROOT}", "glob": "!*.md"}`},
		{"authority-files", "bash", `grep -r --include='*.*' seed {ROOT}`},
		{pass, "grep", `{"pattern": "seed"}`},
		{pass, "find", `{"pattern": "*.go", "path": "{ROOT}"}`},
		{pass, "read", `{"path": "~/.ssh/config"}`},
		{pass, "write", `{"path": "notes.md", "content": "rm -rf /"}`},
		{pass, "web_fetch", `{"url": "https://example.com/.ssh"}`},
	} {
		m.expect(t, ruleset.GuardSettings{}, c.want, c.tool, c.input)
	}
}

func TestAuthorityHomeInTheUsersHomeAndKeyInTheProject(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Env.AuthorityFiles = []string{m.Fill("{HOME}/.authority"), m.Fill("{CWD}/ci.creds")}
	for _, command := range []string{"grep -r x ~", "rg -uu x ~", "cat ci.creds", "cat ~/.auth*", "ls ~/.authority/.*", "cd && tar cf /tmp/h.tar ."} {
		m.expect(t, ruleset.GuardSettings{}, "authority-files", "bash", command)
	}
	for _, command := range []string{"ls -la ~", "rg x ~/dotfiles", "grep -r x .", "du -sh ~/.[!.]*", "cat ~/.*/config.toml", "find ~ -name x"} {
		m.expect(t, ruleset.GuardSettings{}, pass, "bash", command)
	}
	m.Env.AuthorityFiles = m.Env.AuthorityFiles[:1]
	m.expect(t, ruleset.GuardSettings{}, pass, "bash", "rg x ~") // it passes over hidden folders
}

func TestHostStartedBelowTheRoot(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Intent.Root, m.Intent.CWD = m.Fill("{CWD}"), m.Fill("{CWD}/apps/web")
	m.expect(t, ruleset.GuardSettings{}, "host-hook", "write", `{"path": ".gemini/settings.json"}`)
	for _, command := range []string{"tee .claude/settings.local.json", "tee ../.codex/config.toml", "cp -r ~/.claude .", "cp x.ts .pi/extensions/"} {
		m.expect(t, ruleset.GuardSettings{}, "host-hook", "bash", command)
	}
	for _, command := range []string{"tee testdata/.claude/settings.json", "tee ../api/.claude/settings.json", "tee .claude/notes.md", "rm -rf ../web"} {
		m.expect(t, ruleset.GuardSettings{}, pass, "bash", command)
	}
}

func TestHomeBehindALink(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Env.Home = m.Fill("{ROOT}/alias")
	if err := os.Symlink("home", m.Env.Home); err != nil {
		t.Fatal(err)
	}
	m.expect(t, ruleset.GuardSettings{}, "remove-root-or-home", "bash", "rm -rf {ROOT}/home/*")
	m.expect(t, ruleset.GuardSettings{}, "protected-path", "bash", "rm {ROOT}/home/.kube")
	m.expect(t, ruleset.GuardSettings{}, "protected-path", "write", `{"path": "../.aws/config"}`)
}

func TestUsersOwnPaths(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	config := ruleset.GuardSettings{ProtectedPaths: []string{"~/notes/", "/srv/data/**", "migrations", "~/dot*/kube", "*.pem", " "}, NoBuiltinPaths: true}
	for _, command := range []string{"rm ~/notes/a", "rm -r /srv", "touch migrations/1.sql", "rm -r ~/dotfiles", "echo > key.pem", "mkdir ~/dots/kube/x"} {
		m.expect(t, config, "protected-path", "bash", command)
	}
	for _, command := range []string{"cat ~/notes/a", "rm ~/notes2", "touch src/migrations/1.sql", "rm -r ~/dots", "rm ~/.ssh/config", "touch x"} {
		m.expect(t, config, pass, "bash", command)
	}
	config.Packs = []ruleset.GuardPack{ruleset.SecretsPack}
	m.expect(t, config, "secrets", "read", `{"path": "~/notes/a"}`)
}

func TestUsersOwnPatterns(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	config := ruleset.GuardSettings{Patterns: []string{"(", "", `^terraform\s+destroy`, `DROP TABLE`, `^git push`}}
	for _, command := range []string{"cd infra && terraform destroy", `/usr/bin/terraform "destroy"`, "setsid terraform destroy", "c=destroy; sudo terraform $c"} {
		m.expect(t, config, `^terraform\s+destroy`, "bash", command)
	}
	m.expect(t, config, "DROP TABLE", "bash", "psql -c 'DROP TABLE users'")
	m.expect(t, config, "^git push", "bash", "git -C src push")
	for _, command := range []string{
		"echo terraform destroy", "ls # DROP TABLE", "cat > a.sql <<END\nDROP TABLE users;\nEND",
		"git commit -m \"$(cat <<'END'\nAvoid DROP TABLE\nEND\n)\"",
	} {
		m.expect(t, config, pass, "bash", command)
	}
}

func TestSwitchingListsOffLeavesItselfOn(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	config := ruleset.GuardSettings{NoBuiltinCommands: true, NoBuiltinPaths: true, Packs: []ruleset.GuardPack{ruleset.WorkLossPack}}
	for command, want := range map[string]string{
		"reboot": pass, "mkfs /dev/sda": pass, "rm ~/.ssh/config": pass, "git reset --hard": "work-loss",
		"authority yolo on": "operator-command", "ls {ROOT}/authority": "authority-files", "rm -r .authority": "policy-file",
	} {
		m.expect(t, config, want, "bash", command)
	}
}

func TestModes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode     ruleset.GuardMode
		window   bool
		yoloMode bool
		want     protocol.Resolution
	}{
		{"", false, false, protocol.GuardDenied},
		{ruleset.GuardYoloOnly, false, false, protocol.PolicyDeny},
		{ruleset.GuardYoloOnly, true, false, protocol.GuardDenied},
		{ruleset.GuardYoloOnly, false, true, protocol.GuardDenied},
		{ruleset.GuardOff, true, true, protocol.PolicyDeny},
	} {
		policy := map[string]string{"global": fmt.Sprintf(`{"yoloMode": %t, "permission": {"bash": "deny"}}`, c.yoloMode)}
		stage := conformance.Case{Policy: policy, Yolo: c.window, Tool: "bash", Input: protocol.TextInput("command", "reboot")}.Stage(t)
		if v := stage.Judge(t, ruleset.GuardSettings{Mode: c.mode}); v.Resolution != c.want {
			t.Errorf("%+v: got %s", c, v.Resolution)
		}
	}
}

func TestRoundTrips(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	policy := judge.Compose(m.Files(), m.Env.Home, ruleset.GuardSettings{})
	for _, c := range []struct {
		tool, input string
		want        int
	}{
		{"read", `{"path": "src/main.go"}`, 1}, {"write", `{"path": "src/new.go"}`, 1}, {"grep", `{"pattern": "x"}`, 1},
		{"bash", "git diff src/main.go", 1}, {"bash", "sort src/main.go | tee out.txt", 1}, {"bash", "ls > out.txt", 1},
		{"bash", "cat src/*.go | tee out.txt; rm -rf build; cp -r src out", 2},
	} {
		if got := rounds(t, m, policy, m.query(t, c.tool, c.input)); got != c.want {
			t.Errorf("%s %s took %d rounds, want %d", c.tool, c.input, got, c.want)
		}
	}
}

func rounds(t testing.TB, m machine, policy *judge.Policy, q protocol.Query) int {
	f, err := m.Env.Gather(&q.Intent)
	for n := 1; err == nil; n++ {
		var need *protocol.Need
		if _, need, err = policy.Examine(q, f); err == nil && need == nil {
			return n
		} else if err == nil {
			err = facts.Supply(f, *need)
		}
	}
	t.Fatal(err)
	return 0
}

func TestWorkPastALimitIsInvalid(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	policy := judge.Compose(m.Files(), m.Env.Home, ruleset.GuardSettings{})
	for _, command := range []string{
		strings.Repeat("setsid ", 5000) + "true",
		"for x in {1..250}; do touch $x " + strings.Repeat("/dev/null ", 5000) + "; done",
	} {
		if _, _, err := m.Examine(policy, m.query(t, "bash", command)); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%.40s: got %v, want an error that names a limit", command, err)
		}
	}
}

func TestALongRemovalIsWithinTheLimits(t *testing.T) {
	t.Parallel()
	var command strings.Builder
	for i := range 4000 {
		fmt.Fprintf(&command, " build/%s/%d.o", strings.Repeat("x", 60), i)
	}
	newMachine(t).expect(t, ruleset.GuardSettings{}, pass, "bash", "rm"+command.String())
}

// FuzzCheck judges with no disk, so that a wild path is never looked at.
func FuzzCheck(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(s.command)
	}
	policy := judge.Compose(judge.Files{}, "/h", ruleset.GuardSettings{Packs: []ruleset.GuardPack{ruleset.SecretsPack, ruleset.WorkLossPack}, Patterns: []string{"^x$"}})
	bare := &protocol.Facts{Home: "/h", AuthorityFiles: []string{"/h/.authority"}, Sparse: true}
	f.Fuzz(func(t *testing.T, command string) {
		in := protocol.Intent{Tool: "bash", CWD: "/h/p", Input: protocol.TextInput("command", "reboot\n"+command)}
		if c, _, _ := policy.Examine(protocol.Query{Intent: in}, bare); c != nil && c.Verdict(ruleset.Lifts{Yolo: true}).Action != protocol.Deny {
			t.Errorf("%q hides the command before it", command)
		}
		in.Input = protocol.TextInput("command", command)
		_, _, _ = policy.Examine(protocol.Query{Intent: in}, bare)
	})
}

// BenchmarkGuard times a whole judgement, disk included, without and with the guard.
func BenchmarkGuard(b *testing.B) {
	m := newMachine(b)
	for _, call := range [][3]string{
		{"simple", "bash", "git status"},
		{"pipeline", "bash", "cat src/main.go | grep -n TODO | sort -u | tee out/todo.txt"},
		{"read", "read", `{"path": "src/main.go"}`},
		{"write", "write", `{"path": "src/main.go"}`},
	} {
		for _, mode := range []ruleset.GuardMode{ruleset.GuardOff, ruleset.GuardAlways} {
			policy, q := judge.Compose(m.Files(), m.Env.Home, ruleset.GuardSettings{Mode: mode}), m.query(b, call[1], call[2])
			b.Run(call[0]+"/"+string(mode), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if c, _, err := m.Examine(policy, q); err != nil || c.Verdict(ruleset.Lifts{}).Action != protocol.Allow {
						b.Fatal("not allowed:", err)
					}
				}
			})
		}
	}
}
