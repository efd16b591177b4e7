package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/base/version"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/service/bus"
	"github.com/agent-authority/authority/internal/service/cluster"
	"github.com/agent-authority/authority/protocol"
)

// node is what a service has besides when it is one of a cluster's three. It is
// the ledger's way to the shared log.
type node struct {
	s      *service
	member *cluster.Member
	peers  *cluster.Peers
	// serving says that it takes requests, and leaving that it never will again.
	serving, leaving atomic.Bool
	// failure is what made it stop by itself.
	failure atomic.Pointer[error]
}

func (n *node) Leads() bool { return !n.leaving.Load() && n.s.bus.Leads(n.s.journal.Stream()) }

func (n *node) Confirm(ctx context.Context) error { return n.s.journal.Confirm(ctx) }

func (n *node) Follow(ctx context.Context, state *projection.State) (more, whole bool, err error) {
	more, err = n.s.journal.Follow(ctx, state.Apply)
	return more, err == nil || errors.Is(err, journal.ErrBehind), n.stopIfLasting(err)
}

func (n *node) load(ctx context.Context) (*projection.State, error) {
	if err := n.s.journal.Readable(ctx); err != nil { // before the snapshot is read in vain
		return nil, n.stopIfLasting(err)
	}
	state, err := n.s.load(ctx)
	return state, n.stopIfLasting(err)
}

// stopIfLasting ends the run at an error that would refuse a single server's
// start. The other nodes go on, and must not elect this one.
func (n *node) stopIfLasting(err error) error {
	if _, tooNew := errors.AsType[*projection.UnknownEventError](err); tooNew || journal.Lasting(err) {
		n.failure.CompareAndSwap(nil, &err)
		n.s.stop()
	}
	return err
}

// join starts to hear the other nodes, and the requests that need no leader.
func (n *node) join(ctx context.Context) error {
	n.s.Logger.Info("starting as a node of a cluster; the first start needs all three nodes, and later ones two",
		"node", n.member.Node, "address", n.member.Address())
	err := errors.Join(n.s.reloadPolicy(protocol.Service), n.s.bus.ServeVerb(admin.VerbStatus, n.explainSilence))
	for _, verb := range admin.NodeVerbs {
		err = errors.Join(err, n.s.bus.ServeVerb(admin.NodeVerb(verb, n.member.Node), func(r bus.Request) {
			r.Verb = verb + thisNode
			n.s.admit(ctx, r)
		}))
	}
	return err
}

// describe is what the node tells the others of itself.
func (n *node) describe() admin.Node {
	view := n.s.ledger.View()
	self := admin.Node{
		Up: !n.leaving.Load(), Leads: n.serving.Load() && view.Fault == nil, Head: view.Head.Seq, Version: version.String(),
		Current: view.Fault == nil || errors.Is(view.Fault, ledger.ErrFollowing), StartedAt: n.s.startedAt,
		StoreFormat: storeFormat, ErasedThrough: n.s.erasedThrough(),
	}
	if broken := context.Cause(n.s.bus.Writable()); broken != nil {
		self.Current, self.Fault = false, fmt.Sprintf("it cannot write its store (%v)", broken)
	} else if !self.Current {
		self.Fault = view.Fault.Error()
	}
	return self
}

// health says whether a client of this node is served, and if not, why.
func (n *node) health() (nodes []admin.Node, fault string) {
	nodes = n.peers.Nodes()
	if self := nodes[n.member.Node-1]; self.Current {
		return nodes, ""
	} else if cluster.Leader(nodes) != 0 {
		return nodes, strings.TrimSuffix("this node is catching up with the leader: "+self.Fault, ": ")
	}
	var states []string
	for _, other := range nodes {
		state := "does not answer"
		if other.Up {
			state = "is up"
		}
		states = append(states, fmt.Sprintf("node %d (%s) %s", other.Node, other.Address, state))
	}
	return nodes, fmt.Sprintf("the cluster has no leader. As node %d sees it, %s. A first start needs all three nodes, and after it any two will do",
		n.member.Node, strings.Join(states, ", "))
}

// explainSilence answers a request for the status that no leader will. The error
// has its sender try again, for an election may be under way.
func (n *node) explainSilence(r bus.Request) {
	if nodes, fault := n.health(); cluster.Leader(nodes) == 0 {
		n.s.reply(r.ReplyTo, nil, fail.Unavailable("%s", fault))
	}
}

// catchUp reports whether the node has read all that the cluster had stored when
// it was called, and so may refuse a key that it does not know.
func (n *node) catchUp() bool {
	if len(n.s.ledger.View().Principals) == 0 {
		return false
	}
	answers := n.peers.Survey()
	if len(answers) == 0 || cluster.Leader(append(answers, n.describe())) == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, other := range answers {
		if other.Head > 0 && n.s.awaitEvent(ctx, other.Head-1) < other.Head {
			return false
		}
	}
	return true
}

// thisNode ends one of admin.NodeVerbs at the node that it was addressed to. No
// client can send such a verb, as it is not one token of a subject.
const thisNode protocol.Verb = ".this-node"

// ownReplyTime is how long a node has to answer a request that is addressed to it.
const ownReplyTime = 3 * time.Second

// admit takes the requests that reach the leader.
func (n *node) admit(ctx context.Context, r bus.Request) {
	verb, number, addressed := admin.AddressedNode(r.Verb)
	if !addressed {
		n.s.admit(ctx, r)
		return
	}
	if slices.ContainsFunc(n.peers.Nodes(), func(other admin.Node) bool {
		return verb == admin.VerbRestart && other.Node == number && other.Up && other.StartedAt.IsZero()
	}) {
		n.s.reply(r.ReplyTo, nil, fail.Invalid("node %d is an older release, which knows no request %q", number, verb))
		return
	}
	// The node that is addressed answers for itself. If it seems to be down, it may
	// only have stalled, or have just obeyed, so the first reply has the sender try
	// again and only the second is final. Nothing limits the number of timers, so
	// only a sender who may stop a node gets one.
	replyTo := r.ReplyTo
	n.replyIfMissed(number, replyTo, protocol.CodeUnavailable)
	if audienceOf(n.s.known()[r.Principal]) == fullOperators {
		time.AfterFunc(ownReplyTime, func() { n.replyIfMissed(number, replyTo, protocol.CodeNotFound) })
	}
}

func (n *node) replyIfMissed(number int, replyTo string, code protocol.ErrorCode) {
	if number < 1 || number > cluster.Size || !n.peers.Nodes()[number-1].Up {
		n.s.reply(replyTo, nil, fail.With(code, "node %d is not running, or the leader cannot reach it", number))
	}
}

// confirm fails unless the state is current, on a node that may have been deposed
// without knowing it. A single server's always is.
func (s *service) confirm(by protocol.Principal) error {
	if s.node == nil {
		return nil
	}
	return s.ledger.Do(ledger.Step{By: by})
}
