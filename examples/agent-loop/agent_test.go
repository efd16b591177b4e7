package agentloop_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-authority/authority/test/testbed"
)

func TestTheLoopsRunOnlyWhatIsAllowed(t *testing.T) {
	node := "node"
	if hosts := os.Getenv("AGENT_HOSTS_DIR"); hosts != "" {
		node = hosts + "/node/bin/node"
	}
	// Each prints its own path, since a version manager's stand-in needs more than the bed's environment.
	for script, probe := range map[string][]string{
		"agent.ts": {node, "-p", "process.features.typescript ? process.execPath : process.exit(1)"},
		"agent.py": {"python3", "-c", "import sys; print(sys.executable)"},
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			interpreter, err := exec.Command(probe[0], probe[1:]...).Output()
			if err != nil {
				testbed.Unavailable(t, "%s needs %s (of Node, 22.18 or later): %v", script, probe[0], err)
			}
			source, _ := filepath.Abs(script)
			b := testbed.Serving(t, `{"extends": "balanced", "permission": {"bash": {"touch *": "ask"}}}`)
			b.Write(b.Project+"/.env", "KEY=1")
			expect := func(b *testbed.Bed, steps ...[3]string) {
				t.Helper()
				cmd := exec.Command(strings.TrimSpace(string(interpreter)), source)
				cmd.Dir, cmd.Env = b.Project, b.Env
				p := testbed.Start(t, cmd)
				for _, step := range steps {
					_, _ = p.Stdin.Write([]byte(step[0] + "\n"))
					if got := testbed.Parse[map[string]string](t, p.Line()); len(got) != 1 || !strings.Contains(got[step[1]], step[2]) {
						t.Errorf("%s: got %q, want an %s with %q", step[0], got, step[1], step[2])
					}
				}
			}
			const touch = `{"tool":"bash","input":{"command":"touch made"},"observe":true}`
			expect(b,
				[3]string{`{"tool":"bash","input":{"command":"echo hello | tee a.txt"}}`, "output", "hello"},
				[3]string{`{"tool":"read","input":{"path":".env"}}`, "error", "is denied by"},
				[3]string{touch, "error", "needs approval"},
				[3]string{`{"tool":"fly"}`, "error", "no tool fly"},
				[3]string{`{"tool":"read","input":{"path":"a.txt"}}`, "output", "hello"})
			expect(b.With("PATH=/usr/bin:/bin"), [3]string{touch, "error", "could not be asked"})
			b.Stop()
			expect(b, [3]string{touch, "error", "cannot get a decision"})
			if _, err := os.Stat(b.Project + "/made"); err == nil {
				t.Error("a refused command ran")
			}
		})
	}
}

func TestTheTypesCheck(t *testing.T) {
	t.Parallel()
	hosts := os.Getenv("AGENT_HOSTS_DIR")
	if hosts == "" {
		testbed.Unavailable(t, "tsc needs AGENT_HOSTS_DIR=$(.ci/hosts)")
	}
	modules := hosts + "/types/node_modules"
	tsc := exec.Command(hosts+"/node/bin/node", modules+"/.bin/tsc", "--noEmit", "--strict", "--noUncheckedIndexedAccess", "--erasableSyntaxOnly",
		"--skipLibCheck", "--target", "es2023", "--module", "preserve", "--typeRoots", modules+"/@types", "--types", "node", "agent.ts")
	if out, err := tsc.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
