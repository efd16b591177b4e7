package projection_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// liftedBy returns the grant that lifts the ask of a command, if one does.
func liftedBy(lifts ruleset.Lifts, command string) string {
	return lifts.Lift(&ruleset.Rule{Action: protocol.Ask}, "", ruleset.Query{Surface: "bash"}, ruleset.Value{Text: command}).Grant
}

// newestMatching is liftedBy by a search of every grant.
func newestMatching(s *projection.State, owner protocol.Principal, line projection.Lineage, project, command string, now time.Time) (id string) {
	for _, g := range s.Grants {
		covers := g.Owner == owner && g.Project == project
		if g.Scope != protocol.ScopeProject {
			covers = slices.Contains(line, g.Ref())
		}
		if covers && g.Live(now) && ruleset.Compile(g.Pattern, "").Match(command) {
			id = string(g.ID)
		}
	}
	return id
}

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func TestTheNewestMatchingGrantWinsWhateverIsDoneToTheState(t *testing.T) {
	t.Parallel()
	const seeds, steps = 30, 200
	lifted := 0
	for seed := range uint64(seeds) {
		l, r := newLog(t), rand.New(rand.NewPCG(seed, 0))
		l.add("child", "", events.SessionOpened{Parent: ref("root")})
		var clones []*projection.State
		for i := range steps {
			l.now = l.now.Add(time.Second)
			states := []*projection.State{l.State}
			switch n := r.IntN(100); {
			case n < 55:
				l.add(pick[protocol.SessionID](r, "root", "child", "other", ""), "", events.GrantAdded{
					ID: events.GrantID(fmt.Sprint(i)), Scope: pick(r, protocol.ScopeSession, protocol.ScopeTree, protocol.ScopeProject), Project: pick(r, "/p", "/q", ""),
					GrantPattern: protocol.GrantPattern{Surface: "bash", Pattern: pick(r, "git *", "git push *", "make", "* push", "m*")},
					ExpiresAt:    pick(r, time.Time{}, l.now.Add(20*time.Second)),
				})
			case n < 75 && len(l.Grants) > 0:
				l.add("", "", events.GrantRevoked{ID: pick(r, l.Grants...).ID})
			case n < 80:
				clones = append(clones, l.State)
				l.State = l.Clone()
			case n < 85:
				text, _ := json.Marshal(l.Grants)
				l.State = l.Clone()
				if l.Grants = nil; json.Unmarshal(text, &l.Grants) != nil {
					t.Fatalf("cannot decode %s", text)
				}
			case n < 95:
				copied := *l.State
				copied.Grants = slices.DeleteFunc(slices.Clone(l.Grants), func(*projection.Grant) bool { return r.IntN(2) == 0 })
				states = append(states, &copied)
			case n < 99:
				l.add("", "", events.PrincipalAdded{Name: protocol.LocalAgent, For: "someone"},
					events.PolicyLoaded{Settings: &events.Settings{}, Limits: ruleset.Limits{GrantMS: 5000}})
				if slices.ContainsFunc(l.Grants, func(g *projection.Grant) bool { return g.ExpiresAt.IsZero() }) {
					t.Fatal("the limit did not cut the grants")
				}
			default:
				l.add("", "", events.LogRestored{})
			}
			for _, s := range slices.Concat(states, clones, []*projection.State{l.State}) {
				owner, project := pick(r, protocol.LocalAgent, protocol.LocalAgent, "ci"), pick(r, "/p", "/q", "")
				line, command := s.Lineage(ref(pick[protocol.SessionID](r, "root", "child", "other"))), pick(r, "git push", "git status", "make")
				got, want := liftedBy(s.Lifts(owner, line, project, l.now), command), newestMatching(s, owner, line, project, command, l.now)
				if got != want {
					t.Fatalf("seed %d, step %d: %q in %v and %q is lifted by %q, want %q", seed, i, command, line, project, got, want)
				}
				if want != "" {
					lifted++
				}
			}
		}
	}
	if lifted < seeds*steps {
		t.Errorf("only %d commands were lifted", lifted)
	}
}
