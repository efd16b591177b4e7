// Package access works out what a tool call would touch: its paths with all
// their spellings, its shell commands, and the values that stand for the tool.
// It reads no rule and no disk; what it must know of the disk, it asks for.
package access

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/judge/effects"
	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/ruleset/programs"
	"github.com/agent-authority/authority/protocol"
)

// Any is the value of a call that has none, such as grep without a path.
const Any = "*"

// Call is a tool call taken apart.
type Call struct {
	Tool string
	// Root and Home are as the client spells them; the others have symlinks followed.
	Root, Home, ResolvedRoot, ResolvedHome string
	// Arguments are the paths by which the tool is judged, and Named the other files in its input.
	Arguments, Named []Path
	// Command and Line are a shell call's. Line is nil for any other call.
	Command string
	Line    *shell.Line
	// Tokens are the paths in a shell call, in source order.
	Tokens []Path
	// Guessed is what the line's opaque units seem to run, or nil.
	Guessed *Call
	// Again is the line's loops in their second round and its functions as called, or nil.
	Again *Call
	// Unfollowed is a word or command whose meaning depends on a directory that was
	// left out to keep within the limits, or empty. Only the outermost Call has it.
	Unfollowed string
	// Unseen is a glob, or the tool, whose files are too many to look at; or empty. Only
	// the outermost Call has it.
	Unseen string
	// Targets stand for the tool on its own surface, where its paths do not.
	// Each is one access, for which any of its spellings may meet a rule.
	Targets [][]string
	// MCPArguments are for the rules that name one.
	MCPArguments ruleset.Arguments

	// The rest is set only in the outermost Call.

	// Effects is what the call does, target by target. Found is the same for a
	// shell call, before its words are resolved.
	Effects []Effect
	Found   effects.Found
	// Saving is what a checkpoint should hold first, and nil if the call cannot change
	// the project. Checkpoint is nil unless there is one.
	Saving     *protocol.CheckpointNeed
	Checkpoint *protocol.Checkpoint
	// Scripts are the further command lines that its commands run.
	Scripts []*Call
}

// Language is what a policy says about how to read a call.
type Language struct {
	ShellTools map[string]ruleset.ShellTool
	Catalogue  *programs.Catalogue
	// OnlyEffects says that no rule is looked up for the words of a command.
	OnlyEffects bool
}

// Of takes an intent apart. If the facts are not enough, it returns all that it
// can tell are missing, and no Call. An error means that the call is invalid.
//
// inspect is shown the call as far as the facts go, so that what it asks of the
// disk is sent in the same Need. With maybeDirs, paths are also looked up from
// each directory that a cd in an if, a loop, an eval or a function may have led to.
//
// Those directories, and the matches of a glob, multiply a line's paths. If they
// take it past a limit, the line is read again with fewer of them.
func Of(in protocol.Intent, language Language, f *protocol.Facts, maybeDirs bool, inspect func(*Call, Disk)) (*Call, *protocol.Need, error) {
	if in.Tool == "" {
		return nil, nil, errors.New(`the call names no tool; set "tool"`)
	}
	limits := maybeDirLimits
	if !maybeDirs {
		limits = limits[len(limits)-1:]
	}
	for matches := matchLimits; ; {
		b := newBuilder(in, f)
		b.maxMaybeDirs, b.maxMatches = limits[0], matches[0]
		b.onlyEffects = language.OnlyEffects
		if b.intent(in, language.ShellTools); b.err == nil {
			b.effects(in.Input, language.Catalogue)
			b.markLosses()
			b.markSaved()
		}
		if b.err == nil {
			inspect(b.call, Disk{b})
		}
		// The size is counted in a way that a replay can repeat: that has all its facts
		// at once and so asks for none, but must leave out just what was left out here.
		fits := b.err == nil && (!b.hasMaybeDirs && !b.matched || b.absent <= maxNeedBytes)
		switch {
		case fits || !b.parsed:
			return b.finish()
		case len(limits) > 1:
			limits = limits[1:]
		case b.matched && len(matches) > 1:
			matches = matches[1:]
		default:
			return b.finish()
		}
	}
}

func (b *builder) intent(in protocol.Intent, shellTools map[string]ruleset.ShellTool) {
	tool, isShell := shellTools[in.Tool]
	b.arguments(in)
	b.named(in, tool)
	switch isFile, _ := pathtext.FileTool(in.Tool); {
	case isShell || in.Tool == "bash":
		b.shell(in.Input, tool)
	case len(b.call.Arguments) > 0 && isFile:
	case in.Tool == "read" || in.Tool == "write" || in.Tool == "edit":
		b.lacks(in.Input, "path")
	default:
		b.call.Targets = b.targets(in)
	}
}

