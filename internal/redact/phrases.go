package redact

import "strings"

// phrase notes a secret that the word at text[start:end] announces without a
// separator.
func (s *scanner) phrase(start, end int) {
	text, word := s.text, s.text[start:end]
	if byteAt(text, start-1) == '<' && byteAt(text, end) == '>' && suspect(word) == certain {
		if closer := strings.Index(text[end:min(len(text), end+256)], "</"+word+">"); closer > 0 {
			s.add(clue{name: start, value: end + 1, limit: end + closer, form: delimited, level: certain})
		}
	}
	if !blanks.at(text, end) {
		return
	}
	c := clue{name: start, value: blanks.skip(text, end), level: certain}
	switch word {
	case "Bearer", "bearer":
		c.level = possible
	case "PASSWORD", "password":
		isSQL := byteAt(text, c.value) == '\'' && (s.follows(start, "user ") || s.follows(start, "role "))
		isNetrc := s.follows(start, "machine ") && s.follows(start, "login ")
		if !blanks.at(text, start-1) || !isSQL && !isNetrc {
			return
		}
	case "BY", "by":
		if byteAt(text, c.value) != '\'' || !s.follows(start, "identified ") {
			return
		}
	case "login":
		if !strings.HasSuffix(text[:start], "cargo ") && !strings.HasSuffix(text[:start], "vault ") || byteAt(text, c.value) == '-' {
			return
		}
		c.level = possible
	case "set", "config", "global", "local": // aws configure set NAME VALUE, git config --global NAME VALUE
		nameEnd := spaces.find(text[:min(len(text), c.value+128)], c.value)
		name := text[c.value:nameEnd]
		if c.level = suspect(name); c.level == innocent || strings.Contains(name, "=") {
			return
		}
		isGit := strings.Contains(name, ".") && s.follows(end, "git config")
		if !isGit && (word != "set" || !s.follows(start, "config")) {
			return
		}
		c.value = blanks.skip(text, nameEnd)
	default:
		return
	}
	s.add(c)
}

// follows reports whether phrase comes shortly before at, in any letter case.
func (s *scanner) follows(at int, phrase string) bool {
	return strings.Contains(strings.ToLower(s.text[max(0, at-96):at]), phrase)
}

// piped notes what echo or printf feeds to the command that has a flag such as
// --password-stdin at i.
func (s *scanner) piped(i int) {
	from := max(0, i-512)
	pipe := strings.LastIndexByte(s.text[from:i], '|')
	if pipe < 0 || strings.ContainsAny(s.text[from+pipe:i], ";&\n") {
		return
	}
	before := s.text[from : from+pipe]
	start := max(strings.LastIndex(before, "echo "), strings.LastIndex(before, "printf "))
	if start < 0 || strings.Contains(before[start:], " | ") || strings.Contains(before[start:], "; ") || strings.Contains(before[start:], " && ") {
		return
	}
	value := blanks.skip(before, blanks.find(before, start))
	if hasAnyPrefix(before[value:], "-n ", "%s", `"%s`, "'%s") {
		value = blanks.skip(before, blanks.find(before, value))
	}
	s.add(clue{name: from + start, value: from + value, level: certain})
}

// hereString notes the here-string of the command in which a flag such as
// --password-stdin ends at i.
func (s *scanner) hereString(i int) {
	rest := s.text[i:min(len(s.text), i+256)]
	if at := strings.Index(rest, "<<<"); at >= 0 && !strings.ContainsAny(rest[:at], ";&|\n") {
		s.add(clue{name: i + at, value: blanks.skip(s.text, i+at+len("<<<")), level: certain})
	}
}
