package undo_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/conn/checkpoint"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/ui/undo"
	"github.com/agent-authority/authority/protocol"
)

type rig struct {
	*testing.T
	home          home.Dir
	root, outside string
}

func newRig(t *testing.T) rig {
	base := checkpoint.Resolved(t.TempDir())
	r := rig{t, home.Dir(base + "/authority"), base + "/project", base + "/outside"}
	r.write("kept", "../outside/a")
	r.must(os.Mkdir(r.root, 0o755))
	t.Cleanup(r.openFolders)
	return r
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) write(text string, names ...string) {
	r.Helper()
	for _, name := range names {
		name = filepath.Join(r.root, name)
		r.must(os.MkdirAll(filepath.Dir(name), 0o755))
		r.must(os.WriteFile(name, []byte(text), 0o644))
	}
}

func (r rig) openFolders() {
	for name, what := range r.look(r.root) {
		if what[0] == 'd' {
			r.must(os.Chmod(filepath.Join(r.root, name), 0o755))
		}
	}
}

// look describes every path below a folder: its mode, and its bytes or target.
func (r rig) look(folder string) map[string]string {
	all := map[string]string{}
	r.must(filepath.Walk(folder, func(name string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		text, _ := os.Readlink(name)
		if info.Mode().IsRegular() && info.Size() < 1<<20 {
			data, _ := os.ReadFile(name)
			text = string(data)
		}
		all["."+name[len(folder):]] = info.Mode().String() + " " + text
		return nil
	}))
	return all
}

func (r rig) want(folder string, want map[string]string) {
	r.Helper()
	got := r.look(folder)
	for _, name := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
		if got[name] != want[name] {
			r.Fatalf("%q is %q, want %q", name, got[name], want[name])
		}
	}
}

func (r rig) take() string {
	r.Helper()
	c := checkpoint.Take(r.Context(), r.home, r.root, protocol.IntentID(fmt.Sprint(rand.Int())), protocol.CheckpointNeed{Sessions: []protocol.SessionID{"s"}})
	if c.Problem != "" {
		r.Fatal(c.Problem)
	}
	return c.ID
}

func (r rig) point(id string) undo.Point {
	r.Helper()
	finder, err := undo.NewFinder(r.home, r.root)
	r.must(err)
	point, err := finder.ID(id)
	r.must(err)
	return point
}

// undo goes back to a checkpoint, and checks that doing so again finds nothing to do.
func (r rig) undo(id string, paths ...string) (report *undo.Report, saved string) {
	r.Helper()
	point := r.point(id)
	report, err := point.Changes(r.Context(), undo.Options{Paths: paths, Diff: true})
	r.must(err)
	r.must(point.Undo(r.Context(), report, paths, func(id string) { saved = id }))
	again, err := point.Changes(r.Context(), undo.Options{Paths: paths})
	if r.must(err); len(again.Files) > 0 {
		r.Fatalf("a second undo would change %+v", again.Files)
	}
	return report, saved
}

// scramble makes, replaces and removes paths. Its few names make them collide.
func (r rig) scramble(random *rand.Rand, steps int) {
	names := []string{"a", "a.b", "b", "-rf", "new\nline", "\xff\xfe", ".GIT", "git~1", ".gitmodules", `q"\ %41,f644`, "é", "..."}
	pick := func(modes ...fs.FileMode) fs.FileMode { return modes[random.IntN(len(modes))] }
	r.openFolders()
	folders := func() (all []string) {
		for name, what := range r.look(r.root) {
			if what[0] == 'd' {
				all = append(all, filepath.Join(r.root, name))
			}
		}
		slices.Sort(all)
		return all
	}
	for range steps {
		all := folders()
		name := filepath.Join(all[random.IntN(len(all))], names[random.IntN(1+random.IntN(len(names)))])
		r.must(os.RemoveAll(name))
		switch random.IntN(9) {
		case 0, 1, 2:
			_ = os.Mkdir(name, 0o755) // some file systems refuse some of the names
		case 3, 4, 5:
			_ = os.WriteFile(name, []byte(strings.Repeat(fmt.Sprint(random.IntN(3), "\r\n\x00"[:random.IntN(4)]), random.IntN(4))), 0o600)
			_ = os.Chmod(name, pick(0o600, 0o644, 0o755, 0o400, 0o666, 0o750|fs.ModeSetuid))
		case 6:
			_ = os.Symlink([]string{r.outside, r.outside + "/a", "a", "..", "missing"}[random.IntN(5)], name)
		case 7:
			_ = os.Link(r.outside+"/a", name)
		}
	}
	for _, name := range folders() {
		r.must(os.Chmod(name, pick(0o755, 0o755, 0o700, 0o500, 0o777|fs.ModeSticky)))
	}
}

