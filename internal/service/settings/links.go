package settings

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/protocol"
)

// link reads what stands under "links", where path is the rest of the key so far.
// These settings are in no table, since their users name them.
func (f *file) link(path []string, name, node *yaml.Node) {
	switch {
	case len(path) == 0 && isNull(node):
		return
	case len(path) < 2 && node.Kind == yaml.MappingNode && len(node.Content) > 0:
		for pair := range slices.Chunk(node.Content, 2) {
			f.link(slices.Concat(path, strings.Split(pair[0].Value, ".")), pair[0], resolved(pair[1]))
		}
		return
	}
	key, _, _ := strings.Cut(strings.Join(append([]string{"links"}, path...), "."), ":")
	if key = visible.Line(visible.Clip(key, 80)); len(path) != 2 || fold(path[1]) != "command" && fold(path[1]) != "exec" {
		f.failf(name, "%s: want links.NAME.command, for a program that stays connected, or links.NAME.exec, for one that is run for each ask", key)
		return
	}
	given, ok := f.value(key, name, node)
	if !ok {
		return
	}
	link := protocol.Principal(path[0])
	var argv []string
	switch err := many(&argv, arguments, expandHome)(given); {
	case !protocol.ValidName(path[0]):
		f.failf(name, `%s: a link's name is 1 to 64 letters, digits, "-" and "_"`, key)
	case f.links[link] != nil:
		f.failf(name, "%s: the link already has a program; remove one", key)
	case err != nil:
		f.failf(name, "%s: %v", key, err)
	case isNull(node) || len(argv) == 0 || argv[0] == "":
		f.failf(name, `%s names no program; write a list, like [sh, /home/me/review.sh]`, key)
	default:
		if fold(path[1]) == "exec" {
			argv = append([]string{"authority", "link", "exec", "--", path[0]}, argv...)
		}
		if f.links == nil {
			f.links = map[protocol.Principal][]string{}
		}
		f.links[link] = argv
	}
}

func expandHome(word string) (string, error) {
	if strings.HasPrefix(word, "~/") {
		return filePath(word)
	}
	return word, nil
}
