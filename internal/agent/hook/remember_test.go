package hook_test

import (
	"fmt"
	"testing"

	"github.com/agent-authority/authority/test/testbed"
)

func TestDontAskAgainGrantsTheToolAndNotItsFile(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, `{"permission":{"*":"ask","SendUserFile":"allow"}}`).With("CLAUDE_CODE_SESSION_ATTENDED=1")
	for _, tool := range []string{"SendUserFile", "CronCreate"} {
		transcript := b.Dir + "/" + tool + ".jsonl"
		payload := fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s","cwd":%q,"permission_mode":"default","transcript_path":%q,
			"tool_name":%q,"tool_use_id":%[3]q,"tool_input":{"files":["a.txt"]}}`, b.Project, transcript, tool)
		want(t, b.Feed(payload, "agent-shim", "hook", "claude").Wait(), `"ask"`)
		b.Write(transcript, `{"message":{"content":[{"tool_use_id":"`+tool+`"}]},"permissionDecision":{"decision":"accept","source":"user_permanent"}}`)
		want(t, b.Feed(payload, "authority", "host", "remember").Wait(), "")
	}
	if grants, err := b.Admin().Grants(t.Context()); err != nil || len(grants) != 1 || grants[0].Surface != "CronCreate" {
		t.Errorf("got %+v (%v)", grants, err)
	}
}
