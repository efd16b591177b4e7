package timeline

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-authority/authority/internal/base/visible"
)

// word is one word of a search. It is found in a decision's text, caller,
// resolution, safety, or any rule that decided or asked, in either letter case.
type word struct {
	lower string
	bytes []byte
	// The entries of the tables that hold it, so that each is searched once.
	endings, callers, prompts []bool
}

func (s snapshot) words(search string) []word {
	var words []word
	for _, text := range slices.Compact(strings.Fields(strings.ToLower(search))) {
		w := word{lower: text, bytes: []byte(text), endings: make([]bool, len(s.endings)), callers: make([]bool, len(s.callers))}
		for i, e := range s.endings {
			w.endings[i] = w.in(strings.Join(append(e.safety.words(), e.shown().Words, string(e.resolution), e.rule.name()), "\n"))
		}
		for i, c := range s.callers {
			w.callers[i] = w.in(sessionName(c.ref)) || w.in(visible.Line(c.agent+" "+c.host+" "+c.machine))
		}
		w.prompts = s.setsWith(func(r Rule) bool { return w.in(r.name()) })
		words = append(words, w)
	}
	return words
}

func allIn(words []word, r *row) bool {
	for i := range words {
		if w := &words[i]; !w.endings[r.ending] && !w.callers[r.caller] && !w.prompts[r.prompt] && !w.in(r.text) {
			return false
		}
	}
	return true
}

// in lowers plain text on the stack: a search looks at every row.
func (w *word) in(text string) bool {
	var lowered [256]byte
	if len(text) > len(lowered) {
		return strings.Contains(strings.ToLower(text), w.lower)
	}
	for i := range len(text) {
		c := text[i]
		if c >= utf8.RuneSelf {
			return strings.Contains(strings.ToLower(text), w.lower)
		}
		if c-'A' <= 'Z'-'A' {
			c += 'a' - 'A'
		}
		lowered[i] = c
	}
	return bytes.Contains(lowered[:len(text)], w.bytes)
}
