package hosts_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/test/testbed"
)

const nobody = 65534

// rig is a user's machine with the hosts on it.
type rig struct {
	*testbed.Bed
	// tools holds this machine's own agent-shim and authority.
	tools string
	// profile is the host that the rig runs.
	profile
}

func newRig(t *testing.T, name known.Name) *rig {
	t.Helper()
	hosts := os.Getenv("AGENT_HOSTS_DIR")
	if hosts == "" || os.Geteuid() != 0 {
		const why = "the real hosts need root and AGENT_HOSTS_DIR=$(.ci/hosts)"
		if os.Getenv("CI") == "true" {
			t.Fatal(why)
		}
		t.Skip(why)
	}
	t.Parallel()
	b := testbed.New(t)
	// The installed commands must survive a blank and a quote in their path.
	r := &rig{Bed: b, tools: b.Dir + "/user's tools"}
	for _, program := range []string{"agent-shim", "authority"} {
		r.copy(filepath.Join(testbed.Bin(t), program), filepath.Join(r.tools, program))
	}
	r.copy("testdata/mcp.mjs", b.Dir+"/mcp.mjs")
	must(t, errors.Join(os.Mkdir(b.Dir+"/tmp", 0o755), os.Chmod(filepath.Dir(b.Dir), 0o755)))

	path := []string{r.tools, hosts + "/node/bin"}
	for _, host := range known.Hosts() {
		path = append(path, filepath.Join(hosts, string(host.Name), "node_modules/.bin"))
	}
	b.Env = append(b.Env, "PATH="+strings.Join(path, ":")+":/usr/bin:/bin",
		"TMPDIR="+b.Dir+"/tmp", "LANG=C.UTF-8", "SHELL=/bin/bash", "TERM=dumb", "NODE_COMPILE_CACHE="+hosts+"/compiled")
	return r.as(name)
}

// as returns the same machine, set up to run another host.
func (r *rig) as(name known.Name) *rig {
	all := profiles(r.Project, r.Dir+"/mcp.mjs")
	other := &rig{r.Bed, r.tools, all[slices.IndexFunc(all, func(p profile) bool { return p.name == name })]}
	for file, text := range other.files {
		r.Write(filepath.Join(r.UserHome, file), text)
	}
	return other
}

// realHosts lists those that can be run here: Cursor needs an account.
func realHosts() []known.Host {
	return slices.DeleteFunc(known.Hosts(), func(host known.Host) bool { return host.Package == "" })
}

