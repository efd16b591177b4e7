// Package offline judges a call from the files on this machine, with no
// service. It cannot see what only the log knows: grants, yolo windows and
// which projects are trusted.
package offline

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/conn/checkpoint"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// Judge stands in for the service. It reads each project's files once, and is
// not safe for concurrent use.
type Judge struct {
	Env facts.Env
	// Home has the parsed files of the authority's home.
	Home               []*ruleset.File
	Guard              ruleset.GuardSettings
	TrustProject, Yolo bool

	composed map[scope]*composed
}

type scope struct{ root, agent string }

type composed struct {
	files  judge.Files
	policy *judge.Policy
}

// Call returns the query for a tool, or another surface, and its main argument.
func Call(surface protocol.Surface, value string) protocol.Query {
	switch surface {
	case ruleset.Bash:
		return protocol.Query{Intent: protocol.Intent{Tool: string(surface), Input: protocol.TextInput("command", value)}}
	case ruleset.MCP:
		return protocol.Query{Intent: protocol.Intent{Tool: string(surface), Input: mcpInput(value)}}
	}
	return protocol.Query{Surface: surface, Value: value}
}

// mcpInput reads a call that is written as a rule for it would be: "github:merge(repo=docs)".
func mcpInput(value string) protocol.Input {
	name, conditions := ruleset.CutConditions(ruleset.MCP, value)
	input, arguments := protocol.TextInput("tool", name), map[string]any{}
	for _, c := range conditions {
		members, last := arguments, len(c.Keys)-1
		for _, key := range c.Keys[:last] {
			inner, is := members[key].(map[string]any)
			if !is {
				inner = map[string]any{}
			}
			members[key], members = inner, inner
		}
		if members[c.Keys[last]] = c.Value; c.Not {
			members[c.Keys[last]] = "!" + c.Value + "!"
		}
	}
	if conditions != nil {
		input["arguments"], _ = json.Marshal(arguments) // texts always encode
	}
	return input
}

// Check judges a call as the service would, and returns the files that it used.
// A call that the service would refuse as invalid is denied.
func (j *Judge) Check(q protocol.Query) (judge.Verdict, judge.Files) {
	p, f, err := j.gather(&q.Intent)
	if err != nil {
		return refusal(q, err), judge.Files{}
	}
	c, err := Examine(p.policy, q, f)
	if err != nil {
		return refusal(q, err), p.files
	}
	return c.Verdict(ruleset.Lifts{Yolo: j.Yolo}), p.files
}

func refusal(q protocol.Query, err error) judge.Verdict {
	return judge.Verdict{
		Action: protocol.Deny, Resolution: protocol.Invalid, Surface: protocol.Surface(q.Tool), Origin: protocol.OriginBuiltin, Reason: err.Error(),
	}
}

// Examine puts a query to a policy, and adds to f the facts that it needs. It takes no
// checkpoint, and only looks whether one could be taken.
func Examine(policy *judge.Policy, q protocol.Query, f *protocol.Facts) (*judge.Case, error) {
	f.CanCheckpoint = true
	for range protocol.MaxNeedRounds + 1 {
		c, need, err := policy.Examine(q, f)
		if err != nil {
			return nil, err
		}
		if need == nil {
			saving := c.CheckpointNeed()
			if saving == nil {
				return c, nil
			}
			dir, err := home.Find()
			if err != nil {
				return nil, err
			}
			f.Checkpoint = new(checkpoint.Survey(context.Background(), dir, q.Root, *saving))
			continue
		}
		if err := facts.Supply(f, *need); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the call needs more than the limit of %d rounds of facts", protocol.MaxNeedRounds)
}

// Files returns the files that bear on an agent's calls from a directory.
func (j *Judge) Files(cwd, agent string) (judge.Files, error) {
	p, _, err := j.gather(&protocol.Intent{CWD: cwd, Agent: agent})
	if err != nil {
		return judge.Files{}, err
	}
	return p.files, nil
}

func (j *Judge) gather(in *protocol.Intent) (*composed, *protocol.Facts, error) {
	f, err := j.Env.Gather(in)
	if err != nil {
		return nil, nil, err
	}
	key := scope{in.Root, in.Agent}
	if p := j.composed[key]; p != nil {
		return p, f, nil
	}
	var need protocol.Need
	for _, policy := range f.Policies {
		need.Policies = append(need.Policies, policy.Digest)
	}
	if err := facts.Supply(f, need); err != nil {
		return nil, nil, err
	}
	files := j.choose(append(ParseProject(f.Policies), j.Home...), in.Agent)
	if j.composed == nil {
		j.composed = map[scope]*composed{}
	}
	j.composed[key] = &composed{files, judge.Compose(files, j.Env.Home, j.Guard)}
	return j.composed[key], f, nil
}

// choose takes for each scope the first file that bears on agent.
func (j *Judge) choose(all []*ruleset.File, agent string) judge.Files {
	first := map[protocol.Origin]*ruleset.File{}
	for _, file := range slices.Backward(all) {
		if file.Source.AppliesTo(agent) {
			first[file.Source.Scope] = file
		}
	}
	return judge.Files{
		Global: first[protocol.OriginGlobal], Managed: first[protocol.OriginManaged], Agent: first[protocol.OriginAgent],
		Project: first[protocol.OriginProject], ProjectAgent: first[protocol.OriginProjectAgent], Trusted: j.TrustProject,
		Personal: first[protocol.OriginPersonal],
	}
}

// ParseProject parses a project's policy files, whose contents are filled in.
func ParseProject(policies []protocol.PolicyFact) []*ruleset.File {
	var files []*ruleset.File
	for _, policy := range policies {
		var agent string
		if policy.Scope == protocol.OriginProjectAgent {
			agent = strings.TrimSuffix(filepath.Base(policy.Path), ".md")
		}
		src := ruleset.NewSource(policy.Scope, agent, policy.Path, policy.Content)
		if policy.Problem != "" {
			src.Problem = policy.Problem
		}
		files = append(files, ruleset.Parse(src))
	}
	return files
}
