package ruleset_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

func text(s string) ruleset.Value { return ruleset.Value{Text: s} }

func TestPattern(t *testing.T) {
	for _, c := range []struct {
		pattern, home, value string
		want                 bool
	}{
		{"git *", home, "git", true},
		{"git *", home, "gitk", false},
		{"a*b", home, "a/\nb", true},
		{"a?c", home, "aéc", true},
		{"a*a", home, "a", false},
		{`[ab]\*`, home, `[ab]\x`, true},
		{"Git", home, "git", false},
		{"~", home, home, true},
		{"${HOME}/a", home, home + "/a", true},
		{"$HOME/a", "/", "/a", true},
		{"~x", home, "~x", true},
		{"cat ~/a", home, "cat ~/a", true},
		{"~/a", "/h*", "/hx/a", false},
		{"~/a", "", "/a", false},
		// A matcher that goes back would not finish.
		{strings.Repeat("*a?", 200) + "*b*", home, strings.Repeat("a", 100_000), false},
	} {
		if got := ruleset.Compile(c.pattern, c.home).Match(c.value); got != c.want {
			t.Errorf("%.40q on %.40q = %v", c.pattern, c.value, got)
		}
	}
}

func asRegexp(pattern string) *regexp.Regexp {
	body, optional := strings.CutSuffix(pattern, " *")
	body = strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(body))
	if optional {
		body += "( .*)?"
	}
	return regexp.MustCompile("(?s)^" + body + "$")
}

func TestFindAgreesWithAScanByRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(alphabet string, most int) string {
		letters := []rune(alphabet)
		var out []rune
		for range 1 + random.IntN(most) {
			out = append(out, letters[random.IntN(len(letters))])
		}
		return string(out)
	}
	for range 300 {
		var surfaces []string
		for range 1 + random.IntN(4) {
			var rules []string
			for range 1 + random.IntN(90) {
				rules = append(rules, fmt.Sprintf("%q:%q", word("aabbé **?", 7), protocol.Action(random.IntN(3))))
			}
			surfaces = append(surfaces, fmt.Sprintf("%q:{%s}", word("xxy*?", 2), strings.Join(rules, ",")))
		}
		set := ruleset.Managed(home, permission(protocol.OriginManaged, strings.Join(surfaces, ",")))
		var keys, patterns []*regexp.Regexp
		for _, rule := range set.Rules() {
			keys, patterns = append(keys, asRegexp(string(rule.Surface))), append(patterns, asRegexp(rule.Pattern))
		}
		for range 30 {
			q := ruleset.Query{Surface: protocol.Surface(word("xy", 2)), Specific: random.IntN(2) == 0}
			values := []ruleset.Value{text(word("abé ", 9)), {Text: word("abé ", 4), NoAllow: true}}[:1+random.IntN(2)]
			var want *ruleset.Rule
			for i, rule := range set.Rules() {
				sees := func(v ruleset.Value) bool {
					return (!v.NoAllow || rule.Action != protocol.Allow) && patterns[i].MatchString(v.Text)
				}
				if keys[i].MatchString(string(q.Surface)) && (!q.Specific || rule.Pattern != "*") && slices.ContainsFunc(values, sees) {
					want = &set.Rules()[i]
				}
			}
			if got := set.Find(q, values...); got != want {
				t.Fatalf("%+v %+v: got %+v, want %+v", q, values, got, want)
			}
		}
	}
}

func TestMerge(t *testing.T) {
	global := permission(protocol.OriginGlobal, `"a":{"x":"deny","y":"ask"},"*":"deny","b":{"x":"deny"},"c":"deny"`)
	project := permission(protocol.OriginProject, `"d":"ask","c":{"x":"ask"},"b":"allow","a":{"z":"ask","x":"allow"}`)
	before := spell(global)
	set := ruleset.Compose(home, global, nil, project)
	var got []string
	for _, r := range set.Rules() {
		got = append(got, fmt.Sprint(r.Surface, " ", r.Pattern, " ", r.Action, " ", r.Origin))
	}
	want := []string{
		"opaque * ask builtin", "sandbox * ask builtin",
		"a x allow project", "a y ask global", "a z ask project", "b * allow project", "c x ask project", "d * ask project",
	}
	if !slices.Equal(got, want) || set.Fallback().Action != protocol.Deny || !slices.Equal(spell(global), before) {
		t.Errorf("got %q, fallback %+v", got, set.Fallback())
	}
	if r := ruleset.Compose(home, global, permission(protocol.OriginProject, `"*":{"x":"allow"}`)).Fallback(); r.Action != protocol.Ask {
		t.Errorf("a map as the fallback gives %+v", r)
	}
}

