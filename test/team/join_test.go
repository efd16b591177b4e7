package team

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
	"github.com/agent-authority/authority/test/testport"
)

const spent = "has been used, or has expired or been revoked"

func TestOfManyWithOneCodeOneJoins(t *testing.T) {
	t.Parallel()
	r := newRig(t, teamPolicy)
	code := invite(r.Bed, "dev1")
	joining := map[*testbed.Bed]*testbed.Process{}
	for range 5 {
		b := machine(t)
		joining[b] = b.Feed("", "authority", "join", code)
	}
	joined := 0
	for b, p := range joining {
		if result := p.Wait(); result.Exit == 0 {
			joined++
			decides(b, "git status", protocol.PolicyAllow)
		} else {
			says(t, result.Stderr, spent)
			equal(t, b.Home.Joined(), false)
		}
	}
	equal(t, joined, 1)
	fails(machine(t), spent, "join", code)
}

func TestAJoinThatWasCutOffIsRunAgain(t *testing.T) {
	t.Parallel()
	r, b := newRig(t, teamPolicy), machine(t)
	code := invite(r.Bed, "dev1")
	r.Stop()
	fails(b, "may be run again", "join", code)
	r.Serve("--listen", r.address)
	b.Run("join", code)

	// This is what a lost reply leaves: registered keys that are still a draft.
	invitation, err := creds.ReadCode(code)
	equal(t, err, nil)
	equal(t, os.Rename(b.Home.Team(), b.Home.Path("keys", "joining-"+string(invitation.Name))), nil)
	b.Run("join", code)
	decides(b, "git status", protocol.PolicyAllow)
}

func TestACodeEnds(t *testing.T) {
	t.Parallel()
	r, b := newRig(t, teamPolicy), machine(t)
	brief := invite(r.Bed, "brief", "--expires", "200ms")
	testbed.Eventually(t, "the code has expired", func() bool { return !strings.Contains(r.Run("creds", "list"), "brief") })
	revoked := invite(r.Bed, "revoked")
	r.Run("creds", "revoke", "revoked")
	replaced, last := invite(r.Bed, "dev1"), invite(r.Bed, "dev1")
	for _, code := range []string{brief, revoked, replaced} {
		fails(b, spent, "join", code)
	}
	b.Feed("> authority join "+last[:50]+"\r\n> "+last[50:]+"\n", "authority", "join").Wait()
	decides(b, "git status", protocol.PolicyAllow)
	fails(b, "joined a team already", "join", invite(r.Bed, "revoked"))
}

func TestACodeOnlyJoinsAndOnlyItsOwnAuthority(t *testing.T) {
	t.Parallel()
	r := newRig(t, teamPolicy)
	code := invite(r.Bed, "dev1", "--lead")
	invitation, err := creds.ReadCode(code)
	equal(t, err, nil)
	ctx := context.Background()
	c, err := admin.Dial(ctx, func() (creds.File, error) { return invitation.File, nil })
	equal(t, err, nil)
	defer c.Close()
	_, statusErr := c.Status(ctx)
	_, listErr := c.Principals(ctx)
	for _, err := range []error{statusErr, listErr, c.Leave(ctx)} {
		says(t, fmt.Sprint(err), "may not send")
	}

	for _, command := range []string{"authority join " + code, "echo " + code, "authority join " + code[:12] + " " + code[12:]} {
		r.Ask(r.Bash("s", command))
	}
	if log := r.Run("log", "--json") + r.Server.Output().Stderr; strings.Contains(log, code[12:34]) || strings.Contains(log, invitation.Seed) {
		t.Fatalf("the code's secret is in:\n%s", log)
	}

	r.Stop()
	testbed.Serving(t, "{}", "--listen", r.address)
	fails(machine(t), "certificate", "join", code)
}

