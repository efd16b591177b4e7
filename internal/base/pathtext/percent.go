package pathtext

import (
	"encoding/hex"
	"strings"
)

// Unpercent decodes each %XX in text. Unlike net/url it keeps a percent sign that
// starts none and goes on, as lenient readers of addresses do.
func Unpercent(text string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "%")
		if out.WriteString(before); !found {
			return out.String()
		}
		if code, _ := hex.DecodeString(rest[:min(2, len(rest))]); len(code) == 1 {
			out.Write(code)
			text = rest[2:]
		} else {
			out.WriteByte('%')
			text = rest
		}
	}
}
