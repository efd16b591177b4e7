package effects

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/internal/ruleset/programs"
	"github.com/agent-authority/authority/protocol"
)

// toolchain matches the ways in which a line asks where a toolchain is installed.
const toolchain = `(?:\$\((?:go env GO(?:PATH|ROOT)|brew --prefix[\w @.-]*)\)|\$\{?(?:GOPATH|GOROOT|JAVA_HOME|CARGO_HOME|ANDROID_HOME)\}?)`

var (
	// toolFolder matches the folders in which a project's package managers put tools.
	toolFolder = regexp.MustCompile(`(^|/)(node_modules/\.bin|\.?v?env[^/]*/bin|vendor/bin|\.tox/[^/]+/bin)/$`)
	// systemFolder matches those in which a name such as reboot is the system's.
	systemFolder = regexp.MustCompile(`^(/usr(/local)?)?/s?bin/$|^/lib/systemd/$|^/run/current-system/`)
	// lookUp matches a program's name that is looked up on the spot, or lies with a toolchain.
	lookUp = regexp.MustCompile("^(?:\\$\\(|`)(?:which|command -v) ([\\w.-]+)[)`]$|^" + toolchain + `/(?:s?bin|platform-tools|emulator)/([\w.-]+)$`)
	// programFolder matches an entry of PATH that holds installed programs.
	programFolder = regexp.MustCompile(`^\$\{?PATH\}?$|^(` + toolchain + `|(~|\$HOME|\$\{HOME\}|/usr|/opt|/Library|/Applications)(/\.?\w[\w.@+-]*)*|)/(s?bin|shims|platform-tools|\.dotnet)$`)
)

// pathSetting matches an assignment to PATH and its value.
var pathSetting = regexp.MustCompile(`\bPATH=("[^"]*"|\S*)`)

// onlyExtendsPath reports whether all that the assignments in a text do to what
// runs is to put installed programs, or the project's own tools, on PATH.
func onlyExtendsPath(text string) bool {
	settings := pathSetting.FindAllStringSubmatch(text, -1)
	for _, setting := range settings {
		for folder := range strings.SplitSeq(strings.Trim(setting[1], `"`), ":") {
			own := strings.TrimPrefix(strings.TrimPrefix(folder, "$PWD/"), "./") + "/"
			if !programFolder.MatchString(folder) && toolFolder.FindString(own) != own {
				return false
			}
		}
	}
	for word := range strings.FieldsSeq(pathSetting.ReplaceAllString(text, "")) {
		if name, _, assigns := strings.Cut(word, "="); assigns && shell.ChangesWhatRuns(strings.TrimSuffix(name, "+"), "", false) {
			return false
		}
	}
	return len(settings) > 0
}

// program adds the effects of running a program, wherever it lies.
func (c *command) program(name programs.Arg, args []programs.Arg) {
	if name.Unknown {
		if looked := lookUp.FindStringSubmatch(name.Text); looked != nil {
			name = literal(looked[1] + looked[2])
		}
	}
	dir, base := path.Split(name.Text)
	entry := c.entryOf(base)
	defined := slices.Contains(c.line.Functions, name.Text)
	if entry != nil && entry.SystemOnly && (defined || dir != "" && !systemFolder.MatchString(dir)) {
		entry = nil
	}
	file, known := c.absolute(name)
	switch area := c.Area(path.Clean(file)); {
	case name.Unknown || dir != "" && !known:
		c.unknown("its program is named by an expansion")
		c.unknownProgram(base, entry, args)
	case entry != nil && (dir == "" || area == Elsewhere || area == Project && (entry.Local || toolFolder.MatchString(dir))):
		c.byEntry(base, entry, args)
	case defined: // its body is read where it stands, without its arguments
		guess := *c
		guess.guess = true
		guess.unknownProgram(base, nil, args)
	case dir == "" || area == Elsewhere:
		c.named(name.Text)
		c.unlisted(base + " is not in the catalogue")
		c.unknownProgram(base, nil, args)
	default:
		c.ownCode(name, args)
		c.guessBy(base, entry, args)
	}
}

// entryOf also knows a package's name with its version, such as codex@latest.
func (c *command) entryOf(name string) *programs.Entry {
	if c.Facts().IgnoresCase {
		name = strings.ToLower(name)
	}
	if end := strings.IndexByte(name, '@'); end > 0 {
		name = name[:end]
	}
	if strings.HasPrefix(name, "(") {
		return nil
	}
	return c.catalogue.Find(name)
}

func (c *command) unknownProgram(base string, entry *programs.Entry, args []programs.Arg) {
	for _, a := range args {
		c.mayNameFile(a)
	}
	c.guessBy(base, entry, args)
}