func eachHost(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	for _, host := range realHosts() {
		t.Run(string(host.Name), func(t *testing.T) { test(t, newRig(t, host.Name)) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// copy keeps other tests from forking meanwhile: a child that held the file
// open for writing would make it "busy" to run.
func (r *rig) copy(from, to string) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	content, err := os.ReadFile(from)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, 0o755)); err != nil {
		r.T.Fatal(err)
	}
}

// tool runs this machine's own copy of a program.
func (r *rig) tool(program string, args ...string) testbed.Result {
	cmd := exec.Command(filepath.Join(r.tools, program), args...)
	cmd.Dir, cmd.Env = r.Project, r.Env
	return testbed.Start(r.T, cmd).Wait()
}

// install installs the hook, and does what is left to the person.
func (r *rig) install(flags ...string) {
	r.T.Helper()
	r.installUntrusted(flags...)
	if r.name == known.Codex {
		r.trustCodexHooks()
	}
}

func (r *rig) installUntrusted(flags ...string) {
	r.T.Helper()
	if result := r.tool("agent-shim", append([]string{"install", string(r.name)}, flags...)...); result.Exit != 0 {
		r.T.Fatalf("agent-shim install: %v", result)
	}
}

// trustCodexHooks stores what Codex's review of the hooks would, with the keys
// and hashes that Codex itself reports.
func (r *rig) trustCodexHooks() {
	server := r.start(newModel(nil, nil), true, "codex", "app-server")
	defer server.Kill()
	fmt.Fprintln(server.Stdin, encode(obj{"id": 1, "method": "initialize", "params": obj{"clientInfo": obj{"name": "rig", "version": "1"}}}))
	server.Line()
	fmt.Fprintln(server.Stdin, encode(obj{"id": 2, "method": "hooks/list", "params": obj{"cwds": []string{r.Project}}}))
	type listing struct {
		ID     int
		Result struct {
			Data []struct {
				Hooks []struct{ Key, CurrentHash string }
			}
		}
	}
	var reply listing
	for reply.ID != 2 {
		reply = testbed.Parse[listing](r.T, server.Line())
	}
	config := r.files[".codex/config.toml"]
	for _, h := range reply.Result.Data[0].Hooks {
		config += fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q\n", h.Key, h.CurrentHash)
	}
	r.Write(r.UserHome+"/.codex/config.toml", config)
}

func (r *rig) serve(policy string) {
	r.Write(r.Home.Policy(), policy)
	r.Serve()
}

// run is one run of a host.
type run struct {
	*testbed.Process
	*model
}

// until waits for done, or for the host to end. A host starts far more slowly
// than the programs for which testbed.WaitLimit is meant.
func (turn run) until(done func() bool) {
	for limit := time.Now().Add(4 * testbed.WaitLimit); !done() && !turn.Ended() && time.Now().Before(limit); {
		time.Sleep(50 * time.Millisecond)
	}
}

// Wait waits for the host to end.
func (turn run) Wait() testbed.Result {
	turn.until(turn.Ended)
	return turn.Process.Wait()
}

// Line waits for the host's next line, which for the first includes its start.
func (turn run) Line() string {
	turn.until(func() bool { return turn.Output().Stdout != "" })
	return turn.Process.Line()
}

// turn is the command line for one headless turn.
func (r *rig) turn(prompt string) []string {
	return slices.Concat([]string{string(r.name)}, r.headless, []string{prompt})
}

// play starts a headless turn in which the model makes these calls.
func (r *rig) play(steps ...step) run {
	return r.start(newModel(steps, nil), false, r.turn(mainPrompt)...)
}

// start runs argv as nobody, on a network of its own that holds only m. A PID
// namespace ends whatever the host leaves behind.
func (r *rig) start(m *model, withInput bool, argv ...string) run {
	r.T.Helper()
	err := filepath.WalkDir(r.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if err := os.Lchown(path, nobody, nobody); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if err != nil {
		r.T.Fatal(err)
	}
	// The shell stays as process 1, which reaps orphans and ignores signals.
	cmd := exec.Command("unshare", append([]string{
		"--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", `"$@"; exit`, "sh",
		"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups",
	}, argv...)...)
	cmd.Dir, cmd.Env = r.Project, slices.Concat(r.Env, r.env)
	if !withInput {
		cmd.Stdin = strings.NewReader("")
	}

	started := make(chan *testbed.Process, 1)
	go func() {
		defer close(started)
		// The thread stays locked, and so ends with this goroutine. What it opens
		// and starts remains on its network.
		runtime.LockOSThread()
		listener, err := listenOnNewNetwork()
		if err != nil {
			r.T.Errorf("making a network for the host: %v", err)
			return
		}
		server := &http.Server{Handler: m}
		r.T.Cleanup(func() { server.Close() })
		go func() { _ = server.Serve(listener) }() // until it is closed
		started <- testbed.Start(r.T, cmd)
	}()
	process := <-started
	if process == nil {
		r.T.FailNow()
	}
	r.T.Cleanup(func() {
		if r.T.Failed() && len(m.requests) > 0 {
			last := m.requests[len(m.requests)-1]
			from := max(strings.LastIndex(last, mainPrompt), 0)
			r.T.Logf("%q: %v\nthe model last heard: %.3000s", argv, process.Output(), last[from:])
		} else if r.T.Failed() {
			r.T.Logf("%q: %v", argv, process.Output())
		}
	})
	return run{process, m}
}

func listenOnNewNetwork() (net.Listener, error) {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return nil, err
	}
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil {
		return nil, err
	}
	return net.Listen("tcp", modelAddress)
}

func (r *rig) touch(file string) step { return r.shell("touch " + file) }

// want checks which of the project's files are there.
func (r *rig) want(present bool, files ...string) {
	r.T.Helper()
	for _, file := range files {
		if _, err := os.Stat(filepath.Join(r.Project, file)); (err == nil) != present {
			r.T.Errorf("%s: want present=%v, got %v", file, present, err)
		}
	}
}

func (r *rig) wantHeard(turn run, texts ...string) {
	r.T.Helper()
	for _, text := range texts {
		if !turn.heard(text) {
			r.T.Errorf("the model was not told %q", text)
		}
	}
}
