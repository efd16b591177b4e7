package judge_test

import (
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/conformance"
)

const (
	plainlyDocs = `
		{"repo": "acme/docs"}
		{"n": 1, "r\u0065po": "acme\/docs", "body": "repo=acme/prod"}
		mcp {"tool": "s:t", "args": "{\"repo\": \"acme/docs\"}"}`
	maybeDocs = `
		{"Repo": "acme/docs"}
		{"repo": "acme/docs", "REPO": "acme/prod"}
		{"repo": "acme/prod", "re_po": "acme/docs"}
		{"repo": " ACME/docs"}
		{"repo": ["acme/prod", "acme/docs"]}
		{"repo": ["acme/docs"]}
		{"repo": "[\"acme/docs\"]"}
		{"repo": {"name": "acme/docs"}}
		{"repo": "acme/prod", "options": [{"repo": "acme/docs"}]}
		{"repo": {"$preview": "acme", "$size": 99999, "$sha256": "0"}}
		mcp {"tool": "s:t", "args": "{}", "arguments": {"repo": "acme/docs"}}
		mcp {"tool": "s:t(repo=acme/docs)", "arguments": {"repo": "acme/prod"}}`
	notDocs = `
		{"repo": "acme/prod"}
		{"repo": "acme/docs2"}
		{"repo": "acme/prod", "body": "acme/docs", "title": "repo=acme/docs)", "text": "{\"repo\": \"acme/docs\"}"}`
	noRepo = `
		{}
		{"repo": null}
		{"repo=acme/docs": 1}
		mcp {"server": "s", "tool": "t"}`
)

func TestADoubtfulArgumentGetsTheStricterAnswer(t *testing.T) {
	t.Parallel()
	const allow, ask, deny = protocol.Allow, protocol.Ask, protocol.Deny
	for policy, want := range map[string][4]protocol.Action{
		`"permission": {"mcp": {"s:t": "ask", "s:t(repo=acme/docs)": "allow"}}`:            {allow, ask, ask, ask},
		`"extends": "balanced", "permission": {"mcp": {"s:t(repo=acme/docs)": "allow"}}`:   {allow, ask, ask, ask},
		`"extends": "permissive", "permission": {"mcp": {"s:t(repo=acme/docs)": "ask"}}`:   {ask, ask, allow, allow},
		`"permission": {"mcp": {"s": "allow", "s:t(repo=acme/docs)": "deny"}}`:             {deny, deny, allow, allow},
		`"permission": {"mcp": {"s": "deny", "s:t(repo=acme/docs)": "ask"}}`:               {ask, deny, deny, deny},
		`"permission": {"*": "deny", "mcp": {"s:t(repo=acme/docs)": "ask"}}`:               {ask, deny, deny, deny},
		`"permission": {"mcp": {"s:t(repo=acme/docs)": "deny", "s": "allow"}}`:             {allow, allow, allow, allow},
		`"permission": {"mcp": {"s": "allow", "s:* ( repo != 'acme/docs' )": "ask"}}`:      {allow, ask, ask, ask},
		`"permission": {"mcp": {"s": "deny", "s:t(repo!=acme/docs)": "allow"}}`:            {deny, deny, allow, deny},
		`"permission": {"mcp": {"s": "allow", "other(repo=*)": "deny", "u(n!=1)": "ask"}}`: {allow, allow, allow, allow},
	} {
		t.Run(policy, func(t *testing.T) {
			w := newWorld(t, scopes{"global": "{" + policy + "}"}, conformance.Disk{})
			for i, calls := range []string{plainlyDocs, maybeDocs, notDocs, noRepo} {
				w.expectCalls(t, want[i], calls)
			}
		})
	}
}

