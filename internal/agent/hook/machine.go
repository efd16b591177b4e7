package hook

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-authority/authority/internal/agent/hosts"
	"github.com/agent-authority/authority/internal/ruleset/known"
)

// ThisMachine describes the process's own surroundings.
func ThisMachine() hosts.Machine {
	return hosts.Machine{Getenv: os.Getenv, Disk: os.DirFS("/"), Launch: findLaunch}
}

// findLaunch looks for the host's program among the nearest ancestors. A system
// without /proc shows only whether there is a terminal.
func findLaunch(name known.Name) (args []string, terminal bool) {
	if _, err := os.Stat("/proc/self"); err != nil {
		tty, err := os.Open("/dev/tty")
		if err == nil {
			tty.Close()
		}
		return nil, err == nil
	}
	host, _ := known.Find(name) // only a known host has a hook
	isProgram := func(arg string) bool {
		return strings.TrimSuffix(filepath.Base(arg), ".js") == host.Program || strings.Contains(arg, "/"+cmp.Or(host.Package, host.Program)+"/")
	}
	pid := strconv.Itoa(os.Getppid())
	for range 4 {
		// A process that has gone reads as empty, and ends the search.
		line, _ := os.ReadFile("/proc/" + pid + "/cmdline")
		args = strings.Split(string(line), "\x00")
		// The shell that runs the hook names the host too.
		if at := slices.IndexFunc(args, isProgram); at == 0 || at > 0 && args[at-1] != "hook" && args[1] != "-c" {
			input, _ := os.Readlink("/proc/" + pid + "/fd/0")
			return args, strings.HasPrefix(input, "/dev/pts/") || strings.HasPrefix(input, "/dev/tty")
		}
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
		pid, _, _ = strings.Cut(rest, "\n")
	}
	return nil, false
}

// WhileRead returns a context that ends when nobody reads out any more. A host
// that is killed leaves its hook running, and the ask would stay on the console.
func WhileRead(ctx context.Context, out *os.File) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	var check func()
	check = func() {
		state := []unix.PollFd{{Fd: int32(out.Fd()), Events: unix.POLLOUT}}
		if _, err := unix.Poll(state, 0); err == nil && state[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			cancel(errors.New("the host has gone"))
		} else if ctx.Err() == nil {
			time.AfterFunc(time.Second, check)
		}
	}
	time.AfterFunc(time.Second, check)
	return ctx, func() { cancel(nil) }
}
