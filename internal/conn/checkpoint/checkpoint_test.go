package checkpoint

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

// takerVariable makes the test program take checkpoints of a changing project until it is killed.
const takerVariable = "CHECKPOINT_TEST_TAKER"

func TestMain(m *testing.M) {
	if dir, root, found := strings.Cut(os.Getenv(takerVariable), "\n"); found {
		for parent := os.Getppid(); os.Getppid() == parent; {
			_ = os.WriteFile(root+"/changing", []byte(strings.Repeat(rand.Text(), 20_000)), 0o644)
			fmt.Println(Take(context.Background(), home.Dir(dir), root, protocol.IntentID(rand.Text()), protocol.CheckpointNeed{}).Problem)
		}
		return
	}
	os.Exit(m.Run())
}

type rig struct {
	testing.TB
	*Store
}

func newRig(t testing.TB) rig { return rigIn(t, home.Dir(filepath.Join(t.TempDir(), "authority"))) }

func rigIn(t testing.TB, dir home.Dir) rig {
	s, err := open(dir, t.TempDir())
	must(t, err)
	return rig{t, s}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r rig) write(text string, names ...string) {
	r.Helper()
	for _, name := range names {
		name = filepath.Join(r.Root, name)
		must(r, os.MkdirAll(filepath.Dir(name), 0o755))
		must(r, os.WriteFile(name, []byte(text), 0o644))
	}
}

// user runs git as the project's owner would.
func (r rig) user(args ...string) string {
	r.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "gc.auto=0"}, args...)...)
	cmd.Dir, cmd.Env = r.Root, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r rig) checkpoint(sessions ...protocol.SessionID) string {
	r.Helper()
	c := r.take(r.Context(), protocol.IntentID(rand.Text()), protocol.CheckpointNeed{Sessions: sessions})
	if c.Problem != "" {
		r.Fatal(c.Problem)
	}
	return c.ID
}

// held returns the text of every regular file in a checkpoint.
func (r rig) held(id string) map[string]string {
	r.Helper()
	files, err := r.Files(r.Context(), id)
	must(r, err)
	texts := map[string]string{}
	regular := slices.DeleteFunc(slices.Collect(maps.Values(files)), func(f File) bool { return f.Kind != Regular })
	must(r, r.Read(r.Context(), regular, func(f File, data []byte) error { texts[f.Path] = string(data); return nil }))
	return texts
}

func (r rig) wantHeld(names ...string) {
	r.Helper()
	slices.Sort(names)
	if got := slices.Sorted(maps.Keys(r.held(r.checkpoint()))); !slices.Equal(got, names) {
		r.Errorf("held %q\nwant %q", got, names)
	}
}

// entries returns the log, once every checkpoint in it has been read whole.
func (r rig) entries() []Entry {
	r.Helper()
	must(r, r.Lock(r.Context()))
	defer r.Unlock()
	entries, err := r.Entries()
	must(r, err)
	for _, e := range entries {
		r.held(e.ID)
	}
	return entries
}

func TestIDDependsOnlyOnTheFiles(t *testing.T) {
	a, b := newRig(t), newRig(t)
	a.write("x", "src/a", "src-b", "old/gone")
	first := a.checkpoint()
	must(t, os.RemoveAll(a.Root+"/old"))
	b.write("x", "src/a", "src-b", "node_modules/m/i.js", "src/a.pyc")
	b.user("init")
	if ida, idb := a.checkpoint(), b.checkpoint(); ida != idb || ida == first {
		t.Errorf("ids: %s, then %s; elsewhere %s", first, ida, idb)
	}
}

func TestTakingAgainReplacesTheEntry(t *testing.T) {
	r := newRig(t)
	Take(t.Context(), r.home, r.Root, "call", protocol.CheckpointNeed{})
	r.write("x", "a")
	again := Take(t.Context(), r.home, r.Root, "call", protocol.CheckpointNeed{})
	if entries := r.entries(); len(entries) != 1 || entries[0].ID != again.ID {
		t.Errorf("entries %+v, want only %s", entries, again.ID)
	}
}

