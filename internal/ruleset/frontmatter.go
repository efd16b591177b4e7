package ruleset

import (
	"strings"

	"github.com/agent-authority/authority/internal/jsonc"
	"github.com/agent-authority/authority/internal/nearest"
)

const (
	fence          = "---\n"
	misplacedFence = " ---\n"
)

// frontmatter returns the block at the start of text, with its fences. Of one
// that is misplaced or never closed it returns enough to warn of that.
func frontmatter(text string) (block string, closed bool) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if !strings.HasPrefix(text, fence) {
		if first, _, _ := strings.Cut(strings.TrimSpace(text), "\n"); strings.TrimSpace(first) == "---" {
			return misplacedFence, false
		}
		return "", false
	}
	block, _, closed = strings.Cut(text, "\n---")
	if !closed {
		return fence, false
	}
	return block + "\n" + fence, true
}

// agent reads frontmatter. It is not YAML: in YAML an unquoted * or a key with
// a leading ~ means something else, and users' files are full of both.
func (p *parser) agent(text string) *Problem {
	block, closed := frontmatter(text)
	if !closed {
		switch block {
		case fence:
			p.warn(faultf(0, "the frontmatter has no closing ---, so none of it is read"))
		case misplacedFence:
			p.warn(faultf(0, "the frontmatter is not read: the first line must be --- with no blank before or after it"))
		}
		return nil
	}
	// Cut anew, for offsets must count any carriage returns.
	block, _, _ = strings.Cut(text, "\n---")
	root := outline(block)
	top := respell(root, []string{"permission"})
	for _, lost := range append(root.Replaced, top.Replaced...) {
		if strings.EqualFold(lost.Key, "permission") {
			p.warn(faultf(lost.Offset, `"permission" is given again below; the later block replaces this one`))
		}
	}
	switch permission := top.Get("permission"); {
	case permission == nil:
		p.warnOfMisspelling(top)
	case permission.Kind == jsonc.Object:
		return p.problem(p.permission(permission))
	case strings.HasPrefix(permission.Text, "{") && strings.Contains(permission.Text, ":"):
		// To skip it would drop whatever it denies.
		return p.problem(faultf(permission.Offset, "braces are not read here: write each surface on an indented line of its own"))
	default:
		p.warn(faultf(permission.Offset, `"permission" is not read unless indented lines follow it, such as "*": ask`))
	}
	return nil
}

func (p *parser) warnOfMisspelling(top *jsonc.Node) {
	for _, m := range top.Members {
		if _, likely := nearest.Word(m.Key, []string{"permission"}); likely && m.Value.Kind == jsonc.Object {
			p.warn(&fault{offset: m.Offset, message: quote(m.Key) + " is not read", nearest: "permission"})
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
