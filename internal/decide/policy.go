package decide

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/fail"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/redact"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// LoadPolicy puts policy text in force. OwnPolicy and ProjectPolicy make one.
type LoadPolicy struct {
	about events.Subject
	data  events.PolicyLoaded
	// Problems names each invalid file, and what is in force in its place.
	Problems []string
	// Replaces, if set, is the start of the digest that must be in force.
	Replaces protocol.Digest
}

// Loaded returns the event's data.
func (c LoadPolicy) Loaded() events.PolicyLoaded { return c.data }

func (c LoadPolicy) decide(t *turn) error {
	policy := t.state.Policy
	known := policy.Own != nil && policy.Own.Digest == c.data.Digest
	if c.data.Settings == nil {
		known = !slices.ContainsFunc(c.data.Files, func(f events.PolicyFile) bool {
			return !holds(policy, c.about.Owner, c.data.Machine, f.Path, f.Digest)
		})
	}
	if known {
		return nil
	}
	if own := policy.Own; own != nil && !strings.HasPrefix(string(own.Digest), string(c.Replaces)) {
		return fail.Conflict("the policy in force is %.12s, not %.12s: someone has replaced it meanwhile. "+
			"See what changed with `authority log`, then reload again", own.Digest, c.Replaces)
	}
	t.add(c.about, c.data)
	return nil
}

// OwnPolicy returns the command that puts the authority's own files and its
// settings in force. An invalid file gives way to its last valid text in last,
// which may be nil.
func (d *Decider) OwnPolicy(by protocol.Principal, last *projection.OwnPolicy, sources []ruleset.Source, settings events.Settings) LoadPolicy {
	c := LoadPolicy{about: events.Subject{Principal: by}}
	c.data.Files = []events.PolicyFile{}
	for _, source := range sources {
		file := d.stored(source, d.key.Digest(encode(source)))
		files := []events.PolicyFile{file}
		if file.Problem != "" {
			instead := " (no valid version is known, so every call that it bears on at least asks)"
			if kept := d.lastValid(last, file); len(kept) > 0 {
				files, instead = kept, " (its last valid version stays in force)"
			}
			c.Problems = append(c.Problems, file.Problem+instead)
		}
		c.data.Files = append(c.data.Files, files...)
	}
	if guard, masked := redact.Value(d.masker, settings.Guard); masked {
		settings.Guard, settings.SealedGuard = guard, d.key.Seal(string(encode(settings.Guard)))
	}
	c.data.Settings = &settings
	c.data.Digest = d.key.Digest(encode(c.data))
	c.about.Redacted = settings.SealedGuard != "" || anySealed(c.data.Files)
	return c
}

// lastValid returns what stood where broken does. A folder of agents' files
// that cannot be listed names no agent, and stands where they all did.
func (d *Decider) lastValid(last *projection.OwnPolicy, broken events.PolicyFile) []events.PolicyFile {
	if last == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(last.Files), func(f events.PolicyFile) bool {
		_, whole := d.source(&f)
		return f.Scope != broken.Scope || broken.Agent != "" && f.Agent != broken.Agent || f.Problem != "" || !whole
	})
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
		digest := d.factDigest(fact)
		if holds(policy, owner, c.data.Machine, d.masker.Text(fact.Path), digest) {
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
		c.data.Files = append(c.data.Files, d.stored(source, digest))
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

func holds(policy *projection.Policy, owner protocol.Principal, machine, path string, digest protocol.Digest) bool {
	file := policy.Projects[projection.FileKey{Owner: owner, Machine: machine, Path: path}]
	return file != nil && file.Digest == digest
}

// stored returns source as the log keeps it.
func (d *Decider) stored(source ruleset.Source, digest protocol.Digest) events.PolicyFile {
	file := events.PolicyFile{Scope: source.Scope, Agent: source.Agent, Path: source.Path, Digest: digest, Text: source.Text}
	if problem := ruleset.Parse(source).Err; problem != nil {
		// What is not a policy could be anything, such as a link to a key file.
		file.Text, file.Problem = "", problem.Error()
	}
	file, _ = redact.Value(d.masker, file)
	if file.Problem == "" && file.Text != source.Text {
		file.Sealed = d.key.Seal(source.Text)
	}
	return file
}

// source is the inverse of stored. Without the key it gives the masked text,
// and says that this is not the whole.
func (d *Decider) source(file *events.PolicyFile) (source ruleset.Source, whole bool) {
	source = ruleset.Source{Scope: file.Scope, Agent: file.Agent, Path: file.Path, Text: file.Text, Problem: withoutPath(file.Problem, file.Path)}
	if file.Sealed == "" {
		return source, true
	}
	text, err := d.key.Open(file.Sealed)
	if err == nil {
		source.Text = text
	}
	return source, err == nil
}

// withoutPath drops the path from the start of a problem, which gets it back
// when it is parsed again.
func withoutPath(problem, path string) string {
	if len(problem) > len(path)+1 && problem[:len(path)+1] == path+":" {
		if problem = problem[len(path)+1:]; problem[0] == ' ' {
			return problem[1:]
		}
		return "at " + problem
	}
	return problem
}

func anySealed(files []events.PolicyFile) bool {
	return slices.ContainsFunc(files, func(f events.PolicyFile) bool { return f.Sealed != "" })
}

// encode is for values that are digested. They come from JSON, or hold only
// strings and numbers, so they always encode.
func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}
