// Package peers times one decision over wildcard command rules, in Authority and
// in other policy engines. It is a module of its own, so that they stay out of
// the main one.
//
// Rule i is "tool<i> sub<i> *"; every tenth rule denies, and a deny wins. Each
// benchmark first checks an allowed, a denied and an unmatched command, then
// times the allowed one, which only the last rule matches.
//
// Run, in this folder: go test -mod=mod -bench . -benchmem
//
// The flag -mod=mod lets go.mod follow when the main module moves to newer versions.
package peers

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/cedar-policy/cedar-go"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown/cache"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

func prefix(i int) string  { return fmt.Sprintf("tool%d sub%d ", i, i) }
func command(i int) string { return prefix(i) + "--verbose ./internal/pkg/file.go" }
func denies(i int) bool    { return i%10 == 0 }

func run(b *testing.B, build func(b *testing.B, rules int) func(cmd string) bool) {
	for _, n := range []int{30, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			allowed := build(b, n)
			cmd := command(n - 1)
			if !allowed(cmd) || allowed(command(10)) || allowed("other thing") {
				b.Fatal("wrong decision")
			}
			for b.Loop() {
				allowed(cmd)
			}
		})
	}
}

func BenchmarkAuthority(b *testing.B) {
	run(b, func(b *testing.B, n int) func(string) bool {
		var src strings.Builder
		for i := range n {
			action := protocol.Allow
			if denies(i) {
				action = protocol.Deny
			}
			fmt.Fprintf(&src, "%q: %q,\n", prefix(i)+"*", action)
		}
		file := ruleset.Parse(ruleset.Source{Scope: protocol.OriginGlobal, Text: `{"permission": {"bash": {` + src.String() + `}}}`})
		if file.Err != nil {
			b.Fatal(file.Err)
		}
		set := ruleset.Compose("/home/user", file)
		return func(cmd string) bool {
			return set.Lookup(ruleset.Query{Surface: ruleset.Bash}, ruleset.Value{Text: cmd}).Action == protocol.Allow
		}
	})
}

func BenchmarkCedar(b *testing.B) {
	run(b, func(b *testing.B, n int) func(string) bool {
		var src strings.Builder
		for i := range n {
			effect := "permit"
			if denies(i) {
				effect = "forbid"
			}
			fmt.Fprintf(&src, "%s(principal, action, resource) when { context.command like \"%s*\" };\n", effect, prefix(i))
		}
		set, err := cedar.NewPolicySetFromBytes("rules.cedar", []byte(src.String()))
		if err != nil {
			b.Fatal(err)
		}
		entities := cedar.EntityMap{}
		return func(cmd string) bool {
			decision, _ := cedar.Authorize(set, entities, cedar.Request{
				Principal: cedar.NewEntityUID("Agent", "a"),
				Action:    cedar.NewEntityUID("Action", "run"),
				Resource:  cedar.NewEntityUID("Tool", "shell"),
				Context:   cedar.NewRecord(cedar.RecordMap{"command": cedar.String(cmd)}),
			})
			return decision == cedar.Allow
		}
	})
}

// opa prepares one Rego rule per wildcard rule; cond formats a rule's body from its prefix.
func opa(cond string) func(*testing.B, int) func(string) bool {
	return func(b *testing.B, n int) func(string) bool {
		var src strings.Builder
		src.WriteString("package rules\ndefault allow := false\nallow if { permit; not forbid }\n")
		for i := range n {
			head := "permit"
			if denies(i) {
				head = "forbid"
			}
			fmt.Fprintf(&src, "%s if "+cond+"\n", head, prefix(i))
		}
		ctx := context.Background()
		query, err := rego.New(rego.Query("data.rules.allow"), rego.Module("rules.rego", src.String())).PrepareForEval(ctx)
		if err != nil {
			b.Fatal(err)
		}
		// The built-in cache of compiled globs is too small for 1,000 patterns.
		config, err := cache.ParseCachingConfig(nil)
		if err != nil {
			b.Fatal(err)
		}
		globs := cache.NewInterQueryValueCache(ctx, config)
		return func(cmd string) bool {
			input := ast.NewObject(ast.Item(ast.StringTerm("command"), ast.StringTerm(cmd)))
			result, err := query.Eval(ctx, rego.EvalParsedInput(input), rego.EvalInterQueryBuiltinValueCache(globs))
			if err != nil {
				b.Fatal(err)
			}
			return result.Allowed()
		}
	}
}

// BenchmarkOPAGlob uses general wildcards, where * matches any text.
func BenchmarkOPAGlob(b *testing.B) { run(b, opa(`glob.match("%s*", null, input.command)`)) }

// BenchmarkOPAPrefix is the cheaper form open to rules whose only * comes last.
func BenchmarkOPAPrefix(b *testing.B) { run(b, opa(`startswith(input.command, "%s")`)) }
