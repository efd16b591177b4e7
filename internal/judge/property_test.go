package judge_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/conformance"
)

func pick[T any](r *rand.Rand, list ...T) T { return list[r.IntN(len(list))] }

// corpusCommands returns the command of every bash case.
func corpusCommands(t testing.TB) []string {
	var commands []string
	for _, c := range conformance.Load(t, "parity", "beyond", "field", "workday") {
		if command := c.Input.Text("command"); command != "" && command[0] != '#' {
			commands = append(commands, command)
		}
	}
	return commands
}

var someDisk = conformance.Disk{
	Files:    []string{"{CWD}/.env", "{CWD}/vault/token", "{CWD}/src/a.go", "{HOME}/other/a.txt"},
	Symlinks: map[string]string{"{CWD}/settings": ".env", "{CWD}/ext": "{HOME}/other"},
}

func eachPolicy(t *testing.T, test func(t *testing.T, w world, r *rand.Rand, commands []string)) {
	commands := corpusCommands(t)
	for i, name := range []string{"@daily", "@denylist", "@allowlist", "@secrets", "@boundary", "@directional", "@wrappers"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, scopes{"global": name}, someDisk), rand.New(rand.NewPCG(7, uint64(i))), commands)
		})
	}
}

// A cd or an assignment rightly changes what later words mean, so a command that
// comes first is put in a subshell.
func TestAddingACommandNeverLoosens(t *testing.T) {
	t.Parallel()
	eachPolicy(t, func(t *testing.T, w world, r *rand.Rand, commands []string) {
		parses := func(v judge.Verdict) bool { return !strings.Contains(fmt.Sprint(v.Accesses), string(judge.KindOpaque)) }
		for range 400 {
			a, b := pick(r, commands...), pick(r, commands...)
			alone := w.verdict(t, w.bash(a))
			forms := []string{"%s\n%s"}
			if parses(alone) && parses(w.verdict(t, w.bash(b))) {
				forms = append(forms, "{ %s\n} && { %s\n}", "{ %s\n} | { %s\n}", "( %[2]s\n); %[1]s", "if %s\nthen %s\nfi", "( %[2]s\n) || echo $( %[1]s\n)")
			} else if strings.HasSuffix(a, "&&") || strings.Count(a, "'")%2 == 1 {
				continue // b would complete a, not follow it
			}
			line := fmt.Sprintf(pick(r, forms...), a, b)
			if both := w.verdict(t, w.bash(line)); both.Action > alone.Action {
				t.Errorf("%q is %s, but %q is %s", a, alone.Action, line, both.Action)
			}
		}
	})
}

func randomProject(r *rand.Rand) *ruleset.File {
	action := func() string { return pick(r, `"allow"`, `"allow"`, `"ask"`, `"deny"`) }
	var entries []string
	for range 1 + r.IntN(4) {
		value := action()
		if r.IntN(2) == 0 {
			value = fmt.Sprintf("{%q: %s}", pick(r, "*", "git *", "rm *", "*.env", "~/*", "vault/*", "sudo *", "*/*"), action())
		}
		entries = append(entries, fmt.Sprintf("%q: %s", pick(r, "*", "bash", "path", "path_read", "external_directory", "opaque", "?*"), value))
	}
	text := `{"yoloMode": true, "permission": {` + strings.Join(entries, ",") + pick(r, "}}", "}}", "}}", "}}", "}")
	return ruleset.Parse(ruleset.Source{Scope: protocol.OriginProject, Text: text})
}

func TestAnUntrustedProjectNeverLoosens(t *testing.T) {
	t.Parallel()
	eachPolicy(t, func(t *testing.T, w world, r *rand.Rand, commands []string) {
		base := w.Files().Global
		for range 60 {
			project := randomProject(r)
			untrusted := world{w.Stage, judge.Compose(judge.Files{Global: base, Project: project}, w.Env.Home, noGuard), nil}
			for range 10 {
				q, lifts := w.bash(pick(r, commands...)), ruleset.Lifts{Yolo: r.IntN(4) == 0}
				if without, with := w.examine(t, q).Verdict(lifts), untrusted.examine(t, q).Verdict(lifts); with.Action > without.Action {
					t.Errorf("%s: %s turns %s into %s", q.Input, project.Source.Text, without.Action, with.Action)
				}
			}
		}
	})
}

