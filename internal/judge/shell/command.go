package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agent-authority/authority/internal/ruleset/programs"
)

// call walks a simple command. Its substitutions do not see its own redirects,
// so they read the inherited input.
func (w *walker) call(call *syntax.CallExpr, inherited stdin) *Unit {
	if len(call.Args) == 0 {
		return w.assignments(call)
	}
	words := w.words(call.Args)
	u := w.run(words)
	w.prefix(call.Assigns, u, words[0].start)
	w.ctx.stdin = inherited
	for _, a := range call.Assigns {
		w.expansions(a, u, false)
	}
	for _, word := range call.Args {
		w.expansions(word, u, false)
		if slices.ContainsFunc(word.Parts, isExtGlob) {
			u.markOpaque("it has an extended glob, which bash refuses by default and zsh may run as code")
		}
	}
	// Unless extglob is set, !(cmd) is a subshell whose status is negated.
	if glob, ok := call.Args[0].Parts[0].(*syntax.ExtGlob); ok && glob.Op == syntax.GlobExcept {
		w.payload(&Word{Value: glob.Pattern.Value, start: words[0].start}, u, false)
	}
	return u
}

func isExtGlob(part syntax.WordPart) bool {
	_, ok := part.(*syntax.ExtGlob)
	return ok
}

// run adds the unit for a program and its arguments, and those that it runs.
func (w *walker) run(words []Word) *Unit {
	name := &words[0]
	u := w.unit(w.src.slice(name.start, words[len(words)-1].end))
	defer w.leave()
	if !w.enter() {
		return u
	}
	directory, base := path.Split(name.Value)
	_, redefined := w.functions[name.Value]
	u.Path, u.Program, u.Words = name.Value, base, words[1:]
	// Between backquotes the shell takes out backslashes before it reads a command.
	u.Start = w.src.skipped + name.start
	u.Placed = w.src.anchor < 0 && !name.further && (!w.ctx.inSubstitution || !strings.Contains(w.src.text, "`"))
	u.installed = slices.Contains(standardDirectories, directory)
	u.Standard = u.installed && !redefined
	if lower := strings.ToLower(base); w.env.IgnoresCase && lower != base && !redefined {
		// The name is good only for refusing: CD is a program, and not the shell's cd.
		base, u.Program, u.Standard, u.otherCase = lower, lower, false, true
	}
	if name.expands || name.rewritten || name.Glob != "" || strings.HasPrefix(name.Value, "=") { // =curl is curl to zsh
		u.markOpaqueProgram("its program is named by an expansion")
		w.checkSteady(name, u)
		u.Standard, base = false, ""
		w.guessProgram(words)
	}
	if entry := known().Verb(base); entry != nil {
		u.read = read(entry, argsOf(u.Words))
	}
	switch r := u.read; {
	case r.is(git):
		w.git(name, u)
	case r.is(runner):
		u.markOpaqueProgram(unreadRunner)
		w.operands(u, 0, w.place)
		w.guessRunner(r, u.Words)
	case r.does(programs.Find):
		w.find(u)
	case !w.wrap(base, u):
		w.operands(u, 0, w.place)
	}
	w.markLaunch(u)
	w.markInput(u)
	w.spell(name, u)
	return u
}

// spell gives a unit its normalised texts.
func (w *walker) spell(name *Word, u *Unit) {
	if !path.IsAbs(name.plain) && u.Subcommand == 0 && !u.otherCase && spelledPlainly(name, u) {
		return
	}
	resolved := !name.expands && !name.rewritten && slices.ContainsFunc(u.Words, func(word Word) bool { return word.rewritten })
	program := name.plain
	for _, values := range []bool{false, true} {
		if values && !resolved {
			break
		}
		arguments := joinWords(u.Words, values)
		w.spendText(len(arguments))
		u.addSpelling(name.plain + arguments)
		if path.IsAbs(name.plain) {
			program = path.Base(name.plain)
			u.addSpelling(program + arguments)
		}
		if u.otherCase {
			program = u.Program
			u.addSpelling(program + arguments)
		}
		if u.Subcommand > 0 {
			u.addSpelling(program + joinWords(u.Words[u.Subcommand:], values))
		}
	}
}

// spelledPlainly reports whether the text is already its words joined by blanks.
func spelledPlainly(name *Word, u *Unit) bool {
	rest, ok := strings.CutPrefix(u.Text, name.plain)
	for i := 0; ok && i < len(u.Words); i++ {
		if rest, ok = strings.CutPrefix(rest, " "); ok && !u.Words[i].rewritten {
			rest, ok = strings.CutPrefix(rest, u.Words[i].plain)
		} else {
			return false
		}
	}
	return ok && rest == ""
}

// joinWords puts a blank before each word: its value, or else with expansions
// as written.
func joinWords(words []Word, values bool) string {
	var text strings.Builder
	for i := range words {
		switch word := &words[i]; {
		case values && word.rewritten:
			text.WriteString(" " + word.Value)
		case !word.further:
			text.WriteByte(' ')
			text.WriteString(word.plain)
		}
	}
	return text.String()
}

func (u *Unit) addSpelling(text string) {
	if text != u.Text && !slices.Contains(u.Normalised, text) {
		u.Normalised = append(u.Normalised, text)
	}
}

// Spelled returns all the text that the unit is given, with what is known of its expansions.
func (u *Unit) Spelled() string {
	texts := append([]string{u.Path}, u.Sets...)
	for i := range u.Words {
		texts = append(texts, u.Words[i].Values()...)
	}
	if u.Input != nil {
		texts = append(texts, u.Input.Value)
	}
	return strings.Join(texts, " ")
}

// builtins are the commands that a shell runs itself, and that no program stands in for.
var builtins = strings.Fields(`: . [ alias bg builtin cd command declare echo eval exec exit export false fg hash let local mapfile popd
	printf pushd pwd read readarray return set shift shopt source test time trap true type ulimit umask unalias unset wait`)

// IsBuiltin reports whether the shell runs the unit itself.
func (u *Unit) IsBuiltin() bool { return slices.Contains(builtins, u.Path) }

// standardDirectories are where a program is taken to be what its name says.
var standardDirectories = []string{"", "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"}
