package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agent-authority/authority/internal/base/nearest"
	"github.com/agent-authority/authority/internal/base/textfile"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/protocol"
)

const (
	// maxFileBytes is some hundred times the annotated file.
	maxFileBytes = 1 << 20
	// maxFaults keeps the report on a file that is not settings at all readable.
	maxFaults = 20
)

// file collects the settings of one file. Viper's own reader would do, but for
// losing line numbers, repeated keys and the spelling of values such as 0123.
type file struct {
	path string
	keys []string
	// paired are the keys that take pairs.
	paired []string
	values map[string]any // of type value, as viper takes them
	links  map[protocol.Principal][]string
	faults []error
}

// parseFile returns the file's settings by key, and its links: those that it
// could read, even beside an error.
func parseFile(path, text string, entries []setting) (map[string]any, map[protocol.Principal][]string, error) {
	var keys, paired []string
	for _, entry := range entries {
		if keys = append(keys, entry.key); entry.pairs {
			paired = append(paired, entry.key)
		}
	}
	// Where tabs and blanks are mixed, the tab's width is the one that makes sense.
	var first *file
	for _, width := range []int{2, 4, 8} {
		f := &file{path: path, keys: keys, paired: paired, values: map[string]any{}}
		if f.read(withBlanks(text, width)); len(f.faults) == 0 {
			return f.values, f.links, nil
		}
		first = cmp.Or(first, f)
	}
	return first.values, first.links, errors.Join(first.faults...)
}

func (f *file) read(text string) {
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case err == nil:
			f.group("", document.Content[0])
			continue
		case errors.Is(err, io.EOF):
		case strings.Contains(err.Error(), "unknown anchor"):
			// YAML's own message would repeat the value, which may be a password.
			f.faults = append(f.faults, fmt.Errorf(`%s: a value starts with "*": put quotes round it`, f.path))
		default:
			const advice = `there and below, write "name: value", indent evenly, and quote a value that starts with a symbol`
			f.faults = append(f.faults, fmt.Errorf("%s: %w; %s", f.path, err, advice))
		}
		return
	}
}

