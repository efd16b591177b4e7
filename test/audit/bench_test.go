package audit_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/audit/export"
	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/audit/replay"
	reports "github.com/agent-authority/authority/internal/audit/report"
	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/audit/verify"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/internal/service/bus"
	"github.com/agent-authority/authority/internal/service/keys"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

// eventsPerCommit is that of a busy authority; one fsync for each call would
// take the benchmark's setting up an hour.
const eventsPerCommit = 64

// BenchmarkAudit reads a dense log: all its calls fall within the time for which
// the service remembers a decision. The authority runs in a process of its own,
// so live-MB is the reader's. Run one size with
//
//	go test ./test/audit -run NONE -bench 'Audit/^100000$' -benchtime 1x
func BenchmarkAudit(b *testing.B) {
	for _, size := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) { benchmarkAudit(b, size) })
	}
}

func benchmarkAudit(b *testing.B, size int) {
	bed := testbed.New(b)
	file, ctx := bed.Dir+"/log.jsonl", b.Context()
	check(b, bed.Home.Make())
	server := must(bus.Start(bus.Options{Home: bed.Home, Realm: realm}))
	j := must(journal.Open(ctx, server.Log(), bed.Home, realm))
	must(j.Replay(ctx, nil))
	js := must(jetstream.New(server.Log()))
	stream := must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "bare"}))
	fill(b, must(keys.Ensure(bed.Home, realm)), file, size, func(commit []events.Verified) {
		var lines [][]byte
		for _, e := range commit {
			lines = append(lines, e.Line)
		}
		must(js.Publish(ctx, "bare", bytes.Join(lines, []byte("\n"))))
		check(b, j.Append(ctx, commit))
	})

	// The bare consumer is inside the server's process, which spares it the socket.
	bare := measure(b, "bare", size, 0, func() {
		messages := must(must(stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{})).Messages())
		defer messages.Stop()
		for read := 0; read < size; {
			for line := range bytes.SplitSeq(must(messages.Next()).Data(), []byte("\n")) {
				must(events.Decode(line))
				read++
			}
		}
	})
	check(b, j.Close())
	server.Close()

	// A start on a million events may take a busy machine longer than Bed.Serve waits.
	for serving := bed.Feed("", "authority", "serve"); serving.Output().Stdout == ""; time.Sleep(100 * time.Millisecond) {
		if serving.Ended() {
			b.Fatal(serving.Wait())
		}
	}
	for operator := bed.Admin(); must(operator.Status(ctx)).SealedThrough == 0; { // its events are old
		time.Sleep(100 * time.Millisecond)
	}
	live, exported := must(source.Service(ctx, bed.Admin())), must(source.File(file))
	defer exported.Close()
	measure(b, "verify", size, bare, func() { must(verify.Run(ctx, live, verify.Pins{})) })
	measure(b, "verify-file", size, bare, func() { must(verify.Run(ctx, exported, verify.Pins{})) })
	measure(b, "export", size, 0, func() { must(export.Lines(ctx, live, nil, io.Discard)) })
	measure(b, "replay", size, 0, func() {
		if got := must(replay.Check(ctx, live, logview.Filter{})); got.Agreed != got.Calls {
			b.Errorf("replay: %d of %d agree", got.Agreed, got.Calls)
		}
	})
	measure(b, "report", size, 0, func() { must(reports.Build(ctx, live, logview.Filter{})) })
}

// fill stores size events, and exports them to file: real calls and their
// decisions, again and again under new ids.
func fill(b *testing.B, k *keys.Keys, file string, size int, store func([]events.Verified)) {
	h := newHistory(b, `{"permission": {"*": "ask", "read": "allow", "path": {"*.env": "deny"}, "bash": {"git *": "allow", "npm *": "allow"}}}`)
	h.run("ls")
	setUp := len(h.log)
	h.run("git status", "npm test && git diff --stat", "read: src/a.go", "cat .env", "make -j4 | tee out.log")

	f := must(os.Create(file))
	defer f.Close()
	out := bufio.NewWriter(f)
	var head events.Head
	var commit []events.Verified
	var intent protocol.IntentID
	for i := range size {
		e := h.log[min(i, setUp+max(0, i-setUp)%(len(h.log)-setUp))]
		if e.Type == events.TypeIntentReceived {
			intent = protocol.IntentID(ulid.Make().String())
		}
		if e.Intent != "" {
			e.Intent = intent
		}
		// The last two are checkpoints, so that no call is left without its decision.
		if e.Type == events.TypeCheckpoint || i == size-1 || i == size-2 && e.Type == events.TypeIntentReceived {
			e.Subject, e.Data = events.Subject{Principal: protocol.Service}, events.Sign(k.Signing, realm, head, events.AtInterval)
		}
		sealed := must(events.Seal(head, e.ID, h.now.Add(time.Duration(i)*100*time.Microsecond), events.Draft{Subject: e.Subject, Data: e.Data}))
		fmt.Fprintf(out, "%s\n", sealed.Line)
		if commit, head = append(commit, sealed), sealed.Head(); len(commit) == eventsPerCommit || i == size-1 {
			store(commit)
			commit = nil
		}
	}
	fmt.Fprintf(out, "%s\n", source.Closing{Events: head.Seq, Hash: head.Hash}.Line())
	check(b, out.Flush())
}

// measure times a pass and returns its events a second. It also reports the
// most heap that a collection found live and, if bare is known, the pace beside that.
func measure(b *testing.B, name string, size int, bare float64, pass func()) (pace float64) {
	b.Run(name, func(b *testing.B) {
		runtime.GC()
		runtime.GC()
		var peak uint64
		var sampler sync.WaitGroup
		done := make(chan struct{})
		sampler.Go(func() {
			live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
			for tick := time.Tick(10 * time.Millisecond); ; {
				select {
				case <-done:
					return
				case <-tick:
					metrics.Read(live)
					peak = max(peak, live[0].Value.Uint64())
				}
			}
		})
		for b.Loop() {
			pass()
		}
		close(done)
		sampler.Wait()
		pace = float64(size*b.N) / b.Elapsed().Seconds()
		b.ReportMetric(pace, "events/s")
		b.ReportMetric(float64(peak)/1e6, "live-MB")
		if bare > 0 {
			b.ReportMetric(pace/bare, "of-bare")
		}
	})
	return pace
}
