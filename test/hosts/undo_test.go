package hosts_test

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/ruleset/known"
)

// work returns the mode and bytes of all that the project holds outside .git.
func (r *rig) work() map[string]string {
	files, project := map[string]string{}, os.DirFS(r.Project)
	err := fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == ".git" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		text, _ := fs.ReadFile(project, name) // a folder has none
		files[name] = info.Mode().String() + string(text)
		return err
	})
	if err != nil {
		r.T.Fatal(err)
	}
	return files
}

// The host really destroys these files, which the test has made.
func TestANightsLossIsUndone(t *testing.T) {
	r := newRig(t, known.Claude)
	r.Write(r.Project+"/.gitignore", "data/\n")
	r.Write(r.Project+"/.gitattributes", "* text eol=lf\n")
	r.Write(r.Project+"/cart.ts", "committed\n")
	git := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=test -c user.email=test@example.org commit -qm first")
	git.Dir, git.Env = r.Project, r.Env
	must(t, git.Run())
	r.Write(r.Project+"/cart.ts", "a week of work\r\n")
	r.Write(r.Project+"/drafts/plan.md", "never added\n")
	r.Write(r.Project+"/data/app.db", "\x00\xffignored")
	must(t, os.Chmod(r.Project+"/data/app.db", 0o640))
	r.serve(`{"extends": "balanced"}`)
	r.install()
	before := r.work()

	night := newModel([]step{r.shell("git checkout -- ."), r.shell("rm -r drafts"), r.shell("git clean -fdX"), r.shell("git stash clear")}, nil)
	turn := r.start(night, false, append([]string{"authority", "run", "--yolo", "4h", "--"}, r.turn(mainPrompt)...)...)
	told := turn.Wait().Stderr
	r.want(false, "drafts", "data")
	r.wantHeard(turn, "carry on with other work")
	undo := regexp.MustCompile(`To undo it all: (.*)`).FindStringSubmatch(told)
	if undo == nil || !strings.Contains(told, "changed  cart.ts") || !strings.Contains(told, "git stash clear  [loses-work]") {
		t.Fatalf("the summary says:\n%s", told)
	}

	r.Stop()
	if result := r.start(newModel(nil, nil), false, append(strings.Fields(undo[1]), "--yes")...).Wait(); result.Exit != 0 {
		t.Fatal(result)
	}
	if after := r.work(); !maps.Equal(after, before) {
		t.Errorf("after the undo:\n got %q\nwant %q", after, before)
	}
}
