package policylint_test

import (
	"testing"

	"github.com/agent-authority/authority/protocol"
)

func TestRulesThatNameAnArgument(t *testing.T) {
	for patterns, want := range map[string]string{
		`"s:t":"ask","s:t(repo=a, n!=1)":"allow"`:    "",
		`"s:t":"allow","s:t(repo!=a)":"deny"`:        "",
		`"s:t(repo=a)":"allow","s:t(n!=1)":"deny"`:   "",
		`"s:t(repo=a)":"allow","s:t":"ask"`:          "can never fire",
		`"s:t(repo=a)":"deny","s:t(repo=*)":"allow"`: "can never fire",
		`"s:t(repo:a)":"deny"`:                       "arguments are named as in",
		`"s:t repo=a":"deny"`:                        "arguments are named as in",
		`"s:t(repo=a|b)":"deny"`:                     "one rule for each value",
		`"s:t(repo=a and n=1)":"deny"`:               "arguments are named as in",
	} {
		expect(t, want, rules(protocol.OriginGlobal, `"mcp":{`+patterns+`}`))
	}
}
