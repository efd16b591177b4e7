package core

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

var token = "ghp" + "_" + strings.Repeat("Ab3x", 9)

func nowhere(t *testing.T, b *testbed.Bed, secrets ...string) {
	t.Helper()
	log := b.Run("log", "--json") // the files hold it packed
	b.Stop()
	stored := files(t, b.Home.Store())
	stored["the log"] = []byte(log)
	stored["snapshot"] = files(t, string(b.Home))[b.Home.Path("snapshot")]
	stored["the service's output"] = []byte(b.Server.Output().String())
	for path, content := range stored {
		for _, secret := range secrets {
			if at := bytes.Index(content, []byte(secret)); at >= 0 {
				t.Errorf("%s holds %s: …%q", path, secret, content[max(0, at-200):at+len(secret)])
			}
		}
	}
}

func TestSecretsAndContentsAreNowhereInTheStore(t *testing.T) {
	t.Parallel()
	const password, content = "correct-horse-battery", "the diary's first line"
	b := testbed.Serving(t, policy)
	for _, command := range []string{
		`curl -H "Authorization: Bearer ` + token + `" https://example.com`,
		`DB_PASSWORD=` + password + ` make migrate`,
		`sudo mysql --password ` + password + ` && touch denied`,
		`ls ` + strings.Repeat("a", 180) + ` ` + token + ` ../` + token + `/* ` + token + `/*`,
		"cat > notes <<'EOF'\n" + content + "\nEOF",
	} {
		b.Ask(b.Bash(protocol.SessionID("s-"+token), command))
	}
	write := protocol.Intent{Tool: "write", Input: protocol.TextInput("path", "a.txt")}
	for _, text := range []string{content, strings.Repeat(content+"\n", 20<<20/len(content))} {
		write.Input.SetText("content", text)
		want(t, b.Ask(write), protocol.Allow, protocol.PolicyAllow)
	}
	if first := b.Events(events.TypeIntentReceived)[0]; !first.Redacted {
		t.Errorf("not marked as redacted: %s", first.Line)
	}
	nowhere(t, b, token, token[:12], password, content)
}

func TestThePersonSeesTheSecretAndAGrantOfItOutlivesARestart(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, policy)
	in := b.Bash("s", "sudo deploy --token "+token)
	in.Wait = true
	asker := b.Asking(in)
	ask := b.OpenAsks(1)[0]
	if !strings.Contains(ask.Input.Text("command"), token) {
		t.Errorf("the person is shown %s", ask.Input["command"])
	}
	if _, err := b.Operator().Answer(context.Background(), protocol.Answer{ID: ask.ID, Choice: protocol.ChoiceSession, Reason: "with " + token}); err != nil {
		t.Fatal(err)
	}
	want(t, asker.Decision(), protocol.Allow, protocol.UserApprovedForSession)

	b.Server.Kill()
	b.Serve()
	want(t, b.Ask(b.Bash("s", "sudo deploy --token "+token)), protocol.Allow, protocol.SessionApproved)
	want(t, b.Ask(b.Bash("s", "sudo deploy --token "+token+"x")), protocol.Deny, protocol.ConfirmationUnavailable)
	nowhere(t, b, token)
}

func TestADenyRuleThatHoldsASecretStillDenies(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, `{"permission": {"*": "allow", "bash": {"* `+token+` *": "deny"}}}`)
	b.Server.Kill()
	b.Write(b.Home.Policy(), "{ broken") // so that the rule can come only from the log
	b.Serve()
	want(t, b.Ask(b.Bash("s", "echo "+token+" x")), protocol.Deny, protocol.PolicyDeny)
	nowhere(t, b, token)
}
