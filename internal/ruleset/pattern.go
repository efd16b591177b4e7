package ruleset

import "github.com/agent-authority/authority/internal/ruleset/wildcard"

// catchAll is the pattern of a bare action, and the key of the fallback.
const catchAll = "*"

// Pattern is a compiled wildcard.
type Pattern = wildcard.Pattern

// Compile is [wildcard.Compile].
func Compile(pattern, home string) Pattern { return wildcard.Compile(pattern, home) }

// ExpandHome replaces a leading ~, $HOME or ${HOME}, alone or before a slash.
func ExpandHome(text, home string) string {
	prefix, rest := splitHome(text, home)
	return prefix + rest
}

func splitHome(text, home string) (prefix, rest string) { return wildcard.SplitHome(text, home) }
