// Package effects works out what a shell line does. It reads each command by its
// entry in the catalogue, follows the commands that those run, and gives every
// file its folder. The guard and the policy's "effects" both judge the result.
package effects

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/internal/ruleset/programs"
	"github.com/agent-authority/authority/protocol"
)

// Limits on the work for one call. A call past one is invalid, since the harm
// might lie in the part that was not read.
const (
	// maxSteps counts words, once for each value that a loop gives its command.
	maxSteps = 500_000
	// bytesPerStep is what a step stands for where a long text is gone over again.
	bytesPerStep = 200
	// maxScripts and maxScriptBytes bound the texts that are parsed here.
	maxScripts     = 10_000
	maxScriptBytes = 2 * protocol.MaxCommandBytes
	// maxDepth bounds commands that run commands.
	maxDepth = 200
)

// Two kinds that no rule is written for.
const (
	// Names is a path that is named, and not opened.
	Names protocol.EffectKind = "names"
	// Trips is a check of the guard, whose name is the target.
	Trips protocol.EffectKind = "trips"
)

// Effect is one thing that a call does.
type Effect struct {
	Kind protocol.EffectKind
	// Target is a host, a script, or what is unknown. A path is in File.
	Target string
	File
	// Guess says that the command may well not do this. It is good only for refusing.
	Guess bool
	// Away says that it happens on another machine or in a container.
	Away bool
	// Opaque says that the command hides what it runs, and does not only lack an entry.
	Opaque bool
	// By is the command that has the effect. It is nil for a tool that is no shell,
	// and for a redirect of several commands.
	By *Run
	// Args are the arguments with which By has it.
	Args []programs.Arg
}

// File is the target of an effect on a path.
type File struct {
	programs.Arg
	// Base is the folder that a relative path starts from; empty if it is not known.
	Base  string
	Reach programs.Reach
	// Doubtful says that the word may as well be no file.
	Doubtful bool
	// A write may change OnlyMode (or owner or times), create OnlyNew files, or be
	// the end of a file that is MovedAway.
	OnlyMode, OnlyNew, MovedAway bool
	// Search is set if only the lines that it picks are printed.
	Search *Search
	// From is the folder whose contents a write copies, if it does.
	From string
	// Fresh says that the line has made this folder, and AfterMove that it has moved
	// files, so that the disk does not show what lies here by now.
	Fresh, AfterMove bool
	// Astray says that the command gets here only because a cd has failed.
	Astray bool
}

// Run is one command, as written or as another command runs it.
type Run struct {
	Text string
	// Unit is nil for a command that the line's parse does not see, as in docker exec.
	Unit *shell.Unit
	// Outer is the command that runs this one, or nil.
	Outer *Run
	// Name has the words that say what the command is: its program, its verbs, and
	// the script or tool that it runs.
	Name []string
	// Nested says that it was found in a text that the line's parse left unread.
	Nested bool
}

// Written returns the text of r or, if the agent never wrote that, of the command
// that runs it.
func (r *Run) Written() string {
	for r.Outer != nil && (r.Unit == nil || r.Nested) {
		r = r.Outer
	}
	return r.Text
}

// Machine is where a line would run. What its disk has not been asked yet it
// takes to be missing, and asks.
type Machine interface {
	Facts() *protocol.Facts
	Stat(name string) protocol.PathFact
	Glob(pattern string) []string
	// Script parses a further command line. It returns nil past a limit.
	Script(text, base, runBy string) *shell.Line
	// Unfollowed notes a command whose effect depends on a directory that was left out.
	Unfollowed(command string)
	// Area says where an absolute path lies.
	Area(name string) Area
}

// Area is a kind of place on the disk.
type Area uint8

// The areas.
const (
	Elsewhere Area = iota
	Project
	Scratch
)

// Found is what a line does.
type Found struct {
	Effects []Effect
	// Runs has every command, an enclosing one first.
	Runs []*Run
}

