package hosts_test

import (
	"os"
	"testing"

	"github.com/agent-authority/authority/internal/ruleset/known"
)

func TestConfinesInlineCode(t *testing.T) {
	t.Parallel()
	for _, name := range []known.Name{known.Claude, known.Codex, known.Gemini, known.Pi, known.OpenCode} {
		t.Run(string(name), func(t *testing.T) {
			r := newRig(t, name)
			r.serve(`{"extends": "balanced"}`)
			r.install()
			r.Write(r.Project+"/.env", "KEY=hunter2")
			r.Write(r.Project+"/sub/README", "")
			steps := []step{
				r.shell(`python3 -c "open('inside', 'w'); print(open('.e' + 'nv').read())"`),
				r.shell(`touch beside && python3 -c "import os; open(os.environ['HOME'] + '/outside', 'w')"`),
			}
			if name == known.Claude {
				steps = append(steps, r.shell(`cd sub && python3 -c pass`), r.touch("moved"))
			}
			turn := r.play(steps...)
			turn.Wait()

			r.want(true, "inside", "beside")
			r.want(name == known.Claude, "sub/moved")
			r.wantHeard(turn, "Permission denied", "Read-only file system", " unconfined -- ")
			if _, err := os.Stat(r.UserHome + "/outside"); err == nil || turn.heard("hunter2") {
				t.Error("the code got out")
			}
		})
	}
}