func TestSettings(t *testing.T) {
	global := parse(protocol.OriginGlobal, `{"authorizerChain":["a"],"shellTools":{"x":{"commandArgument":"c","workdirArgument":"w"},"y":{"commandArgument":"c"}}}`)
	project := parse(protocol.OriginProject, `{"yoloMode":true,"authorizerChain":[],"shellTools":{"x":{"commandArgument":"d"}}}`)
	trusted := ruleset.Compose(home, global, project)
	if !trusted.YoloMode() || len(trusted.AuthorizerChain()) != 0 || fmt.Sprint(trusted.ShellTools()) != "map[x:{d } y:{c }]" {
		t.Errorf("trusted: %+v", trusted.Settings())
	}
	untrusted := ruleset.Compose(home, global, project.Untrusted())
	if untrusted.YoloMode() || len(untrusted.AuthorizerChain()) != 1 || fmt.Sprint(untrusted.ShellTools()) != "map[x:{c w} y:{c }]" {
		t.Errorf("untrusted: %+v", untrusted.Settings())
	}
}

func TestBuiltinRules(t *testing.T) {
	const members = `"*":"allow","mcp":{"docs_*":"allow"}`
	set, managed := ruleset.Compose(home, permission(protocol.OriginGlobal, members)), ruleset.Managed(home, permission(protocol.OriginManaged, members))
	for surface, want := range map[protocol.Surface]protocol.Origin{
		ruleset.Opaque: protocol.OriginBuiltin, ruleset.Sandbox: protocol.OriginBuiltin, ruleset.MCP: protocol.OriginBaseline, "other": protocol.OriginGlobal,
	} {
		q := ruleset.Query{Surface: surface}
		if got := set.Lookup(q, text("mcp_list")); got.Origin != want {
			t.Errorf("%s: %+v", surface, got)
		}
		if got := managed.Lookup(q, text("mcp_list")); got != nil {
			t.Errorf("managed %s: %+v", surface, got)
		}
	}
}

func TestDirectionalRulesWinWhereverTheyStand(t *testing.T) {
	set := ruleset.Compose(home, permission(protocol.OriginGlobal, `"path_read":{"a":"allow"},"path":{"a":"deny"}`))
	for direction, want := range map[ruleset.Direction]protocol.Action{ruleset.Read: protocol.Allow, ruleset.Write: protocol.Deny} {
		if got := set.Find(ruleset.Query{Surface: ruleset.Path, Direction: direction}, text("a")); got.Action != want {
			t.Errorf("direction %d: %+v", direction, got)
		}
	}
}

func only(g ruleset.Grant) []*ruleset.GrantSet {
	set := &ruleset.GrantSet{}
	set.Add(g)
	return []*ruleset.GrantSet{set}
}