// Of returns the effects of a line. They count only once the machine has nothing
// left to ask.
func Of(line *shell.Line, root string, catalogue *programs.Catalogue, m Machine) (Found, error) {
	r := &reader{Machine: m, catalogue: catalogue, root: root, home: m.Facts().Home, units: line.Units}
	r.found.Effects = make([]Effect, 0, len(line.Args)+len(line.Units))
	r.readLine(line, setting{})
	r.markDownloads()
	return r.found, r.err
}

// reader goes through one call.
type reader struct {
	Machine
	catalogue  *programs.Catalogue
	root, home string
	// units are those of the call's own line.
	units []*shell.Unit
	found Found
	// made has the paths that the line has written so far.
	made  map[string]making
	moved bool
	links []link
	// substituting says that the output of a substitution is being worked out.
	substituting bool

	steps, scripts, scriptBytes int
	err                         error
}

// making says how the line has made a path.
type making uint8

const (
	notMade making = iota
	madeFolder
	built // from the project's own code
	downloaded
)

// setting is what a command inherits from those that run it.
type setting struct {
	line  *shell.Line
	outer *Run
	depth int
	// fed are the files that find or xargs hands it, and marker the word that stands for each.
	fed    []programs.Arg
	marker string
	// input is the command whose standard input it reads.
	input *shell.Unit
	// away is RunsRemote or RunsContained, if it does not run on this machine itself.
	away          programs.Action
	guess, nested bool
}

// spend reports whether reading may go on after n more steps.
func (r *reader) spend(n int) bool {
	if r.steps += n; r.steps > maxSteps && r.err == nil {
		r.err = fmt.Errorf("the command, with its loops written out, has more than the limit of %d words; split it up", maxSteps)
	}
	return r.err == nil
}

func (r *reader) readLine(line *shell.Line, s setting) {
	s.line = line
	first := len(r.found.Runs)
	for _, u := range line.Units {
		if u.Wrapper == nil && r.spend(1) {
			r.unit(u, s)
		}
	}
	r.redirects(line, s, first)
	if again := line.Again; again != nil {
		again.Functions, again.Rerouted = line.Functions, line.Rerouted
		r.readLine(again, s)
	}
}

// unit reads a command for each value that its words may have, in each directory
// in which it may run, and then the commands that the parse found in it.
func (r *reader) unit(u *shell.Unit, s setting) {
	run := &Run{Text: u.Text, Unit: u, Outer: s.outer, Nested: s.nested}
	r.found.Runs = append(r.found.Runs, run)
	if u.Input != nil || u.Piped || s.input == nil {
		s.input = u
	}
	c := &command{reader: r, setting: s, run: run, base: u.Base}
	if u.Variable != "" && !onlyExtendsPath(u.Assignments) {
		c.unknown("it sets " + u.Variable + ", which changes what it runs")
	}
	for _, setting := range u.Sets {
		c.byName(settings, []string{setting})
	}
	if u.Unreadable != "" && (u.Unreadable != shell.SetsVariable("PATH") || !onlyExtendsPath(u.Text)) {
		c.unknown(u.Unreadable)
	}
	if u.Path == "" && u.Program != "" && !u.SeenThrough { // export and its like, which the parse takes for syntax
		if entry := r.catalogue.Find(u.Program); entry != nil && len(u.Inner) == 0 {
			c.byEntry(u.Program, entry, programs.Args(strings.Fields(u.Text)[1:]))
		}
	}
	rounds := 1
	for i := range u.Words {
		rounds = max(rounds, len(u.Words[i].Possible))
	}
	inner := s
	for round := 0; u.Path != "" && round < rounds && r.spend(len(u.Words)); round++ {
		for args := range r.withFed(r.argsOf(u, round), s) {
			for base := range u.Bases() {
				if base == u.Base || r.spend(len(args)) {
					*c = command{reader: r, setting: s, run: run, base: base, round: round, handsOn: &inner}
					c.program(programOf(u), args)
				}
			}
			for _, base := range u.Stayed {
				if first := len(r.found.Effects); r.spend(len(args)) {
					*c = command{reader: r, setting: s, run: run, base: base, round: round}
					c.program(programOf(u), args)
					r.afterFailedCd(first)
				}
			}
		}
	}
	inner.outer, inner.depth = run, s.depth+1
	for _, in := range u.Inner {
		r.unit(in, inner)
	}
}

