package client

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"strings"

	"github.com/agent-authority/authority/internal/fail"
	"github.com/agent-authority/authority/protocol"
)

const (
	// longContent is more of a file than a person reads before answering.
	longContent = 64 << 10
	previewSize = 16 << 10
)

// shorten returns in with each long argument that no policy reads replaced by
// an Excerpt. Any tool but write and edit may be one of the policy's
// shellTools, so its arguments are kept up to the length of a command.
func shorten(tool string, in protocol.Input) (protocol.Input, error) {
	limit := protocol.MaxCommandBytes
	if tool == "write" || tool == "edit" {
		limit = longContent
	}
	short := maps.Clone(in)
	for key, raw := range in {
		if len(raw) <= limit {
			continue
		}
		text := in.Text(key)
		var nested protocol.Input
		switch {
		case tool == "bash" && key == "command":
			if len(text) > protocol.MaxCommandBytes {
				return nil, fail.Invalid("the command is %d bytes; the limit on a command's length is %d", len(text), protocol.MaxCommandBytes)
			}
		case key == "path" || key == "paths":
		case tool == "mcp" && key == "arguments" && json.Unmarshal(raw, &nested) == nil:
			nested, _ = shorten("write", nested) // only a bash command can fail
			short[key], _ = json.Marshal(nested) // it was JSON a moment ago
		case text == "":
			short[key] = excerpt(string(raw))
		case len(text) > limit:
			short[key] = excerpt(text)
		}
	}
	return short, nil
}

func excerpt(text string) json.RawMessage {
	sum := sha256.Sum256([]byte(text))
	preview := strings.ToValidUTF8(text[:previewSize], "")
	raw, _ := json.Marshal(protocol.Excerpt{Preview: preview, Size: len(text), SHA256: hex.EncodeToString(sum[:])}) // strings always encode
	return raw
}
