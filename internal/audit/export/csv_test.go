package export

import (
	"encoding/csv"
	"strings"
	"testing"
)

func TestCellsStayText(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"git status": "git status", `say "a, b"`: `say "a, b"`, "/home/dev": "/home/dev", "01JABC": "01JABC", "a; b": "a; b",
		"=1+1": "'=1+1", "+x": "'+x", "-rf": "'-rf", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "＝1": "'＝1", "'quoted": "''quoted",
		"007": "'007", "1e5": "'1e5", "3/4": "'3/4", "TRUE": "'TRUE", "x;=1+1": "x;'=1+1",
		"\t=1": `\t=1`, "a\r\n=1": `a\r\n=1`, "\x1b[2J": `\x1b[2J`,
	} {
		if got, err := csv.NewReader(strings.NewReader(textCell(text))).Read(); err != nil || len(got) != 1 || got[0] != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}