// OfPath returns a Call with one path argument and nothing else.
func OfPath(in protocol.Intent, text string, use shell.Use, f *protocol.Facts) (*Call, *protocol.Need, error) {
	b := newBuilder(in, f)
	if b.locate() {
		b.call.Arguments = []Path{b.argument(text, use)}
		if use != shell.Writes {
			b.onPath(&effects.Effect{Kind: protocol.Reads}, b.call.Arguments[0])
		}
		if use != shell.Reads {
			b.onPath(&effects.Effect{Kind: protocol.Writes}, b.call.Arguments[0])
		}
	}
	return b.finish()
}

// builder collects a Call, and the facts that it lacks.
type builder struct {
	disk
	call *Call
	cwd  string
	// runsIn is the shell of the call's own line.
	runsIn protocol.Shell

	maxMaybeDirs int
	onlyEffects  bool
	// parsed says that the call got as far as a command line, and hasMaybeDirs that
	// maxMaybeDirs has added to its paths.
	parsed, hasMaybeDirs bool
	// unfollowed and unseen are for the Call, and may come from any nested one.
	unfollowed, unseen string
	// onlyLists says that the call's own line shows no more of a glob's files than
	// their names, and byFolder has the patterns whose folder therefore stands for them.
	onlyLists bool
	byFolder  []string
}

func newBuilder(in protocol.Intent, f *protocol.Facts) *builder {
	cwd := path.Clean(cmp.Or(in.CWD, in.Root))
	call := &Call{Tool: in.Tool, Root: path.Clean(cmp.Or(in.Root, cwd)), Home: f.Home}
	return &builder{disk: disk{facts: f}, call: call, cwd: cwd, runsIn: in.Shell}
}

// locate resolves the root and the home directory, once a call turns out to
// have to do with files.
func (b *builder) locate() bool {
	c := b.call
	if !path.IsAbs(b.cwd) || !path.IsAbs(c.Root) {
		b.fail(errors.New(`the call has no absolute "cwd" and "root", so its paths cannot be judged`))
	} else if c.ResolvedRoot == "" {
		c.ResolvedRoot = b.resolve(c.Root)
		if path.IsAbs(c.Home) {
			c.ResolvedHome = b.resolve(c.Home)
		}
	}
	return b.err == nil
}

func (b *builder) finish() (*Call, *protocol.Need, error) {
	if b.err != nil {
		return nil, nil, b.err
	}
	if need := b.need(); need != nil {
		return nil, need, nil
	}
	b.call.Unfollowed, b.call.Unseen = b.unfollowed, b.unseen
	return b.call, nil, nil
}

// useOf says what a tool may do to the files that it is given.
func useOf(tool string) shell.Use {
	switch isFile, reads := pathtext.FileTool(tool); {
	case reads, strings.EqualFold(tool, "lsp"): // the hosts' questions to a language server
		return shell.Reads
	case isFile:
		return shell.Writes
	}
	return shell.ReadsAndWrites
}

func (b *builder) arguments(in protocol.Intent) {
	if isFile, _ := pathtext.FileTool(in.Tool); isFile {
		b.optional(in.Input, "path")
	} else if in.Tool == "mcp" {
		b.text("arguments", in.Input["arguments"])
	}
	for _, raw := range pathtext.RawArguments(in.Tool, in.Input) {
		if text, _ := b.text("path", raw); strings.TrimSpace(text) != "" && b.locate() {
			b.call.Arguments = b.add(b.call.Arguments, b.argument(text, useOf(in.Tool)))
		}
	}
}

// named adds the files in the rest of a tool's input, but for the arguments that
// make it a shell.
func (b *builder) named(in protocol.Intent, tool ruleset.ShellTool) {
	rest := in.Input
	if tool.CommandArgument != "" {
		rest = maps.Clone(rest)
		maps.DeleteFunc(rest, func(key string, _ json.RawMessage) bool {
			return key == tool.CommandArgument || key == tool.WorkdirArgument
		})
	}
	finder := pathtext.Finder{CWD: b.cwd, Home: b.call.Home, Kind: func(name string) protocol.PathKind {
		if !path.IsAbs(name) {
			return protocol.PathMissing
		}
		return b.stat(name).Kind
	}}
	files, whole := finder.Find(in.Tool, rest)
	if !whole {
		b.unseen = in.Tool
	}
	for i := 0; i < len(files) && b.locate(); i++ {
		p := b.argument(files[i].Text, useOf(in.Tool))
		p.Doubtful = !files[i].Certain
		b.call.Named = b.add(b.call.Named, p)
	}
}

