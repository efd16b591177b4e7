package redact

import "strings"

// shape is a kind of token: one of the prefixes, then a run of body characters.
type shape struct {
	prefixes string
	body     *charset
	least    int
	// valid, if set, tells a token's body from words that start the same way.
	valid func(body string) bool
	// public says that the prefix is an address, which stays readable.
	public bool
}

var (
	base32Chars = newCharset(upperChars + "234567")
	base64Chars = newCharset(alnumChars + "+/=")
	urlPath     = newCharset(alnumChars + "_-/")
)

var shapes = []shape{
	{prefixes: "authjoin1", body: alnums, least: 20}, // a code for `authority join`
	{prefixes: "ghp_ gho_ ghu_ ghs_ ghr_", body: alnums, least: 20},
	{prefixes: "github_pat_", body: wordChars, least: 22, valid: notWords},
	{prefixes: "glpat- gldt- glrt- glptt- glcbt- glsoat- gloas-", body: nameChars, least: 20},
	{prefixes: "sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-", body: tokenChars, least: 20},
	{prefixes: "sk- xai- pplx- nvapi- tskey-", body: tokenChars, least: 20, valid: notWords},
	{prefixes: "AKIA ASIA ABIA ACCA", body: newCharset(upperChars + digitChars), least: 16, valid: func(body string) bool { return len(body) == 16 }},
	{prefixes: "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xapp-", body: tokenChars, least: 10, valid: digits.some},
	{prefixes: "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/ discord.com/api/webhooks/ discordapp.com/api/webhooks/",
		body: urlPath, least: 16, public: true},
	{prefixes: "api.telegram.org/bot", body: newCharset(alnumChars + "_-:"), least: 30, public: true},
	{prefixes: "AIza", body: tokenChars, least: 30},
	{prefixes: "ya29. GOCSPX-", body: nameChars, least: 20},
	{prefixes: "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", body: alnums, least: 16},
	{prefixes: "npm_ hf_ gsk_ r8_ shpat_ shpss_ dop_v1_ doo_v1_ rubygems_ lin_api_ sbp_ dckr_pat_ ntn_", body: alnums, least: 27},
	{prefixes: "pypi-AgE", body: tokenChars, least: 20},
	{prefixes: "hvs. hvb. SG.", body: nameChars, least: 40, valid: digits.some},
	{prefixes: "AGE-SECRET-KEY-1", body: alnums, least: 50},
	{prefixes: "eyJ", body: nameChars, least: 20, valid: func(body string) bool { return strings.Count(body, ".") >= 2 }},
	{prefixes: "SU SA SO SN SC SX", body: base32Chars, least: 56, valid: func(body string) bool { return len(body) == 56 }},
}

// notWords tells a generated body from one like "learn-pipeline-example-2".
func notWords(body string) bool {
	for start := 0; start < len(body); {
		end := alnums.skip(body, start)
		if part := body[start:end]; len(part) >= 20 || len(part) >= 8 && digits.some(part) && uppers.some(part) {
			return true
		}
		start = end + 1
	}
	return false
}

type prefixedShape struct {
	prefix string
	*shape
}

// shapesByInitial holds the shapes under the first byte of each prefix.
var shapesByInitial = func() (index [256][]prefixedShape) {
	for i := range shapes {
		for prefix := range strings.FieldsSeq(shapes[i].prefixes) {
			index[prefix[0]] = append(index[prefix[0]], prefixedShape{prefix, &shapes[i]})
		}
	}
	return index
}()

// shortestToken spares most words the search for a prefix.
const shortestToken = 15

// token notes a token that starts at i.
func (s *scanner) token(i int) {
	text := s.text
	if len(text)-i < shortestToken || i < s.tokenEnd {
		return
	}
	for _, candidate := range shapesByInitial[text[i]] {
		if candidate.prefix[1] != text[i+1] || !strings.HasPrefix(text[i:], candidate.prefix) {
			continue
		}
		body := i + len(candidate.prefix)
		end := candidate.body.skip(text, body)
		if s.spend(end - body) {
			s.tokenEnd = end
		}
		end = body + len(strings.TrimRight(text[body:end], "./"))
		if marker := strings.Index(text[body:end], markerPrefix); marker >= 0 {
			end = body + marker
		}
		if end-body < candidate.least || candidate.valid != nil && !candidate.valid(text[body:end]) {
			continue
		}
		if candidate.public {
			i = body
		}
		s.tokens, s.tokenEnd = append(s.tokens, edit{i, end, text[i:end]}), end
		return
	}
}

// privateKey notes the lines of a PEM private key whose header starts at i.
// Each line has its own marker, since a line break may be part of a command.
func (s *scanner) privateKey(i int) {
	const dashes, fullLine = "-----", 40
	text := s.text
	header := text[i+len(dashes) : min(len(text), i+64)]
	label, _, closed := strings.Cut(header, dashes)
	if !closed || !strings.Contains(label, "PRIVATE KEY") {
		return
	}
	next := func(at int) int {
		for at < len(text) {
			switch {
			case lineEscapeAt(text, at):
				at += 2
			case spaces[text[at]] || text[at] == '\\':
				at++
			case hasAnyPrefix(text[at:], "Proc-Type:", "DEK-Info:", "Version:", "Comment:"):
				at = pemLineEnds.find(text[:min(len(text), at+128)], at)
			case startsWithMarker(text[at:]):
				at += markerLength
			default:
				return at
			}
		}
		return at
	}
	for at := next(i + len(label) + 2*len(dashes)); base64Chars.at(text, at); {
		end := base64Chars.skip(text, at)
		line, following := text[at:end], next(end)
		last := following == len(text) || hasAnyPrefix(text[following:], dashes, "=")
		// A short line in lower case is more likely a command than a key's end.
		if len(line) < fullLine && (!last && len(line) < 16 || !uppers.some(line) && !digits.some(line) && !strings.HasSuffix(line, "=")) {
			return
		}
		s.tokens, at = append(s.tokens, edit{at, end, line}), following
	}
}

var pemLineEnds = newCharset("\n\\")
