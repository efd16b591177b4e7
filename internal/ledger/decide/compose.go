package decide

import (
	"cmp"
	"encoding/json"
	"sync"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// composed is a selection of policy text, ready to judge by.
type composed struct {
	*judge.Policy
	// whole is false if some of the text is known only with its secrets masked.
	whole bool
}

type policyCache struct {
	mu      sync.Mutex
	entries map[projection.Selection]func() composed
}

// compose composes each selection once, and holds no lock while it does: a huge
// policy delays only the calls that are judged by it.
func (d *Decider) compose(chosen projection.Selection) composed {
	d.cache.mu.Lock()
	get := d.cache.entries[chosen]
	if get == nil {
		if d.cache.entries == nil || len(d.cache.entries) >= maxCachedPolicies {
			d.cache.entries = map[projection.Selection]func() composed{}
		}
		get = sync.OnceValue(func() composed { return d.build(chosen) })
		d.cache.entries[chosen] = get
	}
	d.cache.mu.Unlock()
	return get()
}

func (d *Decider) build(chosen projection.Selection) composed {
	whole := true
	parse := func(file *events.PolicyFile) *ruleset.File {
		if file == nil {
			return nil
		}
		source, opened := d.source(file)
		whole = whole && opened
		return ruleset.Parse(source)
	}
	files := judge.Files{Project: parse(chosen.Project), ProjectAgent: parse(chosen.ProjectAgent), Personal: parse(chosen.Personal), Trusted: chosen.Trusted}
	for _, file := range chosen.Own.Files {
		switch {
		case file.Scope == protocol.OriginGlobal:
			files.Global = parse(&file)
		case file.Scope == protocol.OriginManaged:
			files.Managed = parse(&file)
		case ruleset.Source{Scope: file.Scope, Agent: file.Agent}.AppliesTo(chosen.Agent) && files.Agent == nil:
			files.Agent = parse(&file)
		}
	}
	if chosen.HeldTrusted {
		files.Agent = withChecks(files.Agent, files.Project.Settings)
	}

	guard := chosen.Own.Settings.Guard
	if sealed := chosen.Own.Settings.SealedGuard; sealed != "" {
		var unsealed events.Settings
		text, err := d.key.Open(sealed)
		if err == nil && json.Unmarshal([]byte(text), &unsealed.Guard) == nil {
			guard = unsealed.Guard
		} else {
			whole = false
		}
	}
	return composed{judge.Compose(files, chosen.Home, guard), whole}
}

// withChecks returns an agent's file, which may be nil and has no settings, with
// those of a project's that can stop a call. They would end with the project's
// trust, and a file that is invalid or gone must loosen nothing.
func withChecks(agent *ruleset.File, project ruleset.Settings) *ruleset.File {
	file := *cmp.Or(agent, &ruleset.File{})
	file.Settings = ruleset.Settings{AuthorizerChain: project.AuthorizerChain, ShellTools: project.ShellTools}
	if project.YoloMode != nil && !*project.YoloMode {
		file.Settings.YoloMode = project.YoloMode
	}
	return &file
}
