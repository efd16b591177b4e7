package confine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/protocol"
)

// mark is a link to the sandbox's name. Outside one, only root could make it.
const mark = "/dev/.authority-sandbox"

// maxNamed bounds the paths in scratch that are taken from a command, to be searched.
const maxNamed = 32

// isolation is what every sandbox has, once its other mounts are made.
var isolation = strings.Fields(`--unshare-user --unshare-pid --unshare-ipc --unshare-cgroup-try --cap-drop ALL --new-session
	--die-with-parent --proc /proc --dev /dev --tmpfs /dev/shm`)

// passedOn are the signals that the command gets in the wrapper's place.
var passedOn = []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH}

// Try starts a sandbox. If it cannot, the error is a Problem where there is a remedy.
func Try() error {
	bwrap, err := program()
	if err != nil {
		return err
	}
	if _, err := store(); err != nil {
		return err
	}
	rules, err := filter(false)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, bwrap, slices.Concat([]string{"--ro-bind", "/", "/", "--unshare-net", "--seccomp", "0"}, isolation, []string{"/bin/sh", "-c", ":"})...)
	cmd.Env, cmd.Stdin = []string{}, strings.NewReader(string(rules))
	if said, err := cmd.CombinedOutput(); err != nil {
		return advise(cmp.Or(string(said), err.Error()), func(name string) string {
			value, _ := os.ReadFile("/proc/sys/" + name) // not every kernel has each
			return strings.TrimSpace(string(value))
		})
	}
	return nil
}

// Inside returns the name of the sandbox that this process is in, or "".
func Inside() string {
	name, _ := os.Readlink(mark) // outside, there is none
	return name
}

// Run runs argv in a sandbox, with this process's files, and returns its exit status.
// After an error it has not run. If a signal to this process ends it, this process
// ends likewise.
func Run(name string, box protocol.Sandbox, argv []string, stderr io.Writer) (status int, err error) {
	runtime.LockOSThread() // the sandbox dies with the thread that started it
	signals := make(chan os.Signal, len(passedOn))
	for _, s := range passedOn {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	keepInside()
	debug.SetGCPercent(800) // the survey's garbage is small, and collecting it takes a processor

	// A host's own sandbox, such as Codex's, may forbid the socket by which bubblewrap sets
	// up a loopback. The filter then closes the network in its place.
	ownNetwork := !box.Network && canSetUpLoopback()
	rules, err := filter(!box.Network && !ownNetwork)
	if err != nil {
		return 0, err
	}

	var end ending
	var undone, before []string
	for range 3 { // a file may go between the survey and its mount
		var left leftovers
		args, err := arguments(name, box, argv, &left)
		if ownNetwork {
			args = append(args, "--unshare-net")
		}
		if err == nil && !slices.Equal(args, before) {
			end, err = launch(args, argv, rules, &left, signals)
		}
		if undone = left.tidy(); end.janitor != nil {
			fmt.Fprintln(end.janitor)
		}
		if err != nil {
			return 0, err
		} else if end.ran || end.signal != 0 || slices.Equal(args, before) {
			break
		}
		before = args
	}

	for _, path := range undone {
		fmt.Fprintf(stderr, "agent-shim: confined code may not make or replace %s, so that is undone; what it put there now ends in %s.\n", visible.Line(path), heldSuffix)
	}
	switch {
	case end.signal != 0 && (!end.ran || end.status == 128+int(end.signal)):
		if signal.Reset(end.signal); slices.Contains([]syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTERM}, end.signal) {
			_ = unix.Tgkill(os.Getpid(), unix.Gettid(), end.signal) // failing that, the status says it
		}
		return 128 + int(end.signal), nil
	case !end.ran:
		forgetTrial()
		return 0, errors.New("bubblewrap failed; `authority doctor` may say why")
	case end.status != 0 && end.status != 128+int(unix.SIGPIPE) || len(undone) > 0:
		fmt.Fprintln(stderr, hint(box.Network))
	}
	return end.status, nil
}