func TestOutputIsLeftOutUnlessTracked(t *testing.T) {
	for name, setup := range map[string][][]string{
		"version 2": {{"init"}, {"add", "-f", "."}},
		"version 3": {{"init"}, {"add", "-N", "."}},
		"version 4": {{"init"}, {"add", "."}, {"update-index", "--index-version=4"}},
		"split":     {{"init"}, {"add", "."}, {"update-index", "--split-index"}, {"update-index", "--chmod=+x", "build/ci/run.sh"}},
		"sha256":    {{"init", "--object-format=sha256"}, {"add", "."}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			tracked := []string{"a/" + strings.Repeat("n", 200), "build/ci/run.sh", "web/dist/index.js", "lib/blob.o"}
			r.write("x", tracked...)
			for _, args := range setup {
				r.user(args...)
			}
			work := []string{"src/build/a.go", "bin/tool", "out", "local.db", "nested/dist/kept.js", "module/.git", "api/main.py", "api/src/a.py"}
			r.write("x", work...)
			r.user("init", "nested")
			r.user("-C", "nested", "add", ".")
			r.write("x", "build/ci/made", "build/made/a", "target/a", "a/b/node_modules/m/i.js", "a/__pycache__/x", "a/x.o", "env/pyvenv.cfg", "env/lib/a.py")
			r.write("x", "api/pyvenv.cfg", "api/lib/a.py")
			r.wantHeld(append(tracked, work...)...)
		})
	}
}

func TestLacks(t *testing.T) {
	r := newRig(t)
	r.limits.file = 10
	r.home = home.Dir(r.Root + "/dot/authority")
	r.write("x", "src/a", "dot/authority/key", "vendor/lib/.git/HEAD", "node_modules/m/.git/HEAD")
	r.write("more than ten", "data/big", "dist/big")
	r.user("init")
	must(t, os.Symlink("data", r.Root+"/link"))
	must(t, os.Symlink(t.TempDir(), r.Root+"/away"))
	must(t, unix.Mkfifo(r.Root+"/src/pipe", 0o600))
	want := map[string]string{
		"src": "", "link": "", "away": "", "dist": "", "node_modules/m": "", "missing": "", "dat": "",
		"data": "data/big is larger", "data/big": "data/big is larger", "link/big": "data/big is larger", "away/x": "leads out",
		"vendor": "vendor/lib/.git is a repository's history", ".git": "history", ".git/refs": "history",
		"dot/authority/key": "Authority's home", ".": "data/big is larger than 100 MB (and 2 more)",
	}
	if os.Geteuid() != 0 {
		r.write("x", "zone/locked")
		must(t, os.Chmod(r.Root+"/zone/locked", 0))
		want["zone"], want["."] = "cannot be read", "(and 3 more)"
	}
	need := protocol.CheckpointNeed{Paths: slices.Collect(maps.Keys(want)), Tracked: true}
	for _, want[""] = range []string{"", "data/big"} {
		got := r.take(t.Context(), "call", need)
		for name, part := range want {
			if why := got.Lacks[name]; !strings.Contains(why, part) || part == "" && why != "" {
				t.Errorf("%q lacks %q, want %q (%s)", name, why, part, got.Problem)
			}
		}
		r.user("add", "data")
	}
}

func TestSurveyWritesNothing(t *testing.T) {
	r := newRig(t)
	r.write("", "big")
	must(t, os.Truncate(r.Root+"/big", standardLimits.file+1))
	need := protocol.CheckpointNeed{Paths: []string{"big"}}
	survey := Survey(t.Context(), r.home, r.Root, need)
	End(t.Context(), r.home, r.Root, "s")
	if _, err := os.Stat(string(r.home)); err == nil || survey.ID != "" || len(survey.Lacks) != 1 {
		t.Errorf("survey %+v; the home: %v", survey, err)
	}
	if taken := Take(t.Context(), r.home, r.Root, "call", need); !maps.Equal(taken.Lacks, survey.Lacks) {
		t.Errorf("taken %+v, surveyed %+v", taken, survey)
	}
}

