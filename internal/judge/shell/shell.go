// Package shell reads a bash or zsh command line: the commands that it would run, and
// the words in it that may name files. It runs nothing and sees no disk.
//
// What it cannot read it marks as opaque, so that no specific rule allows it. It cannot
// know what a program does with its arguments beyond what the catalogue's entry "(pi)" says,
// nor any value that exists only at run time.
package shell

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-authority/authority/protocol"
)

// Env is what is known of the shell before the line runs.
type Env struct {
	Home string
	Base string // the working directory, absolute and clean
	// OtherBase is where the shell may start instead, if anywhere.
	OtherBase string
	// TopLevel is the top of the git work tree, or empty if that is not known.
	TopLevel string
	// IgnoresCase says that a program is found by its name in any letter case.
	IgnoresCase bool
	// Shell runs the line.
	Shell protocol.Shell
	// IsDir reports whether a folder exists. If it is nil, all do.
	IsDir func(name string) bool
	// MaxMaybeDirs bounds the MaybeDirs of a WorkDir. With none, there is no Line.Again either.
	MaxMaybeDirs int
}

// Line is a command line taken apart.
type Line struct {
	// Units has every command at any depth, an enclosing one first.
	Units []*Unit
	// Args has every word that may name a file, in source order.
	Args []Arg
	// Guessed is what the opaque units seem to run, as "git push" in "setsid git
	// push". It is a guess, good only for refusing; nil if there is none.
	Guessed *Line
	// Again has the bodies of loops and functions, read as a second round or a call
	// runs them. It too is good only for refusing, and may be nil.
	Again *Line
	// Unread is one such body that Again lacks because Env.MaxMaybeDirs is zero, if any.
	Unread string
	// Functions has the names of those that the line defines.
	Functions []string
	// Rerouted says that the line sets a variable that can send a fetch elsewhere.
	Rerouted bool

	reassigned map[string]bool
}

// allBelowVariable matches a word that names all of the root if its variable is empty.
var allBelowVariable = regexp.MustCompile(`^\$\{?\w+\}?/+\*`)

// Varies reports whether a word may well not have the value that it seems to. In a
// loop, a function or after "&&", a variable may not hold what was last assigned above.
func (l *Line) Varies(word *Word) bool {
	return (word.rewritten || word.Temporary != "") && allBelowVariable.MatchString(word.plain) || word.expandsAny(l.reassigned)
}

func (w *Word) expandsAny(variables map[string]bool) bool {
	for name := range variables {
		if w.expands && (strings.Contains(w.plain, "$"+name) || strings.Contains(w.plain, "${"+name)) {
			return true
		}
	}
	return false
}

// Unit is one simple command, assignment, declaration or test.
type Unit struct {
	// Text is the source as written, from the program to the last word.
	Text string
	// Short is a standard git's Text without a leading -C or --no-pager, if any.
	Short string
	// Marked has texts such as "(script) test" for "pnpm -r run test". They may
	// earn an allow, but only from a rule written for them.
	Marked []string
	// Normalised has the other spellings, which may meet a rule that restricts
	// but never earn an allow.
	Normalised []string
	// MarkedNormalised has such spellings of the marked texts, and the texts whose
	// marks only restrict.
	MarkedNormalised []string

	// Start is the offset of the program word in the line, if the unit is Placed: a
	// simple command that is written there, and not in a text that some shell is given.
	Start  int
	Placed bool

	// Path is the program word, and Program its base name; empty if there is none.
	Path, Program string
	// Standard says that the program is a bare name or in a system directory.
	Standard bool
	// Words are the arguments, after brace expansion and field splitting. A
	// wrapper's include those of its inner command.
	Words []Word
	// Subcommand is the index in Words of git's subcommand, which may be len(Words).
	Subcommand int
	// Redirects are the file redirects of the unit's own statement.
	Redirects []Redirect
	// WorkDir is where the unit starts.
	WorkDir
	// Input is the heredoc or here-string on its standard input, and Upstream the
	// simple command whose output is piped there. Either may be nil.
	Input    *Word
	Upstream *Unit
	// Piped says that its input comes from some other command.
	Piped bool

	// Inner has the commands that a wrapper runs, and Wrapper points back.
	Inner   []*Unit
	Wrapper *Unit
	// SeenThrough says that the unit needs no allow of its own.
	SeenThrough bool
	// Opaque says why the unit's effect cannot be read; empty if it can.
	Opaque string
	// Unreadable is such a reason that lies in the line's syntax, and so holds
	// whatever the catalogue says of the program.
	Unreadable string
	// Assignments is the source of the leading NAME=value words, up to Text, if
	// one of them changes what runs. Variable is that one's name.
	Assignments, Variable string
	// Sets has each NAME=value that the unit assigns, or is run with.
	Sets []string

	InPipeline, InBackground bool
	// Function names the function in whose body the unit is.
	Function string

	read reading
	// exact says that no wider grant than the whole text is suggested.
	exact bool
	// installed is Standard, but holds too if the line defines a function of that
	// name, which may have ended with a subshell or may call the program.
	installed bool
	// otherCase says that Program is its name in lower case.
	otherCase bool
	// readsInput says that the unit is a shell whose script is its input.
	readsInput bool
}

