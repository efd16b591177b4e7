package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
	"unicode/utf16"

	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/protocol"
)

const (
	// linkRunsAtOnce keeps a flood of asks from becoming a flood of processes,
	// and is far more than a few hung runs take up.
	linkRunsAtOnce = 64
	// maxLinkReason, in characters, keeps a wordy denial within what the
	// authority takes for a reply.
	maxLinkReason = 4000
	// linkOutputWait is how long a child of a program that has ended has to pass on
	// its verdict, as a tee would.
	linkOutputWait = 2 * time.Second
)

// linkProgram rules on asks by running a command for each.
type linkProgram struct {
	argv       []string
	stderr     io.Writer
	slots      chan struct{}
	outputWait time.Duration
}

func newLinkProgram(argv []string, stderr io.Writer) linkProgram {
	return linkProgram{argv: argv, stderr: stderr, slots: make(chan struct{}, linkRunsAtOnce), outputWait: linkOutputWait}
}

// rule returns the program's verdict, or why there is none.
func (p linkProgram) rule(ctx context.Context, ask protocol.OpenAsk) (protocol.LinkReply, error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return protocol.LinkReply{}, fmt.Errorf("%d runs of the program were still busy", linkRunsAtOnce)
	}
	var input bytes.Buffer
	if err := jsonout.WriteLine(&input, programInput(ask)); err != nil {
		return protocol.LinkReply{}, err
	}
	output, err := p.run(ctx, &input)
	if err != nil {
		return protocol.LinkReply{}, err
	}
	return parseLinkReply(output)
}

// escaped is a text that JSON carries as \u escapes alone.
type escaped string

func (e escaped) MarshalJSON() ([]byte, error) {
	out := []byte{'"'}
	for _, unit := range utf16.Encode([]rune(string(e))) {
		out = fmt.Appendf(out, `\u%04x`, unit)
	}
	return append(out, '"'), nil
}

// programInput escapes the texts that are not of the call itself. A script that greps its
// input would otherwise take a prompt or an earlier call for this one, and might allow it.
func programInput(ask protocol.OpenAsk) any {
	type call struct {
		protocol.RecentCall
		Summary escaped `json:"summary"`
	}
	input := struct {
		protocol.OpenAsk
		Prompts []escaped `json:"prompts,omitempty"`
		Recent  []call    `json:"recent,omitempty"`
	}{OpenAsk: ask}
	for _, prompt := range ask.Prompts {
		input.Prompts = append(input.Prompts, escaped(prompt))
	}
	for _, recent := range ask.Recent {
		input.Recent = append(input.Recent, call{recent, escaped(recent.Summary)})
	}
	return input
}

func (p linkProgram) run(ctx context.Context, input io.Reader) ([]byte, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	pipe, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	cmd := exec.CommandContext(ctx, p.argv[0], p.argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = input, stdout, p.stderr, p.outputWait
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	output := &linkOutput{pipe: pipe, overflow: stop}
	output.readDuring(func() { err = cmd.Run() })
	stdout.Close()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if _, unfinished := parseLinkReply(output.data); err == nil && unfinished != nil {
		output.readFor(p.outputWait)
	}
	switch {
	case output.overflowed:
		return nil, fmt.Errorf("the program printed more than the limit of %d bytes", maxLinkOutput)
	case ctx.Err() != nil:
		return nil, errors.New("the program did not answer in time, and was killed")
	case err != nil:
		return nil, fmt.Errorf("the program failed: %w", err)
	}
	return output.data, nil
}

// parseLinkReply quotes nothing of the output, which may repeat a call's secrets.
func parseLinkReply(output []byte) (protocol.LinkReply, error) {
	var reply protocol.LinkReply
	if json.Unmarshal(bytes.TrimPrefix(output, []byte("\ufeff")), &reply) != nil {
		return protocol.LinkReply{}, errors.New(`the program did not print one JSON object with one verdict, like {"verdict":"allow"}`)
	}
	switch reply.Verdict {
	case protocol.VerdictAllow, protocol.VerdictDeny, protocol.VerdictDefer:
		return protocol.LinkReply{Verdict: reply.Verdict, Reason: visible.Clip(reply.Reason, maxLinkReason), Tokens: reply.Tokens}, nil
	}
	return protocol.LinkReply{}, errors.New(`the program's "verdict" is not allow, deny or defer`)
}

const maxLinkOutput = 1 << 20

// linkOutput collects what a link's program prints. The end of the pipe is not
// the end of the program, whose children may keep it open for ever.
type linkOutput struct {
	pipe *os.File
	// overflow is called once there is more than maxLinkOutput.
	overflow   func()
	overflowed bool
	data       []byte
}

// readDuring reads all that has been printed by the time that run returns.
func (o *linkOutput) readDuring(run func()) {
	var reader sync.WaitGroup
	reader.Go(o.read)
	run()
	_ = o.pipe.SetReadDeadline(time.Now()) // an open pipe takes deadlines
	reader.Wait()
}

// readFor reads on until the pipe ends, or for span.
func (o *linkOutput) readFor(span time.Duration) {
	_ = o.pipe.SetReadDeadline(time.Now().Add(span))
	o.read()
}

// read reads until the pipe's end or deadline, and then what is still in it: a
// reader that was held up meets the deadline first.
func (o *linkOutput) read() {
	_, _ = io.Copy(o, o.pipe) // an overflow is noted, and any other end will do
	if raw, err := o.pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = io.Copy(o, readyBytes(fd)) })
	}
}

func (o *linkOutput) Write(p []byte) (int, error) {
	if o.overflowed || len(o.data)+len(p) > maxLinkOutput {
		o.overflowed = true
		o.overflow()
		return 0, io.ErrShortWrite
	}
	o.data = append(o.data, p...)
	return len(p), nil
}

// readyBytes reads a descriptor that does not block, and ends where it would.
type readyBytes uintptr

func (fd readyBytes) Read(p []byte) (int, error) {
	if n, _ := syscall.Read(int(fd), p); n > 0 {
		return n, nil
	}
	return 0, io.EOF
}
