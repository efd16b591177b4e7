package service

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/service/cluster"
	"github.com/agent-authority/authority/protocol"
)

const (
	// unfitAfter is how long a node may be JetStream's leader without serving,
	// as with a full disk, before it lets another try.
	unfitAfter = 12 * time.Second
	// shedEvery is how often a node that hears no leader sends its clients away.
	shedEvery = time.Second
	// handOverTime is how long a stopping leader waits to see the next one serve.
	handOverTime = 3 * time.Second
)

// serveTerms serves requests whenever the ledger writes the log.
func (n *node) serveTerms(ctx context.Context) {
	for ctx.Err() == nil {
		view := n.s.ledger.View()
		if view.Fault == nil {
			n.serveTerm(ctx, view)
		}
		wait.On(ctx, view.Replaced)
	}
}

// serveTerm returns when the term that view is of ends. If ctx ends first, the
// node is left serving until it resigns.
func (n *node) serveTerm(ctx context.Context, view *ledger.View) {
	s, term := n.s, view.Term
	if view.Policy.Own != nil { // a new cluster has no clients to wait for
		n.peers.Unsettle()
	}
	if _, err := s.lead(ctx, n.admit); err != nil {
		s.Logger.Warn("cannot take the lead", "error", err)
		return
	}
	n.serving.Store(true)
	n.peers.Announce()
	s.Logger.Info("leading the cluster", "node", n.member.Node)

	var duties sync.WaitGroup
	leading, stop := context.WithCancel(ctx)
	duties.Go(func() { s.doLeadersDuties(leading) })
	defer duties.Wait()
	defer stop()
	for ; view.Fault == nil && view.Term == term; view = s.ledger.View() {
		if !wait.On(ctx, view.Replaced) {
			return
		}
	}
	n.stopServing()
	s.Logger.Info("no longer leading the cluster", "node", n.member.Node, "why", view.Fault)
}

func (n *node) stopServing() (served bool) {
	n.s.bus.StopServing()
	served = n.serving.Swap(false)
	n.peers.Announce()
	return served
}

// resign hands the lead to another node, if this one has it, and tells the
// others that its clients are coming. It returns what made the node stop by itself.
func (n *node) resign() error {
	waits := n.Leads()
	n.leaving.Store(true)
	n.peers.Announce()
	n.s.bus.StepDown(n.s.journal.Stream())
	for began := time.Now(); waits && time.Since(began) < handOverTime; time.Sleep(10 * time.Millisecond) {
		nodes := n.peers.Nodes()
		waits = cluster.Leader(nodes) == 0 && slices.ContainsFunc(nodes, func(other admin.Node) bool { return other.Up })
	}
	if failure := n.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// attend does what every node must, leader or not, until ctx ends.
func (n *node) attend(ctx context.Context) {
	s := n.s
	fit, shed, greeted := time.Now(), time.Time{}, s.Ready == nil
	var revoked []protocol.Principal
	var up [cluster.Size]bool
	for beat := time.Tick(cluster.Beat); wait.On(ctx, beat); {
		n.peers.Announce()
		revoked = n.disconnect(revoked)
		if n.peers.Adrift() && time.Since(shed) >= shedEvery {
			shed = time.Now()
			s.bus.Shed()
		}
		if n.serving.Load() || !n.Leads() {
			fit = time.Now()
		} else if time.Since(fit) > unfitAfter {
			s.Logger.Warn("elected, but unable to serve: stepping down", "error", s.ledger.View().Fault)
			s.bus.StepDown(s.journal.Stream())
			fit = time.Now()
		}
		nodes, fault := n.health()
		for i, other := range nodes {
			if other.Up != up[i] && other.Node != n.member.Node {
				s.Logger.Info(map[bool]string{true: "hearing from a node", false: "not hearing from a node"}[other.Up], "node", other.Node, "address", other.Address)
			}
			up[i] = other.Up
		}
		if !greeted && fault == "" {
			greeted = true
			go s.Ready(Started{Status: s.ownStatus()})
		}
	}
}

// disconnect closes the connections of those that were revoked a beat ago, who
// have had time to hear their last replies, and returns those that are now.
func (n *node) disconnect(earlier []protocol.Principal) (revoked []protocol.Principal) {
	for _, name := range earlier {
		n.s.bus.Disconnect(name)
	}
	for name, p := range n.s.ledger.View().Principals {
		if p.Revoked {
			revoked = append(revoked, name)
		}
	}
	return revoked
}