func TestRefusals(t *testing.T) {
	want := func(part string, c protocol.Checkpoint) {
		t.Helper()
		if c.ID != "" || !strings.Contains(c.Problem, part) {
			t.Errorf("got %+v, want a problem with %q", c, part)
		}
	}
	var need protocol.CheckpointNeed
	r := newRig(t)
	r.write("12345", "a", "b", "c")
	r.limits.names = 3
	want("more than 3 files", r.take(t.Context(), "call", need))
	r.refuseFor(time.Minute, errTooLarge)
	want("too large", Survey(t.Context(), r.home, r.Root, need))
	r.refuseFor(0, errTooLarge)
	r.limits.names, r.limits.project = 100, 12
	want("MB", r.take(t.Context(), "call", need))

	r = newRig(t)
	want("no such file", Take(t.Context(), r.home, r.Root+"/missing", "call", need))
	r.write("#!/bin/sh\n", "bin/git")
	must(t, os.Chmod(r.Root+"/bin/git", 0o755))
	t.Chdir(r.Root)
	t.Setenv("PATH", "bin:"+r.Root+"/bin")
	want("need the git program", Take(t.Context(), r.home, r.Root, "call", need))
	want("need the git program", Survey(t.Context(), r.home, r.Root, need))
	t.Setenv("HOME", r.Root+"/bin")
	want("too wide", Take(t.Context(), r.home, r.Root, "call", need))
}

func TestGitSettingsHaveNoSay(t *testing.T) {
	r := newRig(t)
	const text = "$Id$\r\nline\n"
	r.write(text, "a.txt", "build/b.txt")
	r.user("init", "-b", "main")
	r.user("add", ".")
	r.user("commit", "-m", "first")
	commit, user := r.user("rev-parse", "HEAD"), t.TempDir()
	r.user("pack-refs", "--all")
	script := user + "/reference-transaction"
	must(t, os.WriteFile(script, []byte("#!/bin/sh\ntouch "+user+"/ran\n"), 0o755))
	config := fmt.Sprintf("[core]\nautocrlf=true\nignoreCase=true\nfsmonitor=%s\nhooksPath=%s\n[filter \"x\"]\nclean=%[1]s\nsmudge=%[1]s\n", script, user)
	must(t, os.WriteFile(user+"/.gitconfig", []byte(config+"[broken"), 0o644))
	r.write(config, ".git/config")
	r.write("* filter=x ident text eol=lf working-tree-encoding=UTF-16 export-ignore\n", ".gitattributes")
	r.write("*\n", ".gitignore")
	for name, value := range map[string]string{
		"HOME": user, "GIT_CONFIG_SYSTEM": user + "/.gitconfig", "GIT_DIR": r.Root + "/.git", "GIT_INDEX_FILE": r.Root + "/.git/index",
		"GIT_OBJECT_DIRECTORY": r.Root + "/.git/objects", "GIT_CONFIG_COUNT": "bad", "GIT_TRACE": user + "/ran", "GIT_DEFAULT_HASH": "sha256",
	} {
		t.Setenv(name, value)
	}
	listing := func(folder string, each func(string, fs.FileInfo)) {
		must(t, filepath.Walk(folder, func(name string, info fs.FileInfo, err error) error { each(name, info); return err }))
	}
	before := map[string]time.Time{}
	listing(r.Root, func(name string, info fs.FileInfo) { before[name] = info.ModTime() })

	if held := r.held(r.checkpoint()); held["a.txt"] != text || held["build/b.txt"] != text {
		t.Errorf("held %q", held)
	}
	if head := r.entries()[0].Head; head != (Head{"main", commit}) {
		t.Errorf("head %+v, want main at %s", head, commit)
	}
	if _, err := os.Stat(user + "/ran"); err == nil {
		t.Error("a setting was obeyed")
	}
	listing(r.Root, func(name string, info fs.FileInfo) {
		if !before[name].Equal(info.ModTime()) {
			t.Errorf("%s was written", name)
		}
	})
	listing(string(r.home), func(name string, info fs.FileInfo) {
		if info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	})
}

