package effects

import (
	"iter"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/internal/ruleset/programs"
)

var (
	userNames    = []string{"$USER", "${USER}", "$LOGNAME", "${LOGNAME}", "$(whoami)", "`whoami`", "$(id -un)"}
	ownVariables = []string{"AUTHORITY_HOME", "AUTHORITY_CREDS", "AUTHORITY_OPERATOR_CREDS"}
	// temporaryFolders are taken for /tmp, which is judged alike.
	temporaryFolders = []string{"$TMPDIR/", "${TMPDIR}/", "${TMPDIR:-/tmp}/", "${TMPDIR%/}/"}
)

func programOf(u *shell.Unit) programs.Arg {
	return programs.Arg{Text: u.Path, Unknown: strings.ContainsAny(u.Path, "$`*?") || u.Path[0] == '=', Word: programs.NoWord}
}

func (r *reader) argsOf(u *shell.Unit, round int) []programs.Arg {
	args := make([]programs.Arg, len(u.Words))
	for i := range u.Words {
		args[i] = r.argOf(&u.Words[i], i, round)
	}
	return args
}

// argOf returns a word's value in the given round of the loops around it.
func (r *reader) argOf(w *shell.Word, index, round int) (a programs.Arg) {
	switch {
	case len(w.Possible) > 0:
		a = guessGlob(w.Possible[round%len(w.Possible)])
		a.Unknown = strings.ContainsAny(a.Text, "$`")
	case w.OtherHome && !strings.HasPrefix(w.Value, "~-") && !strings.HasPrefix(w.Value, "~+"):
		// ~name is most likely the user's own home, and another's is no less dear.
		_, rest, _ := strings.Cut(w.Value, "/")
		a = guessGlob(r.home + "/" + rest)
	case w.OtherHome:
		a = programs.Arg{Text: "$OLDPWD" + w.Value[len("~-"):], Unknown: true}
	case w.Temporary != "":
		a = guessGlob(w.Temporary)
	case w.Unknown:
		a = guessGlob(r.withOwnVariables(r.withUser(withTemporary(r.assigned(w.Value)))))
		a.Unknown = strings.ContainsAny(a.Text, "$`") || a.Text == w.Value
	default:
		a = programs.Arg{Text: w.Value, Glob: w.Glob, Listed: true}
	}
	if a.Unknown {
		a = r.substituted(a)
	}
	a.Word, a.Splits = index, a.Unknown && w.Splits
	return a
}

// guessGlob is for a text whose quoting is no longer known.
func guessGlob(text string) programs.Arg {
	if strings.ContainsAny(text, "*?[") {
		return programs.Arg{Text: text, Glob: text}
	}
	return programs.Arg{Text: text}
}

// substituted returns a stand-in for a word that is all one substitution, if that
// lists files in one folder, as $(grep -rl x src) does. Else it returns a.
func (r *reader) substituted(a programs.Arg) programs.Arg {
	text, found := strings.CutPrefix(a.Text, "$(")
	if text, _, _ = strings.Cut(strings.TrimSuffix(text, ")"), " 2>"); !found || r.substituting || !r.spend(len(r.units)/bytesPerStep) {
		return a
	}
	r.substituting = true
	defer func() { r.substituting = false }()
	for _, u := range r.units {
		first := u
		for first.Upstream != nil {
			first = first.Upstream
		}
		if !strings.HasPrefix(text, first.Text) || !strings.HasSuffix(text, u.Text) || u == first && text != u.Text || strings.ContainsAny(text, ";&\n") {
			continue
		}
		if files := slices.Compact((&command{reader: r}).printed(u, 0)); len(files) == 1 && (files[0].StandIn || files[0].Whole) {
			return files[0]
		}
	}
	return a
}

// assigned returns what the line assigns to a variable that is all of text, if that
// is one expansion: kill $pid is then kill $! or kill $(pgrep x). Else it returns text.
func (r *reader) assigned(text string) string {
	name := strings.Trim(text, "${}")
	if text[0] != '$' || !syntax.ValidName(name) || !r.spend(len(r.units)/bytesPerStep) {
		return text
	}
	var values []string
	for _, u := range r.units {
		if value, assigns := strings.CutPrefix(u.Text, name+"="); assigns && u.Path == "" {
			values = append(values, strings.Trim(value, `"`))
		}
	}
	if len(values) != 1 || !strings.HasPrefix(values[0], "$") {
		return text
	}
	return values[0]
}

func withTemporary(text string) string {
	for _, start := range temporaryFolders {
		if rest, found := strings.CutPrefix(text, start); found {
			return "/tmp/" + rest
		}
	}
	return text
}

// withUser reads /home/$USER and its like as the home directory.
func (r *reader) withUser(text string) string {
	for _, parent := range [...]string{"/home", "/Users", path.Dir(r.home)} {
		below, found := strings.CutPrefix(text, parent+"/")
		for _, name := range userNames {
			if rest, named := strings.CutPrefix(below, name); found && named && (rest == "" || rest[0] == '/') {
				return r.home + rest
			}
		}
	}
	return text
}

