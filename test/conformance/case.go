// Package conformance loads the cases of testdata/conformance and lays them out
// on disk, for the tests of any package. It never runs a case's command.
package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/protocol"
)

// Case is one call and the answer wanted. Its strings may hold the placeholders
// {ROOT}, {HOME} and {CWD}.
type Case struct {
	ID   string `json:"id"`
	Area string `json:"area"`
	Why  string `json:"why"`
	// Policy maps a scope to its file's text, or to "@name" for a file in policies.
	Policy   map[string]string `json:"policy"`
	Encoding string            `json:"encoding"`
	FS       Disk              `json:"fs"`

	Tool   string         `json:"tool"`
	Input  protocol.Input `json:"input"`
	Agent  string         `json:"agent"`
	CWD    string         `json:"cwd"`
	NoRoot bool           `json:"no_root"`
	Yolo   bool           `json:"yolo"`
	Shell  protocol.Shell `json:"shell"`

	CanConfine bool `json:"can_confine"`

	Want               Actions `json:"want"`
	WantPattern        *string `json:"want_pattern"`
	WantOrigin         *string `json:"want_origin"`
	WantSuggest        *string `json:"want_suggest"`
	WantSuggestSurface *string `json:"want_suggest_surface"`
	// saved and confined say what an allow must come with.
	saved, confined bool
}

// Disk lists what must exist. Files are empty, Texts are not, and link targets are as written.
type Disk struct {
	Dirs     []string          `json:"dirs"`
	Files    []string          `json:"files"`
	Texts    map[string]string `json:"texts"`
	Symlinks map[string]string `json:"symlinks"`
}

// Actions are the answers that a case accepts.
type Actions []protocol.Action

// UnmarshalJSON reads one action or a list. "checkpoint" and "confine" are allows.
func (a *Actions) UnmarshalJSON(text []byte) error {
	text = []byte(strings.NewReplacer("checkpoint", "allow", "confine", "allow").Replace(string(text)))
	if !bytes.HasPrefix(text, []byte("[")) {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]protocol.Action)(a))
}

// Dir returns the folder of the cases, found from the test's working directory.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for check(t, err); dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, "testdata", "conformance")
		}
	}
	t.Fatal("the test does not run inside the repository")
	return ""
}

// Load returns the cases of the named files, such as "parity".
func Load(t testing.TB, names ...string) []Case {
	t.Helper()
	var cases []Case
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(Dir(t), name+".jsonl"))
		check(t, err)
		for line := range bytes.Lines(text) {
			var c Case
			var raw struct{ Want json.RawMessage }
			check(t, errors.Join(json.Unmarshal(line, &c), json.Unmarshal(line, &raw)))
			c.saved, c.confined = bytes.Contains(raw.Want, []byte("checkpoint")), bytes.Contains(raw.Want, []byte("confine"))
			cases = append(cases, c)
		}
	}
	return cases
}

// Compare returns how a verdict differs from what the case wants, or nil.
func (c Case) Compare(v judge.Verdict) error {
	if !slices.Contains(c.Want, v.Action) {
		return fmt.Errorf("got %s by %q on %s for %q, want %v", v.Action, v.Pattern, v.Surface, v.Value, c.Want)
	}
	if v.Action == protocol.Allow && (c.saved && v.Checkpoint == nil || c.confined && v.Sandbox == nil) {
		return fmt.Errorf("got an allow by %q with the checkpoint %v and the sandbox %v", v.Pattern, v.Checkpoint, v.Sandbox)
	}
	suggestion, _ := v.Suggestion()
	for _, field := range []struct {
		name, got string
		want      *string
	}{
		{"pattern", v.Pattern, c.WantPattern},
		{"origin", string(v.Origin), c.WantOrigin},
		{"suggestion", suggestion.Pattern, c.WantSuggest},
		{"suggested surface", string(suggestion.Surface), c.WantSuggestSurface},
	} {
		if field.want != nil && field.got != *field.want {
			return fmt.Errorf("got the %s %q, want %q", field.name, field.got, *field.want)
		}
	}
	return nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
