package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func prose(t *testing.T, page string) string { return fenced.ReplaceAllString(read(t, page), "") }

// anchors returns those that GitHub gives a page's headings.
func anchors(t *testing.T, page string) (all []string) {
	for _, h := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return all
}

func TestLinksResolve(t *testing.T) {
	t.Parallel()
	files := os.DirFS(checkout)
	docs, err := fs.Glob(files, "docs/*.md")
	if err != nil || len(docs) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	for _, page := range append(docs, "README.md", "CHANGELOG.md", "CONTRIBUTING.md") {
		for _, l := range link.FindAllStringSubmatch(prose(t, page), -1) {
			if strings.Contains(l[1], "://") {
				continue
			}
			target := page
			file, anchor, _ := strings.Cut(l[1], "#")
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(files, target); err != nil {
				t.Errorf("%s links to %s: %v", page, l[1], err)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", page, l[1], target)
			}
		}
	}
	readme := read(t, "README.md")
	for _, page := range docs {
		if !strings.Contains(readme, "("+page+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
}
