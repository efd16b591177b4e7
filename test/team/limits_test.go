package team

import (
	"bufio"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
	"github.com/agent-authority/authority/test/testport"
)

const managed = `{
  "limits": {"window": "4h", "grant": "7d", "neverCover": ["changes-service", "drops-data"]},
  "effects": {"publishes": {"action": "ask", "approvers": ["dev1", "dev2"], "secondPerson": true}}
}`

func (r *rig) manage(text string) {
	r.T.Helper()
	r.Write(r.Home.Managed(), text)
	r.Run("policy", "reload")
}

func grants(b *testbed.Bed) []admin.Grant {
	b.T.Helper()
	return testbed.Parse[[]admin.Grant](b.T, b.Run("grants", "--json"))
}

// waiting has an agent on b send a command that waits, and returns its ask's id.
func (r *rig) waiting(b *testbed.Bed, command string) (*testbed.Process, string) {
	r.T.Helper()
	in := b.Bash("s", command)
	in.Wait = true
	asking := b.Asking(in)
	return asking, string(r.OpenAsks(1)[0].ID)
}

func limitsHold(r *rig) {
	const week = 7 * 24 * time.Hour
	r.dev1.Run("grant", "bash", "*", "--project")
	r.dev1.Run("yolo", "on", "--session", "night", "--also", "drops-data")
	r.manage(managed)
	says(r.T, r.dev1.Run("policy", "show"), "window lasts at most 4h", "allowed only by dev1 or dev2 (not the person")
	says(r.T, r.Run("log"), "grant lasts at most 7d")

	// What was made before is cut to size.
	old := grants(r.dev1)[0]
	equal(r.T, old.ExpiresAt.Sub(old.AddedAt), week)
	night := testbed.Parse[admin.Yolo](r.T, r.dev1.Run("yolo", "status", "--session", "night", "--json"))
	equal(r.T, night.ExpiresAt.Sub(night.ArmedAt), 4*time.Hour)
	equal(r.T, len(night.Also), 0)

	decides(r.dev1, "git push", protocol.SessionApproved)
	asking, id := r.waiting(r.dev1, "terraform destroy")
	equal(r.T, strings.Contains(r.dev1.Run("asks"), "suggests"), false)
	r.dev1.Run("approve", id)
	ends(r.dev1, asking, protocol.UserApproved)
	r.dev1.Run("revoke", string(old.ID))

	fails(r.dev1, "longest window that you may make is 4h", "yolo", "on", "5h", "--session", "night")
	fails(r.dev1, "is 4h", "run", "--yolo", "1d", "--", "true")
	fails(r.dev1, "longest grant that you may make is 7d", "grant", "bash", "make *", "--project", "--for", "8d")
	fails(r.dev1, "no window may cover drops-data", "yolo", "on", "1h", "--session", "night", "--also", "drops-data")
	fails(r.lead, "no grant may cover changes-service", "grant", "changes-service", "*", "--project")
	says(r.T, r.dev1.Try("yolo", "on", "--session", "night").Stderr, "lasts 4h, the longest")
	says(r.T, r.dev1.Try("grant", "bash", "make *", "--session", "night").Stderr, "lasts 7d, the longest")
	says(r.T, r.lead.Run("yolo", "on", "--session", "night"), "at `authority yolo off`")

	asking, id = r.waiting(r.dev1, "npm install left-pad")
	fails(r.dev1, "is 7d", "approve", id, "--for", "30d")
	says(r.T, r.dev1.Try("approve", id, "--scope", "project").Stderr, "lasts 7d, the longest")
	equal(r.T, ends(r.dev1, asking, protocol.UserApprovedForSession).GrantLimitMS, week.Milliseconds())

	own := r.dev1.Project + "/.authority/policy.json"
	r.dev1.Write(own, `{"yoloMode": true, "effects": {"*": "allow"}}`)
	fails(r.dev1, "may not", "policy", "trust", "--yes")
	asking, id = r.waiting(r.dev1, "terraform destroy")
	r.dev1.Run("deny", id)
	ends(r.dev1, asking, protocol.UserDenied)
	r.dev1.Write(own, `{}`)

	// A slip leaves the limits as they were, and a tighter one ends what is older than it.
	r.Write(r.Home.Managed(), `{"limits": {"windwo": "9h"}}`)
	fails(r.Bed, `did you mean "window"`, "policy", "reload")
	fails(r.dev1, "is 4h", "yolo", "on", "5h", "--session", "night")
	r.manage(`{"limits": {"window": "1ms", "grant": "1ms"}}`)
	equal(r.T, len(grants(r.dev1)), 0)
	says(r.T, r.dev1.Run("yolo", "status", "--session", "night"), "off for")
	says(r.T, r.lead.Run("yolo", "status", "--session", "night"), "on for")
	r.manage(managed)
}

