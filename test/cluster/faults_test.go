package cluster

import (
	"syscall"
	"testing"
)

func TestKillTheLeader(t *testing.T) {
	t.Parallel()
	l := newRig(t).serve(policy).load()
	leader := l.whole()
	l.kill(leader)
	l.without(leader)
	l.progress()
	l.start(leader)
	l.whole()
	l.finish()
}

func TestKillAFollower(t *testing.T) {
	t.Parallel()
	l := newRig(t).serve(policy).load()
	follower := others(l.whole())[0]
	l.kill(follower)
	l.without(follower)
	l.progress()
	l.start(follower)
	l.whole()
	l.finish()
}

// The leader wakes believing that it still leads, with requests waiting that
// have long been sent again and answered.
func TestPauseTheLeaderPastAnElection(t *testing.T) {
	t.Parallel()
	l := newRig(t).serve(policy).load()
	leader := l.whole()
	l.running[leader].Freeze()
	l.without(leader)
	l.progress()
	l.running[leader].Signal(syscall.SIGCONT)
	l.whole()
	l.finish()
}

// The clients of the node that is cut off still reach it, and must leave it.
func TestPartitionTheLeaderAndThenAFollower(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	network := r.wire()
	l := r.serve(policy).load()
	for _, choose := range []func(leader int) int{func(leader int) int { return leader }, func(leader int) int { return others(leader)[0] }} {
		node := choose(l.whole())
		network.isolate(node)
		l.without(node)
		l.progress()
		network.isolate(0)
	}
	l.whole()
	l.finish()
}

// The leader is the one that is left, as it is the one that could do harm.
func TestLoseTwoNodesAndGetThemBack(t *testing.T) {
	t.Parallel()
	l := newRig(t).serve(policy).load()
	leader := l.whole()
	l.kill(others(leader)...)
	if result := l.machine(leader).Try("status"); result.Exit == 0 {
		t.Errorf("one node of three says that it serves: %v", result)
	}
	asked := l.With("AUTHORITY_CREDS=" + l.agent).Asking(l.Bash("alone", "ls -l"))
	want(t, asked.Decision(), "unreachable")
	l.start(others(leader)...)
	l.whole()
	l.finish()
}

func TestNoCallFailsWhileEachNodeIsStoppedInTurn(t *testing.T) {
	t.Parallel()
	l := newRig(t).serve(policy).load()
	leader := l.whole()
	for _, node := range append([]int{leader}, others(leader)...) {
		l.stop(node)
		l.progress()
		l.start(node)
		l.whole()
	}
	l.finish()
	if failed := l.failed.Load(); failed > 0 {
		t.Errorf("%d calls failed", failed)
	}
}
