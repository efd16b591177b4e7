// Package wildcard matches the patterns of rules. It is apart from package ruleset
// so that agent-shim can lay out a sandbox without carrying the presets.
package wildcard

import (
	"strings"
	"unicode/utf8"
)

// Pattern is a compiled wildcard: * is any run of characters and ? is one. The
// zero Pattern matches nothing.
type Pattern struct {
	// segments are the stretches between stars.
	segments []segment
	// short is the pattern without its trailing " *", if it has one.
	short []segment
}

// segment holds the literals around the question marks of a starless stretch.
type segment []string

// Compile expands a leading ~, $HOME or ${HOME} to home, unless home is empty.
// A wildcard character in home stands for itself.
func Compile(pattern, home string) Pattern {
	prefix, rest := SplitHome(pattern, home)
	p := Pattern{segments: split(prefix, rest)}
	if short, ok := strings.CutSuffix(rest, " *"); ok {
		p.short = split(prefix, short)
	}
	return p
}

// SplitHome returns home in the place of a leading ~, $HOME or ${HOME}, and the rest.
func SplitHome(text, home string) (prefix, rest string) {
	for _, name := range []string{"~", "$HOME", "${HOME}"} {
		switch rest, ok := strings.CutPrefix(text, name); {
		case !ok || home == "":
		case rest == "":
			return home, ""
		case rest[0] == '/':
			return strings.TrimSuffix(home, "/"), rest
		}
	}
	return "", text
}

func split(prefix, pattern string) []segment {
	var segments []segment
	for stretch := range strings.SplitSeq(pattern, "*") {
		segments = append(segments, strings.Split(stretch, "?"))
	}
	segments[0][0] = prefix + segments[0][0]
	return segments
}

// Match reports whether p matches the whole of value.
func (p Pattern) Match(value string) bool {
	return match(p.segments, value) || match(p.short, value)
}

// match gives each inner segment its leftmost place, which leaves the most room
// for the next. It never goes back, so there is no exponential case.
func match(segments []segment, value string) bool {
	if len(segments) == 0 {
		return false
	}
	value, ok := segments[0].cutPrefix(value)
	if !ok || len(segments) == 1 {
		return ok && value == ""
	}
	last := len(segments) - 1
	if value, ok = segments[last].cutSuffix(value); !ok {
		return false
	}
	for _, inner := range segments[1:last] {
		if value, ok = inner.cutFirst(value); !ok {
			return false
		}
	}
	return true
}

func (s segment) cutPrefix(value string) (rest string, ok bool) {
	for i, literal := range s {
		if i > 0 {
			_, size := utf8.DecodeRuneInString(value)
			if size == 0 {
				return "", false
			}
			value = value[size:]
		}
		if value, ok = strings.CutPrefix(value, literal); !ok {
			return "", false
		}
	}
	return value, true
}

func (s segment) cutSuffix(value string) (rest string, ok bool) {
	for i := len(s) - 1; ; i-- {
		if value, ok = strings.CutSuffix(value, s[i]); !ok || i == 0 {
			return value, ok
		}
		_, size := utf8.DecodeLastRuneInString(value)
		if size == 0 {
			return "", false
		}
		value = value[:len(value)-size]
	}
}

// cutFirst returns what follows the leftmost match of s.
func (s segment) cutFirst(value string) (rest string, ok bool) {
	for {
		at := strings.Index(value, s[0])
		if at < 0 {
			return "", false
		}
		if rest, ok = s.cutPrefix(value[at:]); ok {
			return rest, true
		}
		_, size := utf8.DecodeRuneInString(value[at:])
		if size == 0 {
			return "", false
		}
		value = value[at+size:]
	}
}

// Literals returns texts that every matching value holds, once it is put
// between the marks of its start and end.
func (p Pattern) Literals(startMark, endMark string) []string {
	segments, anchored := p.segments, true
	if p.short != nil {
		segments, anchored = p.short, false
	}
	var all []string
	for i, s := range segments {
		for j, literal := range s {
			if literal == "" {
				continue
			}
			if i == 0 && j == 0 {
				literal = startMark + literal
			}
			if anchored && i == len(segments)-1 && j == len(s)-1 {
				literal += endMark
			}
			all = append(all, literal)
		}
	}
	return all
}
