package cluster

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/keeping"
	"github.com/agent-authority/authority/test/testbed"
)

// BenchmarkFailoverKill times a kill -9 of the leader until a connected client's
// next durable write, on a cluster of authorities and on a bare JetStream one in
// turn. An election takes 4 to 9 seconds by chance, so give it many rounds:
// -benchtime 15x.
func BenchmarkFailoverKill(b *testing.B) {
	r, bare := newRig(b).serve(policy), newBare(b)
	agent := r.Client(r.agent)
	decide := func() bool { return agent.Ask(b.Context(), r.Bash("s", "ls -l")).Resolution == protocol.PolicyAllow }
	var ours, theirs []time.Duration
	for b.Loop() {
		leader := r.whole()
		ours = append(ours, outage(b, decide, r.running[leader]))
		r.start(leader)
		leader = bare.whole()
		theirs = append(theirs, outage(b, bare.write, bare.running[leader]))
		bare.start(leader)
	}
	b.Logf("authority: %v\njetstream: %v", ours, theirs)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours).Seconds(), "authority-s")
	b.ReportMetric(median(theirs).Seconds(), "jetstream-s")
	b.ReportMetric(median(ours).Seconds()/median(theirs).Seconds(), "ratio")
}

// outage writes first, so that both kinds of election start from a fresh timer.
func outage(b *testing.B, write func() bool, leader *testbed.Process) time.Duration {
	testbed.Eventually(b, "a write before the kill", write)
	began := time.Now()
	leader.Kill()
	testbed.Eventually(b, "a write after the kill", write)
	return time.Since(began).Round(time.Millisecond)
}

func median(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// BenchmarkFailoverPlannedStop stops the leader under load, and counts the calls
// that fail. It also times the slowest of one client's decisions during a stop.
func BenchmarkFailoverPlannedStop(b *testing.B) {
	l := newRig(b).serve(policy).load()
	agent := l.Client(l.agent)
	var slowest []time.Duration
	for b.Loop() {
		leader := l.whole()
		l.running[leader].Signal(os.Interrupt)
		var longest time.Duration
		for ended := false; !ended; {
			ended = l.running[leader].Ended()
			began := time.Now()
			l.decide(agent, l.intent("timed", "ls -l"), protocol.PolicyAllow)
			longest = max(longest, time.Since(began))
		}
		slowest = append(slowest, longest)
		l.progress()
		l.start(leader)
	}
	l.finish()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(l.calls.Load()), "calls")
	b.ReportMetric(float64(l.failed.Load()), "failed-calls")
	b.ReportMetric(median(slowest).Seconds(), "slowest-s")
}

// bareVariable makes the test binary a bare server: its number, its folder and
// the three addresses.
const bareVariable = "BARE_JETSTREAM"

func TestMain(m *testing.M) {
	keeping.ServeIfAsked()
	if spec := os.Getenv(bareVariable); spec != "" {
		if err := serveBare(strings.Split(spec, ",")); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(1)
	}
	m.Run()
}

func serveBare(spec []string) error {
	name, dir, addresses := spec[0], spec[1], spec[2:]
	node, _ := strconv.Atoi(name)
	host, port, _ := net.SplitHostPort(addresses[node-1])
	opts := &server.Options{ServerName: name, Host: host, JetStream: true, StoreDir: dir, SyncAlways: true}
	opts.Port, _ = strconv.Atoi(port)
	opts.Cluster = server.ClusterOpts{Name: "bare", Host: host, Port: opts.Port + 1}
	for _, address := range addresses {
		opts.Routes = append(opts.Routes, &url.URL{Scheme: "nats-route", Host: nextPort(address)})
	}
	s, err := server.NewServer(opts)
	if err == nil {
		s.Start()
		s.WaitForShutdown()
	}
	return err
}

// bare is three plain servers with one three-replica stream, synced as ours is.
type bare struct {
	b         *testing.B
	dir       string
	addresses []string
	running   map[int]*testbed.Process
	js        jetstream.JetStream
}

func newBare(b *testing.B) *bare {
	c := &bare{b: b, dir: b.TempDir(), addresses: freeAddresses(b, len(everyNode)), running: map[int]*testbed.Process{}}
	for _, node := range everyNode {
		c.start(node)
	}
	nc, err := nats.Connect(strings.Join(c.addresses, ","), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1),
		nats.ReconnectWait(100*time.Millisecond), nats.ReconnectBufSize(-1))
	check(b, err)
	b.Cleanup(nc.Close)
	c.js, err = jetstream.New(nc, jetstream.WithDefaultTimeout(time.Second))
	check(b, err)
	testbed.Eventually(b, "the bare stream is made", func() bool {
		_, err := c.js.CreateStream(context.Background(), jetstream.StreamConfig{Name: "BARE", Replicas: len(everyNode)})
		return err == nil
	})
	return c
}

func (c *bare) start(node int) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{fmt.Sprintf("%s=%d,%s/%d,%s", bareVariable, node, c.dir, node, strings.Join(c.addresses, ","))}
	c.running[node] = testbed.Start(c.b, cmd)
}

func (c *bare) write() bool {
	_, err := c.js.Publish(context.Background(), "BARE", []byte("event"), jetstream.WithRetryAttempts(0))
	return err == nil
}

// whole waits until both followers are current, and returns the leader.
func (c *bare) whole() (leader int) {
	testbed.Eventually(c.b, "the bare cluster is whole", func() bool {
		stream, err := c.js.Stream(context.Background(), "BARE")
		if err != nil {
			return false
		}
		group := stream.CachedInfo().Cluster
		leader, _ = strconv.Atoi(group.Leader)
		return leader != 0 && len(group.Replicas) == 2 && !slices.ContainsFunc(group.Replicas, func(p *jetstream.PeerInfo) bool { return !p.Current })
	})
	return leader
}
