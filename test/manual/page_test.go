package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

const checkout = "../.."

// fenced matches a block of code, with its language and its text.
var fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

func read(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout, page))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
