package decide_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/protocol"
)

// BenchmarkGrants times the loop's part of a call, all of whose commands ask but for
// a grant: beside no others, and as the oldest of 7,000.
func BenchmarkGrants(b *testing.B) {
	for _, spread := range []string{"alone", "project", "sessions"} {
		for _, commands := range []int{1, 200} {
			b.Run(fmt.Sprintf("%s/commands=%d", spread, commands), func(b *testing.B) {
				w := newWorld(b, 0)
				w.expect(w.bash("s", "ls"), protocol.PolicyAllow)
				var line []string
				for i := range 7000 {
					g := w.grant("s", fmt.Sprintf("tool%d run *", i), 0)
					switch {
					case i < commands:
						line = append(line, fmt.Sprintf("tool%d run --fast", i))
					case spread == "alone":
						continue
					case spread == "sessions":
						g.Session = protocol.SessionID(fmt.Sprint("s", i))
					}
					if spread == "project" {
						g.Scope = protocol.ScopeProject
					}
					w.must(g)
				}
				in := w.bash("s", strings.Join(line, "; "))
				call := decide.Intent{Call: w.examine(in)}
				for b.Loop() {
					if _, err := w.decider.Decide(w.state, call, w.now); err != nil {
						b.Fatal(err)
					}
				}
				w.expect(in, protocol.SessionApproved)
			})
		}
	}
}
