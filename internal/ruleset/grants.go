package ruleset

import (
	"iter"
	"slices"
	"time"

	"github.com/agent-authority/authority/protocol"
)

// Grant is a person's standing answer to the asks that it matches.
type Grant struct {
	ID string
	// Surface is compared as plain text. A bare path or external_directory
	// covers both directions.
	Surface protocol.Surface
	Pattern string
	// Exact compares Pattern as plain text, so that a * in it widens nothing.
	Exact bool
	// Digest stands for an exact value that holds a secret. Pattern is then
	// only for show.
	Digest string
	// ExpiresAt is zero if it does not expire.
	ExpiresAt time.Time
	// Place is higher for a newer grant, in whichever set.
	Place int
}

// pieceLength is short enough for most patterns to have several pieces to choose
// from, and long enough for few to share their rarest.
const pieceLength = 4

// GrantSet finds the grants that may match a value without trying them all. Each is
// filed under one piece of text that every value which it matches must hold. The
// rules' index would have to be built anew for each grant that comes or goes, and
// for each home directory.
//
// The zero value is empty.
type GrantSet struct {
	filed map[string][]*Grant
	// lengths says which lengths of piece have been used, and digests whether a grant
	// has been filed under its digest.
	lengths [pieceLength + 1]bool
	digests bool
}

// Add files g under whichever of its pieces has the fewest grants, and under its digest.
func (s *GrantSet) Add(g Grant) {
	if s.filed == nil {
		s.filed = map[string][]*Grant{}
	}
	rarest, fewest := "", -1
	for piece := range g.pieces() {
		if n := len(s.filed[piece]); fewest < 0 || n <= fewest {
			rarest, fewest = piece, n
		}
	}
	s.filed[rarest], s.lengths[len(rarest)] = append(s.filed[rarest], &g), true
	if g.Digest != "" {
		s.filed[g.Digest], s.digests = append(s.filed[g.Digest], &g), true
	}
}

// Remove takes out the grant that was added with g's id and pattern.
func (s *GrantSet) Remove(g Grant) {
	for _, key := range append(slices.Collect(g.pieces()), g.Digest) {
		if s.filed[key] = slices.DeleteFunc(s.filed[key], func(other *Grant) bool { return other.ID == g.ID }); len(s.filed[key]) == 0 {
			delete(s.filed, key)
		}
	}
}

// Empty reports whether s has no grants.
func (s *GrantSet) Empty() bool { return len(s.filed) == 0 }

// pieces yields the longest texts, of up to pieceLength bytes, that a value must hold
// for g's pattern to match it. For a pattern such as "*" that is the empty text.
func (g *Grant) pieces() iter.Seq[string] {
	name, _ := CutConditions(g.Surface, g.Pattern)
	_, name = splitHome(name, "/") // the home differs from call to call
	literals, length := Compile(name, "").Literals("", ""), 0
	for _, literal := range literals {
		length = max(length, min(len(literal), pieceLength))
	}
	if length == 0 {
		literals = []string{""}
	}
	return func(yield func(string) bool) {
		for _, literal := range literals {
			for end := length; end <= len(literal); end++ {
				if !yield(literal[end-length : end]) {
					return
				}
			}
		}
	}
}

// appendCandidates appends the grants that are filed under a piece of one of values,
// or under its digest.
func (s *GrantSet) appendCandidates(found []*Grant, values []Value, digest func(string) string) []*Grant {
	met := map[string]bool{} // a value may repeat a piece any number of times
	look := func(key string) {
		if grants := s.filed[key]; grants != nil && !met[key] {
			found, met[key] = append(found, grants...), true
		}
	}
	for _, v := range values {
		for length, used := range s.lengths {
			for end := length; used && end <= len(v.Text); end++ {
				look(v.Text[end-length : end])
			}
		}
		if s.digests && digest != nil {
			look(digest(v.Text))
		}
	}
	return found
}