// Use says what a command may do to a file. The zero value is both.
type Use uint8

// The uses.
const (
	ReadsAndWrites Use = iota
	Reads
	Writes
)

// Redirect is a redirect to or from a file.
type Redirect struct {
	Target Word
	Use    Use
}

// Role says how sure it is that an Arg names a file.
type Role uint8

// The roles.
const (
	Operand   Role = iota // may be a path, or hold one
	Mention               // likewise, but of cd or for, which change no file
	Target                // of a redirect: always a path
	Directory             // of git -C: always a path
	Filter                // a path only if such a file exists
)

// Arg is a word that may name a file.
type Arg struct {
	Word *Word
	Role Role
	Use  Use
	// Truncates says that a redirect empties the file before the command starts.
	Truncates bool
	// Unit is nil for an item of a for list and for a compound's redirect.
	Unit *Unit
	// WorkDir is what the word is relative to.
	WorkDir

	position int
}

// Parse reads a command line. A line that does not parse is one opaque
// unit, not an error: the only errors are those of a limit.
func Parse(command string, env Env) (*Line, error) {
	if len(command) > protocol.MaxCommandBytes {
		return nil, fmt.Errorf("the command is %d bytes long, and the limit is %d; put long text in a file with the write tool",
			len(command), protocol.MaxCommandBytes)
	}
	// Only what bash takes for a blank may go from the front: after any other
	// space, a # does not start a comment.
	trimmed := strings.TrimLeft(command, " \t\n")
	skipped := len(command) - len(trimmed)
	command = strings.TrimRight(trimmed, " \t\r\n")
	line := &Line{Units: make([]*Unit, 0, 4), Args: make([]Arg, 0, min(strings.Count(command, " "), 16))}
	w := walker{env: env, line: line, place: WorkDir{Base: env.Base}.orAt(env.OtherBase)}
	w.script(source{text: command, anchor: -1, skipped: skipped, zsh: env.Shell == protocol.Zsh})
	if len(w.line.Units) == 0 {
		w.unit(command)
	}
	if w.err != nil {
		return nil, w.err
	}
	line.Functions, line.Rerouted, line.reassigned = slices.Collect(maps.Keys(w.functions)), w.rerouted, w.reassigned
	w.markLoopback()
	slices.SortStableFunc(w.line.Args, func(a, b Arg) int { return cmp.Compare(a.position, b.position) })
	return w.line, nil
}

// markOpaque marks the unit as one whose effect cannot be read. The first reason stays.
func (u *Unit) markOpaque(why string) {
	u.markOpaqueProgram(why)
	u.Unreadable = cmp.Or(u.Unreadable, why)
}

// markOpaqueProgram is markOpaque for a reason that lies in what the program does.
func (u *Unit) markOpaqueProgram(why string) {
	u.Opaque, u.SeenThrough = cmp.Or(u.Opaque, why), false
}