func releaseTakesTwo(r *rig) {
	console := r.dev2.Start("authority", "attend", "--json")
	testbed.Eventually(r.T, "the console attaches", func() bool { return strings.Contains(console.Output().Stderr, "attached") })
	asking, id := r.waiting(r.dev1, "npm publish")
	says(r.T, console.Line(), id, `"waits_for":["dev2"]`)
	says(r.T, r.dev1.Run("asks"), "It waits for dev2")
	says(r.T, r.dev2.Run("asks"), "npm publish")
	fails(r.dev1, "waits for dev2", "approve", id)
	fails(r.lead, "waits for dev2", "approve", id)
	fails(r.dev2, "grant it nothing", "approve", id, "--pattern", "*")
	fails(r.dev2, "alone", "yolo", "on", "1m", "--session", "dev1/s")
	equal(r.T, strings.Contains(r.dev2.Run("sessions")+r.dev2.Run("log"), "dev1/"), false)
	r.dev2.Run("approve", id)
	ends(r.dev1, asking, protocol.UserApproved)
	says(r.T, asking.Output().Stderr, "waiting for the approval of dev2")
	says(r.T, r.dev1.Run("explain", id), "the approval of dev2", "by dev2-operator")
	console.Kill()

	// The host's own prompt gets no turn, and the asker's person may still say no.
	prompting := hook(r.dev1, "npm publish")
	r.dev1.Run("deny", string(r.OpenAsks(1)[0].ID))
	says(r.T, prompting.Wait().Stdout, `"deny"`)
	says(r.T, hook(r.ci, "npm publish").Wait().Stdout, `"deny"`, "approval of dev1 or dev2")
}

func TestApprovers(t *testing.T) {
	t.Parallel()
	r := newRig(t, `{"extends": "balanced"}`)
	r.lead, r.dev1, r.dev2 = member(r.Bed, "lead", "--lead"), member(r.Bed, "dev1"), member(r.Bed, "dev2")
	r.manage(`{
	  "effects": {"publishes": {"action": "ask", "secondPerson": true}},
	  "permission": {"bash": {
	    "make db *": {"action": "ask", "approvers": ["dev2", "lead", "dev9"]},
	    "make dns *": {"action": "ask", "approvers": ["dev2"]}
	  }}}`)
	says(t, r.Run("status"), `approver "dev9"`)

	// A lead is no second person to their own agent, and a developer is no lead.
	asking, id := r.waiting(r.lead, "npm publish")
	fails(r.lead, "waits for operator", "approve", id)
	fails(r.dev2, "no open ask", "deny", id)
	r.Run("approve", id)
	ends(r.lead, asking, protocol.UserApproved)

	asking, id = r.waiting(r.dev1, "make db && npm publish")
	fails(r.dev2, "no open ask", "approve", id)
	fails(r.Bed, "waits for lead", "approve", id)
	r.Stop()
	r.Serve("--listen", r.address)
	r.lead.Run("approve", id)
	ends(r.dev1, asking, protocol.UserApproved)

	says(t, decides(r.dev1, "make dns && npm publish", protocol.ConfirmationUnavailable).Reason, "nobody with a live key")
	says(t, decides(r.dev1, "make dns", protocol.ConfirmationUnavailable).Reason, "approval of dev2")
	r.dev1.Run("yolo", "on", "1h", "--session", "s", "--also", "publishes")
	says(t, hook(r.dev1, "npm publish").Wait().Stdout, `"deny"`, "approval of lead or operator")
	r.dev1.Run("yolo", "off", "--session", "s")

	asking, _ = r.waiting(r.dev1, "git push")
	r.manage(`{"effects": {"pushes": {"action": "ask", "approvers": ["dev2"]}}}`)
	says(t, ends(r.dev1, asking, protocol.Cancelled).Reason, "Try it again")
	r.Run("audit", "replay")
}

