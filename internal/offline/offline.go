// Package offline judges a call from the files on this machine, with no
// service. It cannot see what only the log knows: grants, yolo windows and
// which projects are trusted.
package offline

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agent-authority/authority/internal/facts"
	"github.com/agent-authority/authority/internal/guard"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// Judge stands in for the service.
type Judge struct {
	Env facts.Env
	// Home has the parsed files of the authority's home.
	Home               []*ruleset.File
	Guard              guard.Config
	TrustProject, Yolo bool
}

// Call returns the query for a tool, or another surface, and its main argument.
func Call(surface protocol.Surface, value string) protocol.Query {
	switch surface {
	case ruleset.Bash:
		return protocol.Query{Intent: protocol.Intent{Tool: string(surface), Input: protocol.TextInput("command", value)}}
	case ruleset.MCP:
		return protocol.Query{Intent: protocol.Intent{Tool: string(surface), Input: protocol.TextInput("tool", value)}}
	}
	return protocol.Query{Surface: surface, Value: value}
}

// Check judges a call as the service would, and returns the files that it used.
// A call that the service would refuse as invalid is denied.
func (j *Judge) Check(q protocol.Query) (judge.Verdict, judge.Files) {
	files, f, err := j.gather(&q.Intent)
	if err == nil {
		var c *judge.Case
		if c, err = examine(judge.Compose(files, j.Env.Home, j.Guard), q, f); err == nil {
			return c.Verdict(ruleset.Lifts{Yolo: j.Yolo}), files
		}
	}
	return judge.Verdict{
		Action: protocol.Deny, Resolution: protocol.Invalid, Surface: protocol.Surface(q.Tool), Origin: protocol.OriginBuiltin, Reason: err.Error(),
	}, files
}

func examine(policy *judge.Policy, q protocol.Query, f *protocol.Facts) (*judge.Case, error) {
	for range protocol.MaxNeedRounds + 1 {
		c, need, err := policy.Examine(q, f)
		if err != nil || need == nil {
			return c, err
		}
		if err := facts.Supply(f, *need); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the call needs more than the limit of %d rounds of facts", protocol.MaxNeedRounds)
}

// Files returns the files that bear on an agent's calls from a directory.
func (j *Judge) Files(cwd, agent string) (judge.Files, error) {
	files, _, err := j.gather(&protocol.Intent{CWD: cwd, Agent: agent})
	return files, err
}

func (j *Judge) gather(in *protocol.Intent) (judge.Files, *protocol.Facts, error) {
	files := judge.Files{Trusted: j.TrustProject}
	f, err := j.Env.Gather(in)
	if err != nil {
		return files, nil, err
	}
	var need protocol.Need
	for _, policy := range f.Policies {
		need.Policies = append(need.Policies, policy.Digest)
	}
	if err := facts.Supply(f, need); err != nil {
		return files, nil, err
	}
	slots := map[protocol.Origin]**ruleset.File{
		protocol.OriginGlobal: &files.Global, protocol.OriginManaged: &files.Managed, protocol.OriginAgent: &files.Agent,
		protocol.OriginProject: &files.Project, protocol.OriginProjectAgent: &files.ProjectAgent,
	}
	for _, file := range append(ParseProject(f.Policies), j.Home...) {
		if slot := slots[file.Source.Scope]; *slot == nil && file.Source.AppliesTo(in.Agent) {
			*slot = file
		}
	}
	return files, f, nil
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