// argument returns the path for a text in a tool's input. The call must be located.
func (b *builder) argument(text string, use shell.Use) Path {
	p := b.path(pathtext.Literal(text, b.call.Home), b.cwd)
	if !pathtext.Possible(p.Absolute) || strings.Contains(text, "\x00") {
		b.fail(fmt.Errorf("the path %.80q holds a NUL or is past the limit on a file name's length", text))
	}
	if p.Kind, p.Use = Argument, use; use == shell.Reads && p.Outside {
		b.infrastructure(&p)
	}
	return p
}

// text decodes an argument that a rule reads, and says whether it is a string.
// An excerpt is an error, because the part left out could be the one denied.
func (b *builder) text(name string, raw json.RawMessage) (string, bool) {
	raw = bytes.TrimSpace(raw)
	switch {
	case len(raw) == 0:
	case raw[0] == '"':
		return pathtext.String(raw)
	case raw[0] == '{':
		var fields protocol.Input
		if json.Unmarshal(raw, &fields) == nil && (fields["$sha256"] != nil || fields["$preview"] != nil) {
			b.fail(fmt.Errorf("the argument %q came as an excerpt, but it must be judged whole; make it shorter", name))
		}
	}
	return "", false
}

// shell takes a shell call apart. For bash, tool may be empty.
func (b *builder) shell(in protocol.Input, tool ruleset.ShellTool) {
	isBash := b.call.Tool == "bash"
	if isBash && (tool.CommandArgument == "" || in["command"] != nil) {
		tool.CommandArgument = "command"
	}
	// An empty command is one that does nothing, and is judged as that.
	command, given := b.optional(in, tool.CommandArgument)
	if !given {
		b.lacks(in, tool.CommandArgument)
	}
	if !b.locate() {
		return
	}
	env := b.env(b.cwd)
	if tool.WorkdirArgument != "" {
		env.Base = b.workdir(in, tool.WorkdirArgument)
	} else if isBash {
		// Some hosts' bash has this argument. The others ignore it.
		env.OtherBase = b.workdir(in, "workdir")
	}
	b.parse(command, env)
	if line := b.call.Line; line != nil && line.Guessed != nil {
		b.call.Guessed = b.nested(func() { b.take(line.Guessed) })
	}
}

// nested returns a call in the same places, to which build has added.
func (b *builder) nested(build func()) *Call {
	outer := b.call
	inner := &Call{Tool: outer.Tool, Root: outer.Root, Home: outer.Home, ResolvedRoot: outer.ResolvedRoot, ResolvedHome: outer.ResolvedHome}
	b.call = inner
	build()
	b.call = outer
	return inner
}

func (b *builder) env(base string) shell.Env {
	env := shell.Env{Home: b.call.Home, Base: base, MaxMaybeDirs: b.maxMaybeDirs, Shell: b.runsIn, IsDir: b.isDir, IgnoresCase: b.facts.IgnoresCase}
	if b.facts.Repository {
		env.TopLevel = b.call.Root
	}
	return env
}

func (b *builder) isDir(name string) bool { return b.stat(name).Kind == protocol.PathDir }

// parse gives the call its line, and the paths in that.
func (b *builder) parse(command string, env shell.Env) {
	nested := b.parsed
	b.parsed = true
	line, err := shell.Parse(command, env)
	if err != nil {
		b.fail(err)
		return
	}
	b.onlyLists = !nested && onlyLists(line)
	b.call.Command = strings.TrimSpace(command)
	b.take(line)
}

func (b *builder) take(line *shell.Line) {
	b.call.Line, b.unfollowed = line, cmp.Or(b.unfollowed, line.Unread)
	b.call.Tokens = append(make([]Path, 0, len(line.Args)+len(b.call.Tokens)), b.call.Tokens...)
	// The words that are files to the command are asked about for its effects.
	b.quiet = b.onlyEffects
	for i := 0; i < len(line.Args) && b.err == nil; i++ {
		b.word(&line.Args[i])
	}
	b.quiet = false
	if line.Again != nil {
		b.hasMaybeDirs = true
		again := b.nested(func() { b.take(line.Again) })
		b.call.Again = again
	}
}

// workdir adds the directory in an argument as a token, and returns it; or the
// call's working directory if the argument is blank.
func (b *builder) workdir(in protocol.Input, argument string) string {
	dir, _ := b.text(argument, in[argument])
	if strings.TrimSpace(dir) == "" {
		return b.cwd
	}
	literal := pathtext.Literal(dir, b.call.Home)
	b.token(literal, b.cwd, Path{Kind: Workdir})
	return pathtext.Absolute(b.cwd, literal)
}
