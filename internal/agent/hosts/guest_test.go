package hosts

import (
	"testing"

	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/protocol"
)

func TestOnlyOneCallSharesAnID(t *testing.T) {
	for host, calls := range map[known.Name][]string{
		known.Copilot: {`"timestamp":"1","tool_use_id":"a"`, `"timestamp":"1","tool_use_id":"b"`, `"timestamp":"2","tool_use_id":"a"`},
		known.Cursor:  {`"generation_id":"1","tool_use_id":"a"`, `"generation_id":"1","tool_use_id":"b"`, `"generation_id":"2","tool_use_id":"a"`},
	} {
		seen := map[protocol.IntentID]bool{"": true}
		for _, call := range calls {
			for _, args := range []string{`{"path":"/a"}`, `{"path":"/b"}`} {
				id := func(hook known.Name) protocol.IntentID {
					e, err := adapter(t, hook).Read(toolPayload(host, "Read", args, call), machine(nil, nil))
					if err != nil {
						t.Fatal(err)
					}
					return e.Intent(e.Calls[0]).ID
				}
				if own := id(host); own != id(known.Claude) || seen[own] {
					t.Errorf("%s %s %s: the id %q differs in Claude Code's hook, or is another call's", host, call, args, own)
				}
				seen[id(host)] = true
			}
		}
	}
}

func TestCallsThatCannotBeToldApartShareNoID(t *testing.T) {
	for _, host := range []known.Name{known.Copilot, known.Cursor} {
		e, err := adapter(t, host).Read(toolPayload(host, "Read", `{"path":"/a"}`, `"timestamp":"1","generation_id":"1"`), machine(nil, nil))
		if err != nil || e.Intent(e.Calls[0]).ID != "" {
			t.Errorf("%s: %+v (%v)", host, e, err)
		}
	}
}

func TestCursorsSystemHookJudgesItsMCPCalls(t *testing.T) {
	m := machine(nil, map[string]string{"/etc/cursor/hooks.json": `{"hooks":{"beforeMCPExecution":[{"command":"agent-shim hook cursor"}]}}`})
	if _, err := adapter(t, known.Claude).Read(toolPayload(known.Cursor, "MCP:echo", `{}`, ``), m); err != nil {
		t.Error(err)
	}
}
