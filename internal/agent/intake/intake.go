// Package intake reads an intent or a query that a person or a script wrote.
package intake

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/base/nearest"
	"github.com/agent-authority/authority/internal/base/textfile"
	"github.com/agent-authority/authority/protocol"
)

// MaxBytes bounds the input. It is above protocol.MaxRequestBytes because the
// content of a large write is cut to an excerpt before it is sent.
const MaxBytes = 64 << 20

const example = `such as {"tool":"bash","input":{"command":"ls"}}`

var keys = []string{
	"id", "session", "parent", "agent", "host", "cwd", "root", "tool", "input", "call",
	"shell", "unsandboxed", "can_confine", "can_prompt", "wait", "observe", "surface", "value", "configured",
}

// Read reads one JSON object. An unknown key is an error, for a misplaced
// "command" would otherwise be judged as an empty one.
func Read(r io.Reader) (protocol.Query, error) {
	raw, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return protocol.Query{}, fail.Invalid("reading the intent: %v", err)
	}
	if len(raw) > MaxBytes {
		return protocol.Query{}, fail.Invalid("the intent is past the limit on its size, %d bytes", MaxBytes)
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		return protocol.Query{}, fail.Invalid("the intent is not text: %v", err)
	}
	if strings.TrimSpace(text) == "" {
		return protocol.Query{}, fail.Invalid("the input is empty; give an intent as JSON, %s", example)
	}

	var q protocol.Query
	dec := json.NewDecoder(strings.NewReader(text))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&q); err != nil {
		return protocol.Query{}, explain(err, text)
	}
	if rest := bytes.TrimSpace([]byte(text[dec.InputOffset():])); len(rest) > 0 {
		line, column := textfile.Position(text, int(dec.InputOffset()))
		return protocol.Query{}, fail.Invalid("the intent ends at line %d, column %d, but more follows; give one JSON object", line, column)
	}
	return q, nil
}

func explain(err error, text string) *protocol.Error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line, column := textfile.Position(text, max(int(syntax.Offset)-1, 0))
		return fail.Invalid("the intent is not valid JSON: line %d, column %d: %v", line, column, err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fail.Invalid("the intent is a JSON %s; give an object, %s", wrong.Value, example)
		}
		return fail.Invalid("the intent's %q cannot be a JSON %s", strings.TrimPrefix(wrong.Field, "Intent."), wrong.Value)
	}
	if key, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		if word, likely := nearest.Word(strings.Trim(key, `"`), keys); likely {
			return fail.Invalid("the intent has the unknown key %.80s; did you mean %q?", key, word)
		}
		return fail.Invalid(`the intent has the unknown key %.80s; a tool's arguments go in "input", %s`, key, example)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fail.Invalid("the intent is not valid JSON: %v", err)
	}
	return fail.Invalid("the intent is not valid: %v", err)
}
