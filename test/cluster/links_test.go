package cluster

import (
	"os"
	"strings"
	"testing"

	"github.com/agent-authority/authority/protocol"
)

func TestALinkThatTheServiceRunsFollowsTheLeader(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Write(r.Dir+"/link.sh", `echo "$AUTHORITY_HOME" >> `+r.Dir+`/runs; echo '{"verdict":"allow"}'`)
	for _, node := range everyNode {
		r.Write(r.home(node).Settings(), "links.script.exec: [sh, "+r.Dir+"/link.sh]\n")
	}
	r.serve(`{"authorizerChain": ["script"], ` + rules + `}`)
	first := r.whole()
	want(t, r.ask("s", "git push"), protocol.LinkApproved)
	r.kill(first)
	want(t, r.ask("s", "git push"), protocol.LinkApproved)
	raw, _ := os.ReadFile(r.Dir + "/runs")
	if runs := strings.Fields(string(raw)); len(runs) != 2 || runs[0] != string(r.home(first)) || runs[1] == runs[0] {
		t.Errorf("want one run on each leader, got %q", runs)
	}
}
