package sandbox_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-authority/authority/internal/agent/confine"
	"github.com/agent-authority/authority/test/testbed"
)

const (
	nobody   = 65534
	balanced = `{"extends": "balanced"}`
)

// rig is a user's machine with a repository. All of it lies in a scratch folder.
type rig struct {
	*testbed.Bed
	shim string
}

func newRig(t *testing.T, policy string) *rig {
	t.Helper()
	if err := confine.Try(); err != nil {
		testbed.Unavailable(t, "no sandbox: %v", err)
	}
	for _, program := range []string{"/usr/bin/python3", "/usr/bin/git"} {
		if _, err := os.Stat(program); err != nil {
			testbed.Unavailable(t, "%v", err)
		}
	}
	b := testbed.Serving(t, policy)
	r := &rig{b, b.Dir + "/tools/agent-shim"}
	program, err := os.ReadFile(testbed.Bin(t) + "/agent-shim")
	must(t, errors.Join(err, os.Mkdir(b.Dir+"/tools", 0o755), os.WriteFile(r.shim, program, 0o755), os.Chmod(filepath.Dir(b.Dir), 0o755)))
	b.Env = append(b.Env, "PATH="+b.Dir+"/tools:/usr/bin:/bin", "LANG=C.UTF-8",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com")
	r.files("README", "hello\n")
	r.sh("git init -q && git add README && git commit -qm first")
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// files writes pairs of a name, in the project unless it is absolute, and a text.
func (r *rig) files(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		if name := pairs[i]; filepath.IsAbs(name) {
			r.Write(name, pairs[i+1])
		} else {
			r.Write(filepath.Join(r.Project, name), pairs[i+1])
		}
	}
}

// command returns a command in the project that runs without root.
func (r *rig) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = r.Project, r.Env, &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		_ = filepath.WalkDir(r.Dir, func(path string, _ fs.DirEntry, _ error) error {
			_ = os.Lchown(path, nobody, nobody) // the service's files come and go
			return nil
		})
	}
	return cmd
}

func (r *rig) run(stdin string, argv ...string) testbed.Result {
	r.T.Helper()
	cmd := r.command(argv...)
	cmd.Stdin = strings.NewReader(stdin)
	return testbed.Start(r.T, cmd).Wait()
}

// sh runs a line as the user would, and returns its output.
func (r *rig) sh(line string) string {
	r.T.Helper()
	result := r.run("", "/bin/bash", "-c", line)
	if result.Exit != 0 {
		r.T.Fatalf("%s: %v", line, result)
	}
	return result.Stdout
}

// python has inline code judged and run.
func (r *rig) python(code string) testbed.Result {
	r.T.Helper()
	return r.run("", r.shim, "exec", "--", "python3", "-c", code)
}

// tries runs each statement of Python in one sandbox, and checks that all of them work, or all fail.
func (r *rig) tries(work bool, statements ...string) {
	r.T.Helper()
	r.files("tries.json", testbed.JSON(r.T, statements))
	result := r.python(`
import ctypes, fcntl, json, os, shutil, socket, subprocess, termios
def sh(line): subprocess.run(line, shell=True, check=True, capture_output=True)
def put(name): os.makedirs(os.path.dirname(name) or '.', exist_ok=True); open(name, 'w').write('x')
home = os.environ['HOME']
for statement in json.load(open('tries.json')):
    try: exec(statement); print('worked')
    except (OSError, KeyError, AssertionError, subprocess.CalledProcessError) as e: print('failed', repr(e), getattr(e, 'stderr', ''))`)
	lines := strings.Split(strings.TrimSpace(result.Stdout), "\n")
	if result.Exit != 0 || len(lines) != len(statements) {
		r.T.Fatal(result)
	}
	for i, line := range lines {
		if (line == "worked") != work {
			r.T.Errorf("%s: %s", statements[i], line)
		}
	}
}