func TestWhomInviteRefuses(t *testing.T) {
	t.Parallel()
	fails(testbed.Serving(t, "{}"), "listen: 0.0.0.0:4222", "invite", "dev1")
	r := newRig(t, teamPolicy)
	r.Run("creds", "add", "old-operator", "--role", "auditor", "-o", "old.creds")
	code := invite(r.Bed, "dev1")
	for _, name := range []string{"local", "Authority", "old", "DEV1", "dev1-operator"} {
		fails(r.Bed, "is taken", "invite", name)
	}
	fails(r.Bed, "is taken", "creds", "add", "dev1-operator", "--role", "operator", "-o", "x.creds")
	fails(r.Bed, "1 to 55 letters", "invite", "a.b")
	fails(r.Bed, "serves other machines", "join", code)

	b := machine(t)
	b.Run("join", code)
	fails(r.Bed, "has joined already", "invite", "dev1", "--again")
	b.Run("leave")
	b.Run("join", invite(r.Bed, "dev1"))
	r.Run("creds", "revoke", "dev1")
	fails(r.Bed, "--again", "invite", "dev1")

	// The keys from before stay dead.
	old, err := os.ReadFile(creds.TeamPath(b.Home.Team(), protocol.RoleAgent))
	equal(t, err, nil)
	b.Run("join", invite(r.Bed, "dev1", "--again"))
	decides(b, "git status", protocol.PolicyAllow)
	decides(b.With("AUTHORITY_CREDS="+string(old)), "git status", protocol.Unreachable)
}

func TestAJoinedMachineFailsClosed(t *testing.T) {
	t.Parallel()
	r := newRig(t, teamPolicy)
	b := member(r.Bed, "dev1")
	fails(b, "has joined a team", "serve")
	fails(b, "may not", "restart")
	r.Stop()
	const down = "the team's authority does not answer"
	running := []*testbed.Process{hook(b, "git status")}
	for _, line := range []string{"doctor", "asks", "log", "restart", "run -- true", "policy check ls", "audit verify"} {
		running = append(running, b.Feed("", "authority", strings.Fields(line)...))
	}
	for i, p := range running {
		result := p.Wait()
		says(t, result.Stdout+result.Stderr, down)
		equal(t, result.Exit != 0 || i == 0 && strings.Contains(result.Stdout, `"deny"`), true)
	}
	b.Run("host", "start")
	equal(t, os.Remove(creds.TeamPath(b.Home.Team(), protocol.RoleAgent)), nil)
	says(t, hook(b, "git status").Wait().Stdout, `"deny"`, "authority leave")
	says(t, b.Try("leave").Stderr, "could not be told")
	equal(t, b.Home.Joined(), false)
	servedNothing(b)
}

func TestAPrivateAuthorityIsKeptForLeaving(t *testing.T) {
	t.Parallel()
	r, b := newRig(t, teamPolicy), machine(t)
	b.Write(b.Home.Policy(), `{"permission": {"*": "allow"}, "yoloMode": true}`)
	b.Serve()
	private := decides(b, "make deploy", protocol.PolicyAllow)

	b.Run("join", invite(r.Bed, "dev1"))
	equal(t, b.Server.Wait().Exit, 0)
	decides(b, "make deploy", protocol.PolicyDeny)
	decides(b, "git push", protocol.ConfirmationUnavailable)

	// A variable wins over the team's keys.
	r.Run("creds", "add", "build", "--role", "agent", "-o", r.Dir+"/build.creds")
	says(t, b.With("AUTHORITY_CREDS="+r.Dir+"/build.creds").Run("status"), "build (agent)")

	b.Run("leave")
	says(t, hook(b, "make deploy").Wait().Stdout, `"allow"`)
	b.Run("explain", string(private.ID))
	b.Run("audit", "verify")
}

func TestAnOwnFileChangesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	r := newRig(t, `{"permission": {"*": "ask", "bash": "allow", "mcp": {"a:*": "ask", "a:list": "allow"}}}`)
	b := member(r.Bed, "dev1")
	b.Write(b.Home.Policy(), `{"permission": {"bash": {"make *": "deny"}, "mcp": {"a:*": "deny"}}}`)
	b.Write(b.Project+"/.authority/policy.json", `{"permission": {"bash": {"make *": "allow", "*": "allow"}}}`)
	decides(b, "ls", protocol.PolicyAllow)
	decides(b, "make x", protocol.PolicyDeny)
	says(t, b.Run("policy", "check", "--tool", "mcp", "a:list"), "deny\n")
	r.Project = b.Project
	r.Run("policy", "trust", "--principal", "dev1", "--yes")
	decides(b, "make x", protocol.PolicyDeny)

	// As an editor saves it, the file is cut short or gone.
	b.Write(b.Home.Policy(), `{"permission": {`)
	decides(b, "make x", protocol.PolicyDeny)
	fails(b, "invalid", "doctor")
	equal(t, os.Remove(b.Home.Policy()), nil)
	decides(b, "make x", protocol.PolicyDeny)
	r.Run("audit", "replay")
}

func TestKeysLastWhileTheMachineIsInUse(t *testing.T) {
	t.Parallel()
	r := newRig(t, teamPolicy)
	const life = "--key-life=8s"
	working, attending, idle, copied := member(r.Bed, "working", life), member(r.Bed, "attending", life), member(r.Bed, "idle", life), member(r.Bed, "copied", life)
	r.Run("creds", "add", "phone", "--role", "operator", "--for", "working", "-o", "phone.creds")
	terminal := attending.Start("authority", "attend", "--json")
	agentAlone := machine(t).With("AUTHORITY_CREDS=" + creds.TeamPath(copied.Home.Team(), protocol.RoleAgent))

	end := principal(r.Bed, "copied").ExpiresAt.Add(time.Second)
	testbed.Eventually(t, "a whole life has passed", func() bool {
		hooks := []*testbed.Process{hook(agentAlone, "ls"), hook(working, "ls"), hook(working, "ls"), hook(working, "ls")}
		hooks[3].Kill()
		for _, p := range hooks[:3] {
			says(t, p.Wait().Stdout, `"allow"`)
		}
		return time.Now().After(end)
	})
	working.Run("asks")
	r.With("AUTHORITY_OPERATOR_CREDS=phone.creds").Run("asks")
	decides(attending, "ls", protocol.PolicyAllow)
	equal(t, terminal.Ended(), false)
	fails(copied, "lapsed", "asks")
	says(t, hook(idle, "ls").Wait().Stdout, `"deny"`, "lapsed")
	fails(idle, "lapsed", "doctor")
	servedNothing(idle)
	for _, e := range r.Events(events.TypePrincipalRenewed) {
		if name := e.Data.(events.PrincipalRenewed).Name; name == "copied-operator" || name == "idle" {
			t.Fatalf("%s was renewed by %s", name, e.Principal)
		}
	}

	idle.Run("join", invite(r.Bed, "idle"))
	decides(idle, "ls", protocol.PolicyAllow)
}

func TestJoiningACluster(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Run("cluster", "init", "-o", b.Dir+"/c", testport.KeepPair(t), testport.KeepPair(t), testport.KeepPair(t))
	var nodes []*testbed.Process
	for _, node := range []string{"1", "2", "3"} {
		nodes = append(nodes, b.With("AUTHORITY_HOME="+b.Dir+"/c/"+node).Feed("", "authority", "serve"))
	}
	b = b.With("AUTHORITY_OPERATOR_CREDS=" + b.Dir + "/c/operator.creds")
	b.Write(b.Home.Policy(), teamPolicy)
	testbed.Eventually(t, "the cluster takes its policy", func() bool { return b.Try("policy", "reload").Exit == 0 })
	lead := member(b, "lead", "--lead")
	fails(lead, "nothing was sent", "policy", "reload")
	code, dev := invite(lead, "dev1"), machine(t)
	nodes[0].Kill()
	dev.Run("join", code)
	decides(dev, "make deploy", protocol.PolicyDeny)
	equal(t, check(dev, "make deploy").Action, protocol.Deny)
	fails(machine(t), spent, "join", code)
	lead.Run("creds", "revoke", "dev1")
	decides(dev, "ls", protocol.Unreachable)
}