func canSetUpLoopback() bool {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	return err == nil && unix.Close(fd) == nil
}

// hint tells a model why its command may have failed.
func hint(network bool) string {
	closed, shim := "the network, sockets", "agent-shim"
	if network {
		closed = "Unix sockets"
	}
	if _, err := exec.LookPath(shim); err != nil {
		self, _ := os.Executable() // it has just been mounted
		shim = shellquote.Word(self)
	}
	return "agent-shim: this ran in a sandbox, closed to " + closed + ", secret files and variables, most files outside the project and /tmp, " +
		"and changes to .git and settings. If it failed for that, ask a person by running it as: " + shim + " unconfined -- COMMAND…"
}

// keepInside keeps from the command each inherited socket or folder, through which it could get out.
func keepInside() {
	entries, _ := os.ReadDir("/proc/self/fd") // without /proc, bubblewrap does not start
	for _, entry := range entries {
		var stat unix.Stat_t
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 && unix.Fstat(fd, &stat) == nil && slices.Contains([]uint32{unix.S_IFSOCK, unix.S_IFDIR}, stat.Mode&unix.S_IFMT) {
			unix.CloseOnExec(fd)
		}
	}
}

// arguments surveys the disk, and returns bubblewrap's options.
func arguments(name string, box protocol.Sandbox, argv []string, left *leftovers) ([]string, error) {
	cwd, noDir := os.Getwd()
	self, noSelf := os.Executable()
	dir, noStore := store()
	if err := errors.Join(noDir, noSelf, noStore); err != nil {
		return nil, err
	}
	s := newSurvey(compile(box.Profile))
	s.seal(left)
	s.limit(dir, hidden)
	s.limit(self, readable)
	s.search(append(regexp.MustCompile(`(/var)?/tmp/[^\s'"]+`).FindAllString(strings.Join(argv, " "), maxNamed), cwd)...)
	s.listings.save()
	left.Watched = maps.Clone(s.watched)
	maps.DeleteFunc(left.Watched, func(path, _ string) bool {
		for path = filepath.Dir(path); s.kind(path) == missing; {
			path = filepath.Dir(path)
		}
		return s.levelOf(path, true) != writable
	})
	args, last, err := s.mounts(cwd, func(path string) (string, bool) {
		file, err := os.Open(path)
		if err != nil {
			return "", false
		}
		left.files = append(left.files, file)
		return inherit(file), true
	})
	if err != nil {
		return nil, err
	}
	if s.levelOf(self, false) == hidden {
		args = append(args, "--ro-bind", self, self)
	}

	// Each project has caches of its own. Within a host's sandbox they may last for one call only.
	cache := filepath.Join(dir, "cache-"+digest([]byte(s.root)))
	if err := os.Mkdir(cache, 0o700); (err == nil || errors.Is(err, fs.ErrExist)) && s.kind(cache).IsDir() && os.Chtimes(cache, time.Time{}, time.Now()) == nil {
		args = append(args, "--bind", cache, cache)
	} else {
		cache = "/dev/shm/cache"
	}
	return slices.Concat(args, isolation, []string{"--symlink", name, mark, "--remount-ro", "/dev", "--chdir", cwd}, last,
		environment(os.Environ(), cache, func(dir string) bool {
			place, _ := s.find(dir)
			return filepath.IsAbs(dir) && s.levelOf(place, true) == writable
		})), nil
}

// ending is how a sandbox ended.
type ending struct {
	ran    bool
	status int
	// signal is the last that was passed on.
	signal syscall.Signal
	// janitor is dismissed by a line.
	janitor *os.File
}