// readText returns "" for a file that does not exist.
func readText(path string) (string, error) {
	source, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("reading the settings: %w", err)
	}
	defer source.Close()
	raw, err := io.ReadAll(io.LimitReader(source, maxFileBytes+1))
	if err != nil {
		return "", fmt.Errorf("reading the settings: %w", err)
	}
	if len(raw) > maxFileBytes {
		return "", fmt.Errorf("%s: the file is over the limit of 1 MiB", path)
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// withBlanks puts the blanks that YAML demands in the place of indenting tabs,
// and of the no-break spaces that come with text copied from a web page.
func withBlanks(text string, tabWidth int) string {
	blanks := strings.NewReplacer("\t", strings.Repeat(" ", tabWidth), "\u00a0", " ")
	var out strings.Builder
	for line := range strings.Lines(text) {
		rest := strings.TrimLeft(line, " \t\u00a0")
		out.WriteString(blanks.Replace(line[:len(line)-len(rest)]))
		if name, after, ok := strings.Cut(rest, ":\u00a0"); ok && !strings.ContainsAny(name, ` "'`) {
			rest = name + ": " + after
		}
		out.WriteString(rest)
	}
	return out.String()
}

func (f *file) place(node *yaml.Node) string { return fmt.Sprintf("%s:%d", f.path, node.Line) }

func (f *file) failf(node *yaml.Node, format string, args ...any) {
	if len(f.faults) < maxFaults {
		f.faults = append(f.faults, fmt.Errorf("%s: %s", f.place(node), fmt.Sprintf(format, args...)))
	}
}

// group reads the settings whose keys start with prefix. It descends only into
// known groups, so an alias can neither loop nor multiply.
func (f *file) group(prefix string, node *yaml.Node) {
	if node = resolved(node); isNull(node) {
		return
	}
	if node.Kind != yaml.MappingNode {
		f.failf(node, `want lines of "name: value", with a blank after the colon, for settings such as %s`, f.under(prefix)[0])
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		written := prefix + pair[0].Value
		known := slices.IndexFunc(f.keys, func(key string) bool { return fold(key) == fold(written) })
		switch {
		case len(f.faults) >= maxFaults:
			return
		case known >= 0:
			f.setting(f.keys[known], pair[0], resolved(pair[1]))
		case strings.HasPrefix(fold(written)+".", "links."):
			f.link(strings.Split(written, ".")[1:], pair[0], resolved(pair[1]))
		case len(f.under(written+".")) > 0:
			f.group(written+".", pair[1])
		default:
			f.unknown(written, pair[0], resolved(pair[1]))
		}
	}
}

// under lists the keys that start with prefix.
func (f *file) under(prefix string) []string {
	return slices.DeleteFunc(slices.Clone(f.keys), func(key string) bool { return !strings.HasPrefix(fold(key), fold(prefix)) })
}

func (f *file) setting(key string, name, node *yaml.Node) {
	if isNull(node) {
		return
	}
	if earlier, ok := f.values[key].(value); ok {
		f.failf(name, "%s is set twice, here and at %s; remove one", key, earlier.place)
		return
	}
	if slices.Contains(f.paired, key) {
		node = joined(node)
	}
	if given, ok := f.value(key, name, node); ok {
		f.values[key] = given
	}
}

// value reads one text, or a list of them.
func (f *file) value(key string, name, node *yaml.Node) (given value, ok bool) {
	given = value{place: f.place(name), text: node.Value, isList: node.Kind == yaml.SequenceNode}
	if !given.isList && !isText(node) {
		f.failf(name, `%s takes a plain value; put quotes round one that starts with a symbol or holds ": "`, key)
		return given, false
	}
	for _, item := range node.Content {
		if item = resolved(item); !isText(item) {
			f.failf(item, `%s takes a list of plain values; put quotes round one that starts with a symbol or holds ": "`, key)
		} else if !isNull(item) || item.Value == "~" { // in a list of paths, the home folder
			given.items = append(given.items, value{place: f.place(item), text: item.Value})
		}
	}
	return given, true
}

// joined turns the pairs of a mapping, or of a list of mappings, into a list of "name=value".
func joined(node *yaml.Node) *yaml.Node {
	groups := node.Content
	if node.Kind == yaml.MappingNode {
		groups = []*yaml.Node{node}
	} else if node.Kind != yaml.SequenceNode {
		return node
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, group := range groups {
		if group.Kind != yaml.MappingNode {
			list.Content = append(list.Content, group)
			continue
		}
		for pair := range slices.Chunk(group.Content, 2) {
			list.Content = append(list.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: pair[0].Line, Value: pair[0].Value + "=" + resolved(pair[1]).Value})
		}
	}
	return list
}

// unknown reports a key that is no setting, with the one most likely meant.
func (f *file) unknown(written string, name, node *yaml.Node) {
	if node.Kind == yaml.MappingNode && len(node.Content) > 0 {
		written += "." + node.Content[0].Value
	}
	// Where a blank is missing after the colon, the rest may be a password.
	written, _, _ = strings.Cut(written, ":")
	meant, likely := nearest.Word(written, f.keys)
	if !likely {
		// A line that is indented wrongly has the right name in the wrong group.
		misplaced := slices.DeleteFunc(slices.Clone(f.keys), func(key string) bool { return lastName(key) != lastName(written) })
		if len(misplaced) > 0 {
			meant, _ = nearest.Word(written, misplaced)
		}
	}
	f.failf(name, "unknown setting %q; the nearest is %q", visible.Clip(written, 80), meant)
}

func lastName(key string) string { return fold(key[strings.LastIndexByte(key, '.')+1:]) }

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// isText is false for a value that starts with an unquoted "!" or "&", of which
// YAML would silently drop the first word.
func isText(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && strings.HasPrefix(node.ShortTag(), "!!") && (node.Anchor == "" || node.Value != "")
}
