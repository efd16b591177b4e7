package pathtext

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/protocol"
)

// Limits on the texts of one call that are looked for on the disk. They keep its
// facts well below protocol.MaxRequestBytes.
const (
	maxTexts     = 5000
	maxTextBytes = 512 << 10
	// maxPhrase is the length from which a text with blanks is taken for prose.
	maxPhrase = 256
)

// Named is a file that a call names beside its Arguments.
type Named struct {
	// Text is the path as given, or the one in a file: URI.
	Text string
	// Certain is false if the text may as well be a route, an id or a label.
	Certain bool
}

// Finder finds the files in the arguments of a tool whose meaning is not known.
type Finder struct {
	CWD, Home string
	// Kind says what lies at an absolute path.
	Kind func(name string) protocol.PathKind
}

// Find returns the files that in names, at any depth. whole is false if a part
// of it could not be searched, being past a limit or cut to an excerpt.
func (f Finder) Find(tool string, in protocol.Input) (files []Named, whole bool) {
	isFile, _ := FileTool(tool)
	if tool == "bash" || isFile && len(in) == 1 && bytes.HasPrefix(in["path"], []byte(`"`)) {
		return nil, true
	}
	s := search{Finder: f, tool: tool, in: in}
	for _, key := range slices.Sorted(maps.Keys(in)) {
		// The other arguments of "mcp" say which tool is called.
		if tool == "mcp" && key != "arguments" && key != "args" {
			continue
		}
		h := hintOf(key)
		if text, isText := String(in[key]); isText {
			s.text(h, text)
		} else if !isFile || h != prose { // the edits of a file are long, and name no other
			s.value(h, decode(in[key]))
		}
	}
	return s.files, !s.partial
}

type search struct {
	Finder
	tool string
	in   protocol.Input

	// seen has each text with the strongest hint under which it was met.
	seen    map[string]hint
	bytes   int
	files   []Named
	partial bool
}

// decode returns nil for what is not JSON.
func decode(raw []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber() // or a number too large for a float would hide its neighbours
	if decoder.Decode(&value) != nil {
		return nil
	}
	return value
}

func isStructure(text string) bool { return text != "" && (text[0] == '{' || text[0] == '[') }

func (s *search) value(h hint, value any) {
	switch value := value.(type) {
	case string:
		s.text(h, value)
	case []any:
		for _, item := range value {
			s.value(h, item)
		}
	case map[string]any:
		if preview, isExcerpt := value["$preview"].(string); isExcerpt && value["$sha256"] != nil && len(value) == 3 {
			s.partial = s.partial || h != prose && isStructure(preview)
			return
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if h == file && strings.ContainsAny(key, "./") { // {"files": {"a.txt": "its text"}}
				s.text(likely, key)
			}
			s.value(hintOf(key), value[key])
		}
	}
}

func (s *search) text(h hint, text string) {
	if text = strings.TrimSpace(text); h == prose || text == "" {
		return
	}
	// Some hosts pass a tool's arguments as JSON in a string.
	if isStructure(text) && json.Valid([]byte(text)) {
		s.value(h, decode([]byte(text)))
		return
	}
	name, isURI := uriPath(text)
	if isURI {
		text, h = name, file
	}
	tooLong := h != file && len(text) > maxPhrase && strings.Contains(text, " ")
	if text == "" || tooLong || HasScheme(text) || strings.Contains(text, "\n") || !Possible(text) || !s.fresh(h, text) {
		return
	}
	if isFile, certain := s.weigh(h, Literal(text, s.Home)); isFile {
		s.files = append(s.files, Named{Text: text, Certain: certain || isURI})
	}
}

// fresh reports whether a text is yet to be weighed, and is within the limits.
func (s *search) fresh(h hint, text string) bool {
	if s.seen == nil {
		s.seen = map[string]hint{}
		for _, argument := range Arguments(s.tool, s.in) {
			s.seen[argument] = file
		}
	}
	if s.seen[text] >= h {
		return false
	}
	if s.bytes += len(s.CWD) + len(text); s.bytes > maxTextBytes || len(s.seen) >= maxTexts {
		s.partial = true
		return false
	}
	s.seen[text] = h
	return true
}

// weigh says whether a literal under such a key may be a file, and whether it surely is one.
func (s *search) weigh(h hint, literal string) (isFile, certain bool) {
	if literal == "" {
		return false, false
	}
	name := Absolute(s.CWD, literal)
	here := s.Kind(name) != protocol.PathMissing || s.couldBeMade(literal, name)
	switch h {
	case file:
		return true, here || !path.IsAbs(literal)
	case likely: // "/" and "/home" are routes as often as folders
		return here || !strings.Contains(literal, " "), here && path.Dir(name) != "/"
	}
	return here, false
}

// couldBeMade reports whether a missing file is spelled as one of this machine,
// as .env, ~/a/b and src/new.go are, and /api/users and process.env are not.
func (s *search) couldBeMade(literal, name string) bool {
	switch dir := path.Dir(name); {
	case path.IsAbs(literal) && (Within(s.Home, name) || Within(s.CWD, name)):
		return true
	case strings.ContainsAny(literal, " *!"): // prose, or a pattern
		return false
	case literal[0] == '.':
		return true
	default:
		return strings.Contains(literal, "/") && dir != "/" && s.Kind(dir) == protocol.PathDir
	}
}

// uriPath returns the path in a file: URI. It takes more than net/url would,
// as servers do: file://.env and file://~/a name no host.
func uriPath(text string) (string, bool) {
	const scheme = "file:"
	if len(text) <= len(scheme) || !strings.EqualFold(text[:len(scheme)], scheme) || text[len(scheme)] == ' ' {
		return "", false
	}
	name := strings.TrimPrefix(text[len(scheme):], "//")
	if host, rest, found := strings.Cut(name, "/"); found && strings.EqualFold(host, "localhost") {
		name = "/" + rest
	}
	if end := strings.IndexAny(name, "?#"); end >= 0 {
		name = name[:end]
	}
	return Unpercent(name), true
}

// HasScheme reports whether text starts as a URL does.
func HasScheme(text string) bool {
	scheme, _, found := strings.Cut(text, "://")
	return found && IsScheme(scheme)
}

// IsScheme reports whether text could be the scheme of a URL.
func IsScheme(text string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return text != "" && strings.Contains(letters, text[:1]) && strings.Trim(text, letters+"0123456789+.-") == ""
}
