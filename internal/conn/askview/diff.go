package askview

import (
	"encoding/json"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/agent-authority/authority/protocol"
)

// contextLines is how many unchanged lines are shown beside a change.
const contextLines = 3

// edits adds a list of replacements, and reports whether raw is nothing else.
func (b *body) edits(raw json.RawMessage) bool {
	var edits []protocol.Input
	if json.Unmarshal(raw, &edits) != nil || len(edits) == 0 {
		return false
	}
	start := len(b.lines)
	for i, edit := range edits {
		if len(edits) > 1 {
			b.note("change %d of %d", i+1, len(edits))
		}
		if len(edit) != 2 || !b.replacement(edit["oldText"], edit["newText"]) {
			b.lines = b.lines[:start]
			return false
		}
	}
	return true
}

// replacement adds the diff of two texts, and reports whether both are texts.
func (b *body) replacement(oldRaw, newRaw json.RawMessage) bool {
	before, wholeBefore := stringOf(oldRaw)
	after, wholeAfter := stringOf(newRaw)
	if wholeBefore && wholeAfter && b.diff(before, after) {
		return true
	}
	start := len(b.lines)
	if b.contents(Removed, oldRaw) && b.contents(Added, newRaw) {
		return true
	}
	b.lines = b.lines[:start]
	return false
}

func (b *body) diff(before, after string) bool {
	// The texts are pieces of a file, so a last line need not be a whole one.
	if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") && before != "" && after != "" {
		before, after = before+"\n", after+"\n"
	}
	unified, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), contextLines)
	if err != nil || len(unified.Hunks) == 0 {
		return false
	}
	kinds := map[udiff.OpKind]Kind{udiff.Delete: Removed, udiff.Insert: Added, udiff.Equal: Kept}
	for i, hunk := range unified.Hunks {
		if i > 0 {
			b.note("unchanged lines")
		}
		for _, line := range hunk.Lines {
			text, whole := strings.CutSuffix(line.Content, "\n")
			if b.add(kinds[line.Kind], text); !whole && before != "" && after != "" {
				b.note("no line break after it")
			}
		}
	}
	return true
}

// patch adds a unified diff, or one in Codex's format.
func (b *body) patch(raw json.RawMessage) bool {
	text, ok := stringOf(raw)
	if !ok {
		return b.contents(Text, raw)
	}
	kinds := map[byte]Kind{'+': Added, '-': Removed, ' ': Kept}
	for line := range strings.Lines(text) {
		kind, marked := kinds[line[0]]
		if line = strings.TrimSuffix(line, "\n"); marked {
			b.add(kind, line[1:])
		} else {
			b.add(Label, line)
		}
	}
	return true
}