func TestAManagedFileThatWasNeverValidLeavesAsksToLeads(t *testing.T) {
	t.Parallel()
	r := newRig(t, `{"extends": "balanced"}`)
	r.dev1 = member(r.Bed, "dev1")
	equal(t, os.RemoveAll(r.Home.Managed()), nil)
	r.Run("policy", "reload")
	r.Write(r.Home.Managed(), `{"effects": {"publishes": {"action": "ask", "aprovers": ["lead"]}}}`)
	asking, id := r.waiting(r.dev1, "npm publish")
	fails(r.dev1, "waits for operator", "approve", id)
	r.Run("approve", id)
	ends(r.dev1, asking, protocol.UserApproved)
	r.Run("audit", "replay")
}

// inbox signs in to a person's `authority web`, and returns a way to post to it.
func inbox(b *testbed.Bed) func(path, body string) *bufio.Reader {
	b.T.Helper()
	web := b.Start("authority", "web", "--json", "--listen", testport.Keep(b.T))
	testbed.Eventually(b.T, "the link is printed", func() bool { return strings.Contains(web.Output().Stdout, "}") })
	link := testbed.Parse[struct{ URL string }](b.T, web.Output().Stdout).URL
	origin, _, _ := strings.Cut(link, "/sign-in")
	jar, _ := cookiejar.New(nil)
	browser, key := &http.Client{Jar: jar, Timeout: time.Minute}, ""
	post := func(path, body string) *bufio.Reader {
		b.T.Helper()
		request, _ := http.NewRequest(http.MethodPost, origin+path, strings.NewReader(body))
		request.Header = http.Header{"Origin": {origin}, "Authority-Key": {key}, "Content-Type": {"application/json"}}
		reply, err := browser.Do(request)
		equal(b.T, err, nil)
		b.T.Cleanup(func() { reply.Body.Close() })
		return bufio.NewReader(reply.Body)
	}
	signedIn, _ := post("/api/sign-in", `{"token":"`+link[strings.LastIndexAny(link, "#=")+1:]+`"}`).ReadString('\n')
	key = testbed.Parse[struct{ Key string }](b.T, signedIn).Key
	return post
}

// reaches reads lines until one holds want.
func reaches(t testing.TB, lines *bufio.Reader, want string) {
	t.Helper()
	for seen := ""; !strings.Contains(seen, want); {
		line, err := lines.ReadString('\n')
		if seen += line; err != nil {
			says(t, seen, want)
		}
	}
}

func TestTheOtherWaysIn(t *testing.T) {
	t.Parallel()
	r := newRig(t, `{"extends": "balanced", "authorizerChain": ["yes"]}`)
	r.dev1, r.dev2 = member(r.Bed, "dev1"), member(r.Bed, "dev2")
	r.Write(r.Home.Settings(), "notify.desktop.events: [ask-waiting]\nnotify.desktop.command: [sh, -c, 'cat >> "+r.Project+"/told']\n")
	r.manage(managed)

	r.dev1.Feed("", "agent-shim", "install", "claude").Wait()
	for words, want := range map[string]string{"on 5h": "is 4h", "on": "lasts 4h, the longest"} {
		says(t, r.dev1.Feed(testbed.JSON(t, map[string]string{
			"hook_event_name": "UserPromptExpansion", "command_name": "yolo", "command_args": words,
			"expansion_type": "slash_command", "command_source": "userSettings", "session_id": "night",
		}), "authority", "host", "slash").Wait().Stdout, want)
	}

	r.Run("creds", "add", "yes", "--role", "link", "-o", "yes.creds")
	link := r.With("AUTHORITY_CREDS=yes.creds").Start("authority", "link", "exec", "yes", "--", "echo", `{"verdict":"allow"}`)
	testbed.Eventually(t, "the link serves", func() bool { return strings.Contains(link.Output().String(), "serving") })

	post := inbox(r.dev2)
	reaches(t, post("/api/arm", `{"session":"s","for":"5h"}`), "is 4h")
	live := post("/api/live", "{}")
	asking, id := r.waiting(r.dev1, "npm publish")
	reaches(t, live, "It waits for dev2")
	testbed.Eventually(t, "the notification names dev2", func() bool {
		told, _ := os.ReadFile(r.Project + "/told")
		return strings.Contains(string(told), "Only dev2 can approve it")
	})
	reaches(t, post("/api/answer", `{"id":"`+id+`","answer":"allow"}`), "allowed once")
	ends(r.dev1, asking, protocol.UserApproved)
	says(t, r.Run("explain", id), "it said allow, but")
}
