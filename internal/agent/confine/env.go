package confine

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// The words of a variable's name. They take in all that the catalogue's "(variable)" calls a secret.
var (
	secretWords  = strings.Fields("token secret secrets password passwd pass passphrase apikey creds credential credentials pat dsn jwt cookie auth")
	secretEnds   = strings.Fields("token secret password passwd apikey")
	serviceWords = strings.Fields("database db redis mongo mongodb postgres mysql amqp webhook")
	// A name that ends with one of aboutWords only says something about a secret.
	aboutWords = strings.Fields("file path dir name id len length count limit type set prefix tokens")
)

// isSecret reports whether a variable is named like a secret, or holds a URL with a password.
func isSecret(name, value string) bool {
	for _, word := range strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == '|' || unicode.IsSpace(r) }) {
		if _, rest, isURL := strings.Cut(word, "://"); isURL && strings.Contains(rest, "@") {
			if u, err := url.Parse("x://" + rest); err != nil || u.User != nil && u.User.String() != "git" {
				return true
			}
		}
	}
	words := wordsOf(name)
	has := func(some ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(some, word) })
	}
	if len(words) == 0 || slices.Contains(aboutWords, words[len(words)-1]) {
		return false
	}
	return has(secretWords...) || len(words) > 1 && has("key", "keys", "pwd") || has(serviceWords...) && has("url", "uri") ||
		slices.ContainsFunc(secretEnds, func(end string) bool { return strings.HasSuffix(words[len(words)-1], end) })
}

func wordsOf(name string) []string {
	var spaced []rune
	for _, r := range name {
		if unicode.IsUpper(r) && len(spaced) > 0 && unicode.IsLower(spaced[len(spaced)-1]) {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, r)
	}
	return strings.FieldsFunc(strings.ToLower(string(spaced)), func(r rune) bool { return !unicode.IsLetter(r) })
}

// caches has the variables that send a tool's cache to a folder of the sandbox's own, so
// that confined code cannot change what other code will run. Most tools heed the first.
var caches = [][2]string{
	{"XDG_CACHE_HOME", ""}, {"GOCACHE", "go-build"}, {"npm_config_cache", "npm"}, {"CCACHE_DIR", "ccache"}, {"MPLCONFIGDIR", "matplotlib"},
}

// environment returns bubblewrap's arguments for the variables of environ that may go
// in. Bubblewrap itself gets none, since one such as LD_PRELOAD would run code outside.
func environment(environ []string, cache string, canWrite func(dir string) bool) (args []string) {
	given := map[string]string{}
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); name != "" && !isSecret(name, value) {
			args, given[name] = append(args, "--setenv", name, value), value
		}
	}
	for _, c := range caches {
		if !canWrite(given[c[0]]) {
			args = append(args, "--setenv", c[0], filepath.Join(cache, c[1]))
		}
	}
	if dir := given["TMPDIR"]; dir != "" && !canWrite(dir) {
		args = append(args, "--setenv", "TMPDIR", "/tmp")
	}
	return args
}
