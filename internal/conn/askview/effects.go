package askview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/protocol"
)

// Permanence says whether an effect is beyond undoing.
type Permanence uint8

// The permanences, in rising order.
const (
	NotKnownToLast Permanence = iota
	MayLast
	Lasts
)

// Effect is one thing that a call does, in plain words.
type Effect struct {
	Text       string     `json:"text"`
	Permanence Permanence `json:"permanence"`
}

// Does says each effect in plain words, on at most limit lines.
func Does(effects []protocol.Effect, root, home string, limit int) (lines []string) {
	for i, e := range effects {
		if i == limit-1 && len(effects) > limit {
			return append(lines, fmt.Sprintf("and %d more", len(effects)-i))
		}
		lines = append(lines, visible.Line(visible.Clip(e.Describe(root, home), summaryLength)))
	}
	return lines
}

// Held says in plain words why a window held a call back.
func Held(kinds []protocol.EffectKind) string {
	var words []string
	for _, kind := range kinds {
		if kind.OnPath() {
			words = append(words, string(kind)+" files")
		} else {
			words = append(words, protocol.Effect{Kind: kind}.Describe("", ""))
		}
	}
	return visible.Line("it " + strings.Join(words, "; it "))
}

// Weigh is Does with each line's permanence, and with what lasts first.
func Weigh(effects []protocol.Effect, undo protocol.Undo, root, home string, limit int) (lines []Effect) {
	of := func(e protocol.Effect) Permanence { return PermanenceOf(e, effects, undo, root) }
	sorted := slices.SortedStableFunc(slices.Values(effects), func(a, b protocol.Effect) int { return cmp.Compare(of(b), of(a)) })
	for i, text := range Does(sorted, root, home, limit) {
		lines = append(lines, Effect{text, of(sorted[i])})
	}
	return lines
}

// PermanenceOf weighs one of all the effects of a call. The judge's undo is known
// only of a call that asked, and it names kinds: of two deletions, either may be
// the one that lasts.
func PermanenceOf(e protocol.Effect, all []protocol.Effect, undo protocol.Undo, root string) Permanence {
	lasting := slices.Contains(undo.Lasting, e.Kind)
	// A checkpoint takes back some effects of these kinds, and not others.
	onFiles := e.Kind == protocol.Writes || e.Kind == protocol.Deletes || e.Kind == protocol.LosesWork
	switch {
	case !lasting && (undo.Reversible || undo.Lasting != nil):
		return NotKnownToLast
	case e.Kind.Final() && !onFiles:
		return Lasts
	case lasting && onFiles && !slices.ContainsFunc(all, func(o protocol.Effect) bool { return o.Kind == e.Kind && o != e }):
		return Lasts
	case lasting, e.Kind == protocol.LosesWork, e.Kind == protocol.Deletes && !pathtext.Within(root, e.Target):
		return MayLast
	}
	return NotKnownToLast
}
