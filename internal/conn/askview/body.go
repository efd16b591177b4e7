package askview

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/protocol"
)

// Kind says what a Line is.
type Kind string

// The kinds of line. Only a Note is in our own words, so it must look unlike
// the others, which are the agent's.
const (
	Text    Kind = "text"    // of a command, or of an argument's value
	Label   Kind = "label"   // an argument's name, with its value if that is one line
	Added   Kind = "added"   // to a file
	Removed Kind = "removed" // from a file
	Kept    Kind = "kept"    // in a file, beside a change
	Note    Kind = "note"    // says what is left out here
)

// Mark returns the character that tells a kind of line without colour.
func (k Kind) Mark() string {
	switch k {
	case Text:
		return "│"
	case Added:
		return "+"
	case Removed:
		return "-"
	case Note:
		return "…"
	case Label:
		return "·"
	default:
		return " "
	}
}

// Line is one line of a call, without its Mark.
type Line struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
}

type body struct {
	lines             []Line
	hidden, excerpted bool
}

func bodyOf(tool string, in protocol.Input) *body {
	b, rest := &body{}, maps.Clone(in)
	take := func(key string, show func(json.RawMessage) bool) {
		if raw, ok := rest[key]; ok && show(raw) {
			delete(rest, key)
		}
	}
	for _, key := range []string{"path", "paths"} {
		take(key, func(raw json.RawMessage) bool { b.argument(key, raw); return true })
	}
	switch tool {
	case "bash":
		take("command", func(raw json.RawMessage) bool { return b.contents(Text, raw) })
	case "write", "edit":
		take("content", func(raw json.RawMessage) bool { return b.contents(Added, raw) })
		take("patch", b.patch)
		take("edits", b.edits)
		if b.replacement(rest["oldText"], rest["newText"]) {
			delete(rest, "oldText")
			delete(rest, "newText")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		b.argument(key, rest[key])
	}
	if len(b.lines) == 0 {
		b.note("no arguments")
	}
	return b
}

func (b *body) add(kind Kind, text string) {
	if kind == Added || kind == Removed || kind == Kept {
		text = markBlanks(text)
	}
	text = strings.ReplaceAll(text, "\t", "    ")
	shown := visible.Line(text)
	b.hidden = b.hidden || shown != text
	b.lines = append(b.lines, Line{kind, shown})
}

// markBlanks shows the tabs and the trailing blanks of a file's line, or a change
// of those alone would look like none.
func markBlanks(text string) string {
	trimmed := strings.TrimRight(text, " ")
	return strings.ReplaceAll(trimmed, "\t", "→   ") + strings.Repeat("·", len(text)-len(trimmed))
}

func (b *body) addAll(kind Kind, text string) {
	for line := range strings.Lines(text) {
		b.add(kind, strings.TrimSuffix(line, "\n"))
	}
}

func (b *body) note(format string, args ...any) { b.add(Note, fmt.Sprintf(format, args...)) }

func (b *body) argument(key string, raw json.RawMessage) {
	text, isText := stringOf(raw)
	var compact, indented bytes.Buffer
	if !isText && json.Compact(&compact, raw) == nil {
		text = compact.String()
	}
	const shortJSON = 60
	if (isText || len(text) <= shortJSON) && !strings.Contains(text, "\n") {
		b.add(Label, key+": "+text)
		return
	}
	b.add(Label, key+":")
	if b.contents(Text, raw) {
		return
	}
	if shallow(raw) && json.Indent(&indented, raw, "", "  ") == nil {
		text = indented.String()
	}
	b.excerpted = b.excerpted || strings.Contains(text, `"$preview"`)
	b.addAll(Text, text)
}

// shallow reports whether JSON is worth indenting, which for deep nesting would
// take space that grows with the square of its size.
func shallow(raw json.RawMessage) bool {
	return bytes.Count(raw, []byte("["))+bytes.Count(raw, []byte("{")) <= 500
}

// contents adds a text, or what stands for one, and reports whether raw is that.
func (b *body) contents(kind Kind, raw json.RawMessage) bool {
	if text, ok := stringOf(raw); ok {
		if b.addAll(kind, text); text == "" {
			b.note("empty")
		}
		return true
	}
	var members protocol.Input
	var size int
	if json.Unmarshal(raw, &members) != nil || json.Unmarshal(members["$size"], &size) != nil {
		return false
	}
	switch preview, ok := stringOf(members["$preview"]); {
	case ok && len(members) == 3 && members["$sha256"] != nil:
		b.excerpted = true
		b.addAll(kind, preview)
		b.note("an excerpt: these are the first %d of %d bytes", len(preview), size)
	case len(members) == 2 && members["$digest"] != nil:
		b.note("%d bytes, which the log does not keep", size)
	default:
		return false
	}
	return true
}

func stringOf(raw json.RawMessage) (text string, ok bool) {
	var pointer *string // null is no string
	if json.Unmarshal(raw, &pointer) != nil || pointer == nil {
		return "", false
	}
	return *pointer, true
}
