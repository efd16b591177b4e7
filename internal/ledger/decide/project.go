package decide

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// missingFor is how long a project's policy file stays in force after a call
// first finds it missing: longer than an editor takes to save it, and short
// enough for a switch to a branch that does not have it.
const missingFor = 10 * time.Second

// The problems of a project's file that is gone.
const (
	isMissing = "it is missing"
	isEmpty   = "it is empty"
)

// clientScopes are those of the files that lie on an agent's machine. A person's own
// is fetched and kept as a project's is.
var clientScopes = []protocol.Origin{protocol.OriginProject, protocol.OriginProjectAgent, protocol.OriginPersonal}

// WithMissing returns a call's facts, with each project file that has just gone
// missing listed as unreadable, so that its last valid text stays in force.
func (d *Decider) WithMissing(policy *projection.Policy, owner protocol.Principal, r *protocol.Request, now time.Time) *protocol.Facts {
	facts := r.Facts
	if len(policy.Projects) == 0 {
		return facts
	}
	key := projection.FileKey{Owner: owner, Machine: d.masker.Text(facts.Machine)}
	for _, scope := range clientScopes {
		inScope := func(fact protocol.PolicyFact) bool { return fact.Scope == scope }
		found := slices.IndexFunc(facts.Policies, inScope)
		for _, name := range facts.PolicyFiles(scope, r.Root, r.Agent) {
			if found >= 0 && facts.Policies[found].Path == name {
				break
			}
			key.Path = d.masker.Text(name)
			if file := policy.Projects[key]; file != nil && file.InForce.Scope == scope && file.InForce.Text != "" && !d.lapsed(file, now) {
				held := *facts
				held.Policies = append(slices.DeleteFunc(slices.Clone(facts.Policies), inScope), protocol.PolicyFact{Scope: scope, Path: name, Problem: isMissing})
				facts = &held
				break
			}
		}
	}
	return facts
}

// lapsed reports whether a file has been missing for too long to count.
func (d *Decider) lapsed(file *projection.ProjectFile, now time.Time) bool {
	return file.Latest.Gone && now.Sub(file.At) >= missingFor &&
		file.Latest.Digest == d.factDigest(protocol.PolicyFact{Scope: file.Latest.Scope, Problem: isMissing})
}

// ProjectPolicy returns the command that puts in force those of a call's
// project files that policy does not hold, or nil if it holds them all. It
// returns a *NeedError if the client has not sent their text.
func (d *Decider) ProjectPolicy(policy *projection.Policy, owner protocol.Principal, request *protocol.Request) (*LoadPolicy, error) {
	facts := request.Facts
	c := LoadPolicy{about: events.Subject{Principal: owner, Owner: owner}}
	c.data.Machine = d.masker.Text(facts.Machine)
	var need protocol.Need
	for _, fact := range facts.Policies {
		key, digest := projection.FileKey{Owner: owner, Machine: c.data.Machine, Path: d.masker.Text(fact.Path)}, d.factDigest(fact)
		if holds(policy, key, digest) {
			continue
		}
		agent := ""
		if fact.Scope == protocol.OriginProjectAgent {
			agent = request.Agent
		}
		source := ruleset.Source{Scope: fact.Scope, Agent: agent, Path: fact.Path, Problem: fact.Problem}
		if fact.Problem == "" {
			if sum := sha256.Sum256(fact.Content); protocol.Digest(hex.EncodeToString(sum[:])) != fact.Digest {
				need.Policies = append(need.Policies, fact.Digest)
				continue
			}
			source = ruleset.NewSource(fact.Scope, agent, fact.Path, fact.Content)
		}
		if old := policy.Projects[key]; old != nil && emptied(source) && !d.saysNothing(old.InForce) {
			source.Problem = isEmpty
		}
		file := d.stored(source, digest)
		file.Gone, file.Reading = source.Problem == isMissing || source.Problem == isEmpty, ruleset.Reading
		c.data.Files = append(c.data.Files, file)
	}
	switch {
	case need.Policies != nil:
		return nil, &NeedError{Need: need}
	case c.data.Files == nil:
		return nil, nil
	}
	c.about.Redacted = anySealed(c.data.Files)
	return &c, nil
}

// factDigest is the digest by which the log knows a project file. The client's
// own is not keyed, and beside the masked text would give a weak secret away.
func (d *Decider) factDigest(fact protocol.PolicyFact) protocol.Digest {
	return d.key.Digest([]byte(string(fact.Scope) + "\n" + string(fact.Digest) + "\n" + fact.Problem))
}

func holds(policy *projection.Policy, key projection.FileKey, digest protocol.Digest) bool {
	file := policy.Projects[key]
	return file != nil && file.Latest.Digest == digest && file.Latest.Reading == ruleset.Reading
}

// AcceptRemovals ends the last valid text of every project file that is missing
// or empty.
type AcceptRemovals struct{ By protocol.Principal }

func (c AcceptRemovals) decide(t *turn) error {
	for _, key := range t.faulty(t.state.Policy, t.now) {
		if file := *t.state.Policy.Projects[key].Latest; file.Gone {
			file.Problem, file.Gone = "", false
			t.add(events.Subject{Principal: c.By, Owner: key.Owner}, events.PolicyLoaded{Machine: key.Machine, Files: []events.PolicyFile{file}})
		}
	}
	return nil
}

// faulty returns the project files that were invalid or gone when last seen.
func (d *Decider) faulty(policy *projection.Policy, now time.Time) []projection.FileKey {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(policy.Projects)), func(key projection.FileKey) bool {
		return policy.Projects[key].Latest.Problem == "" || d.lapsed(policy.Projects[key], now)
	})
	slices.SortFunc(keys, func(a, b projection.FileKey) int {
		return cmp.Or(cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Machine, b.Machine), cmp.Compare(a.Path, b.Path))
	})
	return keys
}

// ProjectFaults says which files of the projects that by's agents work in are
// invalid or gone, and what is in force in their place.
func (d *Decider) ProjectFaults(s *projection.State, by projection.Principal, now time.Time) (faults []string) {
	for _, key := range d.faulty(s.Policy, now) {
		switch file := s.Policy.Projects[key]; {
		case !by.Owns(key.Owner) || !inUse(s, key):
		case file.Latest.Gone:
			faults = append(faults, key.Path+goneNote)
		default:
			faults = append(faults, file.Latest.Problem+inItsPlace(file.InForce))
		}
	}
	return faults
}

// inUse reports whether a session is open in the project of a file.
func inUse(s *projection.State, key projection.FileKey) bool {
	for ref, session := range s.Sessions {
		if ref.Principal == key.Owner && session.Machine == key.Machine && pathtext.Within(session.Root, path.Dir(key.Path)) {
			return true
		}
	}
	return false
}
