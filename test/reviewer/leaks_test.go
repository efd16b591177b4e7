package reviewer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/conn/admin"
)

func TestASecretThatAPromptOrTheCallNamesIsMaskedInAllThatIsSent(t *testing.T) {
	r := newRig(t, "openai")
	const typedSecret, callsSecret = "hunter2xyzzy", "s3cretvalue99"
	typed(r.Bed, "s", "Use DB_PASSWORD="+typedSecret+" there. Yes, "+typedSecret)
	for i := range 5 { // it outlasts its prompt
		r.want("s", "frobnicate "+typedSecret, deferred, "")
		typed(r.Bed, "s", fmt.Sprint("Try ", typedSecret, " again, ", i))
	}
	subagents := r.Bash("s:a", "frobnicate "+typedSecret+" "+callsSecret)
	subagents.Parent = "s"
	r.Ask(subagents)
	if sent := fmt.Sprint(r.heard()); strings.Contains(sent, typedSecret) || !strings.Contains(sent, "frobnicate REDACTED-") {
		t.Errorf("the model was sent %s", sent)
	}
	r.want("s:a", "frobnicate --token "+callsSecret, deferred, "")
	if sent := r.heard()[len(r.heard())-1].data; strings.Contains(sent, callsSecret) {
		t.Errorf("the model was sent %s", sent)
	}
}

func TestWhatALinkPrintsStaysOutOfTheServicesLog(t *testing.T) {
	b := scripted(t, chained)
	b.Write(b.Home.Settings(), "links.script.command: [sh, -c, 'printf %s%s can ary >&2; exit 3']\n")
	awaitLink(b, admin.LinkRestarting, func(now admin.Link) bool { return now.Fault == "exit status 3: canary" })
	b.Write(b.Home.Settings(), "links.script.command: [sh, -c, 'printf %s%s can ary >&2; kill -9 $$']\n")
	awaitLink(b, admin.LinkRestarting, func(now admin.Link) bool { return now.Fault == "signal: killed" })
	b.Stop()
	wantNowhere(b, "canary")
}
