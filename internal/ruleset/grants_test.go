package ruleset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-authority/authority/protocol"
)

func oneOf[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func randomGrant(r *rand.Rand, place int, now time.Time) Grant {
	g := Grant{ID: fmt.Sprint(place), Place: place, Surface: oneOf(r, Bash, MCP, Path, "path_write"), Exact: r.IntN(6) == 0}
	g.Pattern = oneOf(r, "", "", "", " ", "~", "~/", "$HOME/", "${HOME}", "(script) ")
	for range 1 + r.IntN(4) {
		g.Pattern += oneOf(r, "a", "ab", "git ", "push", "/home/u", "/", "é", "*", " *", "?")
	}
	if r.IntN(3) == 0 {
		g.Pattern += oneOf(r, "(k=v)", " (k=*)", "(k!=w)", "(big=x)")
	}
	if r.IntN(8) == 0 {
		g.Digest = strings.ToUpper(g.Pattern + "secret")
	}
	g.ExpiresAt = oneOf(r, time.Time{}, time.Time{}, now, now.Add(1))
	return g
}

// near returns a value that g matches, or nearly does.
func near(r *rand.Rand, g Grant, home string) Value {
	name, _ := CutConditions(g.Surface, g.Pattern)
	text := oneOf(r, g.Pattern, name, strings.TrimSuffix(name, " *"))
	if r.IntN(4) > 0 {
		text = strings.NewReplacer("*", oneOf(r, "", "x", "git push"), "?", oneOf(r, "é", "a")).Replace(ExpandHome(text, home))
	}
	text += oneOf(r, "", "", "", "", "b", "secret")
	return Value{Text: text, NoAllow: r.IntN(10) == 0, Marked: strings.HasPrefix(text, "(script)")}
}

func TestGrantSetsAnswerAsALinearSearchDoes(t *testing.T) {
	t.Parallel()
	ask, now, lifted, lacking := &Rule{Action: protocol.Ask}, time.Unix(1000, 0), 0, 0
	const seeds, steps = 50, 200
	for seed := range uint64(seeds) {
		r := rand.New(rand.NewPCG(seed, 0))
		l := Lifts{Grants: []*GrantSet{{}, {}}, Now: now, Digest: strings.ToUpper}
		var all []Grant
		for place := range steps {
			g := randomGrant(r, place, now)
			l.Grants[place%2].Add(g)
			all = append(all, g)
			other := oneOf(r, all...)
			if r.IntN(3) == 0 {
				l.Grants[other.Place%2].Remove(other)
				all = slices.DeleteFunc(all, func(g Grant) bool { return g.ID == other.ID })
			}

			home := oneOf(r, "/home/u", "/home/u/", "/", "/h*", "")
			q := Query{Surface: other.Surface, Direction: oneOf(r, Read, Write)}
			q.Arguments = oneOf(r, nil, Arguments{DecodeArguments(`{"k": "v", "big": {"$size": 9}}`)})
			values := []Value{near(r, other, home), near(r, g, home)}[:r.IntN(3)]
			var names []string
			for _, v := range values {
				names = append(names, v.Text)
			}
			want, lacks := "", false
			for _, g := range all {
				if g.ExpiresAt.Equal(now) {
					continue
				}
				if (g.Surface == q.Surface || g.Surface == q.Direction.On(q.Surface)) && l.covers(&g, home, q.Arguments, values) {
					want = g.ID
				}
				lacks = lacks || q.Arguments.Lacks(g.Surface, g.Pattern, names)
			}
			if got := l.Lift(ask, home, q, values...).Grant; got != want || l.Lacks(q.Arguments, names) != lacks {
				t.Fatalf("seed %d: %+v on %+v at home in %q: grant %q, want %q; or Lacks is not %v. The grants: %+v", seed, values, q, home, got, want, lacks, all)
			}
			if want != "" {
				lifted++
			}
			if lacks {
				lacking++
			}
		}
		for _, g := range all {
			l.Grants[g.Place%2].Remove(g)
		}
		if !l.Grants[0].Empty() || !l.Grants[1].Empty() {
			t.Fatalf("seed %d: grants are left", seed)
		}
	}
	if lifted < seeds*steps/10 || lacking == 0 {
		t.Errorf("only %d values were lifted, and %d lacked an argument", lifted, lacking)
	}
}

func TestAValueMeetsFewOfManyGrants(t *testing.T) {
	t.Parallel()
	for _, shape := range []string{"tool%d *", "git push * branch-%d", "*/file-%d.txt", "~/src/project/%d/*", "server:tool%d(repo=docs)"} {
		l := Lifts{Grants: []*GrantSet{{}}}
		for i := range 7000 {
			l.Grants[0].Add(Grant{Surface: MCP, Pattern: fmt.Sprintf(shape, i), Place: i})
		}
		if n := len(l.candidates([]Value{{Text: fmt.Sprintf(shape, 3456)}})); n == 0 || n > 50 {
			t.Errorf("%s: %d grants are tried", shape, n)
		}
	}
}
