package pathtext

import (
	"path"
	"slices"
	"strings"
)

// IsOutput reports whether a clean path in a project is build output or a cache.
func IsOutput(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return slices.Contains(outputOnlyWhole, name) || IsOutputFolder(first) || IsOutputFile(first) ||
		IsOutputFolder(name) || IsOutputFile(name)
}

// IsOutputFolder reports whether a folder's own name makes all that is in it output.
func IsOutputFolder(name string) bool {
	return slices.Contains(outputTopFolders, name) || lastIsAmong(outputFolders, name)
}

// IsOutputFile reports whether a file's own name makes it output.
func IsOutputFile(name string) bool { return lastIsAmong(outputFiles, name) }

func lastIsAmong(patterns []string, name string) bool {
	last := path.Base(name)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return pattern == last || pattern[0] == '*' && strings.HasSuffix(last, pattern[1:])
	})
}

// What a build or a test run makes again. A name in outputTopFolders counts only at
// the start of a path, since src/build may well be source.
var (
	outputTopFolders = []string{"build", "target", "out", "coverage", "htmlcov", ".cache"}
	outputFolders    = []string{
		"dist", "node_modules", "__pycache__", "*.egg-info", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox",
		".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".nyc_output", ".dart_tool", ".zig-cache", "zig-out", "_build",
		"test-results", "playwright-report", "storybook-static", ".astro", ".vite", ".docusaurus", ".gradle", ".build", "DerivedData",
	}
	outputFiles = []string{
		"*.pyc", "*.o", "*.class", "*.tsbuildinfo", ".coverage", "coverage.out", "cover.out", "coverage.xml", ".eslintcache", ".DS_Store",
	}
	// outputOnlyWhole may hold a project's scripts too, so nothing in it counts.
	outputOnlyWhole = []string{"bin", "obj"}
)
