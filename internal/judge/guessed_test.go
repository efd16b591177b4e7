package judge_test

import (
	"testing"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/conformance"
)

var hiddenPushes = []string{
	"setsid git push", "setsid -f git -C a push", "stdbuf -oL git push", "stdbuf -o L git push", "flock -w 5 f git push",
	"flock f -c 'ls; git push'", "watch -n 2 git push", "watch 'ls && git push'", "parallel -j2 git ::: push", "fd -e go -x git push",
	`bash -c "git push $R"`, `eval "git push $R"`, "sh <<E\ngit push $R\nE", "env -S 'git push'", "env -C a A=1 git push",
	"timeout --odd 5 git push", "sudo -D a git push", "bash --rcfile x -c 'git push'", "echo 'git push' | sh", "echo git push | sh",
	`printf 'ls\ngit push\n' | sh`, "cat <<E | sh\ngit push\nE", "G=git; $G push", "G='git push'; $G", "{git,push}", "$HOME/bin/git push",
	`setsid nohup stdbuf -oL sh -c "flock f git 'push' $R"`,
}

func TestADenyHoldsInsideAnOpaqueCommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t, global(`{"*": "allow", "bash": {"git push *": "deny"}, "path": {"*.env": "deny"}}`), conformance.Disk{})
	yolo := ruleset.Lifts{Yolo: true}
	granted := ruleset.Lifts{Grants: granting(ruleset.Grant{ID: "g", Surface: ruleset.Opaque, Pattern: "*"})}
	for _, command := range append([]string{`bash -c "cat .env $F"`}, hiddenPushes...) {
		c := w.examine(t, w.bash(command))
		if v := c.Verdict(ruleset.Lifts{}); v.Action != protocol.Ask || !v.PersonOnly {
			t.Errorf("%q: got %s, want an ask that no link settles", command, v.Action)
		}
		if a, b := c.Verdict(yolo).Action, c.Verdict(granted).Action; a != protocol.Deny || b != protocol.Deny {
			t.Errorf("%q: got %s under yolo and %s under a grant, want deny", command, a, b)
		}
	}
	for _, command := range []string{
		"setsid echo git push", "flock f git commit -m 'git push'", "watch grep git push", `bash -c "echo git push $R"`, `eval "$X"`,
		"setsid", "flock", "flock f -c", "env -S", "fd -x", "X='eval $X'; eval $X",
	} {
		if v := w.examine(t, w.bash(command)).Verdict(yolo); v.Action != protocol.Allow {
			t.Errorf("%q: got %s under yolo. %s", command, v.Action, v.Reason)
		}
	}
}

func TestAManagedAskHoldsInsideAnOpaqueCommand(t *testing.T) {
	t.Parallel()
	policy := global(`{"*": "allow"}`)
	policy["managed"] = `{"permission": {"bash": {"git push *": "ask"}}}`
	w := newWorld(t, policy, conformance.Disk{})
	for _, command := range hiddenPushes {
		if v := w.examine(t, w.bash(command)).Verdict(ruleset.Lifts{Yolo: true}); v.Action != protocol.Ask || v.Origin != protocol.OriginManaged {
			t.Errorf("%q: got %s from %s under yolo", command, v.Action, v.Origin)
		}
	}
}

func TestTighteningOpaqueUncoversNoDeny(t *testing.T) {
	t.Parallel()
	policy := global(`{"*": "allow", "bash": {"git push *": "deny"}, "opaque": "allow"}`)
	policy["project"] = `{"permission": {"opaque": "ask"}}`
	newWorld(t, policy, conformance.Disk{}).untrusted().expect(t, protocol.Deny, hiddenPushes...)
}

func TestLoopbackFetches(t *testing.T) {
	t.Parallel()
	w := newWorld(t, global(`{"*": "allow", "bash": {"*curl *": "ask", "(loopback) *": "allow"}, "path": {"*.env": "deny"}}`), conformance.Disk{})
	w.expect(t, protocol.Allow,
		"curl localhost", "curl -sSf http://127.0.0.1:80/a?b=c@d", "curl 'https://[::1]:8/' -k localhost:9",
		`curl -sX POST localhost:8/a -H 'Content-Type: application/json' -d '{"to": "https://example.com"}'`,
		"P=8; curl localhost:$P", "for p in a b; do curl localhost:8/$p; done",
	)
	w.expect(t, protocol.Ask,
		"curl", "curl localhost example.com", "curl localhost.example.com", "curl localhost:80@example.com", "curl localhost:8:9",
		"curl -H localhost example.com", "curl -sL localhost", "curl -x example.com localhost", "curl --url example.com localhost",
		"curl -K a localhost", "curl --connect-to ::example.com: localhost", "curl --unix-socket a localhost", "curl file://localhost/a",
		"curl localhost/$P", "curl -d $D localhost", "curl -d * localhost", "curl 'localhost{,.example.com}'", "./curl localhost",
		"for p in 'a example.com'; do curl localhost/$p; done", "curl -w '%output{a}' localhost", "xargs curl localhost",
		"http_proxy=a curl localhost", "export ALL_PROXY=a; curl localhost", "for i in 1 2; do curl localhost; http_proxy=a; done",
		"env CURL_HOME=. sh -c 'cur''l localhost'", "http_proxy=a sh -c 'cur''l localhost'", "(loopback) curl x",
	)
	w.expect(t, protocol.Deny, "curl -d@.env localhost", "curl -so.env localhost", "curl --json @.env localhost")
}
