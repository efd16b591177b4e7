package manual

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

type inputKeys struct{ required, optional []string }

var (
	toolRow = regexp.MustCompile("(?m)^\\| `(\\w+)` \\|([^|]*)\\|([^|]*)\\|[^|]*\\|$")
	word    = regexp.MustCompile(`\w+`)
)

// inputTable returns each tool's keys, as docs/protocol.md lists them.
func inputTable(t *testing.T) map[string]inputKeys {
	_, section, _ := strings.Cut(read(t, "docs/protocol.md"), "### Tools and their input\n")
	section, _, _ = strings.Cut(section, "\n#")
	table := map[string]inputKeys{}
	for _, row := range toolRow.FindAllStringSubmatch(section, -1) {
		table[row[1]] = inputKeys{word.FindAllString(row[2], -1), word.FindAllString(row[3], -1)}
	}
	delete(table, "tool") // the table's head
	if len(table) == 0 {
		t.Fatal("docs/protocol.md has no table of tools")
	}
	return table
}

func TestRequiredKeysAreThoseListed(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Run("policy", "init")
	check := func(tool string, keys []string) protocol.Ruling {
		input := protocol.Input{}
		if tool == "mcp" {
			input["arguments"] = []byte(`{"n":1}`) // without any, it is a listing
		}
		for _, key := range keys {
			input.SetText(key, "x")
		}
		intent := testbed.JSON(t, protocol.Intent{Tool: tool, Input: input})
		return testbed.Parse[protocol.Ruling](t, b.Feed(intent, "authority", "policy", "check", "--json", "-").Wait().Stdout)
	}
	for tool, keys := range inputTable(t) {
		if got := check(tool, keys.required); got.Action == protocol.Deny {
			t.Errorf("%s with only %q is denied: %s", tool, keys.required, got.Reason)
		}
		for i, key := range keys.required {
			got := check(tool, slices.Delete(slices.Clone(keys.required), i, i+1))
			if got.Action != protocol.Deny || !strings.Contains(got.Reason, fmt.Sprintf("%q", key)) {
				t.Errorf("%s without %q: %+v", tool, key, got)
			}
		}
	}
}

func TestKeysThatHostsSendAreListed(t *testing.T) {
	t.Parallel()
	table := inputTable(t)
	calls := 0
	for _, host := range []string{"claude", "codex", "copilot", "cursor", "dsh", "gemini", "opencode", "qwen"} { // pi's input is passed on as it is
		for line := range strings.Lines(read(t, filepath.Join("internal/agent/hosts/testdata", host+".golden"))) {
			if !strings.Contains(line, `"input":`) {
				continue
			}
			in := testbed.Parse[protocol.Intent](t, line[strings.Index(line, "{"):])
			keys, listed := table[in.Tool]
			calls++
			for key := range in.Input {
				if listed && !slices.Contains(keys.required, key) && !slices.Contains(keys.optional, key) {
					t.Errorf("%s sends %s the key %q, which is not listed", host, in.Tool, key)
				}
			}
		}
	}
	if calls == 0 {
		t.Fatal("the hosts' recorded calls were not found")
	}
}