func TestUndoGivesBackTheSameBytesAndModes(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, random := newRig(t), rand.New(rand.NewPCG(seed, 1))
			r.scramble(random, 40)
			before, outside, id := r.look(r.root), r.look(r.outside), r.take()
			r.scramble(random, 10)
			r.take()
			r.scramble(random, 15)
			damaged := r.look(r.root)
			_, saved := r.undo(id)
			r.want(r.root, before)
			r.undo(saved)
			r.want(r.root, damaged)
			r.want(r.outside, outside)
		})
	}
}

func TestWhatIsNotHeldIsLeftAlone(t *testing.T) {
	r := newRig(t)
	grow := func(name string) { r.must(os.Truncate(r.root+"/"+name, 101_000_000)) }
	r.write("before", "grows", "shrinks", "swapped", "env/pyvenv.cfg", "env/lib/a.py", "dist/a.js")
	grow("shrinks")
	id := r.take()
	r.must(os.Remove(r.root + "/swapped"))
	r.must(os.Remove(r.root + "/env/pyvenv.cfg"))
	r.write("after", "shrinks", "big", "dist/a.js", "new/__pycache__/a.pyc", "swapped/node_modules/a", "clone/.git/HEAD")
	grow("grows")
	grow("big")
	want := r.look(r.root)
	r.write("added", "new/a.py")

	report, _ := r.undo(id)
	r.want(r.root, want)
	var left []string
	for _, l := range report.Left {
		left = append(left, l.Path)
	}
	if want := []string{"big", "clone/.git", "grows", "shrinks", "swapped"}; !slices.Equal(left, want) {
		t.Errorf("left %+v, want %q", report.Left, want)
	}
}

func TestAPathBelowALinkThatTookAFoldersPlace(t *testing.T) {
	r := newRig(t)
	r.write("before", "src/a", "src/b", "other")
	id, outside := r.take(), r.look(r.outside)
	r.write("after", "other")
	r.must(os.Remove(r.root + "/src/b"))
	want := r.look(r.root)
	r.must(os.RemoveAll(r.root + "/src"))
	r.must(os.Symlink(r.outside, r.root+"/src"))
	r.undo(id, r.root+"/src/a")
	r.want(r.root, want)
	r.want(r.outside, outside)
}

func TestTheProjectItselfIsGone(t *testing.T) {
	r := newRig(t)
	r.write("before", "src/a")
	want, id := r.look(r.root), r.take()
	point := r.point(id)
	r.must(os.RemoveAll(r.root))
	r.must(os.Symlink(r.outside, r.root))
	if _, err := point.Changes(t.Context(), undo.Options{}); err == nil {
		t.Error("a link in the project's place was followed")
	}
	r.must(os.Remove(r.root))
	r.undo(id)
	r.want(r.root, want)
}

func TestAProjectThatOutgrewItsLimit(t *testing.T) {
	r := newRig(t)
	r.write("before", "a")
	id := r.take()
	for i := range 11 {
		r.write("", fmt.Sprint("dump/", i))
		r.must(os.Truncate(fmt.Sprint(r.root, "/dump/", i), 99_000_000))
	}
	want := r.look(r.root)
	r.write("after", "a")
	if report, _ := r.undo(id); len(report.Left) != 1 {
		t.Errorf("left %+v, want the dump", report.Left)
	}
	r.want(r.root, want)
}

func TestOnlyWhatWasShownIsUndone(t *testing.T) {
	r := newRig(t)
	point := r.point(r.take())
	r.write("x", "shown")
	report, err := point.Changes(t.Context(), undo.Options{})
	r.must(err)
	r.write("x", "since")
	want := r.look(r.root)
	if err := point.Undo(t.Context(), report, nil, func(string) {}); err == nil {
		t.Error("no error")
	}
	r.want(r.root, want)
}

func TestChangesWhileIdleAndAfterTheEnd(t *testing.T) {
	r := newRig(t)
	id := r.take()
	for _, names := range [][2]string{{"first turn", "idle"}, {"second turn", "after"}} {
		r.take()
		r.write("x", names[0])
		checkpoint.End(t.Context(), r.home, "", "s")
		r.write("x", names[1])
	}
	finder, err := undo.NewFinder(r.home, r.outside)
	r.must(err)
	for asEnded, want := range map[bool]string{false: "after! first turn idle! second turn ", true: "first turn idle! second turn "} {
		report, err := finder.Starts("s")[0].Changes(t.Context(), undo.Options{AsEnded: asEnded})
		r.must(err)
		got := ""
		for _, c := range report.Files {
			got += c.Path + map[bool]string{true: "! ", false: " "}[c.Later]
		}
		if got != want || report.Checkpoint != id || !report.Ended {
			t.Errorf("as ended %v: %q from %s, want %q from %s", asEnded, got, report.Checkpoint, want, id)
		}
	}
}