// guessBy adds what a command would do if its program were what its name says.
func (c *command) guessBy(base string, entry *programs.Entry, args []programs.Arg) {
	if entry == nil {
		c.guessOutputs(args)
		return
	}
	guess := *c
	guess.guess, guess.handsOn = true, nil
	guess.byEntry(base, entry, args)
}

// ownCode adds the running of a file: the project's, or else code that nobody has read.
func (c *command) ownCode(file programs.Arg, args []programs.Arg) {
	c.named(file.Text)
	name, known := c.absolute(file)
	switch area := c.Area(path.Clean(name)); {
	case !known || file.Unknown:
		c.unknown("it runs a file that is not known")
	case c.made[name] == downloaded:
		c.add(Effect{Kind: protocol.RunsDownload, Opaque: true})
	case area == Project, area == Scratch && c.made[name] == built:
		c.projectScript(file.Text, args)
		return
	case area == Scratch:
		c.add(Effect{Kind: protocol.RunsInline})
	default:
		c.unlisted("it runs " + file.Text + ", which is not the project's")
	}
	for _, a := range args {
		c.mayNameFile(a)
	}
}

// streams are the operands with which an interpreter reads its input.
var streams = []string{"-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"}

// runsFile adds the running of the script that an interpreter is given.
func (c *command) runsFile(words []programs.Arg) {
	file, args := words[0], words[1:]
	switch entry := c.entryOf(path.Base(file.Text)); {
	case slices.Contains(streams, file.Text) || strings.HasPrefix(file.Text, "<("):
		c.runsInput()
	case pathtext.HasScheme(file.Text):
		c.add(Effect{Kind: protocol.RunsDownload, Target: file.Text})
	case entry != nil && entry.Local && c.inProject(file):
		c.within(words, c.setting).byEntry(path.Base(file.Text), entry, args)
	default:
		c.file(protocol.Reads, File{Arg: file})
		c.ownCode(file, args)
	}
}

func (c *command) inProject(file programs.Arg) bool {
	name, known := c.absolute(file)
	return known && c.Area(path.Clean(name)) == Project
}

// runsInput adds the running of code that comes on standard input.
func (c *command) runsInput() {
	kind := protocol.RunsInline
	if slices.ContainsFunc(c.found.Effects, func(e Effect) bool { return e.Kind == protocol.Reaches && c.input != nil && feeds(e.By, c.input) }) {
		kind = protocol.RunsDownload
	}
	c.add(Effect{Kind: kind, Opaque: true})
}

// fetches reports whether an effect brings something from another machine's address.
func fetches(e Effect) bool {
	return e.Kind == protocol.Reaches && strings.ContainsAny(e.Target, ".$") && !programs.IsLoopback(e.Target)
}

// markDownloads names the code that comes from a substitution which fetches it, as in sh -c "$(curl …)".
func (r *reader) markDownloads() {
	for _, fetch := range r.found.Effects {
		if !fetches(fetch) || !r.spend(len(r.found.Effects)/bytesPerStep) {
			continue
		}
		for i := range r.found.Effects {
			e, text := &r.found.Effects[i], fetch.By.Written()
			hidden := e.Kind == protocol.RunsInline || e.Kind == protocol.Unknown && e.Opaque
			if hidden && (strings.Contains(e.By.Written(), "("+text) || strings.Contains(e.By.Written(), "`"+text)) {
				e.Kind, e.Target, e.Opaque = protocol.RunsDownload, "", true
			}
		}
	}
}

// runsTool adds the running of a tool by its name, as under npx or bundle exec.
func (c *command) runsTool(step programs.Step) {
	tool, args := step.Args[0], step.Args[1:]
	if tool.Unknown || strings.HasPrefix(tool.Text, ".") || path.IsAbs(tool.Text) {
		c.within(step.Args, c.setting).program(tool, args)
		return
	}
	name := path.Base(tool.Text)
	entry := c.entryOf(name)
	pinned := strings.LastIndexByte(tool.Text, '@') > 0
	// Any other tool's entry describes a program of the system, and not the package of its name.
	trusted := !pinned && name == tool.Text && entry != nil && entry.Local && !entry.Foreign
	if step.Action == programs.RunsPackage && (pinned || (!trusted || entry.Bundled && c.has("/node_modules")) && !c.installed(tool.Text)) {
		c.add(Effect{Kind: protocol.RunsDownload, Target: tool.Text})
	}
	c.named(tool.Text)
	switch inner := c.within(step.Args, c.setting); {
	case entry != nil:
		inner.byEntry(name, entry, args)
	case path.Ext(name) != "" && c.Kind(tool) == protocol.PathFile || strings.Contains(tool.Text, "/") && tool.Text[0] != '@':
		inner.runsFile(step.Args)
	default:
		inner.projectScript(tool.Text, args)
	}
}

