package hosts_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agent-authority/authority/internal/agent/hosts"
	"github.com/agent-authority/authority/internal/ruleset/known"
)

// unmapped lists the tools that an adapter has no reading of, on purpose. Most are
// judged by name; write_stdin reaches no hook, and tool_call only as the tool that it calls.
var unmapped = map[known.Name][]string{
	known.Claude:  {"CronCreate", "EnterWorktree", "ExitWorktree", "Workflow", "DeferredToolPlaceholder"},
	known.Codex:   {"write_stdin"},
	known.Dsh:     {"ralph", "workflow"},
	known.Copilot: {"session_store_sql"},
	known.Qwen:    {"cron_create", "enter_worktree", "exit_worktree", "tool_call"},
}

// renamed has the tools that a hook hears of under another name than the model.
var renamed = map[known.Name]map[string]string{
	known.Codex: {"exec_command": "Bash"},
	known.Copilot: {
		"bash": "Bash", "view": "Read", "create": "Write", "edit": "Edit", "apply_patch": "Edit",
		"grep": "Grep", "rg": "Grep", "glob": "Glob", "task": "Agent",
	},
}

// offer is a tool, or a group of them, in any of the wire formats.
type offer struct {
	Name, Type                  string
	Function, Custom            struct{ Name string }
	Tools, FunctionDeclarations []offer
}

func (o offer) names() (names []string) {
	for _, member := range append(o.Tools, o.FunctionDeclarations...) {
		for _, name := range member.names() {
			names = append(names, o.Name+name)
		}
	}
	if names == nil {
		return []string{cmp.Or(o.Name, o.Function.Name, o.Custom.Name, o.Type)}
	}
	return names
}

// deferred finds the tools that Claude Code and Qwen Code only list in a prompt.
var deferred = map[known.Name]struct{ list, item *regexp.Regexp }{
	known.Claude: {regexp.MustCompile(`before calling them:(\\n\w+)+`), regexp.MustCompile(`\\n(\w+)`)},
	known.Qwen:   {regexp.MustCompile(`### Bundled.*?</system-reminder>`), regexp.MustCompile(`\\n- \\"(\w+)\\"`)},
}

// offered lists the tools that the model was told of.
func (r *rig) offered(turn run) (names []string) {
	for _, request := range turn.requests {
		var all offer
		if json.Unmarshal([]byte(request), &all) == nil && len(all.Tools) > 0 {
			names = append(names, all.names()...)
		}
	}
	if find, ok := deferred[r.name]; ok {
		items := find.item.FindAllStringSubmatch(find.list.FindString(strings.Join(turn.requests, "")), -1)
		if len(items) == 0 {
			r.T.Error("the prompt lists no deferred tools")
		}
		for _, item := range items {
			names = append(names, item[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// wantKnownTools fails for a tool of the host's that the adapter has never heard of.
func (r *rig) wantKnownTools(turn run) {
	r.T.Helper()
	adapter, _ := hosts.Find(r.name)
	machine := hosts.Machine{
		Getenv: func(string) string { return "" }, Disk: fstest.MapFS{},
		Launch: func(known.Name) ([]string, bool) { return nil, false },
	}
	names := r.offered(turn)
	if !slices.Contains(names, r.touch("a").tool) {
		r.T.Errorf("the shell is not among the tools found: %q", names)
	}
	for _, name := range names {
		hooked := cmp.Or(renamed[r.name][name], name)
		// Each host reads the tool from a key of its own. With no arguments, a known tool may be an error.
		payload := fmt.Sprintf(`{"hook_event_name":%q,"tool_name":%[2]q,"toolName":%[2]q,"tool":%[2]q,"name":%[2]q}`, adapter.Gates[0], hooked)
		e, err := adapter.Read([]byte(payload), machine)
		// pi's tools have the policy's names already.
		byName := err == nil && len(e.Calls) == 1 && e.Calls[0].Tool == hooked && !slices.Contains([]string{"grep", "find", "ls", "web_search", "subagent"}, hooked)
		if byName && name != r.mcp.tool && !slices.Contains(unmapped[r.name], name) {
			r.T.Errorf("%s offers the tool %q: add it to the adapter, or to unmapped", r.name, name)
		}
	}
}

// The usual tools are checked in TestAllowsDeniesAndHoldsAnAsk.
func TestCodexsNewerAgentTools(t *testing.T) {
	r := newRig(t, known.Codex)
	r.serve(`{"permission": {"*": "allow", "subagent": "deny"}}`)
	r.install()
	r.headless = append(r.headless, "--enable", "multi_agent_v2")
	turn := r.play(step{tool: "spawn_agent", namespace: "collaboration", input: obj{"message": subPrompt, "task_name": "child"}})
	turn.Wait()
	r.wantResolutions("subagent policy_deny")
	r.wantKnownTools(turn)
}

func TestCopilotRunsClaudeCodesHookToo(t *testing.T) {
	r := newRig(t, known.Copilot)
	r.serveWaiting(policy)
	// This model has apply_patch and rg in place of create, edit and grep.
	r.env, r.headless = append(r.env, "COPILOT_MODEL=gpt-5.4"), []string{"-p"}
	if result := r.tool("agent-shim", "install", "claude", "--project"); result.Exit != 0 {
		t.Fatal(result)
	}
	patch := func(file string) step {
		return step{tool: "apply_patch", input: obj{"input": "*** Begin Patch\n*** Add File: " + file + "\n+one\n*** End Patch\n"}}
	}
	r.play(patch("alone"), patch("a.secret")).Wait()

	r.install()
	turn := r.play(r.touch("asked"), patch("both"), r.touch("denied"))
	for range 2 { // once for each hook
		r.Run("approve", string(r.openAsk(turn).ID))
	}
	turn.Wait()
	r.want(true, "alone", "asked", "both")
	r.want(false, "a.secret", "denied")
	r.wantResolutions("write policy_allow", "write policy_deny", "bash user_approved", "bash user_approved",
		"write policy_allow", "write policy_allow", "bash policy_deny")
	r.wantKnownTools(turn)
}

// Copilot CLI gives a call no id, and the same time as its twin.
func TestCopilotsTwinCallsAreDecidedApart(t *testing.T) {
	r := newRig(t, known.Copilot)
	r.serve(policy)
	r.install()
	twins := r.touch("denied")
	twins.twice = true
	r.play(twins).Wait()
	r.wantResolutions("bash policy_deny", "bash policy_deny")
}
