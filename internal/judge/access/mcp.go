package access

import (
	"encoding/json"
	"fmt"

	"github.com/agent-authority/authority/internal/base/jsonkeys"
	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// mcpArguments returns the arguments of an MCP call, or nil if it has none. pi
// gives them under "args", as JSON in a string.
func (b *builder) mcpArguments(in protocol.Input) (readings ruleset.Arguments) {
	for _, key := range []string{"arguments", "args"} {
		raw := in[key]
		if text, isText := pathtext.String(raw); isText {
			raw = []byte(text)
		}
		if !json.Valid(raw) {
			continue
		}
		if twice, found := jsonkeys.Repeated(raw); found {
			b.fail(fmt.Errorf("the arguments have the key %.80q twice, and servers disagree on which counts; send it once", twice))
		}
		if value := ruleset.DecodeArguments(string(raw)); value != nil {
			readings = append(readings, value)
		}
	}
	return readings
}
