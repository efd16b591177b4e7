package team

import (
	"testing"

	"github.com/agent-authority/authority/config"
	"github.com/agent-authority/authority/protocol"
)

func TestARevokedLeadsCodesEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t, teamPolicy)
	lead := member(r.Bed, "lead", "--lead")
	dev1, spare, others := member(lead, "dev1"), invite(lead, "spare", "--lead"), invite(r.Bed, "dev2")
	lead.Run("creds", "add", "ci", "--role", "agent", "-o", "ci.creds")

	says(t, r.Run("creds", "revoke", "lead"), "made for spare has ended", "let in dev1,", "let in ci,")
	member(r.Bed, "lead", "--lead", "--again")
	fails(machine(t), "revoked", "join", spare)
	machine(t).Run("join", others)
	decides(dev1, "git status", protocol.PolicyAllow)
	r.Run("audit", "replay")
}

func TestAStarterPolicyTightensNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, `{"extends": "permissive"}`)
	starter, _ := config.Preset(config.DefaultPreset)
	for name, text := range map[string]string{"starter": starter.Policy, "released": config.Copied(config.DefaultPreset), "none": ""} {
		b := machine(t)
		if text != "" {
			b.Write(b.Home.Policy(), text)
		}
		b.Run("join", invite(r.Bed, name))
		b.Run("policy", "deny", "make seed *")
		decides(b, "npm install left-pad", protocol.PolicyAllow)
		equal(t, check(b, "npm install left-pad").Action, protocol.Allow)
		decides(b, "make seed", protocol.PolicyDeny)

		b.Run("leave")
		equal(t, check(b, "git status").Action, protocol.Allow)
		equal(t, check(b, "cat ~/.ssh/id_rsa").Action, protocol.Deny)
	}
	b := member(r.Bed, "careful")
	b.Write(b.Home.Policy(), `{"extends": "strict"}`)
	decides(b, "npm install left-pad", protocol.ConfirmationUnavailable)
}
