package redact

import "strings"

// edit replaces text[start:end] by the marker of secret, or by nothing if it
// has none because an earlier edit's marker stands for this part too.
type edit struct {
	start, end int
	secret     string
}

// form is how a value follows its name.
type form uint8

const (
	assigned form = iota // name=value, --name value
	member               // "name": value
	spaced               // name = value, name: value; as common in code and prose
	query                // ?name=value
	userinfo             // scheme://user:value@
)

// clue says that a secret may start at value. Where it ends depends on quoting,
// which only a parser can tell.
type clue struct {
	name, value int
	form        form
	level       suspicion
	// limit is the place of the "@" that ends userinfo.
	limit int
	// option, if set, is the flag that gave the clue.
	option *option
}

// scanner is the one pass that every string gets. It allocates nothing unless
// it finds something.
type scanner struct {
	text   string
	clues  []clue
	tokens []edit

	tokenEnd, userinfoEnd int
	sought, hinted        programs
	spent                 int
}

// spend counts bytes read ahead, and reports whether there were so many that
// the scan would no longer be linear. Only a text made for that gets there.
func (s *scanner) spend(bytes int) bool {
	s.spent += bytes
	return s.overspent()
}

func (s *scanner) overspent() bool { return s.spent > 16*len(s.text)+4096 }

func (s *scanner) scan() {
	text := s.text
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case alnums[c]:
			end := alnums.skip(text, i)
			s.word(i, end)
			i = end - 1
		case c == '=':
			s.assignment(i)
		case c == ':':
			s.colon(i)
		case c == '-':
			s.dash(i)
		case lineEscapeAt(text, i):
			i++
		case c == '%' && digits.at(text, i+1) && alnums.at(text, i+2):
			i += 2
		}
	}
}

func (s *scanner) add(c clue) {
	if c.value < len(s.text) && !spaces[s.text[c.value]] && c.name >= s.userinfoEnd {
		s.clues = append(s.clues, c)
	}
}

// word looks at a run of letters and digits.
func (s *scanner) word(start, end int) {
	text := s.text
	if !s.overspent() {
		s.token(start)
	}
	if !blanks.at(text, end) {
		return
	}
	switch next := blanks.skip(text, end); text[start:end] {
	case "Bearer", "bearer":
		s.add(clue{name: start, value: next, level: possible})
	case "PASSWORD", "BY", "password", "by": // SQL
		if byteAt(text, next) == '\'' && blanks.at(text, start-1) && s.followsSQL(start) {
			s.add(clue{name: start, value: next, level: certain})
		}
	case "set": // aws configure set NAME VALUE, npm config set NAME VALUE
		nameEnd := spaces.find(text[:min(len(text), next+128)], next)
		if strings.Contains(text[max(0, start-16):start], "config") && blanks.at(text, nameEnd) && !strings.Contains(text[next:nameEnd], "=") {
			if level := suspect(text[next:nameEnd]); level != innocent {
				s.add(clue{name: next, value: blanks.skip(text, nameEnd), level: level})
			}
		}
	}
}

func (s *scanner) followsSQL(at int) bool {
	before := strings.ToLower(s.text[max(0, at-64):at])
	if s.text[at]|0x20 == 'b' {
		return strings.Contains(before, "identified ")
	}
	return strings.Contains(before, "user ") || strings.Contains(before, "role ")
}

