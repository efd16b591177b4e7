package doctor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/ruleset/known"
)

// probeCommand is only ever judged.
const probeCommand = "authority-doctor-probe"

// probe runs a hook, as its host would, on a call that must be denied. The call
// comes from a throw-away project whose policy denies it for a reason made up
// now, so only a real decision can give that reason back.
func (e *exam) probe(ctx context.Context, h hook) {
	if h.observes() || e.lookPath(h.argv[0]) == "" || e.foreign(h) {
		return
	}
	token := "doctor-" + strings.ToLower(rand.Text()[:8])
	project, err := probeProject(token)
	defer os.RemoveAll(project)
	if err != nil {
		e.add(Warning, "", "the hook could not be tried: %v", err)
		return
	}
	call, end := probePayloads(e.host.Name, token, project)
	answer, err := e.runHook(ctx, h, project, call)
	if errors.Is(err, context.DeadlineExceeded) {
		e.add(Fault, "see `authority status`", "the hook in %s did not answer in %s, as when it waits for a frozen service", h.file, probeTime)
		return
	}
	_, _ = e.runHook(ctx, h, project, end) // a session left open ends by itself in time
	switch {
	case err == nil && strings.Contains(answer, `"deny"`) && strings.Contains(answer, token):
		if Healthy(e.findings) {
			e.add(OK, "", "the hook in %s blocked a call that must be denied%s", h.file, e.caveat)
		}
	case err == nil && strings.Contains(answer, `"deny"`):
		e.add(Fault, "put that right", "the hook in %s blocks every call: %s", h.file, reasonIn(answer))
	default:
		e.add(Fault, e.reinstall(), "the hook in %s did not deny a call that must be denied; it printed %q, with %v",
			h.file, visible.Clip(strings.TrimSpace(answer), 400), cmp.Or(err, errors.New("exit status 0")))
	}
}

func probeProject(token string) (string, error) {
	project, err := os.MkdirTemp("", "authority-doctor-")
	if err != nil {
		return "", err
	}
	for _, dir := range []string{".git", ".authority"} {
		if err := os.Mkdir(filepath.Join(project, dir), 0o700); err != nil {
			return project, err
		}
	}
	policy := fmt.Sprintf(`{"permission":{"bash":{%q:{"action":"deny","reason":%q}}}}`, probeCommand, token)
	return project, os.WriteFile(filepath.Join(project, ".authority", "policy.json"), []byte(policy), 0o600)
}

// probePayloads returns a shell call and a session's end, as the host sends them.
func probePayloads(host known.Name, session, project string) (call, end string) {
	cwd, _ := json.Marshal(project) // a string always encodes
	const command = `{"command":"` + probeCommand + `"}`
	where := `"session_id":%q,"cwd":%s`
	call, end = `"PreToolUse","tool_name":"Bash","tool_input":`+command, `"SessionEnd"`
	switch host {
	case known.Gemini:
		call = `"BeforeTool","tool_name":"run_shell_command","tool_input":` + command
	case known.Qwen:
		call = `"PreToolUse","tool_name":"run_shell_command","tool_input":` + command
	case known.Cursor:
		where, call, end = `"conversation_id":%q,"workspace_roots":[%s]`, `"preToolUse","tool_name":"Shell","tool_input":`+command, `"sessionEnd"`
	case known.Pi:
		where, call, end = `"ctx":{"sessionId":%q,"cwd":%s}`, `"tool_call","toolName":"bash","input":`+command, `"session_shutdown"`
	case known.OpenCode:
		where, call, end = `"sessionID":%q,"directory":%s`, `"tool.execute.before","tool":"bash","args":`+command, `"session.deleted"`
	case known.Dsh:
		where, call, end = `"session":{"id":%q,"cwd":%s}`, `"tools/pre-execute","name":"bash","arguments":`+command, `"agent/disposed"`
	}
	start := "{" + fmt.Sprintf(where, session, cwd) + `,"hook_event_name":`
	return start + call + "}", start + end + "}"
}

// probeTime allows for a hook that starts the service.
const probeTime = 30 * time.Second

// runHook never gives a project's command to a shell: examining a clone must
// not run what it says.
func (e *exam) runHook(ctx context.Context, h hook, project, payload string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, e.lookPath(h.argv[0]), h.argv[1:]...)
	if h.command != "" && !h.project {
		cmd = exec.CommandContext(ctx, "/bin/sh", "-c", h.command)
	}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasSuffix(name, "_PROJECT_DIR") || strings.HasSuffix(name, "_PARENT_SESSION")
	})
	var output bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = project, strings.NewReader(payload), &output, &output, time.Second
	err := cmd.Run()
	return output.String(), cmp.Or(ctx.Err(), err)
}

func reasonIn(answer string) string {
	var denial struct {
		Reason             string
		Message            string `json:"agent_message"`
		HookSpecificOutput struct{ PermissionDecisionReason string }
	}
	_ = json.Unmarshal([]byte(answer), &denial) // the whole answer will do
	return cmp.Or(denial.Reason, denial.Message, denial.HookSpecificOutput.PermissionDecisionReason, answer)
}
