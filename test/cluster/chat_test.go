package cluster

import (
	"testing"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
	"github.com/agent-authority/authority/test/testchat"
)

func TestOnlyTheLeaderConnectsToSlack(t *testing.T) {
	slack, r := testchat.NewSlack(t), newRig(t)
	for _, node := range everyNode {
		r.Write(r.home(node).Settings(), slack.Settings("UME: operator"))
	}
	r.serve(policy)
	leader := r.until("Slack is connected", func(s admin.Status) bool { return len(s.Chat) == 1 && s.Chat[0].Operators == 1 }).Node
	asking := r.With("AUTHORITY_CREDS=" + r.agent).Asking(r.Bash("s", "git push"))
	id := slack.Ask("git push")
	open, before := slack.Sockets()
	if open != 1 {
		t.Fatalf("%d nodes are connected", open)
	}

	r.stop(leader)
	testbed.Eventually(t, "the next leader connects", func() bool { open, ever := slack.Sockets(); return open == 1 && ever > before })
	testbed.Eventually(t, "it posts the ask", func() bool { return len(slack.Messages("", "git push")) == 2 })
	slack.Click("UME", "allow", id, 0)
	want(t, asking.Decision(), protocol.UserApproved)
	slack.Await("", "allowed once, by operator")
}
