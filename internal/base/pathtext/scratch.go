package pathtext

import (
	"path"
	"strings"
)

// scratchFolders hold files that nobody means to keep.
var scratchFolders = []string{"/tmp", "/var/tmp", "/var/folders/*/*/T"}

// ScratchFolder returns the one that holds a path, or "".
func ScratchFolder(name string) string {
	name = WithoutPrivate(name)
	for _, pattern := range scratchFolders {
		parts := strings.SplitN(name, "/", strings.Count(pattern, "/")+2)
		top := strings.Join(parts[:min(len(parts), strings.Count(pattern, "/")+1)], "/")
		if matched, _ := path.Match(pattern, top); matched { // the pattern is valid
			return top
		}
	}
	return ""
}