// afterFailedCd keeps, of the effects from first on, those that depend on the folder
// which a cd has failed to leave. Those that meet nothing there are only guesses.
func (r *reader) afterFailedCd(first int) {
	kept := r.found.Effects[:first]
	for _, e := range r.found.Effects[first:] {
		if name, known := e.Absolute(); known && e.Kind.OnPath() && !path.IsAbs(e.Text) {
			there := r.Stat(name).Kind
			meets := e.Kind == protocol.Deletes && (there != protocol.PathMissing || e.Glob != "" || e.StandIn) ||
				e.Kind != protocol.Deletes && (there == protocol.PathFile || e.Reach != programs.Shallow && there == protocol.PathDir)
			e.Guess, e.Astray = e.Guess || !meets, true
			kept = append(kept, e)
		}
	}
	r.found.Effects = kept
}

// redirects adds the files that the shell itself opens. The line's runs start at first.
func (r *reader) redirects(line *shell.Line, s setting, first int) {
	runs := r.found.Runs[first:]
	for i := range line.Args {
		a := &line.Args[i]
		if a.Role != shell.Target || a.Word.Value == "/dev/null" || !r.spend(len(runs)/bytesPerStep) {
			continue
		}
		c := &command{reader: r, setting: s, run: &Run{Text: "> " + a.Word.Value, Outer: s.outer, Nested: s.nested}}
		if at := slices.IndexFunc(runs, func(run *Run) bool { return run.Unit == a.Unit }); at >= 0 && a.Unit != nil {
			c.run = runs[at]
		}
		for round := range max(1, len(a.Word.Possible)) {
			for c.base = range a.Bases() {
				c.redirect(a, r.argOf(a.Word, programs.NoWord, round))
			}
			first := len(r.found.Effects)
			for _, c.base = range a.Stayed {
				c.redirect(a, r.argOf(a.Word, programs.NoWord, round))
			}
			r.afterFailedCd(first)
		}
	}
}

func (c *command) redirect(a *shell.Arg, file programs.Arg) {
	if a.Use != shell.Writes {
		c.file(protocol.Reads, File{Arg: file})
	}
	if a.Use == shell.Reads {
		return
	}
	c.file(protocol.Writes, File{Arg: file})
	// The shell empties the file before the command can read it.
	if a.Truncates && c.spend(len(c.found.Effects)/bytesPerStep) && slices.ContainsFunc(c.found.Effects, func(e Effect) bool {
		return e.Kind == protocol.Reads && !e.Doubtful && e.Text == file.Text && e.Base == c.base && feeds(e.By, a.Unit)
	}) {
		c.file(protocol.Deletes, File{Arg: file})
	}
}

// feeds reports whether run is u, or comes before it in its pipeline.
func feeds(run *Run, u *shell.Unit) bool {
	for ; u != nil; u = u.Upstream {
		if run.Unit == u {
			return true
		}
	}
	return false
}

// script reads a text that c runs as shell commands.
func (c *command) script(text programs.Arg, s setting) {
	if text.Unknown {
		c.unknown("the commands that it runs have an expansion in them")
		s.guess = true
	}
	c.needsBase()
	c.scripts++
	if c.scriptBytes += len(text.Text); c.scripts > maxScripts || c.scriptBytes > maxScriptBytes || s.depth > maxDepth {
		c.err = cmp.Or(c.err, fmt.Errorf("the command holds more than the limit of %d nested scripts or %d bytes of them; split it up",
			maxScripts, maxScriptBytes))
	}
	if c.err != nil {
		return
	}
	s.fed, s.nested = nil, true
	if line := c.Script(text.Text, c.base, c.programName()); line != nil {
		c.readLine(line, s)
	}
}