// nameBefore reads the name that the separator at i follows.
func (s *scanner) nameBefore(i int) (start int, level suspicion, quoted bool) {
	text := s.text
	end := blanks.skipBack(text, i)
	if byteAt(text, end-1) == ']' && quotes.at(text, end-2) { // env["NAME"] = value
		end--
	}
	if quoted = quotes.at(text, end-1); quoted {
		end = len(strings.TrimRight(text[:end-1], `\`))
	}
	start = nameChars.skipBack(text, end)
	if lineEscapeAt(text, start-1) && start < end {
		start++
	}
	if end-start < 2 || byteAt(text, start-1) == '$' {
		return start, innocent, quoted
	}
	return start, suspect(text[start:end]), quoted
}

func (s *scanner) assignment(i int) {
	text := s.text
	name, level, quoted := s.nameBefore(i)
	if level == innocent || byteAt(text, i+1) == '=' && !alnums.at(text, i+2) || byteAt(text, i+1) == '~' && blanks.at(text, i+2) {
		return
	}
	c := clue{name: name, value: i + 1, level: level}
	switch before := byteAt(text, name-1); {
	case quoted && byteAt(text, i+1) == '>':
		c.form, c.value = member, blanks.skip(text, i+2)
	case blanks.at(text, i-1):
		c.form, c.value = spaced, blanks.skip(text, i+1)
	case before == '?' || before == '&':
		c.form = query
	}
	s.add(c)
}

func (s *scanner) colon(i int) {
	text := s.text
	if strings.HasPrefix(text[i:], "://") {
		s.authority(i + len("://"))
		return
	}
	name, level, quoted := s.nameBefore(i)
	if level == innocent {
		return
	}
	c := clue{name: name, value: blanks.skip(text, i+1), level: level, form: spaced}
	header := strings.ToLower(text[name:i])
	switch next := byteAt(text, i+1); {
	case strings.HasSuffix(text[:name], "${"):
		if next != '-' && next != '=' {
			return
		}
		c.form, c.value = assigned, i+2
	case next == '=':
		c.value = blanks.skip(text, i+2)
	case quoted:
		c.form = member
	case strings.HasSuffix(header, "authorization"):
		if scheme := schemeLength(text[c.value:]); scheme > 0 {
			c.form, c.value = assigned, c.value+scheme
		}
	case header == "cookie":
		s.cookies(c.value)
		return
	case header == "pass" && hasAnyPrefix(text[max(0, name-3):], "in ", "ut ", "ss ", "rd "): // openssl -passin pass:value
		c.form, c.level = assigned, certain
	case c.value == i+1 && !quotes[next] && !strings.Contains(header, "-"):
		return // as in an ARN, a script's name or file:line
	}
	s.add(c)
}

// cookies notes the values of a Cookie header.
func (s *scanner) cookies(at int) {
	for text := s.text; ; {
		end := nameChars.skip(text, at)
		if end == at || byteAt(text, end) != '=' {
			return
		}
		s.add(clue{name: at, value: end + 1, level: possible})
		if at = cookieEnds.find(text, end); s.spend(at-end) || byteAt(text, at) != ';' {
			return
		}
		at = blanks.skip(text, at+1)
	}
}

var (
	cookieEnds    = newCharset("; \t\r\n\"':")
	hostEnds      = newCharset(" \t\r\n\"'`/?#:")
	passwordEnds  = newCharset(" \t\r\n\"'`")
	authorityEnds = newCharset("/?#")
)

// authority notes the password in a URL, or a token in the place of its user.
func (s *scanner) authority(start int) {
	text := s.text[:min(len(s.text), start+1024)]
	colon := hostEnds.find(text, start)
	c := clue{name: start, value: colon + 1, form: userinfo, level: certain}
	if at := strings.LastIndexByte(text[start:colon], '@'); at >= 0 {
		c.value, c.limit, c.level = start, start+at, possible
		if at >= 20 {
			s.add(c)
		}
		if byteAt(text, colon) != ':' || at >= 20 {
			return
		}
		c.value, c.level = colon+1, certain // the user is an e-mail address
	}
	if byteAt(text, colon) != ':' || text[start] == '[' {
		return
	}
	if port := digits.skip(text, c.value); port > c.value && (authorityEnds.at(text, port) || byteAt(text, port) == ',') {
		return
	}
	from := c.value
	if quotes.at(text, from) {
		from += 2 + strings.IndexByte(text[from+1:], text[from])
	}
	rest := text[from:passwordEnds.find(text, from)]
	first := strings.IndexByte(rest, '@')
	if first < 0 || strings.HasPrefix(rest[first:], "@sha256:") || strings.Contains(rest[:first], "://") {
		return
	}
	c.limit = from + strings.LastIndexByte(rest[:authorityEnds.find(rest, first)], '@')
	if password := text[c.value:c.limit]; password == "" || password == "x-oauth-basic" {
		c.value, c.limit, c.level = start, colon, possible
	}
	s.add(c)
	s.userinfoEnd = c.limit
}

// dash looks at what may be a flag.
func (s *scanner) dash(i int) {
	text := s.text
	if strings.HasPrefix(text[i:], "-----BEGIN ") {
		s.privateKey(i)
		return
	}
	if i > 0 && !spaces[text[i-1]] && !quotes[text[i-1]] {
		return
	}
	end := nameChars.skip(text, i)
	if end-i < 2 {
		return
	}
	flag, value, separate := text[i:end], blanks.skip(text, end), blanks.at(text, end)
	if strings.HasPrefix(text[value:], "\\\n") {
		value = blanks.skip(text, value+2)
	}
	if quotes.at(text, i-1) && byteAt(text, end) == text[i-1] { // "--token", "value"
		value = listGaps.skip(text, end+1)
		separate = quotes.at(text, value) || blanks.at(text, end+1)
	}
	separate = separate && byteAt(text, value) != '-'
	if separate && len(flag) > 3 {
		if level := suspect(flag); level != innocent {
			if flag == "--pass" {
				level = certain
			}
			s.add(clue{name: i, value: value, level: level})
		}
	}
	s.options(i, flag, value, separate)
}

var listGaps = newCharset(", \t")

// options notes the value of a flag that holds a secret only for some programs.
func (s *scanner) options(i int, flag string, value int, separate bool) {
	switch short := flag[1] != '-'; {
	case short && separate && len(flag) > 2 && len(flag) <= 6 && flag[len(flag)-1] == 'u' && letters.all(flag[1:]):
		flag = "-u" // curl -su
	case short && (len(flag) > 2 || !spaces.at(s.text, i+2) && !separate):
		flag, value, separate = flag[:2], i+2, false
	case !short && byteAt(s.text, i+len(flag)) == '=':
		value = i + len(flag) + 1
	case !separate:
		return
	}
	candidates := options[flag]
	for n, o := range candidates {
		if (!o.attached || !separate) && s.mayRun(o) {
			s.add(clue{name: i, value: value, level: certain, option: &candidates[n]})
		}
	}
}
