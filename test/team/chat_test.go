package team

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
	"github.com/agent-authority/authority/test/testchat"
)

func statusSays(b *testbed.Bed, want string) {
	b.T.Helper()
	testbed.Eventually(b.T, "status says "+want, func() bool { return strings.Contains(b.Try("status").Stdout, want) })
}

// keepsSecret checks the log, the status and the service's own output.
func keepsSecret(b *testbed.Bed, secrets ...string) {
	b.T.Helper()
	told := b.Run("log", "--json") + b.Run("status", "--json") + b.Server.Output().Stderr
	for _, secret := range secrets {
		if strings.Contains(told, secret) {
			b.T.Fatalf("%s is in:\n%s", secret, told)
		}
	}
}

func answersFromSlack(r *rig) {
	before, err := os.ReadFile(r.Home.Settings())
	equal(r.T, err, nil)
	slack := testchat.NewSlack(r.T)
	r.Write(r.Home.Settings(), string(before)+slack.Settings("ULEAD: lead-operator", "UDEV1: dev1-operator", "UDEV2: dev2-operator"))
	statusSays(r.lead, "connected, for 3 operators")

	decides(r.ci, "git push origin pipeline", protocol.ConfirmationUnavailable)
	asking := r.dev1.Asking(r.dev1.Bash("s", "git push origin topic"))
	id := slack.Ask("git push origin topic")
	says(r.T, slack.Await("", "origin topic").Text, "It pushes", "From dev1")
	slack.Click("USTRANGER", "allow", id, 0)
	slack.Await("USTRANGER", "is not in chat.slack.users")
	slack.Click("UDEV2", "allow", id, 0)
	slack.Await("UDEV2", "Nothing was done")
	slack.Click("UDEV1", "allow", id, 0)
	ends(r.dev1, asking, protocol.UserApproved)
	equal(r.T, len(slack.Await("", "allowed once, by dev1-operator").Buttons), 0)
	says(r.T, r.lead.Run("explain", string(id)), "dev1-operator")
	equal(r.T, len(slack.Messages("", "")), 1)
	keepsSecret(r.Bed, testchat.AppToken, testchat.BotToken)

	r.Write(r.Home.Settings(), string(before))
	r.Run("policy", "reload")
	testbed.Eventually(r.T, "Slack has gone", func() bool { return strings.Contains(r.Run("status"), " 0 terminals") })
}

// withSlack returns one person's authority, once it is connected.
func withSlack(t *testing.T, settings string) (*testbed.Bed, *testchat.Slack) {
	t.Parallel()
	slack, b := testchat.NewSlack(t), testbed.Serving(t, teamPolicy)
	b.Write(b.Home.Settings(), settings+slack.Settings("UME: operator", "UOTHER: other"))
	b.Run("creds", "add", "other", "--role", "operator", "-o", b.Dir+"/other.creds")
	statusSays(b, "connected, for 2 operators")
	return b, slack
}

func TestSlackRepeatsReconnectsAndLimits(t *testing.T) {
	b, slack := withSlack(t, "")
	slack.Limit("chat.postMessage", 2)
	asking := b.Asking(b.Bash("s", "git push origin one"))
	id := slack.Ask("origin one")
	for i, reason := range []string{"refresh_requested", "warning", ""} {
		slack.Limit("apps.connections.open", i%2)
		slack.Disconnect(reason)
		testbed.Eventually(t, "it connects again", func() bool { open, ever := slack.Sockets(); return open == 1 && ever == i+2 })
	}
	slack.Limit("chat.update", 1)
	slack.Click("UME", "deny", id, 2)
	ends(b, asking, protocol.UserDenied)
	slack.Await("", "denied, by operator")
	equal(t, len(slack.Messages("UME", "")), 0)

	slack.Limit("chat.postEphemeral", 1)
	slack.Click("UOTHER", "allow", id, 0)
	slack.Await("UOTHER", "denied, by operator")
	equal(t, len(slack.Messages("", "")), 1)
}