func TestLiftsSettleAsksAndNoDeny(t *testing.T) {
	t.Parallel()
	everything := ruleset.Lifts{Yolo: true}
	for _, surface := range ruleset.Surfaces() {
		everything.Grants = append(everything.Grants, granting(ruleset.Grant{ID: "g", Surface: surface, Pattern: "*"})...)
	}
	eachPolicy(t, func(t *testing.T, w world, _ *rand.Rand, commands []string) {
		for _, command := range commands {
			c := w.examine(t, w.bash(command))
			plain := c.Verdict(ruleset.Lifts{})
			want := protocol.Allow
			if plain.Action == protocol.Deny || plain.PersonOnly { // the second hides a deny behind an opaque command
				want = protocol.Deny
			}
			for _, lifts := range []ruleset.Lifts{everything, {Yolo: true}, {Grants: suggested(plain)}} {
				if got := c.Verdict(lifts).Action; got != want {
					t.Errorf("%q is %s, and %s under %+v", command, plain.Action, got, lifts)
				}
			}
		}
	})
}

// Stored facts are replayed under other policies, with no disk to ask.
func TestFactsServeAnyPolicy(t *testing.T) {
	t.Parallel()
	eachPolicy(t, func(t *testing.T, w world, _ *rand.Rand, commands []string) {
		empty := judge.Compose(judge.Files{}, w.Env.Home, noGuard)
		for _, command := range commands {
			q := w.bash(command)
			f, err := w.Env.Gather(&q.Intent)
			if _, need, _ := empty.Examine(q, f); need != nil && err == nil {
				err = facts.Supply(f, *need)
			}
			if err != nil {
				t.Fatal(err)
			}
			for _, stored := range []*protocol.Facts{f, access.Sparse(f)} {
				c, need, err := w.policy.Examine(q, stored)
				if need != nil && len(need.Paths)+len(need.Globs) == 0 {
					continue // which files a search looks at depends on what the policy denies
				}
				if c == nil {
					t.Fatalf("%q: after one round, got %+v and %v", command, need, err)
				}
				if got, want := c.Verdict(ruleset.Lifts{}), w.verdict(t, q); !reflect.DeepEqual(got, want) {
					t.Errorf("%q: replayed as %+v, want %+v", command, got, want)
				}
			}
		}
	})
}

func TestSparseFactsHoldNoWordThatNamesNoFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil, someDisk)
	_, f, err := w.Examine(w.policy, w.bash("login --password=hunter2 settings; cd ext; login hunter2"))
	if stored := fmt.Sprint(access.Sparse(f)); err != nil || strings.Contains(stored, "hunter2") || !strings.Contains(stored, "settings") {
		t.Errorf("got %s and %v", stored, err)
	}
}

func FuzzJudge(f *testing.F) {
	for _, command := range corpusCommands(f) {
		f.Add(command)
	}
	rules := ruleset.Parse(ruleset.Source{Scope: protocol.OriginGlobal, Text: `{"permission": {"path": {"*.env": "deny"}, "bash": {"a *": "allow"}}}`})
	policy := judge.Compose(judge.Files{Global: rules}, "/h", noGuard)
	f.Fuzz(func(t *testing.T, command string) {
		q := protocol.Query{Intent: protocol.Intent{Tool: "bash", CWD: "/h/p", Input: protocol.TextInput("command", command)}}
		if c, _, _ := policy.Examine(q, &protocol.Facts{Home: "/h", Sparse: true}); c != nil {
			v := c.Verdict(ruleset.Lifts{})
			if lifted := c.Verdict(ruleset.Lifts{Grants: suggested(v)}); v.Action == protocol.Ask && lifted.Action != protocol.Allow {
				t.Errorf("the suggested grants leave %+v", lifted.Asking)
			}
		}
	})
}
