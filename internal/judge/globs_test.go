package judge_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/conformance"
)

// packages lays out n links to one folder of ten files, of which one is denied.
func packages(t *testing.T, n int, name string) world {
	t.Helper()
	disk := conformance.Disk{Files: []string{"{CWD}/.env", "{CWD}/store/z.pem"}, Symlinks: map[string]string{"{CWD}/vault": "deps"}}
	for i := range 9 {
		disk.Files = append(disk.Files, fmt.Sprint("{CWD}/store/f", i))
	}
	for i := range n {
		disk.Symlinks[fmt.Sprint("{CWD}/deps/", name, i)] = "../store"
	}
	return newWorld(t, global(`{"*": "allow", "path": {"*.pem": "deny", "*.env": "deny", "vault": "deny"}}`), disk)
}

func (w world) expectAPerson(t *testing.T, commands ...string) {
	t.Helper()
	lifts := ruleset.Lifts{Yolo: true, Grants: granting(ruleset.Grant{Surface: ruleset.Path, Pattern: "*"}, ruleset.Grant{Surface: ruleset.Bash, Pattern: "*"})}
	for _, command := range commands {
		c, f, err := w.Examine(w.policy, w.bash(command))
		if err != nil {
			t.Errorf("%.80q: %v", command, err)
			continue
		}
		if v := c.Verdict(lifts); v.Action != protocol.Ask || !v.PersonOnly || v.Pattern != "too-many-files" {
			t.Errorf("%.80q: got %s by %q, person only: %v", command, v.Action, v.Pattern, v.PersonOnly)
		}
		if sent, _ := json.Marshal(f); len(sent) > protocol.MaxRequestBytes-protocol.MaxCommandBytes {
			t.Errorf("%.80q: the facts are %d bytes", command, len(sent))
		}
		w.expectCalls(t, protocol.Ask, fmt.Sprintf(`bash {"command": %q}`, command))
	}
}

func TestAGlobPastALimit(t *testing.T) {
	t.Parallel()
	for limit, off := range map[string]world{"matches": packages(t, 1200, "p"), "bytes": packages(t, 600, strings.Repeat("p", 200))} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			for _, w := range []world{off, off.guarded()} {
				w.expect(t, protocol.Allow, "ls deps/*/* | head", "cd deps && du -s */* | grep a | wc -l")
				w.expect(t, protocol.Deny, "ls vault/*/*", "cat deps/*/* .en?", "cat deps/*1/*")
				w.expectAPerson(t, "cat deps/*/*", "ls deps/*/* | xargs cat", "head $(ls deps/*/*)", "./ls deps/*/*",
					"ls deps/*/*; head deps/*/*", "ls deps/*/../store/*", "for f in deps/*/*; do cat $f; done")
			}
		})
	}
}

func TestGlobsThatTakeALinePastALimit(t *testing.T) {
	t.Parallel()
	w := packages(t, 400, "p").guarded()
	w.expectAPerson(t, "cat"+strings.Repeat(" deps/*/f?", 9), "cp deps/*/f? "+strings.Repeat("long/", 10)+"../a; cat ../project/"+strings.Repeat("./", 150)+"deps/*/f?")
	w.expect(t, protocol.Deny, "cat"+strings.Repeat(" deps/*/f?", 9)+" .en?")
}