func TestSlackMessageFollowsItsAsk(t *testing.T) {
	b, slack := withSlack(t, "")
	first, second := b.Asking(b.Bash("s", "git push origin one")), b.Asking(b.Bash("s", "git push origin two"))
	one, two := slack.Ask("origin one"), slack.Ask("origin two")
	testbed.Eventually(t, "both are noted", func() bool {
		noted, _ := os.ReadFile(b.Home.Path("slack-messages.json"))
		return strings.Count(string(noted), `"message"`) == 2
	})
	b.Stop()
	b.Serve()
	b.Run("deny", string(one))
	ends(b, first, protocol.UserDenied)
	says(t, slack.Await("", "denied, by operator").Text, "origin one")

	b.Run("creds", "revoke", "other")
	slack.Click("UOTHER", "allow", two, 0)
	slack.Await("UOTHER", "revoked")
	statusSays(b, "nobody can answer from slack as other")
	slack.Click("UME", "allow", two, 0)
	ends(b, second, protocol.UserApproved)
	equal(t, len(slack.Messages("", "")), 2)

	b.Write(b.Home.Settings(), "ask.timeout: 3s\n"+slack.Settings("UME: operator", "UOTHER: other"))
	decides(b, "git push origin three", protocol.TimedOut)
	says(t, slack.Await("", "timed out").Text, "origin three")

	// An erasure reaches the note of a message that can no longer be closed.
	b.Write(b.Home.Settings(), slack.Settings("UME: operator"))
	noted := func() bool {
		text, _ := os.ReadFile(b.Home.Path("slack-messages.json"))
		return strings.Contains(string(text), "origin four")
	}
	b.Asking(b.Bash("s", "git push origin four"))
	four := slack.Ask("origin four")
	testbed.Eventually(t, "it is noted", noted)
	b.Stop()
	b.Write(b.Home.Settings(), "ask.timeout: 1m\n")
	b.Serve()
	b.Run("audit", "erase", string(four), "--yes")
	equal(t, noted(), false)
}

func TestAsksDoNotWaitForABrokenSlack(t *testing.T) {
	b, slack := withSlack(t, "")
	slack.Refuse("chat.postMessage", "not_in_channel")
	decides(b, "git push", protocol.ConfirmationUnavailable)
	statusSays(b, "slack did not take a message: not_in_channel")

	slack.Refuse("chat.postMessage", "")
	asking := b.Asking(b.Bash("s", "git push origin one"))
	slack.Ask("origin one")
	slack.Limit("chat.postMessage", 600)
	decides(b, "git push", protocol.ConfirmationUnavailable)

	slack.Refuse("apps.connections.open", "invalid_auth")
	slack.Disconnect("link_disabled")
	ends(b, asking, protocol.ConfirmationUnavailable)
	says(t, b.Run("status"), "NOT connected", "check chat.slack.app_token")
	decides(b, "git push", protocol.ConfirmationUnavailable)
	keepsSecret(b, testchat.AppToken, testchat.BotToken)
}

