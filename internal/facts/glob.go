package facts

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// globber expands the globs of one request, within limits that they share.
type globber struct {
	entries, matches int
}

// expand returns the paths that an absolute pattern in the syntax of
// [path.Match] names. As in a shell, only a literal dot matches a leading one,
// and ".." stays in the results.
func (g *globber) expand(pattern string) ([]string, error) {
	found := []string{""}
	parts := strings.Split(strings.TrimPrefix(pattern, "/"), "/")
	for _, part := range parts {
		name, plain := unescape(part)
		var next []string
		for _, dir := range found {
			if g.entries++; g.entries > maxGlobEntries {
				return nil, fmt.Errorf("the glob %.200q searches more than the limit of %d files; use a narrower one", pattern, maxGlobEntries)
			}
			if plain {
				next = append(next, dir+"/"+name)
			} else {
				next = append(next, g.match(dir, part)...)
			}
		}
		found = next
	}
	if _, plain := unescape(parts[len(parts)-1]); plain {
		found = slices.DeleteFunc(found, func(name string) bool { return !look(name).exists() })
	}
	if g.matches += len(found); g.matches > maxGlobMatches || g.entries > maxGlobEntries {
		return nil, fmt.Errorf("the glob %.200q matches more than the limit of %d files, or searches more than %d; use a narrower one",
			pattern, maxGlobMatches, maxGlobEntries)
	}
	return append([]string{}, found...), nil
}

// match lists the entries of dir that match. Like the shell, it passes over a
// directory that cannot be read.
func (g *globber) match(dir, pattern string) []string {
	file, err := os.OpenFile(dir+"/", os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(maxGlobEntries + 1)
	g.entries += len(names)
	slices.Sort(names)
	var found []string
	for _, name := range names {
		if name[0] == '.' && pattern[0] != '.' {
			continue
		}
		// A pattern that Match cannot read matches everything: more is judged.
		if ok, err := path.Match(pattern, name); ok || err != nil {
			found = append(found, dir+"/"+name)
		}
	}
	return found
}

// unescape returns the one name that a pattern without wildcards matches.
func unescape(pattern string) (string, bool) {
	var name strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '*' || c == '?' || c == '[':
			return "", false
		case c == '\\' && i+1 < len(pattern):
			i++
		}
		name.WriteByte(pattern[i])
	}
	return name.String(), true
}
