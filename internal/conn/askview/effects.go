package askview

import (
	"cmp"
	"fmt"
	"path"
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

// Stakes is what a call does, and what is known of taking it back.
type Stakes struct {
	Effects    []protocol.Effect
	Root, Home string
	// Undo is the judge's word, which the log has only of a call that waited.
	Undo protocol.Undo
	// Without that, these are from the call's decision.
	Held                   []protocol.EffectKind
	Checkpointed, Confined bool
}

// Weigh is Does with each line's permanence, and with what lasts first.
func (s Stakes) Weigh(limit int) (lines []Effect) {
	sorted := slices.SortedStableFunc(slices.Values(s.Effects), func(a, b protocol.Effect) int { return cmp.Compare(s.of(b), s.of(a)) })
	for i, text := range Does(sorted, s.Root, s.Home, limit) {
		lines = append(lines, Effect{text, s.of(sorted[i])})
	}
	return lines
}

// Lasts reports whether some effect cannot be undone.
func (s Stakes) Lasts() bool {
	return slices.ContainsFunc(s.Effects, func(e protocol.Effect) bool { return s.of(e) == Lasts })
}

// of weighs one effect. The judge and a window name only kinds: of two deletions,
// either may be the one that lasts.
func (s Stakes) of(e protocol.Effect) Permanence {
	named := slices.Contains(s.Undo.Lasting, e.Kind) || slices.Contains(s.Held, e.Kind)
	onFiles := e.Kind == protocol.Writes || e.Kind == protocol.Deletes || e.Kind == protocol.LosesWork
	switch {
	case named && onFiles && !slices.ContainsFunc(s.Effects, func(o protocol.Effect) bool { return o.Kind == e.Kind && o != e }):
		return Lasts
	case named:
		return max(MayLast, s.byTarget(e))
	case s.Undo.Reversible || s.Undo.Lasting != nil:
		return NotKnownToLast
	}
	return s.byTarget(e)
}

// byTarget weighs an effect without the judge, who also knew what was on the disk.
func (s Stakes) byTarget(e protocol.Effect) Permanence {
	inProject := pathtext.Within(s.Root, e.Target)
	var lasts, safe bool
	switch e.Kind {
	case protocol.Deletes:
		placed := s.Root != "" && path.IsAbs(e.Target) // the log may no longer hold the root
		unsaved := !inProject && pathtext.ScratchFolder(e.Target) == "" || e.Target == s.Root || path.Base(e.Target) == ".git"
		lasts, safe = placed && unsaved, inProject && s.Checkpointed
	case protocol.Writes:
		safe = inProject && s.Checkpointed
	case protocol.LosesWork:
		lasts = e.Target == "commits"
	case protocol.RunsInline, protocol.RunsDownload, protocol.Unknown:
		safe = s.Confined
	case protocol.Reaches:
		safe = e.Target == "(forge)"
	case protocol.Pushes, protocol.Installs:
	default:
		lasts, safe = e.Kind.Final(), true
	}
	switch {
	case lasts:
		return Lasts
	case safe:
		return NotKnownToLast
	}
	return MayLast
}
