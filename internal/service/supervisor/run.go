package supervisor

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/judge/redact"
)

// stopTime is how long a program has to end before it is killed.
const stopTime = 2 * time.Second

// watchdog leads a link's process group, and ends it when its own input ends. The
// service holds the other end, which closes however the service dies.
const watchdog = `trap '' TERM; read _; kill -s TERM 0; sleep 2; kill -s KILL 0`

// run runs a link's program in the home until it or ctx ends, and leaves nothing of it
// running. The error, never nil, says how it ended.
func run(ctx context.Context, argv []string, dir home.Dir, credentials string, started func(pid int)) error {
	dog := exec.Command("/bin/sh", "-c", watchdog)
	dog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := dog.StdinPipe(); err != nil { // dog keeps it open until Wait
		return err
	}
	if err := dog.Start(); err != nil {
		return err
	}
	group := dog.Process.Pid
	defer func() {
		_ = syscall.Kill(-group, syscall.SIGKILL) // the id is not free until the watchdog is waited for
		_ = dog.Wait()
	}()

	var said tail
	cmd := exec.CommandContext(ctx, find(argv[0]), argv[1:]...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = string(dir), &said, stopTime
	// An empty operator's variable means the link's own credentials.
	cmd.Env = append(cmd.Environ(), "AUTHORITY_HOME="+string(dir), creds.EnvCreds+"="+credentials, creds.EnvOperatorCreds+"=")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	cmd.Cancel = func() error { return syscall.Kill(-group, syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		return err
	}
	started(cmd.Process.Pid)
	err := cmd.Wait()
	if err == nil {
		err = errors.New("it exited; a program that rules on one ask belongs under exec, not command")
	}
	if line := said.lastLine(); line != "" {
		return fmt.Errorf("%w: %s", err, line)
	}
	return err
}

// find prefers Authority's own programs of this release to those on PATH.
func find(program string) string {
	self, err := os.Executable()
	if err != nil || program != "authority" && program != "authority-reviewer" {
		return program
	}
	if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), program)); err == nil {
		return beside
	}
	return program
}

// tail keeps the end of what a program says. The rest is not passed on: a link sees
// secrets and prompts, which the service's own log must not hold.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 1024
	*t = append(*t, p...)
	*t = bytes.Clone((*t)[max(0, len(*t)-kept):])
	return len(p), nil
}

// lastLine returns nothing of a line that is too long to be an error's message.
func (t tail) lastLine() string {
	text := strings.TrimSpace(string(t))
	if line := text[strings.LastIndexByte(text, '\n')+1:]; len(line) <= 300 {
		var key redact.Key
		rand.Read(key[:])
		return key.Masker().Text(line)
	}
	return ""
}