func TestConditions(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scopes{"managed": `{"permission": {"mcp": {"*(force=true)": "deny"}}}`, "global": `{"permission": {"mcp": {
		"s:t(owner=acme, n=7)": "allow", "s:t(page=docs/*)": "allow", "s:t(options.draft=true)": "allow", "s:t(labels=a,b)": "allow",
		"s:t(n=13)": "deny", "s:t(options.mode=hard)": "deny", "odd(a=b)": "deny", "even(a=b)": "allow"}}}`}, conformance.Disk{})
	w.expectCalls(t, protocol.Allow, `
		{"owner": "acme", "n": 7}
		{"page": "docs/a/b"}
		{"options": {"draft": true}, "force": false}
		{"labels": "a,b"}
		mcp {"tool": "even(a=b)"}`)
	w.expectCalls(t, protocol.Ask, `
		{"owner": "acme"}
		{"owner": "acme, n=7"}
		{"page": "docs/../a"}
		{"options.draft": true}
		{"options": {"draft": true, "Draft": false}}`)
	w.expectCalls(t, protocol.Deny, `
		{"page": "docs/a", "force": "True"}
		{"n": 1.30e1}
		{"options": "{\"mode\": \"hard\"}"}
		{"body": {"$preview": "{", "$size": 9999999, "$sha256": "0"}}
		mcp {"tool": "odd(a=b)", "arguments": {"c": 1}}
		`+strings.Repeat(`{"a": `, 40)+`{"n": 13}`+strings.Repeat("}", 40))
	for _, call := range []string{`{"n": 13, "n": 7}`, `{"a": [{"path": ".env", "p\u0061th": "b"}]}`, `mcp {"tool": "t", "args": "{\"n\": 13, \"n\": 7}"}`} {
		if _, _, err := w.Examine(w.policy, w.call(t, call)); err == nil || !strings.Contains(err.Error(), "twice") {
			t.Errorf("%s: got %v, want it refused for its repeated key", call, err)
		}
	}
}

func TestAnotherSpellingOfAnAddressIsInDoubt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, global(`{"mcp": {"s:t(uri=db://*)": "ask", "s:t(uri=db://docs/*)": "allow", "s:t(uri=db://pay/roll/*)": "deny", "s:t(body=*x*)": "deny"}}`), conformance.Disk{})
	w.expectCalls(t, protocol.Allow, `{"uri": "db://docs/a%20b", "body": "see a/../b"}`)
	w.expectCalls(t, protocol.Ask, `{"uri": "db://pay/other"}`)
	w.expectCalls(t, protocol.Deny, `
		{"uri": "db://docs/../pay/roll/a"}
		{"uri": "db://docs/%2e%2E/pay/roll/a"}
		{"uri": "db://pay/%72oll/%zz"}
		{"uri": "db://pay/.//roll/a"}`)
}

func TestAToolWithAColonInItsName(t *testing.T) {
	t.Parallel()
	w := newWorld(t, global(`{"mcp": {"*": "allow", "s:admin:*": "deny"}}`), conformance.Disk{})
	w.expectCalls(t, protocol.Deny, `mcp {"server": "s", "tool": "admin:drop"}`)
	w.expectCalls(t, protocol.Allow, `mcp {"server": "other", "tool": "admin:drop"}`)
}

func TestAPresetSuggestsOneServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scopes{"global": `{"extends": "balanced"}`}, conformance.Disk{})
	c, _, err := w.Examine(w.policy, w.call(t, `mcp {"server": "my_db", "tool": "query"}`))
	if err != nil {
		t.Fatal(err)
	}
	v := c.Verdict(ruleset.Lifts{})
	if grant, _ := v.Suggestion(); grant.Pattern != "my_db:*" {
		t.Errorf("got %q", grant.Pattern)
	}
}

func TestAGrantMayNameAnArgument(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scopes{"global": `{"extends": "balanced"}`}, conformance.Disk{})
	lifts := ruleset.Lifts{Grants: granting(ruleset.Grant{ID: "g", Surface: ruleset.MCP, Pattern: "s:t(repo=acme/docs)"})}
	for want, calls := range map[protocol.Action]string{protocol.Allow: plainlyDocs, protocol.Ask: maybeDocs + notDocs + noRepo} {
		for line := range strings.Lines(strings.TrimSpace(calls)) {
			c, _, err := w.Examine(w.policy, w.call(t, strings.TrimSpace(line)))
			if err != nil || c.Verdict(lifts).Action != want {
				t.Errorf("%s: want %s; error %v", line, want, err)
			}
		}
	}
}
