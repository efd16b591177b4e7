package judge_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/config"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

func TestNothingCoversABarredEffect(t *testing.T) {
	var all ruleset.Lifts
	for _, surface := range append(ruleset.Surfaces(), "changes-service", "reaches", "unknown") {
		all.Grants = append(all.Grants, granting(ruleset.Grant{ID: string(surface), Surface: surface, Pattern: "*"})...)
	}
	wide := ruleset.Lifts{Yolo: true, Also: protocol.EffectKinds()}
	for _, policy := range []string{`{"extends": "balanced"}`, `{"permission": {"*": "ask"}}`, `{"extends": "strict", "yoloMode": true}`} {
		w := withWork(t, scopes{"global": policy, "managed": `{"limits": {"neverCover": ["changes-service", "pushes"]}}`})
		for _, l := range []ruleset.Lifts{all, wide, armed} {
			for _, command := range []string{
				"terraform destroy", "git push", "ls && timeout 9 terraform destroy", "bash -c 'kubectl delete pod x'", "sudo terraform destroy",
				"eval 'terraform destroy'", "echo x | xargs terraform destroy", "ssh prod terraform destroy", "curl -X DELETE https://x.example/a", "rtk git push",
			} {
				v := w.examine(t, w.bash(command)).Verdict(l)
				if v.Action != protocol.Ask || slices.ContainsFunc(v.Asking, func(a protocol.Access) bool { return a.Grants != nil }) {
					t.Errorf("%s, yolo %v: %q: got %s, with %+v", policy, l.Yolo, command, v.Action, v.Asking)
				}
			}
			if v := w.examine(t, w.bash("npm install")).Verdict(l); v.Action != protocol.Allow {
				t.Errorf("%s: an install got %s: %s", policy, v.Action, v.Reason)
			}
		}
	}
}

func TestEveryRuleGivesItsApprovers(t *testing.T) {
	w := withWork(t, scopes{"global": `{"extends": "permissive", "yoloMode": true}`, "managed": `{
		"effects": {"publishes": {"action": "ask", "approvers": ["a"]}},
		"permission": {"bash": {"*make*": "ask", "make db *": {"action": "ask", "approvers": ["b"]}}}}`})
	for command, want := range map[string]string{
		"make test": "", "npm publish": "a", "eval 'npm publish'": "a", "make db": "b", "/usr/bin/make db": "b", "rtk make db": "b",
		"make db; npm publish; make db x": "b, who must also be a",
	} {
		if v := w.examine(t, w.bash(command)).Verdict(armed); v.Action != protocol.Ask || protocol.AllOf(v.Approvers) != want {
			t.Errorf("%q: got %s by %q, want %q", command, v.Action, protocol.AllOf(v.Approvers), want)
		}
	}
}

func TestAHiddenReleaseHasTheApproversOfARelease(t *testing.T) {
	starter, _ := config.Preset(config.DefaultPreset)
	w := withWork(t, scopes{"global": starter.Policy, "managed": strings.NewReplacer(
		`"publishes": "ask"`, `"publishes": {"action": "ask", "approvers": ["a"]}`,
		`"*gem push*": "ask"`, `"*gem push*": {"action": "ask", "approvers": ["b"]}, "*mytool*": "ask"`,
	).Replace(starter.Managed)})
	for hidden, want := range map[string]string{"npm publish": "a", "git push --force": "a", "gem push x": "b", "mytool": ""} {
		v := w.examine(t, w.bash(`awk 'BEGIN{system("`+hidden+`")}'`)).Verdict(armed)
		if v.Action != protocol.Ask || protocol.AllOf(v.Approvers) != want {
			t.Errorf("%q: got %s by %q, want %q", hidden, v.Action, protocol.AllOf(v.Approvers), want)
		}
	}
}
