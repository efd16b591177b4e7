package chain

import (
	"regexp"
	"slices"
	"strings"
)

// unspaced has the scripts that are written without spaces between words.
const unspaced = `\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}`

// word matches one letter of such a script, or else a word without the marks around it.
var word = func() *regexp.Regexp {
	const letter = `[^\s\pZ\pP\pS` + unspaced + `]`
	return regexp.MustCompile(`[` + unspaced + `]|` + letter + `([^\s\pZ` + unspaced + `]*` + letter + `)?`)
}()

// withoutQuotes returns a link's reason, which is logged, without what it quotes of
// the prompts: any four words in a row, or the whole of a shorter prompt that is more
// than a "yes".
func withoutQuotes(reason string, prompts []string) string {
	const run, shortest = 4, 12
	places := word.FindAllStringIndex(reason, -1)
	said, quoted := make([]string, len(places)), make([]bool, len(places))
	for i, at := range places {
		said[i] = strings.ToLower(reason[at[0]:at[1]])
	}
	for _, prompt := range prompts {
		typed := word.FindAllString(strings.ToLower(prompt), -1)
		n, runs := min(run, len(typed)), map[string]bool{}
		for i := 0; len(prompt) >= shortest && i+n <= len(typed); i++ {
			runs[strings.Join(typed[i:i+n], " ")] = true
		}
		for i := 0; i+n <= len(said); i++ {
			if runs[strings.Join(said[i:i+n], " ")] {
				copy(quoted[i:], slices.Repeat([]bool{true}, n))
			}
		}
	}
	var kept strings.Builder
	done := 0
	for i, at := range places {
		if !quoted[i] {
			continue
		}
		if i == 0 || !quoted[i-1] {
			kept.WriteString(reason[done:at[0]] + "[the user's words]")
		}
		done = at[1]
	}
	return kept.String() + reason[done:]
}