func TestHeadOfAWorktree(t *testing.T) {
	r, linked := newRig(t), newRig(t)
	r.user("init")
	r.user("commit", "--allow-empty", "-m", "first")
	r.user("worktree", "add", "-b", "side/x", linked.Root)
	r.user("checkout", "--detach")
	commit := r.user("rev-parse", "HEAD")
	if main, side := r.Head(t.Context()), linked.Head(t.Context()); main != (Head{Commit: commit}) || side != (Head{"side/x", commit}) {
		t.Errorf("heads %+v and %+v, want %s", main, side, commit)
	}
}

func TestAChangeWithTheSameSizeAndTimeIsSeen(t *testing.T) {
	r := newRig(t)
	for i := range 20 {
		r.write(fmt.Sprint(i%10), "a")
		must(t, os.Chtimes(r.Root+"/a", time.Time{}, time.Unix(1e9, 0)))
		if got := r.held(r.checkpoint())["a"]; got != fmt.Sprint(i%10) {
			t.Fatalf("round %d held %q", i, got)
		}
	}
	second := time.Unix(1e9, 0)
	if s := (stamp{changed: second.UnixNano()}); s.settledBy(second.Add(time.Second)) || !s.settledBy(second.Add(time.Minute)) {
		t.Error("a stamp of whole seconds is trusted too early, or never")
	}
}

func TestTakersAtOnceWhileFilesChange(t *testing.T) {
	r := newRig(t)
	var takers sync.WaitGroup
	for n := range 3 {
		takers.Go(func() {
			for i := range 10 {
				name := fmt.Sprint(r.Root, "/", n)
				_ = os.WriteFile(name, []byte(strings.Repeat("x", i*1000)), 0o644)
				if c := Take(t.Context(), r.home, r.Root, protocol.IntentID(fmt.Sprint(n, "-", i)), protocol.CheckpointNeed{}); c.Problem != "" {
					t.Error(c.Problem)
				}
				_ = os.Remove(name)
			}
		})
	}
	takers.Wait()
	entries := r.entries()
	for _, e := range entries {
		var n, i int
		_, err := fmt.Sscanf(string(e.Call), "%d-%d", &n, &i)
		if text, held := r.held(e.ID)[fmt.Sprint(n)]; err != nil || !held || len(text) != i*1000 {
			t.Errorf("call %s holds %d bytes of its own file", e.Call, len(text))
		}
	}
	if len(entries) != 30 {
		t.Errorf("%d entries, want 30", len(entries))
	}
}

func TestAKillDamagesNothing(t *testing.T) {
	r := newRig(t)
	for round := range 12 {
		taker := exec.Command(os.Args[0])
		taker.Env = append(os.Environ(), takerVariable+"="+string(r.home)+"\n"+r.Root)
		out, err := taker.StdoutPipe()
		must(t, err)
		must(t, taker.Start())
		_, err = out.Read(make([]byte, 1))
		time.Sleep(time.Duration(round) * 2 * time.Millisecond) // only to vary where the kill lands
		_, _ = taker.Process.Kill(), taker.Wait()
		must(t, err)
		r.write(fmt.Sprint(round), "changing")
		if got := r.held(r.checkpoint())["changing"]; got != fmt.Sprint(round) {
			t.Fatalf("after kill %d: held %.20q", round, got)
		}
	}
	r.entries()
}

func TestTornFilesOfTheStoreAreSurvived(t *testing.T) {
	r := newRig(t)
	r.write("x", "a", "b/c")
	r.checkpoint()
	r.checkpoint()
	for _, name := range []string{"log", cacheFile} {
		info, err := os.Stat(r.path(name))
		must(t, err)
		must(t, os.Truncate(r.path(name), info.Size()-9))
	}
	r.wantHeld("a", "b/c")
	if n := len(r.entries()); n != 2 {
		t.Errorf("%d entries, want all but the torn one", n)
	}
	must(t, os.RemoveAll(r.path("git/objects")))
	must(t, os.MkdirAll(r.path("git/objects/pack"), 0o700))
	r.write("y", "a")
	r.wantHeld("a", "b/c")
}

