package install

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/agent-authority/authority/internal/hosts/known"
)

//go:embed plugins/*.ts
var plugins embed.FS

// PluginSetup is what an installed plugin knows of this machine: the Setup of
// plugins/shim.ts.
type PluginSetup struct {
	Hook      []string `json:"hook"`
	Authority string   `json:"authority"`
	Observe   bool     `json:"observe"`
	TimeoutMS int64    `json:"timeoutMs"`
	Removal   string   `json:"removal"`
}

const setupLine = "const setup: Setup"

func (t Target) pluginSetup(o Options) PluginSetup {
	return PluginSetup{o.hookArgs(t.Host.Name), o.Authority, o.Observe, o.timeout().Milliseconds(), t.removal()}
}

// renderPlugin joins the shared part and the host's into one file, which
// exports only the host's: OpenCode takes every export for a plugin.
func renderPlugin(name known.Name, setup PluginSetup) string {
	shared, _ := plugins.ReadFile("plugins/shim.ts")              // embedded
	own, _ := plugins.ReadFile("plugins/" + string(name) + ".ts") // embedded
	values, _ := json.Marshal(setup)                              // strings always encode

	var out strings.Builder
	out.WriteString("// " + marker + ", which overwrites any change. It holds no policy: it only calls the hook.\n")
	for line := range strings.Lines(string(shared)) {
		if line = strings.TrimPrefix(line, "export "); line == "declare "+setupLine+"\n" {
			line = setupLine + " = " + string(values) + "\n"
		}
		out.WriteString(line)
	}
	out.WriteString("\n")
	for line := range strings.Lines(string(own)) {
		if !strings.HasSuffix(line, ` from "./shim.ts"`+"\n") {
			out.WriteString(line)
		}
	}
	return out.String()
}

// ReadPlugin returns an installed plugin's setup, and whether the rest of its
// text is what this release writes.
func ReadPlugin(name known.Name, text string) (setup PluginSetup, intact bool) {
	_, rest, _ := strings.Cut(text, "\n"+setupLine+" = ")
	values, _, _ := strings.Cut(rest, "\n")
	if json.Unmarshal([]byte(values), &setup) != nil || len(setup.Hook) == 0 {
		return PluginSetup{}, false
	}
	return setup, text == renderPlugin(name, setup)
}

// PatchFile is where dsh is told of its plugin.
func (t Target) PatchFile() string { return filepath.Join(t.Dir, "cordis.patch.yml") }

// The row is kept between two comments, and edited as text: a YAML library
// would rewrite the user's part, and slow the start of every hook.
const (
	rowBegin = "# " + marker + ", down to the next such line."
	rowEnd   = "# End of what agent-shim wrote."
)

func withPluginRow(text, plugin string) (string, error) {
	before, after, err := splitAtRow(text)
	if err != nil {
		return "", err
	}
	if after == "" && before != "" && !strings.HasSuffix(before, "\n") {
		before += "\n"
	}
	indent, empty, err := scanRows(before + after)
	if err != nil {
		return "", err
	}
	if empty != "" {
		before = strings.Replace("\n"+before, "\n"+empty, "\n"+strings.TrimLeft(strings.Replace(empty, "[]", "", 1), " \r\n"), 1)[1:]
	}
	row := fmt.Sprintf("%s\n%s- insert: [{id: authority, name: %s}]\n%s\n", rowBegin, indent, strconv.Quote(plugin), rowEnd)
	if strings.Contains(text, "\r\n") {
		row = strings.ReplaceAll(row, "\n", "\r\n")
	}
	return before + row + after, nil
}

func withoutPluginRow(text string) (string, error) {
	before, after, err := splitAtRow(text)
	if err != nil || before == text {
		return text, err
	}
	for line := range strings.Lines(before + after) {
		if isContent(line) {
			return before + after, nil
		}
	}
	return before + "[]\n" + after, nil // dsh wants a list
}

func splitAtRow(text string) (before, after string, err error) {
	before, rest, begins := strings.Cut(text, rowBegin)
	_, after, ends := strings.Cut(rest, rowEnd)
	if begins && !ends {
		return "", "", errors.New(`the line "` + rowEnd + `" is missing; delete the authority row and the comment above it`)
	}
	_, after, _ = strings.Cut(after, "\n")
	return before, after, nil
}

func isContent(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && line[0] != '#' && line != "---"
}

// scanRows checks that a row can be added to a patch file. It returns how far
// the rows are indented, or the line that holds an empty list.
func scanRows(text string) (indent, empty string, err error) {
	number, rows := 0, 0
	for line := range strings.Lines(text) {
		number++
		content := strings.TrimLeft(line, " ")
		if !isContent(line) && (rows == 0 || strings.TrimSpace(line) != "---") {
			continue
		}
		margin := line[:len(line)-len(content)]
		word := strings.Fields(content)[0]
		switch {
		case rows == 0 && empty == "" && word == "[]":
			empty = line
		case empty == "" && word == "-" && (rows == 0 || margin == indent):
			indent, rows = margin, rows+1
		case rows == 0 || len(margin) <= len(indent):
			return "", "", fmt.Errorf(`line %d: want one YAML list whose entries each start a line with "- "`, number)
		}
	}
	return indent, empty, nil
}
