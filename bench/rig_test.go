package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agent-authority/authority/bench/baseline"
	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

const (
	clients = 64
	command = "git status --short"
)

// serving starts an authority with the starter policy and the guard.
func serving(b *testing.B, args ...string) *testbed.Bed {
	bed := testbed.New(b)
	bed.Serve(args...)
	return bed
}

// bare is a running responder, and the program that sends it one request.
type bare struct{ dir, request string }

// build returns a new folder that holds these programs.
func build(b *testing.B, programs ...string) string {
	dir, err := os.MkdirTemp("", "bench") // short enough for a socket
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { os.RemoveAll(dir) })
	cmd := exec.Command("go", append([]string{"build", "-o", dir + "/"}, programs...)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return dir
}

func startBare(b *testing.B) bare {
	dir := build(b, "./baseline/request", "./baseline/responder")
	testbed.Start(b, exec.Command(dir+"/responder", dir)).Line()
	return bare{dir, dir + "/request"}
}

// storer returns a function that has the responder store as many bytes as one
// of the authority's decisions takes.
func (f bare) storer(b *testing.B, size int) func() {
	nc, err := baseline.Connect(f.dir)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(nc.Close)
	payload := make([]byte, size)
	return func() {
		if _, err := nc.Request(baseline.Store, payload, 10*nats.DefaultTimeout); err != nil {
			b.Error(err)
		}
	}
}

// decisionSize returns the bytes that one decision adds to the log.
func decisionSize(bed *testbed.Bed) (size int) {
	bed.Ask(bed.Bash("s", command))
	for _, e := range bed.Events(events.TypeIntentReceived, events.TypeDecisionMade)[:2] {
		size += len(e.Line) + 1
	}
	return size
}

// asker returns a function that has one call allowed, through package client.
func asker(bed *testbed.Bed, c *client.Client, session func() protocol.SessionID) func() {
	return func() {
		if d := c.Ask(context.Background(), bed.Bash(session(), command)); d.Result != protocol.Allow {
			bed.T.Errorf("%+v", d)
		}
	}
}

func oneSession() protocol.SessionID { return "s" }

// askers returns a function for each client, which spread their calls over
// 10,000 sessions.
func askers(bed *testbed.Bed) (asks []func()) {
	var turn atomic.Int64
	for range clients {
		asks = append(asks, asker(bed, bed.Agent(), func() protocol.SessionID { return protocol.SessionID(fmt.Sprint("s", turn.Add(1)%10000)) }))
	}
	return asks
}

func timed(run func()) time.Duration {
	began := time.Now()
	run()
	return time.Since(began)
}

// medians runs each function in turn, and returns the median time of each in
// milliseconds.
func medians(rounds int, runs ...func()) []float64 {
	samples := make([][]time.Duration, len(runs))
	for range rounds {
		for i, run := range runs {
			samples[i] = append(samples[i], timed(run))
		}
	}
	result := make([]float64, len(runs))
	for i := range runs {
		slices.Sort(samples[i])
		result[i] = samples[i][rounds/2].Seconds() * 1000
	}
	return result
}

// together has the workers make total calls between them.
func together(workers []func(), total int) func() {
	return func() {
		var taken atomic.Int64
		var all sync.WaitGroup
		for _, work := range workers {
			all.Go(func() {
				for taken.Add(1) <= int64(total) {
					work()
				}
			})
		}
		all.Wait()
	}
}

// report shows a benchmark's own figures in place of the time of the whole.
func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range figures {
		b.ReportMetric(value, unit)
	}
}