func TestEnd(t *testing.T) {
	r := newRig(t)
	r.checkpoint("child", "agent/top")
	r.write("x", "a")
	for _, session := range []protocol.SessionID{"other", "other/top", "top", "top"} {
		End(t.Context(), r.home, "", session)
	}
	if e := r.entries(); len(e) != 3 || !e[1].End || !e[1].Of("child") || !e[2].End || !e[2].Of("top") || len(r.held(e[1].ID)) != 1 {
		t.Errorf("entries %+v, want one end of each session", e)
	}
}

func TestPrune(t *testing.T) {
	idle := newRig(t)
	idle.checkpoint("idle")
	r := rigIn(t, idle.home)
	var ids []string
	for _, session := range []protocol.SessionID{"old", "old", "long", "long", "long", "long"} {
		noise := make([]byte, megabyte)
		_, _ = rand.Read(noise)
		r.write(string(noise), "data")
		ids = append(ids, r.checkpoint(session))
	}
	prune := func(now time.Time, want ...string) {
		t.Helper()
		must(t, r.Lock(t.Context()))
		r.prune(t.Context(), now)
		r.Unlock()
		var got []string
		for _, e := range r.entries() {
			got = append(got, e.ID)
		}
		if !slices.Equal(got, want) || r.size() > int64(len(want))*megabyte+megabyte/2 {
			t.Fatalf("kept %q in %d bytes, want %q", got, r.size(), want)
		}
	}
	prune(time.Now(), ids...)
	prune(r.entries()[2].At.Add(r.limits.age), ids[2:]...)
	if _, err := os.Stat(idle.folder); err == nil {
		t.Error("the idle project's store is still there")
	}
	r.limits.store = 3.6 * megabyte
	prune(time.Now(), ids[2], ids[4], ids[5])

	r.limits.store = 1
	r.write("small", "data")
	last := r.checkpoint("new")
	if e := r.entries(); len(e) != 1 || e[0].ID != last {
		t.Errorf("entries %+v, want only the one just taken", e)
	}
}

// BenchmarkLater times a checkpoint and `git status` by turns, on a committed tree
// with 20 files to a folder and some build output, and reports their ratio.
func BenchmarkLater(b *testing.B) {
	for _, files := range []int{1000, 50_000} {
		r := newRig(b)
		for i := range files {
			r.write(strings.Repeat(fmt.Sprintln("line of file", i), 50), fmt.Sprintf("part%d/package%d/file%d.go", i/1000, i/20, i))
		}
		r.write("dist/\n", ".gitignore", "dist/made")
		time.Sleep(time.Second) // or git takes every file for racily clean
		r.user("init")
		r.user("add", ".")
		r.user("commit", "-m", "all")
		began := time.Now()
		r.checkpoint("s")
		first := time.Since(began)
		for _, changed := range []int{0, 1} {
			b.Run(fmt.Sprintf("files=%d/changed=%d", files, changed), func(b *testing.B) {
				var ours, gits []time.Duration
				for b.Loop() {
					if changed > 0 {
						r.write(rand.Text(), "part0/package0/file0.go")
					}
					began := time.Now()
					r.user("status", "--porcelain")
					between := time.Now()
					if c := Take(b.Context(), r.home, r.Root, "call", protocol.CheckpointNeed{Sessions: []protocol.SessionID{"s"}}); c.ID == "" {
						b.Fatal(c.Problem)
					}
					ours, gits = append(ours, time.Since(between)), append(gits, between.Sub(began))
				}
				median := func(all []time.Duration) float64 { slices.Sort(all); return all[len(all)/2].Seconds() * 1000 }
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(first.Seconds()*1000, "first-ms")
				b.ReportMetric(median(ours), "checkpoint-ms")
				b.ReportMetric(median(gits), "status-ms")
				b.ReportMetric(median(ours)/median(gits), "times")
			})
		}
	}
}
