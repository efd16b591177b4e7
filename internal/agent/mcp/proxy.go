package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/agent/hook"
	"github.com/agent-authority/authority/protocol"
)

// lines writes whole lines for several goroutines.
type lines struct {
	mu sync.Mutex
	w  io.Writer
}

// write drops the line if ctx has ended. It looks under the lock, so a call never
// follows its own cancellation.
func (l *lines) write(ctx context.Context, line []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ctx.Err() == nil && len(line) > 0 {
		_, _ = l.w.Write(line) // a reader that has gone is noticed by Run
	}
}

type proxy struct {
	name           string
	base           protocol.Intent
	server, client *lines
	// open has the id of each call that is being judged, under the way to withdraw it.
	open sync.Map
	// asked says that the authority knows the session.
	asked atomic.Bool
}

func (p *proxy) fromServer(output io.Reader) {
	for r := bufio.NewReader(output); ; {
		line, err := r.ReadBytes('\n')
		if p.client.write(context.Background(), line); err != nil {
			return
		}
	}
}

// fromClient returns once the input has ended and no call is left to pass on.
func (p *proxy) fromClient(ctx context.Context, input io.Reader) {
	// Calls take turns, so that they reach the server in order. One that has to
	// wait for an answer gives its turn up.
	turn := make(chan struct{})
	close(turn)
	present, leave := context.WithCancel(ctx)
	var calls sync.WaitGroup
	defer calls.Wait()
	defer leave()
	for r := bufio.NewReader(input); ; {
		line, err := readLine(r)
		if errors.Is(err, errTooLong) {
			p.client.write(ctx, refusal(nil, codeInvalidRequest, err))
			continue
		} else if err != nil {
			return
		}
		switch m, refused := read(line); {
		case refused != nil:
			p.client.write(ctx, refused)
		case m.call == nil:
			if m.method == cancelled {
				p.withdraw(m.id)
			}
			p.server.write(ctx, line)
		default:
			ctx, withdraw := context.WithCancel(ctx)
			p.open.Store(&withdraw, m.id)
			mine, next := turn, make(chan struct{})
			turn = next
			calls.Go(func() {
				pass := sync.OnceFunc(func() { close(next) })
				defer pass()
				defer withdraw()
				defer p.open.Delete(&withdraw)
				<-mine
				// The end of the input withdraws only an ask: a script may close it after its last call.
				stay := func() bool { return false }
				decision := p.judge(ctx, m.call, func() { stay = context.AfterFunc(present, withdraw); pass() })
				if stay(); decision.Result == protocol.Allow {
					p.server.write(ctx, line)
				} else {
					p.client.write(ctx, m.denial(decision.Reason))
				}
			})
		}
	}
}

func (p *proxy) withdraw(id any) {
	for withdraw, of := range p.open.Range {
		if of == id {
			(*withdraw.(*context.CancelFunc))()
		}
	}
}

// judge connects for each call, as a hook does, so that an authority which was
// absent or replaced is found again.
func (p *proxy) judge(ctx context.Context, call protocol.Input, waits func()) protocol.Decision {
	c, err := hook.Connect(ctx)
	if err != nil {
		return client.Failure(err)
	}
	defer c.Close()
	in := p.base
	in.Input = call
	in.Input.SetText("server", p.name)
	p.asked.Store(true)
	return c.AskAndTell(ctx, in, func([]protocol.Principal) { waits() })
}

// closeSession ends the session's grants and its yolo window.
func (p *proxy) closeSession(ctx context.Context) {
	if !p.asked.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if c, err := client.ConnectContext(ctx); err == nil {
		defer c.Close()
		_ = c.Report(ctx, protocol.Report{Kind: protocol.ReportClosed, Intent: p.base}) // nobody will use it again anyway
	}
}

// maxLine is far above the largest file that a model writes.
const maxLine = 64 << 20

var errTooLong = errors.New("it is past the limit of 64 MiB")

// readLine returns a line with its newline, which it adds to a last one that lacks
// it. It reads a line that is too long to its end, and keeps none of it.
func readLine(r *bufio.Reader) (line []byte, _ error) {
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		if size += len(part); size <= maxLine {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case size == 0:
			return nil, err
		case size > maxLine:
			return nil, errTooLong
		default:
			return append(bytes.TrimSuffix(line, []byte("\n")), '\n'), nil
		}
	}
}