func TestSlackGetsTheMaskedCallAsText(t *testing.T) {
	b, slack := withSlack(t, "web.public_url: https://inbox.example\n")
	b.Asking(b.Bash("s", "DB_PASSWORD=hunter2hunter2 git push origin '<!channel> <https://x.example|docs> ``` \u202e'"))
	m := slack.Await("", "git push")
	says(t, m.Text, "DB_PASSWORD=REDACTED-", "<!channel> <https://x.example|docs> ``` \\u{202e}", "hidden characters")
	equal(t, strings.Contains(m.Text, "hunter2"), false)
	equal(t, m.Summary, "An agent is waiting for you")
	equal(t, m.Buttons["allow"], m.Buttons["deny"])

	outside := b.Bash("s", "ls unconfined")
	outside.Unsandboxed = true
	b.Asking(outside)
	says(t, slack.Await("", "ls unconfined").Text, "It leaves the sandbox")

	write := b.Bash("s", "")
	write.Tool, write.Input = "write", protocol.TextInput("path", "/opt/written")
	write.Input.SetText("content", "text")
	for text, call := range map[string]protocol.Intent{
		"origin long":   b.Bash("s", "git push origin long "+strings.Repeat("é", 2000)),
		"origin tall":   b.Bash("s", "git push origin tall"+strings.Repeat("\ntrue", 50)),
		"origin fed":    b.Bash("s", "git push origin fed; cat > notes <<END\ntext\nEND"),
		"origin masked": b.Bash("s", "git push origin masked; TOKEN=build42build rm -r build42build"),
		"origin named":  b.Bash("s", "TOKEN=production; kubectl delete ns $TOKEN; git push origin named"),
		"origin twice":  b.Bash("s", "git push origin twice; TOKEN=production7 kubectl delete ns production7"),
		"origin code":   b.Bash("s", `git push origin code; python3 -c 'exec(dict(password="import shutil").popitem()[1])'`),
		"/opt/written":  write,
	} {
		asking := b.Asking(call)
		m, id := slack.Await("", text), slack.Ask(text)
		equal(t, m.Buttons["allow"], "")
		says(t, m.Buttons["inbox"], "https://inbox.example/#ask="+string(id))
		slack.Click("UME", "allow", id, 0)
		told := len(slack.Messages("", "denied, by operator")) + 1
		testbed.Eventually(t, "the click is refused", func() bool { return len(slack.Messages("UME", "cannot be allowed here")) == told })
		slack.Click("UME", "deny", id, 0)
		ends(b, asking, protocol.UserDenied)
		testbed.Eventually(t, "the message is updated", func() bool { return len(slack.Messages("", "denied, by operator")) == told })
	}
}

func TestNtfyTokenIsGoodForOneAsk(t *testing.T) {
	t.Parallel()
	const access = "tk_madeupforatest"
	ntfy, b := testchat.NewNtfy(t, access), testbed.Serving(t, teamPolicy)
	b.Write(b.Home.Settings(), "chat.ntfy.server: "+ntfy.URL+"\n")
	statusSays(b, "403 Forbidden; check the access token")
	b.Write(b.Home.Path("keys", "ntfy-token"), access+"\n")
	statusSays(b, "connected, for 1 operator")
	for _, file := range []string{"ntfy-topic", "ntfy-token"} {
		decides(b, "cat "+b.Home.Path("keys", file), protocol.GuardDenied)
		read := b.Bash("s", "")
		read.Tool, read.Input = "read", protocol.TextInput("path", b.Home.Path("keys", file))
		ends(b, b.Asking(read), protocol.GuardDenied)
	}

	first := b.Asking(b.Bash("s", "git push origin one"))
	one := ntfy.Await("origin one", 1)
	allow := one.Button("Allow once")
	equal(t, strings.Contains(allow.URL, allow.Body), false)
	ntfy.Tap(testchat.Action{Method: http.MethodGet, URL: allow.URL})
	ntfy.Tap(testchat.Action{Method: http.MethodPost, URL: allow.URL, Body: string(b.OpenAsks(1)[0].ID)})
	ntfy.Tap(one.Button("Deny"))
	ends(b, first, protocol.UserDenied)

	// The same call again: only its own token allows it, though tapped while the service was away.
	second := b.Asking(b.Bash("s", "git push origin one"))
	two := ntfy.Await("origin one", 2)
	ntfy.Tap(one.Button("Deny"))
	ntfy.CloseClientConnections()
	ntfy.Tap(two.Button("Allow once"))
	ends(b, second, protocol.UserApproved)

	third := b.Asking(b.Bash("s", "git push origin long "+strings.Repeat("x", 600)))
	long := ntfy.Await("origin long", 1)
	equal(t, len(long.Actions), 1)
	says(t, long.Message, "cannot be allowed here", "authority asks")
	ntfy.Tap(allow)
	ntfy.Tap(long.Button("Deny"))
	ends(b, third, protocol.UserDenied)
	keepsSecret(b, access, one.Topic, allow.Body, two.Button("Allow once").Body)

	// A restart ends every token, and sends the open asks again.
	fourth := b.Asking(b.Bash("s", "git push origin four"))
	old := ntfy.Await("origin four", 1)
	b.Stop()
	b.Serve()
	fresh := ntfy.Await("origin four", 2)
	ntfy.Tap(old.Button("Allow once"))
	ntfy.Tap(fresh.Button("Deny"))
	ends(b, fourth, protocol.UserDenied)
}
