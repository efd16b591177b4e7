package ruleset_test

import (
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

func TestAMistakenLimitIsInvalid(t *testing.T) {
	rule := func(text string) string { return `{"effects": {"publishes": ` + text + `}}` }
	for text, want := range map[string]string{
		`{"limit": {}}`:                                                           `did you mean "limits"`,
		`{"window": "4h"}`:                                                        `belongs inside "limits"`,
		`{"limits": "4h"}`:                                                        "must be an object",
		`{"limits": {}, "Limits": {}}`:                                            "given again",
		`{"limits": {"grant": "1h", "grant": "9d"}}`:                              "given again",
		`{"limits": {"grants": "1h"}}`:                                            `did you mean "grant"`,
		`{"limits": {"window": 4}}`:                                               "a length of time",
		`{"limits": {"window": "0"}}`:                                             "not more than zero",
		`{"limits": {"window": null}}`:                                            "a length of time",
		`{"limits": {"neverCover": ["drop-data"]}}`:                               `did you mean "drops-data"`,
		`{"limits": {"neverCover": "drops-data"}}`:                                "must be",
		rule(`{"action": "ask", "approvers": []}`):                                "names nobody",
		rule(`{"action": "ask", "approvers": "lead"}`):                            "must be",
		rule(`{"action": "ask", "approvers": ["a, b"]}`):                          "no person's name",
		rule(`{"action": "ask", "aprovers": ["lead"]}`):                           "an action must be",
		rule(`{"action": "ask", "secondPerson": "yes"}`):                          "must be",
		rule(`{"action": "allow", "approvers": ["a"]}`):                           "only an ask",
		rule(`{"approvers": ["lead"]}`):                                           `needs "action"`,
		rule(`{"*": {"action": "ask", "approvers": ["a"], "secondPersn": true}}`): `did you mean "secondPerson"`,
	} {
		if f := ruleset.Parse(ruleset.Source{Scope: protocol.OriginManaged, Text: text}); f.Err == nil || !strings.Contains(f.Err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, f.Err, want)
		}
	}
}

func TestLimitsBelongInTheManagedFile(t *testing.T) {
	for _, src := range []ruleset.Source{
		{Scope: protocol.OriginGlobal, Text: `{"limits": {"window": "4h"}}`},
		{Scope: protocol.OriginProject, Text: `{"permission": {"bash": {"x": {"action": "ask", "secondPerson": true}}}}`},
		{Scope: protocol.OriginPersonal, Text: `{"effects": {"pushes": {"action": "ask", "approvers": ["a"]}}}`},
		{Scope: protocol.OriginAgent, Agent: "a", Text: "---\neffects:\n  pushes:\n    action: ask\n    approvers: lead\n---\n"},
	} {
		if f := ruleset.Parse(src); f.Err == nil || !strings.Contains(f.Err.Error(), "belongs in the authority's managed.json") {
			t.Errorf("%s: got %v", src.Text, f.Err)
		}
	}
}

func TestAPatternMayBeCalledApprovers(t *testing.T) {
	f := ruleset.Parse(ruleset.Source{Scope: protocol.OriginGlobal, Text: `{"permission": {"skill": {"action": "ask", "approvers": "deny"}}}`})
	if rules := f.Rules(); len(rules) != 2 || rules[1].Pattern != "approvers" || rules[1].Action != protocol.Deny {
		t.Errorf("got %+v, %v", rules, f.Err)
	}
}