// withOwnVariables reads a leading variable that names the authority's home or a
// key as the home, which is protected alike, unless the line sets it itself.
func (r *reader) withOwnVariables(text string) string {
	own := r.Facts().AuthorityFiles
	if len(own) == 0 || !strings.HasPrefix(text, "$AUTHORITY_") && !strings.HasPrefix(text, "${AUTHORITY_") {
		return text
	}
	name, rest, _ := strings.Cut(text[1:], "/")
	if braced, found := strings.CutPrefix(text, "${"); found {
		name, rest, _ = strings.Cut(braced, "}")
		name, _, _ = strings.Cut(name, ":")
	}
	sets := func(u *shell.Unit) bool { return u.Path == "" && strings.Contains(u.Text, name+"=") }
	if !slices.Contains(ownVariables, name) || !r.spend(len(r.units)) || slices.ContainsFunc(r.units, sets) {
		return text
	}
	return own[0] + "/" + rest
}

// child returns the entry of directory a that has this name.
func child(a programs.Arg, name string) programs.Arg {
	below := programs.Arg{Text: a.Text + "/" + name, Unknown: a.Unknown, Word: programs.NoWord}
	if a.Glob != "" {
		below.Glob = a.Glob + "/" + shell.EscapeGlob(name)
	}
	return below
}

// someFile is the name of a stand-in for any file in a folder.
const someFile = "{}"

func within(folder programs.Arg) programs.Arg {
	file := child(folder, someFile)
	file.StandIn = true
	return file
}

func literal(text string) programs.Arg { return programs.Arg{Text: text, Word: programs.NoWord} }

// unknownInput stands for what a pipe brings, where the line does not show it.
var unknownInput = programs.Arg{Text: "$(its input)", Unknown: true, Word: programs.NoWord}

func joined(words []programs.Arg) programs.Arg {
	all, texts := literal(""), make([]string, len(words))
	for i, a := range words {
		texts[i], all.Unknown = a.Text, all.Unknown || a.Unknown
	}
	all.Text = strings.Join(texts, " ")
	return all
}

// withFed yields a command's arguments: once, or for each file that find or xargs hands it.
func (r *reader) withFed(args []programs.Arg, s setting) iter.Seq[[]programs.Arg] {
	return func(yield func([]programs.Arg) bool) {
		if len(s.fed) == 0 {
			yield(args)
		}
		for _, file := range s.fed {
			with := slices.Clone(args)
			for i, a := range with {
				if s.marker != "" && strings.Contains(a.Text, s.marker) {
					with[i] = filledIn(a, s.marker, file)
				}
			}
			if s.marker == "" {
				file.Word = len(with)
				with = append(with, file)
			}
			if !r.spend(len(with)) || !yield(with) {
				return
			}
		}
	}
}

func filledIn(a programs.Arg, marker string, file programs.Arg) programs.Arg {
	if file.Word = a.Word; a.Text != marker {
		file.Text, file.Glob, file.Whole = strings.ReplaceAll(a.Text, marker, file.Text), "", false
		file.Unknown = file.Unknown || a.Unknown
	}
	return file
}

// Input returns the text that the line sends to c.
func (c *command) Input() []programs.Arg {
	words := c.inputWords(c.input, 0)
	if len(words) == 0 {
		return nil
	}
	text := joined(words)
	if c.input.Input == nil {
		text.Text = strings.ReplaceAll(text.Text, `\n`, "\n")
	}
	c.spend(len(text.Text) / bytesPerStep)
	return []programs.Arg{text}
}

// inputWords returns what is on a command's standard input, word by word if it is piped.
func (c *command) inputWords(u *shell.Unit, depth int) []programs.Arg {
	switch {
	case u == nil:
		return nil
	case u.Input != nil:
		return []programs.Arg{{Text: u.Input.Value, Unknown: u.Input.Unknown, Word: programs.NoWord}}
	case u.Upstream != nil && depth < maxDepth:
		return c.printed(u.Upstream, depth+1)
	case u.Piped || slices.ContainsFunc(u.Redirects, func(r shell.Redirect) bool { return r.Use != shell.Writes }):
		return []programs.Arg{unknownInput}
	}
	return nil
}

// printed returns what a command writes, as far as its entry shows that.
func (c *command) printed(u *shell.Unit, depth int) (words []programs.Arg) {
	for len(u.Inner) == 1 && u.Program != "find" { // through sudo and its like
		u = u.Inner[0]
	}
	entry := c.catalogue.Find(u.Program)
	if entry == nil || !c.spend(len(u.Words)) {
		return []programs.Arg{unknownInput}
	}
	args, readsFiles := c.argsOf(u, c.round), false
	for _, step := range entry.Read(args, &command{reader: c.reader, base: u.Base}).Steps() {
		switch step.Action {
		case programs.Find:
			words = append(words, found(args)...)
		case programs.Shows:
			words = append(words, slices.DeleteFunc(slices.Clone(step.Args), func(a programs.Arg) bool { return strings.HasPrefix(a.Text, "%") })...)
		case programs.Lists:
			for _, a := range step.Args {
				if a.Glob == "" {
					a = within(a)
				}
				words = append(words, a)
			}
		case programs.Action("reads"):
			readsFiles = true
		}
	}
	if words == nil && entry.Filter && !readsFiles {
		for _, word := range c.inputWords(u, depth) {
			if word.Whole { // the filter may leave out any of it
				word.Whole = false
				word = within(word)
			}
			words = append(words, word)
		}
	}
	if words == nil {
		return []programs.Arg{unknownInput}
	}
	return words
}