// installed reports whether the project has a tool of its own from npm.
func (c *command) installed(tool string) bool {
	if strings.HasPrefix(tool, "@") {
		return c.has("/node_modules/" + tool)
	}
	return c.has("/node_modules/.bin/" + tool)
}

// has reports whether a path is there below the command's folder, or one of the project above it.
func (c *command) has(below string) (found bool) {
	for dir := c.base; dir != "" && dir != "/" && c.Area(dir) == Project; dir = path.Dir(dir) {
		found = c.Stat(dir+below).Kind != protocol.PathMissing || found // all are asked in one round
	}
	return found
}

// within returns the command that c runs.
func (c *command) within(words []programs.Arg, s setting) *command {
	s.outer, s.fed, s.depth = c.run, nil, s.depth+1
	run := &Run{Text: joined(words).Text, Outer: c.run, Nested: c.nested}
	if c.spend(len(words)) && s.depth > maxDepth {
		c.spend(maxSteps)
	}
	c.found.Runs = append(c.found.Runs, run)
	return &command{reader: c.reader, setting: s, run: run, base: c.base, round: c.round}
}

// runs adds the commands that c runs, unless the line's parse has found them already.
func (c *command) runs(step programs.Step) {
	s := c.setting
	s.outer, s.depth = c.run, s.depth+1
	switch step.Action {
	case programs.RunsRemote, programs.RunsContained:
		s.away = step.Action
	case programs.Feeds:
		s.fed, s.marker = c.fedByInput()
	}
	switch words := step.Args; {
	case c.handOn(s):
	case step.Action == programs.RunsKeys:
		c.script(typed(words), s)
	case step.Action == programs.RunsText && words[0].Word == programs.NoWord:
		c.runsPiped(joined(words), s)
	case step.Action == programs.RunsText, step.Action == programs.RunsRemote:
		c.script(joined(words), s)
	default:
		c.runsWords(words, s)
	}
}

// handOn gives a setting to the commands that the line's parse found in c, and
// reports whether there are any.
func (c *command) handOn(s setting) bool {
	if c.run.Unit == nil || len(c.run.Unit.Inner) == 0 {
		return false
	}
	if c.handsOn != nil {
		fed := c.handsOn.fed
		if *c.handsOn = s; c.round > 0 {
			c.handsOn.fed = append(fed, s.fed...)
		}
		if c.read != nil && c.read.Has("-c") {
			c.handsOn.fed = nil // a shell keeps its arguments to itself
		}
	}
	return true
}

// runsPiped adds the shell commands that come on standard input.
func (c *command) runsPiped(text programs.Arg, s setting) {
	if s.input = nil; text == unknownInput {
		c.runsInput()
	} else {
		c.script(text, s)
	}
}

func (c *command) runsWords(words []programs.Arg, s setting) {
	for ; len(words) > 0 && strings.Contains(words[0].Text, "=") && !strings.HasPrefix(words[0].Text, "$"); words = words[1:] {
		if name, value, _ := strings.Cut(words[0].Text, "="); s.away == "" && shell.ChangesWhatRuns(name, value, !words[0].Unknown) {
			c.unknown("it sets " + name + ", which changes what it runs")
		}
	}
	if len(words) == 0 {
		return
	}
	for with := range c.withFed(words, s) {
		c.within(with, s).program(with[0], with[1:])
	}
}

// fedByInput returns the files that xargs hands on, and the word that stands for each.
func (c *command) fedByInput() (files []programs.Arg, marker string) {
	for _, o := range c.read.Options {
		if slices.Contains([]string{"-I", "-i", "-J", "--replace"}, o.Name) {
			marker = someFile
			if len(o.Values) > 0 {
				marker = o.Values[0].Text
			}
		}
	}
	for _, word := range c.inputWords(c.input, 0) {
		if word.Unknown || word.StandIn || word.Whole || !strings.ContainsAny(word.Text, " \t\n") {
			files = append(files, word)
			continue
		}
		for name := range strings.FieldsSeq(word.Text) {
			files = append(files, literal(name))
		}
	}
	if files == nil {
		files = []programs.Arg{unknownInput}
	}
	return files, marker
}

// typed returns the text that tmux's keys come to.
func typed(keys []programs.Arg) programs.Arg {
	var text strings.Builder
	for _, key := range keys {
		switch {
		case key.Text == "Space":
			text.WriteByte(' ')
		case key.Text == "Enter" || key.Text == "KPEnter" || strings.HasPrefix(key.Text, "C-"):
			text.WriteByte('\n')
		default:
			text.WriteString(key.Text)
		}
	}
	return programs.Arg{Text: text.String(), Unknown: joined(keys).Unknown}
}