func TestLift(t *testing.T) {
	ask := &ruleset.Rule{Pattern: "*", Action: protocol.Ask, Origin: protocol.OriginGlobal}
	write := ruleset.Query{Surface: ruleset.Path, Direction: ruleset.Write}
	for _, c := range []struct {
		grant ruleset.Grant
		value ruleset.Value
		lifts bool
	}{
		{ruleset.Grant{Surface: "path", Pattern: "~/[id]/*"}, text(home + "/[id]/a"), true},
		{ruleset.Grant{Surface: "path_write", Pattern: "*"}, text("a"), true},
		{ruleset.Grant{Surface: "path_read", Pattern: "*"}, text("a"), false},
		{ruleset.Grant{Surface: "path", Pattern: "a/*"}, ruleset.Value{Text: "a/../b", NoAllow: true}, false},
		{ruleset.Grant{Surface: "path", Pattern: "a*", Exact: true}, text("a*"), true},
		{ruleset.Grant{Surface: "path", Pattern: "a*", Exact: true}, text("ab"), false},
		{ruleset.Grant{Surface: "path", Pattern: "*", Digest: "A"}, text("a"), true},
		{ruleset.Grant{Surface: "path", Pattern: "*", Digest: "A"}, text("*"), false},
	} {
		c.grant.ID = "g"
		m := ruleset.Lifts{Grants: only(c.grant), Digest: strings.ToUpper}.Lift(ask, home, write, c.value)
		want := ruleset.Match{Action: protocol.Ask, Pattern: "*", Origin: protocol.OriginGlobal, Rule: ask}
		if c.lifts {
			want = ruleset.Match{Action: protocol.Allow, Pattern: c.grant.Pattern, Origin: protocol.OriginSession, Rule: ask, Grant: "g"}
		}
		if m != want {
			t.Errorf("%+v on %+v: %+v", c.grant, c.value, m)
		}
	}
	if m := (ruleset.Lifts{Yolo: true}).Lift(ask, home, write, text("a")); m.Action != protocol.Allow || m.Origin != protocol.OriginYolo {
		t.Errorf("yolo: %+v", m)
	}
	all := ruleset.Lifts{Yolo: true, Grants: only(ruleset.Grant{Surface: "path", Pattern: "*"})}
	for _, rule := range []*ruleset.Rule{{Action: protocol.Deny}, {Action: protocol.Ask, Origin: protocol.OriginManaged}} {
		if m := all.Lift(rule, home, write, text("a")); m.Action != rule.Action {
			t.Errorf("%+v was lifted", rule)
		}
	}
}

// shapes gives, for rule number n, a pattern and a value that only it matches.
var shapes = []struct{ name, pattern, value string }{
	{"prefix", "tool%[1]d sub%[1]d *", "tool%[1]d sub%[1]d --verbose ./internal/pkg/file.go"},
	{"infix", "*/private%d/*", "/home/u/project/private%d/internal/pkg/file.go"},
	{"suffix", "*.ext%d", "/home/u/project/internal/pkg/file.ext%d"},
	{"shared-prefix", "git * --flag%d *", "git push origin --flag%d main"},
}

func numbered(pattern string, n int) *ruleset.Set {
	rules := make([]string, n)
	for i := range rules {
		rules[i] = fmt.Sprintf(`%q:"allow"`, fmt.Sprintf(pattern, i))
	}
	return ruleset.Compose(home, permission(protocol.OriginGlobal, `"bash":{`+strings.Join(rules, ",")+`},"mcp_*":"ask"`))
}

func TestLookupAllocatesNothing(t *testing.T) {
	for _, shape := range shapes {
		set, value := numbered(shape.pattern, 1000), fmt.Sprintf(shape.value, 7)
		if n := testing.AllocsPerRun(10, func() { set.Lookup(ruleset.Query{Surface: ruleset.Bash}, text(value), text("x")) }); n != 0 {
			t.Errorf("%s: %v allocations", shape.name, n)
		}
	}
}

func TestVeryManyRules(t *testing.T) {
	set := numbered("t%d *", 9000)
	for _, n := range []int{0, 4096, 8999} {
		if got := set.Lookup(ruleset.Query{Surface: ruleset.Bash}, text(fmt.Sprint("t", n))); got.Pattern != fmt.Sprintf("t%d *", n) {
			t.Errorf("%d: %+v", n, got)
		}
	}
}

// BenchmarkLookup asks for a value of an early rule, which a scan from the last
// rule would reach latest.
func BenchmarkLookup(b *testing.B) {
	for _, shape := range shapes {
		for _, n := range []int{30, 1000} {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				set, q, value := numbered(shape.pattern, n), ruleset.Query{Surface: ruleset.Bash}, text(fmt.Sprintf(shape.value, 11))
				if set.Lookup(q, value).Action != protocol.Allow {
					b.Fatal("wrong decision")
				}
				b.ReportAllocs()
				for b.Loop() {
					set.Lookup(q, value)
				}
			})
		}
	}
}

func BenchmarkCompose(b *testing.B) {
	for b.Loop() {
		numbered(shapes[0].pattern, 1000)
	}
}
