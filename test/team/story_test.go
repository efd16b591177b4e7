package team

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

// steps are the story, in order. Each starts with no open ask, and finds the team as
// those before it left it.
var steps = []struct {
	name string
	run  func(*rig)
}{
	{"everyone joins", everyoneJoins},
	{"the team's policy holds", teamPolicyHolds},
	{"a developer's own file only tightens", ownFileTightens},
	{"a CI job has its key in a variable", ciJobRuns},
	{"people's asks wait, and the pipeline's do not", onlyPeopleWait},
	{"windows and grants keep to the limits", limitsHold},
	{"a release takes a second person", releaseTakesTwo},
	{"asks are answered from Slack", answersFromSlack},
	{"one is revoked, and one leaves", peopleGo},
	{"the log verifies and replays", logHolds},
}

func TestTheStory(t *testing.T) {
	t.Parallel()
	r := newRig(t, teamPolicy)
	for _, step := range steps {
		t.Log(step.name)
		step.run(r)
	}
}

func everyoneJoins(r *rig) {
	r.lead = member(r.Bed, "lead", "--lead")
	line := strings.Fields(r.lead.Run("invite", "dev1"))
	equal(r.T, len(line), 3)
	r.dev1 = machine(r.T)
	says(r.T, r.dev1.Run(line[1:]...), "dev1-operator", "30d")
	r.dev2 = member(r.lead, "dev2")

	says(r.T, r.dev1.Run("status"), "dev1-operator (operator for dev1)", r.address)
	says(r.T, r.dev1.Run("doctor"), "as dev1, under the team's policy")
	fails(r.dev1, "may not", "invite", "dev3")
	fails(r.dev1, "may not", "creds", "set", "dev1", "--unattended", "wait")
	says(r.T, r.dev1.Try("run", "--", "agent-shim", "exec", "--", "true").Stderr, "dev1/run-", "1 call")

	// A bare name means a session of one's own, to a lead too.
	decides(r.lead, "git status", protocol.PolicyAllow)
	says(r.T, r.lead.Run("yolo", "on", "1m", "--session", "s"), "lead/s")
	r.lead.Run("yolo", "off", "--session", "s")
}

func check(b *testbed.Bed, command string) protocol.Ruling {
	b.T.Helper()
	return testbed.Parse[protocol.Ruling](b.T, b.Run("policy", "check", "--json", command))
}

func teamPolicyHolds(r *rig) {
	decides(r.dev1, "make deploy", protocol.PolicyDeny)
	says(r.T, hook(r.dev2, "make deploy").Wait().Stdout, `"deny"`, "make deploy")
	equal(r.T, check(r.dev1, "make deploy").Action, protocol.Deny)
	says(r.T, r.dev1.Run("policy", "show"), "make deploy *")
	r.dev1.Write(r.dev1.Project+"/cases.txt", "deny make deploy\nallow make seed\n")
	r.dev1.Run("policy", "test", "cases.txt")
	for _, command := range []string{"authority invite dev3", "authority join x", "authority leave", "cat ~/.authority/keys/team/operator.creds"} {
		decides(r.dev1, command, protocol.GuardDenied)
	}
}

func ownFileTightens(r *rig) {
	r.dev1.Run("policy", "deny", "make seed *")
	says(r.T, r.dev1.Run("policy", "allow", "make deploy *"), "has joined a team")
	says(r.T, r.dev1.Run("policy", "show"), "Your own rules")
	equal(r.T, decides(r.dev1, "make seed", protocol.PolicyDeny).Origin, protocol.OriginPersonal)
	equal(r.T, check(r.dev1, "make seed").Origin, protocol.OriginPersonal)
	decides(r.dev1, "make deploy", protocol.PolicyDeny)
	equal(r.T, check(r.dev1, "make deploy").Action, protocol.Deny)
	decides(r.dev1, "git status", protocol.PolicyAllow)
	decides(r.dev2, "make seed", protocol.PolicyAllow)
}

