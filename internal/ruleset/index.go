package ruleset

import (
	"math/bits"
	"slices"
)

// The marks anchor a literal. UTF-8 uses neither byte; in a value that holds
// one anyway it only makes a pattern a candidate in vain.
const (
	startMark = "\xfe"
	endMark   = "\xff"
)

// index finds the patterns that match a value without trying them all. Each
// pattern is filed under the rarest of its literals in an Aho-Corasick
// automaton, so one pass over the value finds the few that are worth a try.
type index struct {
	patterns []Pattern
	unfiled  []int32 // patterns with no literal, such as "*"
	states   []state // the root is first
	fromRoot [256]int32
}

type state struct {
	labels []byte
	next   []int32
	fail   int32 // the longest proper suffix that is a state
	// output is this state or its longest suffix that has patterns, or 0.
	output   int32
	patterns []int32
}

func newIndex(patterns []Pattern) *index {
	x := &index{patterns: patterns, states: make([]state, 1)}
	literals := make([][]string, len(patterns))
	uses := map[string]int{}
	for i, p := range patterns {
		literals[i] = p.Literals(startMark, endMark)
		for _, literal := range literals[i] {
			uses[literal]++
		}
	}
	for i, own := range literals {
		if len(own) == 0 {
			x.unfiled = append(x.unfiled, int32(i))
			continue
		}
		x.file(int32(i), slices.MinFunc(own, func(a, b string) int {
			if uses[a] != uses[b] {
				return uses[a] - uses[b]
			}
			return len(b) - len(a)
		}))
	}
	x.link()
	return x
}

func (x *index) file(pattern int32, literal string) {
	var at int32
	for i := range len(literal) {
		s := &x.states[at]
		if at = s.child(literal[i]); at == 0 {
			at = int32(len(x.states))
			s.labels, s.next = append(s.labels, literal[i]), append(s.next, at)
			x.states = append(x.states, state{})
		}
	}
	x.states[at].patterns = append(x.states[at].patterns, pattern)
}

// link sets fail and output, shallow states first.
func (x *index) link() {
	root := x.states[0]
	for i, label := range root.labels {
		x.fromRoot[label] = root.next[i]
	}
	for queue := slices.Clone(root.next); len(queue) > 0; queue = queue[1:] {
		s := &x.states[queue[0]]
		if s.output = queue[0]; len(s.patterns) == 0 {
			s.output = x.states[s.fail].output
		}
		for i, child := range s.next {
			x.states[child].fail = x.step(s.fail, s.labels[i])
			queue = append(queue, child)
		}
	}
}

func (s *state) child(label byte) int32 {
	for i, have := range s.labels {
		if have == label {
			return s.next[i]
		}
	}
	return 0
}

func (x *index) step(at int32, label byte) int32 {
	for ; at != 0; at = x.states[at].fail {
		if next := x.states[at].child(label); next != 0 {
			return next
		}
	}
	return x.fromRoot[label]
}

// candidates sets the bit of each pattern whose literal is in value.
func (x *index) candidates(value string, set []uint64) {
	for _, id := range x.unfiled {
		set[id/64] |= 1 << (id % 64)
	}
	if len(x.states) == 1 {
		return
	}
	at := x.fromRoot[startMark[0]]
	for i := range len(value) {
		if at = x.step(at, value[i]); at != 0 && x.states[at].output != 0 {
			x.collect(at, set)
		}
	}
	x.collect(x.step(at, endMark[0]), set)
}

func (x *index) collect(at int32, set []uint64) {
	for at = x.states[at].output; at != 0; at = x.states[x.states[at].fail].output {
		patterns := x.states[at].patterns
		if first := patterns[0]; set[first/64]&(1<<(first%64)) != 0 {
			return // this literal and its suffixes were met before
		}
		for _, id := range patterns {
			set[id/64] |= 1 << (id % 64)
		}
	}
}

// each calls visit with the number of every pattern that matches value, the
// last first, until it returns false. It allocates only past 4,096 patterns.
func (x *index) each(value string, visit func(id int) bool) {
	var onStack [64]uint64
	var set []uint64
	if words := (len(x.patterns) + 63) / 64; words <= len(onStack) {
		set = onStack[:words]
	} else {
		set = make([]uint64, words)
	}
	x.candidates(value, set)
	for w := len(set) - 1; w >= 0; w-- {
		for word := set[w]; word != 0; {
			bit := bits.Len64(word) - 1
			word &^= 1 << bit
			if id := w*64 + bit; x.patterns[id].Match(value) && !visit(id) {
				return
			}
		}
	}
}
