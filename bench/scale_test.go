package bench

import (
	"os"
	"strings"
	"testing"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

// BenchmarkThroughput counts stored decisions from 64 connections. The clients
// share the machine with the service, so it counts them twice: from clients that,
// like the baseline's, only send, and from package client, which reads the disk for
// each call.
func BenchmarkThroughput(b *testing.B) {
	const calls = 10000
	bed, baseline := serving(b), startBare(b)
	size := decisionSize(bed)
	var senders, full, storers []func()
	for range clients {
		senders, full = append(senders, sender(b, bed)), append(full, asker(bed, bed.Agent(), oneSession))
		storers = append(storers, baseline.storer(b, size))
	}
	ms := medians(5, together(senders, calls), together(full, calls), together(storers, calls))
	report(b, map[string]float64{
		"decisions/s": calls * 1000 / ms[0], "with-client/s": calls * 1000 / ms[1], "baseline/s": calls * 1000 / ms[2], "x-baseline": ms[2] / ms[0],
	})
}

// sender returns a function that sends a prepared intent under a fresh id.
func sender(b *testing.B, bed *testbed.Bed) func() {
	request := protocol.Request{Query: protocol.Query{Intent: bed.Bash("s", command)}}
	file, err := creds.Local(bed.Home, protocol.LocalAgent)
	if request.ID = "ID"; err == nil {
		request.Facts, err = facts.Gather(&request.Intent)
	}
	if err != nil {
		b.Fatal(err)
	}
	request.Facts.Sparse = true // no word of the command names a file
	nc, err := file.Connect(testbed.WaitLimit)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(nc.Close)
	before, after, _ := strings.Cut(testbed.JSON(b, request), `"ID"`)
	subject := file.Realm.Request(file.Name, protocol.VerbIntent)
	return func() {
		reply, err := nc.Request(subject, []byte(before+`"`+ulid.Make().String()+`"`+after), testbed.WaitLimit)
		if err != nil || !strings.Contains(string(reply.Data), "policy_allow") {
			b.Errorf("%v: %+v", err, reply)
		}
	}
}

// BenchmarkStart times a start on a log of a million events, all recent: from
// the snapshot, after a crash, and with a full replay.
func BenchmarkStart(b *testing.B) {
	bed := serving(b)
	together(askers(bed), 500_000)()
	bed.Server.Kill()
	start := func() float64 {
		defer bed.Stop()
		return timed(func() { bed.Serve() }).Seconds() * 1000
	}
	crashed, clean := start(), start()
	if err := os.Remove(bed.Home.Path("snapshot")); err != nil {
		b.Fatal(err)
	}
	full := start()
	report(b, map[string]float64{"start-ms": clean, "after-kill-ms": crashed, "full-replay-ms": full, "x-full": clean / full})
}
