package ruleset

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agent-authority/authority/internal/base/jsonc"
	"github.com/agent-authority/authority/internal/base/textfile"
	"github.com/agent-authority/authority/internal/ruleset/programs"
	"github.com/agent-authority/authority/protocol"
)

// maxWarnings bounds the warnings kept for one file.
const maxWarnings = 100

// File is a parsed policy file. It is not changed after Parse.
type File struct {
	Source Source
	// Err is set if the file is invalid. It then holds no rule or setting.
	Err      *Problem
	Warnings []*Problem
	// Entries are the members of "permission", in order.
	Entries []Entry
	// Effects are the rules under "effects", in order.
	Effects  []Rule
	Settings Settings
	// Limits is set only in the managed file.
	Limits Limits

	// readable holds the rules that could be read of an invalid file, if one denies.
	readable *File
}

// Entry is what one file says of one surface.
type Entry struct {
	Surface protocol.Surface
	Line    int
	// Bare says that the value is an action and not a map. Rules then holds one
	// rule, with the pattern "*".
	Bare  bool
	Rules []Rule
}

// Settings are the keys beside "permission" that bear on a decision. A nil
// field was not given.
type Settings struct {
	// Extends names the preset under the rules, if there is one.
	Extends string `json:"extends,omitzero"`
	// Programs are the file's own entries for the catalogue.
	Programs *programs.Catalogue `json:"-"`

	YoloMode                *bool                `json:"yoloMode,omitzero"`
	AuthorizerChain         []string             `json:"authorizerChain,omitzero"`
	ShellTools              map[string]ShellTool `json:"shellTools,omitzero"`
	InfrastructureReadPaths []string             `json:"piInfrastructureReadPaths,omitzero"`
}

// ShellTool names the arguments of a tool that runs shell commands.
type ShellTool struct {
	CommandArgument string `json:"commandArgument"`
	WorkdirArgument string `json:"workdirArgument,omitempty"`
}

// Parse reads a policy file: frontmatter in the agent scopes, else JSON with
// comments. It never returns nil.
func Parse(src Source) *File {
	if src.Problem != "" {
		return &File{Source: src, Err: &Problem{Path: src.Path, Message: src.Problem}}
	}
	p := &parser{file: &File{Source: src}}
	for at := range len(src.Text) {
		if src.Text[at] == '\n' {
			p.newlines = append(p.newlines, at)
		}
	}
	parse := p.config
	if src.isAgent() {
		parse = p.agent
	}
	if parse(src.Text); p.first == nil {
		return p.file
	}
	invalid := &File{Source: src, Err: p.problem(p.first)}
	if p.file.denies() && !p.unreadAction {
		invalid.readable = p.file.Untrusted()
		invalid.readable.Settings.Extends = p.file.Settings.Extends
	}
	return invalid
}

// Rules returns the rules under "effects", and then those under "permission".
func (f *File) Rules() []Rule {
	rules := slices.Clone(f.Effects)
	for _, entry := range f.Entries {
		rules = append(rules, entry.Rules...)
	}
	return rules
}

func (f *File) denies() bool {
	return f.Settings.Extends != "" || slices.ContainsFunc(f.Rules(), func(rule Rule) bool { return rule.Action == protocol.Deny })
}

// Readable returns the rules that could be read of an invalid file, if any of
// them denies, and else f itself. Judge by them beside f, never in its place:
// their denies must hold, and their allows must not.
func (f *File) Readable() *File {
	if f == nil || f.readable == nil {
		return f
	}
	return f.readable
}

// Untrusted returns f with its rules alone, as a project's file counts until
// it is trusted. A nil f stays nil.
func (f *File) Untrusted() *File {
	if f == nil {
		return nil
	}
	rulesOnly := *f
	rulesOnly.Settings = Settings{Extends: f.Settings.Extends} // a preset is rules too
	return &rulesOnly
}

type parser struct {
	file     *File
	newlines []int // their offsets
	// first is the fault that makes the file invalid.
	first *fault
	// unreadAction says that a rule's action could not be read. The last rule
	// that matches wins, so it is then not known what the file denies.
	unreadAction bool
}

// fail notes a fault, if f is one. Reading goes on, to find the file's denies.
func (p *parser) fail(f *fault) { p.first = cmp.Or(p.first, f) }

func (p *parser) line(offset int) int {
	before, _ := slices.BinarySearch(p.newlines, offset)
	return before + 1
}

// fault is a Problem not yet given its line and column, which are costly to
// find in a long line.
type fault struct {
	offset           int
	message, nearest string
}

func faultf(offset int, format string, args ...any) *fault {
	return &fault{offset: offset, message: fmt.Sprintf(format, args...)}
}

func (p *parser) problem(f *fault) *Problem {
	line, column := textfile.Position(p.file.Source.Text, f.offset)
	return &Problem{Path: p.file.Source.Path, Line: line, Column: column, Message: f.message, Nearest: f.nearest}
}

func (p *parser) warn(f *fault) {
	if len(p.file.Warnings) < maxWarnings {
		p.file.Warnings = append(p.file.Warnings, p.problem(f))
	}
}

func (p *parser) warnOfRepeats(object *jsonc.Node) {
	for _, lost := range object.Replaced {
		p.warn(faultf(lost.Offset, "%.80q is given again below; the later value replaces this one, in this position", lost.Key))
	}
}

// Empty reports whether the file has no rule.
func (f *File) Empty() bool { return len(f.Entries)+len(f.Effects) == 0 }
