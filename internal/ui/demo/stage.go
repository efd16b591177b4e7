package demo

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/agent-authority/authority/internal/conn/home"
)

// stopWait is how long a process has to end by itself before it is killed.
const stopWait = 5 * time.Second

// stage is a throw-away machine, on which this program runs itself.
type stage struct {
	ctx  context.Context
	stop context.CancelFunc
	self string
	// dir is the user's home directory there.
	dir, project string
	authority    home.Dir
	env          []string
	running      []*process
}

func newStage(ctx context.Context) (*stage, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this program, which the demo runs: %w", err)
	}
	dir, err := os.MkdirTemp("", "authority-demo-")
	if err != nil {
		return nil, err
	}
	s := &stage{self: self, dir: dir}
	s.ctx, s.stop = context.WithCancel(ctx)
	if err := s.furnish(); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *stage) furnish() error {
	dir, err := filepath.Abs(s.dir)
	if err != nil {
		return err
	}
	s.dir, s.project = dir, filepath.Join(dir, "app")
	s.authority = home.Dir(filepath.Join(dir, ".authority"))
	// Nothing else is inherited, so no setting or credentials of the user's apply.
	s.env = []string{"HOME=" + dir, "AUTHORITY_HOME=" + string(s.authority), "AUTHORITY_NOTIFY_DESKTOP_ENABLED=false"}
	for _, name := range []string{"TZ", "PATH"} {
		if value, ok := os.LookupEnv(name); ok {
			s.env = append(s.env, name+"="+value)
		}
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(s.project, ".git"), 0o700),
		os.Mkdir(string(s.authority), 0o700),
		os.WriteFile(s.authority.Policy(), []byte(policy), 0o600))
}

// close ends every process, the authority last, and removes the folder.
func (s *stage) close() error {
	for _, p := range slices.Backward(s.running) {
		p.stop()
		_ = p.cmd.Wait() // it was told to end, and may have been waited for already
	}
	s.stop()
	return os.RemoveAll(s.dir)
}

// process is a running copy of this program.
type process struct {
	cmd    *exec.Cmd
	stop   context.CancelFunc
	in     io.WriteCloser
	out    *bufio.Reader
	stderr bytes.Buffer
}

func (s *stage) start(env []string, args ...string) (*process, error) {
	ctx, stop := context.WithCancel(s.ctx)
	p := &process{cmd: exec.CommandContext(ctx, s.self, args...), stop: stop}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr = s.project, slices.Concat(s.env, env), &p.stderr
	p.cmd.Cancel, p.cmd.WaitDelay = func() error { return p.cmd.Process.Signal(syscall.SIGTERM) }, stopWait
	in, inErr := p.cmd.StdinPipe()
	out, outErr := p.cmd.StdoutPipe()
	p.in, p.out = in, bufio.NewReader(out)
	s.running = append(s.running, p)
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return p, p.cmd.Start()
}

// run runs a command to its end, and returns what it printed.
func (s *stage) run(args ...string) (string, error) {
	p, err := s.start(nil, args...)
	if err != nil {
		return "", err
	}
	out, _ := io.ReadAll(p.out) // Wait tells of any failure
	if err := p.cmd.Wait(); err != nil {
		return "", p.failure(err)
	}
	return string(out), nil
}

// serve starts a command, and waits for the line that says that it is ready.
func (s *stage) serve(env []string, args ...string) error {
	p, err := s.start(env, args...)
	if err == nil {
		_, err = next[json.RawMessage](p)
	}
	return err
}

// next returns the next line that p prints.
func next[T any](p *process) (value T, err error) {
	line, err := p.out.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &value)
	}
	if err != nil {
		p.stop()
		return value, p.failure(errors.Join(err, p.cmd.Wait()))
	}
	return value, nil
}

// failure describes an error of a process that has been waited for.
func (p *process) failure(err error) error {
	return fmt.Errorf("authority %s: %w\n%s", strings.Join(p.cmd.Args[1:], " "), err, p.stderr.String())
}