// ciJobRuns follows the recipe of docs/team.md.
func ciJobRuns(r *rig) {
	page, err := os.ReadFile("../../docs/team.md")
	equal(r.T, err, nil)
	recipe := func(b *testbed.Bed, line string) testbed.Result {
		r.T.Helper()
		says(r.T, string(page), line)
		words := strings.Fields(line)
		return b.Feed("", words[0], words[1:]...).Wait()
	}
	equal(r.T, recipe(r.lead, "authority creds add ci --role agent --unattended deny --expires 365d -o ci.creds").Exit, 0)
	key, err := os.ReadFile(r.lead.Project + "/ci.creds")
	equal(r.T, err, nil)

	// A fork's pull request is given an empty secret.
	says(r.T, string(page), `AUTHORITY_AUTOSTART: "false"`)
	r.ci = machine(r.T).With("AUTHORITY_AUTOSTART=false", "AUTHORITY_CREDS=")
	equal(r.T, recipe(r.ci, "authority status").Exit, 1)
	says(r.T, hook(r.ci, "git status").Wait().Stdout, `"deny"`)

	r.ci = r.ci.With("AUTHORITY_CREDS=" + base64.StdEncoding.EncodeToString(key) + "\n")
	equal(r.T, recipe(r.ci, "authority status").Exit, 0)
	equal(r.T, recipe(r.ci, "agent-shim install claude").Exit, 0)
	says(r.T, hook(r.ci, "make seed").Wait().Stdout, `"allow"`)
	says(r.T, hook(r.ci, "make deploy").Wait().Stdout, `"deny"`)
	equal(r.T, check(r.ci, "make deploy").Action, protocol.Deny)
	servedNothing(r.ci)
}

func onlyPeopleWait(r *rig) {
	waits := func(b, answering *testbed.Bed) {
		r.T.Helper()
		asking := b.Asking(b.Bash("s", "git push"))
		id := string(r.OpenAsks(1)[0].ID)
		fails(r.dev2, "", "approve", id)
		answering.Run("approve", id)
		ends(b, asking, protocol.UserApproved)
	}
	decides(r.dev1, "git push", protocol.ConfirmationUnavailable)
	r.lead.Run("creds", "set", "dev1", "--unattended", "wait")
	waits(r.dev1, r.dev1)
	decides(r.dev2, "git push", protocol.ConfirmationUnavailable)

	r.lead.Run("creds", "set", "dev1", "--unattended", "default")
	r.Write(r.Home.Settings(), "ask.unattended: wait\n")
	waits(r.dev1, r.lead)
	decides(r.ci, "git push", protocol.ConfirmationUnavailable)
}

func peopleGo(r *rig) {
	says(r.T, r.lead.Run("creds", "revoke", "dev1"), "dev1-operator")
	says(r.T, decides(r.dev1, "git status", protocol.Unreachable).Reason, "revoked", "authority join")
	fails(r.dev1, "revoked", "asks")

	r.dev2.Run("leave")
	r.Run("creds", "revoke", "lead")
	fails(r.lead, "revoked", "creds", "list")
	for _, name := range []protocol.Principal{"dev2", "dev2-operator", "lead", "lead-operator"} {
		equal(r.T, principal(r.Bed, name).Revoked, true)
	}
	for _, b := range []*testbed.Bed{r.lead, r.dev1, r.dev2} {
		servedNothing(b)
	}
}

func logHolds(r *rig) {
	r.Run("audit", "verify")
	r.Run("audit", "replay")
	says(r.T, r.Run("log", "--json"), `"scope":"personal"`, "principal.changed")
}

// servedNothing checks that no authority has ever been started on a machine.
func servedNothing(b *testbed.Bed) {
	b.T.Helper()
	for _, path := range []string{b.Home.Store(), b.Home.Path("serve.log")} {
		if _, err := os.Stat(path); err == nil {
			b.T.Fatalf("a private authority has left %s", path)
		}
	}
}
