package hosts

import (
	"testing"

	"github.com/agent-authority/authority/internal/ruleset/known"
)

func TestAChoiceThatNoGrantCanSayIsNotRemembered(t *testing.T) {
	for tool, want := range map[string]bool{
		"WebFetch": true, "mcp__s__t": true, "CronCreate": true,
		"PowerShell": false, "Workflow": false, "NotebookEdit": false, "mcp__claude-in-chrome__navigate": false,
	} {
		payload := toolPayload(known.Claude, tool, `{}`, `"tool_use_id":"c","permission_mode":"default"`)
		if _, got := ReadRan(payload, func(string) string { return "1" }); got != want {
			t.Errorf("%s: got %v", tool, got)
		}
	}
}
