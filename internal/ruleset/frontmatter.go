package ruleset

import (
	"regexp"
	"strings"

	"github.com/agent-authority/authority/internal/base/jsonc"
	"github.com/agent-authority/authority/internal/base/nearest"
)

const fence = "---"

// opening matches the start of frontmatter, with the blanks that editors and
// people leave around its first fence.
var opening = regexp.MustCompile(`^[\s\pZ]*---[\t\pZ]*\r?(\n|$)`)

// frontmatter returns the block at the start of text, with its fences and on its
// own lines. Of a block that is never closed it returns the first fence alone,
// and of a text without one an empty block. It returns "" only for a text that
// is blank, or ends before it is clear whether it has a block.
func frontmatter(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	start := opening.FindString(text)
	block, _, closed := strings.Cut(text[max(len(start)-1, 0):], "\n"+fence)
	switch {
	case start == "" && strings.HasPrefix(fence, strings.TrimSpace(text)):
		return ""
	case start == "":
		return fence + "\n" + fence + "\n"
	case !closed:
		return start
	}
	return start[:len(start)-1] + block + "\n" + fence + "\n"
}

// agent reads frontmatter. It is not YAML: in YAML an unquoted * or a key with
// a leading ~ means something else, and users' files are full of both.
func (p *parser) agent(text string) {
	start := len(opening.FindString(text))
	if start == 0 {
		return
	}
	end := strings.Index(text[start-1:], "\n"+fence)
	if end < 0 {
		p.fail(faultf(strings.Index(text, fence), "the frontmatter is not closed by a line that starts with ---"))
		return
	}
	root := outline(text[:start-1+end])
	top := respell(root, []string{"permission", "effects"})
	p.fail(p.strayLimits(top))
	if effects := top.Get("effects"); effects != nil && effects.Kind == jsonc.Object {
		p.effects(effects)
	} else if effects != nil && inBraces(effects) {
		p.fail(bracesFault(effects))
	}
	for _, lost := range append(root.Replaced, top.Replaced...) {
		if strings.EqualFold(lost.Key, "permission") {
			p.warn(faultf(lost.Offset, `"permission" is given again below; the later block replaces this one`))
		}
	}
	switch permission := top.Get("permission"); {
	case permission == nil:
		p.misspelt(top)
	case permission.Kind == jsonc.Object:
		p.permission(permission)
	case inBraces(permission):
		p.fail(bracesFault(permission))
	default:
		p.warn(faultf(permission.Offset, `"permission" is not read unless indented lines follow it, such as "*": ask`))
	}
}

// inBraces reports whether a value is a map in YAML's one-line form. To pass
// over one would drop whatever it denies.
func inBraces(n *jsonc.Node) bool {
	return strings.HasPrefix(n.Text, "{") && (n.Text == "{" || strings.Contains(n.Text, ":"))
}

func bracesFault(n *jsonc.Node) *fault {
	return faultf(n.Offset, "braces are not read here: write each key on an indented line of its own")
}

// misspelt looks for a block that was meant to be "permission". One that denies
// makes the file invalid; any other may be some host's own key.
func (p *parser) misspelt(top *jsonc.Node) {
	for _, m := range top.Members {
		if _, likely := nearest.Word(m.Key, []string{"permission"}); !likely || m.Value.Kind != jsonc.Object {
			continue
		}
		f := &fault{offset: m.Offset, message: quote(m.Key) + " is not read", nearest: "permission"}
		meant := &parser{file: &File{Source: p.file.Source}, newlines: p.newlines}
		if meant.permission(m.Value); meant.file.denies() {
			p.fail(f)
			p.file.Entries = meant.file.Entries
		} else {
			p.warn(f)
		}
	}
}

// outline turns indented "key: value" lines into a tree.
func outline(block string) *jsonc.Node {
	type open struct {
		indent int
		node   *jsonc.Node
	}
	stack := []open{{-1, &jsonc.Node{Kind: jsonc.Object}}}
	end := 0
	for line := range strings.Lines(block) {
		end += len(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		m, ok := splitLine(strings.TrimSpace(line), end-len(line)+indent)
		if !ok {
			continue
		}
		for stack[len(stack)-1].indent >= indent {
			stack = stack[:len(stack)-1]
		}
		stack[len(stack)-1].node.Set(m)
		if m.Value.Kind == jsonc.Object {
			stack = append(stack, open{indent, m.Value})
		}
	}
	return stack[0].node
}

// splitLine reads one trimmed line that starts at offset.
func splitLine(line string, offset int) (m jsonc.Member, ok bool) {
	if line == "" || line[0] == '#' {
		return m, false
	}
	keyEnd := quotedEnd(line, ":")
	colon := strings.IndexByte(line[keyEnd:], ':')
	if colon < 0 {
		return m, false
	}
	colon += keyEnd
	m = jsonc.Member{Key: unquote(strings.TrimSpace(line[:colon])), Offset: offset}
	rest := line[colon+1:]
	m.Value = &jsonc.Node{Kind: jsonc.Object, Offset: offset + len(line) - len(strings.TrimSpace(rest))}
	if value := dropComment(rest); value != "" {
		m.Value.Kind, m.Value.Text = jsonc.String, unquote(value)
	}
	return m, m.Key != ""
}

// quotedEnd returns the length of the quoted string that starts text, or 0 if
// there is none. It closes at the first quote before next or the text's end.
func quotedEnd(text, next string) int {
	if text == "" || text[0] != '"' && text[0] != '\'' {
		return 0
	}
	for at := 1; at < len(text); at++ {
		if text[at] != text[0] {
			continue
		}
		if rest := strings.TrimLeft(text[at+1:], " \t"); rest == "" || strings.HasPrefix(rest, next) {
			return at + 1
		}
	}
	return 0
}

func dropComment(rest string) string {
	value := strings.TrimSpace(rest)
	if end := quotedEnd(value, "#"); end > 0 {
		return value[:end]
	}
	rest, _, _ = strings.Cut(rest, " #")
	rest, _, _ = strings.Cut(rest, "\t#")
	return strings.TrimSpace(rest)
}

func unquote(text string) string {
	if len(text) >= 2 && (text[0] == '"' || text[0] == '\'') && text[len(text)-1] == text[0] {
		return text[1 : len(text)-1]
	}
	return text
}