// launch runs bubblewrap, and returns when nothing in the sandbox is left running.
func launch(args, argv []string, rules []byte, left *leftovers, signals <-chan os.Signal) (end ending, err error) {
	bwrap, noProgram := program()
	reports, reporter, noPipe := os.Pipe()
	if err := errors.Join(noProgram, noPipe); err != nil {
		return end, err
	}
	defer reports.Close()
	defer reporter.Close()
	if end.janitor, err = startJanitor(left); err != nil {
		return end, err
	}
	options, noOptions := inMemory([]byte(strings.Join(args, "\x00") + "\x00"))
	seccomp, noSeccomp := inMemory(rules)
	if err := errors.Join(noOptions, noSeccomp); err != nil {
		return end, err
	}
	defer options.Close()
	defer seccomp.Close()

	// The files keep their numbers, since the command may have been given 3 and up. It has
	// a session of its own so that a signal to the caller's group reaches it only from here.
	cmd := exec.Command(bwrap, slices.Concat([]string{
		"--args", inherit(options), "--seccomp", inherit(seccomp), "--json-status-fd", inherit(reporter), "--sync-fd", inherit(end.janitor),
		"/bin/sh", "-c", `exec "$@"`, "sh",
	}, argv)...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = []string{}, os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGKILL}
	if err := cmd.Start(); err != nil {
		return end, err
	}
	reporter.Close()

	var first struct {
		Pid int `json:"child-pid"`
	}
	decoder := json.NewDecoder(reports)
	_ = decoder.Decode(&first) // there is none if bubblewrap failed at once
	init, noInit := unix.PidfdOpen(first.Pid, 0)
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for running := true; running; {
		select {
		case <-ended:
			running = false
		case s := <-signals:
			// The sandbox's first process leads the command's group, once that is about to start.
			notYet := first.Pid <= 0 || unix.Kill(-first.Pid, s.(syscall.Signal)) != nil
			if s != unix.SIGWINCH {
				if end.signal = s.(syscall.Signal); notYet {
					_ = cmd.Process.Kill() // it may have ended already
				}
			}
		}
	}
	if noInit == nil {
		_ = unix.PidfdSendSignal(init, unix.SIGKILL, nil, 0) // it may have ended already
		for _, err := unix.Poll([]unix.PollFd{{Fd: int32(init), Events: unix.POLLIN}}, -1); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(init), Events: unix.POLLIN}}, -1)
		}
		unix.Close(init)
	}
	// Bubblewrap reports an exit only of a command that it has started. If it was killed, it may have.
	var second struct {
		Status *int `json:"exit-code"`
	}
	if decoder.Decode(&second) == nil && second.Status != nil {
		end.ran, end.status = true, *second.Status
	} else if how := cmd.ProcessState.Sys().(syscall.WaitStatus); how.Signaled() && end.signal == 0 {
		end.ran, end.status = true, 128+int(how.Signal())
	}
	return end, nil
}

func inMemory(data []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("sandbox", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "sandbox")
	_, err = file.WriteAt(data, 0)
	return file, err
}

// inherit leaves a file open in the next program to start, and returns its number.
func inherit(file *os.File) string {
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETFD, 0) // if it is not inherited, bubblewrap fails
	return strconv.Itoa(int(file.Fd()))
}

// startJanitor leaves a shell waiting, which has Tidy called if the returned pipe closes
// without a line. A host kills a command that times out with all its descendants, so the
// shell is an orphan in a session of its own.
func startJanitor(left *leftovers) (*os.File, error) {
	state, _ := json.Marshal(left) // it holds only texts
	file, noFile := inMemory(state)
	waits, dismiss, noPipe := os.Pipe()
	self, noSelf := os.Executable()
	if err := errors.Join(noFile, noPipe, noSelf); err != nil {
		return nil, err
	}
	defer file.Close()
	defer waits.Close()
	cmd := exec.Command("/bin/sh", "-c", `{ read -r _ <&3 || exec "$0" tidy <&4; } &`, self)
	cmd.Env, cmd.ExtraFiles, cmd.SysProcAttr = []string{}, []*os.File{waits, file}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return dismiss, cmd.Process.Release()
}

// Tidy does what a wrapper that was killed has left undone.
func Tidy(state io.Reader) error {
	var left leftovers
	err := json.NewDecoder(state).Decode(&left)
	left.tidy()
	return err
}
