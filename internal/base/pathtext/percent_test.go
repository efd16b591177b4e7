package pathtext

import "testing"

func TestUnpercent(t *testing.T) {
	for text, want := range map[string]string{"": "", "%2Eenv": ".env", "%zz/%2e%2E": "%zz/..", "%%41%4": "%A%4", "%252E": "%2E", "%C3%A9%": "é%"} {
		if got := Unpercent(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
