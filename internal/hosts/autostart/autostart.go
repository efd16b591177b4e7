// Package autostart starts a local authority on behalf of a hook.
package autostart

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/home"
)

const (
	// LogName is the file in the home that takes the service's output.
	LogName  = "serve.log"
	lockName = "autostart.lock"

	// patience allows for replaying a long log on a busy machine.
	patience = 25 * time.Second
	// maxLog is the size past which the log is set aside at the next start.
	maxLog = 4 << 20
)

// Start runs `program serve`, detached, unless an authority answers in dir. It
// returns once one does. Of many callers at once, one starts it.
func Start(ctx context.Context, dir home.Dir, program string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := dir.Make(); err != nil {
		return err
	}
	lock, err := os.OpenFile(dir.Path(lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("locking %s: %w", lock.Name(), err)
	}
	if answers(ctx) {
		return nil
	}
	if ctx.Err() != nil {
		return fmt.Errorf("another hook is starting it, without success so far; see %s", dir.Path(LogName))
	}
	return launch(ctx, dir, program)
}

func launch(ctx context.Context, dir home.Dir, program string) error {
	log, from, err := openLog(dir.Path(LogName))
	if err != nil {
		return err
	}
	defer log.Close()
	// In a session and directory of its own, it outlives the host's terminal
	// and holds no project folder open.
	serve := exec.Command(program, "serve")
	serve.Dir, serve.Env = string(dir), append(os.Environ(), "AUTHORITY_HOME="+string(dir))
	serve.Stdout, serve.Stderr = log, log
	serve.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := serve.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- serve.Wait() }()

	for tick := time.Tick(20 * time.Millisecond); !answers(ctx); {
		select {
		case <-tick:
		case <-ctx.Done():
			return fmt.Errorf("it has not answered within %s; see %s", patience, log.Name())
		case <-ended:
			// It may have lost the home to one that a person has just started.
			if time.Sleep(300 * time.Millisecond); answers(ctx) {
				return nil
			}
			said, _ := io.ReadAll(io.NewSectionReader(log, from, 2<<10)) // the log is named anyway
			return fmt.Errorf("%s (see %s)", strings.TrimPrefix(strings.TrimSpace(string(said)), "error: "), log.Name())
		}
	}
	return nil
}

// openLog opens the log for appending, and returns its present length.
func openLog(path string) (*os.File, int64, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxLog {
		if err := os.Rename(path, path+".old"); err != nil {
			return nil, 0, err
		}
	}
	log, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, 0, err
	}
	end, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, 0, errors.Join(err, log.Close())
	}
	return log, end, nil
}

// answers reports whether the service takes requests. Its socket opens earlier,
// while it still replays the log.
func answers(ctx context.Context) bool {
	c, err := client.Connect()
	if err != nil {
		return false
	}
	defer c.Close()
	_, err = c.Notice(ctx, "autostart", "")
	return err == nil
}
