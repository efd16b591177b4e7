package effects

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/internal/ruleset/programs"
	"github.com/agent-authority/authority/protocol"
)

// command is one run of a program, with one value for each word.
type command struct {
	*reader
	setting
	run   *Run
	base  string
	round int
	// handsOn is the setting of the commands that the line's parse found in this one.
	handsOn *setting

	args []programs.Arg
	read *programs.Command
	// searches is set if the command prints only some lines of what it reads.
	searches *Search
}

// anyProgram is the entry that says what an unknown program's options may mean.
const anyProgram = "(unknown)"

// byEntry adds what an entry says that a command does.
func (c *command) byEntry(name string, entry *programs.Entry, args []programs.Arg) {
	c.args, c.read = args, entry.Read(args, c)
	if c.Facts().IgnoresCase {
		name = strings.ToLower(name)
	}
	c.named(name)
	for _, verb := range c.read.Verbs {
		c.named(verb.Text)
	}
	steps := c.read.Steps()
	if c.read.Unknown == "" && c.read.AsksForHelp() || len(steps) == 1 && steps[0].Action == programs.Nothing {
		return
	}
	first := len(c.found.Effects)
	for _, step := range steps {
		if step.Action == programs.Enters {
			c.enter(step.Args)
		}
	}
	c.searches = c.search(steps)
	for _, step := range steps {
		c.step(step)
	}
	if c.read.Unknown != "" {
		c.unlisted("the catalogue does not know " + c.read.Unknown + " of " + name)
	} else if c.read.MayHideOption() {
		c.unlisted("one of its words is not known, and may be an option")
	}
	c.leftOver(steps)
	c.noteBuilt(c.found.Effects[first:])
}

// named adds a word to the command's name, on the first reading of the command.
func (c *command) named(word string) {
	if !c.guess && !slices.Contains(c.run.Name, word) {
		c.run.Name = append(c.run.Name, word)
	}
}

func (c *command) step(step programs.Step) {
	switch kind := protocol.EffectKind(step.Action); step.Action {
	case programs.Text, programs.Secret, programs.Cookies, programs.Enters:
	case programs.Searches, programs.Matches, programs.Includes, programs.Excludes, programs.ExcludesDirs, programs.Globs, programs.Pathspecs, programs.Types, programs.Advises:
	case programs.Names, programs.Lists:
		c.files(Names, step, File{})
	case programs.Alters:
		c.files(protocol.Writes, step, File{OnlyMode: true})
	case programs.Creates:
		c.create(step.Args)
	case programs.Copies, programs.Moves, programs.Links, programs.Syncs, programs.Mirrors:
		c.transfer(step)
	case programs.Shows:
		c.shows(step.Args)
	case programs.Trips:
		if !c.read.Has("--help") {
			c.add(Effect{Kind: Trips, Target: joined(step.Args).Text})
		}
	case programs.Find:
		c.find()
	case programs.Sed:
		c.language(step.Args, shell.ReadSed)
	case programs.Awk:
		c.language(step.Args, shell.ReadAwk)
	case programs.Patches:
		c.patches(step.Args)
	case programs.Runs, programs.Feeds, programs.RunsRemote, programs.RunsContained, programs.RunsText, programs.RunsKeys:
		c.runs(step)
	case programs.RunsFile:
		c.runsFile(step.Args)
	case programs.RunsTool, programs.RunsPackage:
		c.runsTool(step)
	default:
		c.effect(kind, step)
	}
}

// effect adds a step whose action is a kind of effect.
func (c *command) effect(kind protocol.EffectKind, step programs.Step) {
	switch {
	case kind.OnPath():
		c.files(kind, step, File{Search: c.searches})
	case kind == protocol.RunsProject:
		c.runsProject(step)
	case kind == protocol.Reaches && len(step.Args) > 0:
		for _, a := range step.Args {
			c.reaches(a)
		}
	case kind == protocol.Reaches:
		c.add(Effect{Kind: kind, Target: c.programName()})
	case kind == protocol.LosesWork && c.read.Has("--help"):
	case kind == protocol.Unknown:
		c.unknown("this form of " + c.programName() + " can do anything")
	case len(step.Args) > 0 && step.Args[0].Word == programs.NoWord && kind != protocol.RunsInline:
		c.add(Effect{Kind: kind, Target: step.Args[0].Text})
	default:
		c.add(Effect{Kind: kind})
	}
	if ofRepository := kind == protocol.ChangesRepo || kind == protocol.RewritesHistory || kind == protocol.LosesWork; ofRepository && c.here() != Project {
		c.file(protocol.Writes, File{Arg: literal(".")}) // it is not the project's
	}
}

// programName returns the name of the command's program.
func (c *command) programName() string {
	if len(c.run.Name) == 0 {
		return ""
	}
	return c.run.Name[0]
}

func (c *command) reaches(address programs.Arg) {
	if name, local := strings.CutPrefix(address.Text, "file://"); local {
		c.file(protocol.Reads, File{Arg: address.Tail(len(address.Text) - len(name))})
		return
	}
	host := programs.Host(address.Text)
	if address.Word == programs.NoWord && !programs.IsLoopback(host) && !strings.Contains(host, ".") {
		host = "(" + address.Text + ")" // an entry's own word, such as forge, which no host can pass for
	}
	if c.line.Rerouted && programs.IsLoopback(host) {
		host = "a proxy"
	}
	c.add(Effect{Kind: protocol.Reaches, Target: host})
}

// unknown adds that the command hides what it does.
func (c *command) unknown(why string) {
	c.add(Effect{Kind: protocol.Unknown, Target: why, Opaque: true})
}

// unlisted adds that the command does what no entry describes.
func (c *command) unlisted(why string) { c.add(Effect{Kind: protocol.Unknown, Target: why}) }

// add adds an effect, as it counts from where the command runs.
func (c *command) add(e Effect) {
	if !c.spend(1) {
		return
	}
	e.By, e.Args, e.Guess, e.Away = c.run, c.args, e.Guess || c.guess, c.away != ""
	switch {
	case !e.Away, e.Kind == protocol.DropsData, e.Kind == protocol.Publishes, e.Kind == protocol.PrintsSecret, e.Kind == protocol.Reaches:
	case e.Kind == Trips, e.Kind == Names:
		return
	case e.Kind == protocol.Reads:
		e.Guess = true // the file of that name here may be a copy, or mounted there
	case c.away == programs.RunsRemote, e.Kind.OnPath(), e.Kind == protocol.ControlsSystem:
		e.Kind, e.Target, e.File = protocol.ChangesService, "", File{}
	}
	c.found.Effects = append(c.found.Effects, e)
}

func (c *command) files(kind protocol.EffectKind, step programs.Step, like File) {
	for _, like.Arg = range step.Args {
		like.Reach = step.Reach
		c.file(kind, like)
	}
}

// file adds an effect on a path, relative to the command's folder.
func (c *command) file(kind protocol.EffectKind, f File) {
	if f.Text == "" || f.Text == "-" || f.Text == "/dev/null" || f.Unknown && strings.Index(f.Text, "(") == 1 && f.Text[0] != '$' { // the last is <(…)
		return
	}
	if f.Offset > 0 || f.Word == programs.NoWord { // many programs expand a ~ that the shell left
		f.Text = pathtext.ExpandHome(f.Text, c.home)
	}
	if f.Base = c.base; f.Whole {
		f.Reach = programs.Deep
	}
	if kind != Names && !f.Doubtful && !path.IsAbs(f.Text) {
		c.needsBase()
	}
	name, known := c.absolute(f.Arg)
	f.Fresh, f.AfterMove = known && c.made[name] == madeFolder, c.moved
	if known && kind == protocol.Writes && c.made[name] == built && !c.guess {
		c.noteMade(name, notMade)
	}
	if c.add(Effect{Kind: kind, File: f}); known {
		c.throughLinks(kind, f, name)
	}
	if u := c.run.Unit; kind == protocol.Deletes && u != nil && f.Word >= 0 && f.Word < len(u.Words) && c.line.Varies(&u.Words[f.Word]) {
		c.add(Effect{Kind: kind, File: File{Arg: programs.Arg{Text: "$(another value of the variable)", Unknown: true}}})
	}
}

func (c *command) noteMade(name string, how making) {
	if c.made == nil {
		c.made = map[string]making{}
	}
	c.made[name] = how
}

// noteBuilt notes the files that a command makes of the project's own code, or downloads.
func (c *command) noteBuilt(own []Effect) {
	if slices.ContainsFunc(own, fetches) {
		c.noteWrites(own, downloaded)
		return
	}
	if !slices.ContainsFunc(own, func(e Effect) bool { return e.Kind == protocol.RunsProject && e.By == c.run }) || c.here() != Project {
		return
	}
	if slices.ContainsFunc(own, func(e Effect) bool {
		name, known := c.absolute(e.Arg)
		return e.Kind == protocol.Reads && known && c.Area(name) == Scratch
	}) {
		return
	}
	c.noteWrites(own, built)
}

func (c *command) noteWrites(own []Effect, how making) {
	for _, e := range own {
		if name, known := c.absolute(e.Arg); known && e.Kind == protocol.Writes {
			c.noteMade(name, how)
		}
	}
}

// create adds the writes of what is not there yet.
func (c *command) create(args []programs.Arg) {
	for _, a := range args {
		name, known := c.absolute(a)
		if known && a.Glob == "" && !pathtext.Climbs(name) && c.Stat(name).Kind == protocol.PathDir {
			continue
		}
		if c.file(protocol.Writes, File{Arg: a, OnlyMode: true, OnlyNew: true}); known {
			c.noteMade(name, madeFolder)
		}
	}
}

// leftOver adds the words to which the entry gives no meaning. Any may be a file.
func (c *command) leftOver(steps []programs.Step) {
	used := func(a programs.Arg) bool {
		return slices.ContainsFunc(steps, func(step programs.Step) bool {
			if len(step.Args) > 8 && c.spend(len(step.Args)/bytesPerStep) { // most often, all the operands in order
				if _, found := slices.BinarySearchFunc(step.Args, a.Word, func(b programs.Arg, word int) int { return b.Word - word }); found {
					return true
				}
			}
			return step.Action == programs.Find || slices.ContainsFunc(step.Args, func(b programs.Arg) bool { return b.Word == a.Word })
		})
	}
	for _, a := range c.read.Operands {
		if !used(a) {
			c.mayNameFile(a)
		}
	}
	unknownOption := false
	for _, o := range c.read.Options {
		if o.Spec == nil {
			unknownOption = true
			for _, value := range o.Values {
				c.mayNameFile(value)
			}
		}
	}
	if unknownOption && slices.ContainsFunc(c.read.Operands, func(a programs.Arg) bool { return !used(a) }) {
		c.guessOutputs(c.args)
	}
}

// mayNameFile adds a word that could be a file, or hold one after "=" or "@".
func (c *command) mayNameFile(a programs.Arg) {
	if key, _, assigns := strings.Cut(a.Text, "="); assigns && !strings.ContainsAny(key, "/ \t\n") {
		a = a.Tail(len(key) + 1)
	}
	if strings.HasPrefix(a.Text, "@") {
		a = a.Tail(1)
	}
	if !strings.HasPrefix(a.Text, "-") && !pathtext.HasScheme(a.Text) {
		c.file(protocol.Reads, File{Arg: a, Doubtful: true})
	}
}

// guessOutputs adds the files after options such as --output, which most programs write.
func (c *command) guessOutputs(args []programs.Arg) {
	if entry := c.catalogue.Find(anyProgram); entry != nil {
		guess := *c
		guess.guess = true
		for _, step := range entry.Read(args, c).Steps() {
			guess.step(step)
		}
	}
}

func (c *command) enter(dirs []programs.Arg) {
	for _, dir := range dirs {
		c.file(Names, File{Arg: dir})
		if dir.Text = pathtext.ExpandHome(dir.Text, c.home); dir.Unknown || c.base == "" && !path.IsAbs(dir.Text) {
			c.base = ""
		} else {
			c.base = pathtext.Absolute(c.base, dir.Text)
		}
	}
}

// here says where the command runs, with links followed.
func (c *command) here() Area {
	if c.base == "" {
		return Elsewhere
	}
	return c.Area(cmp.Or(c.Stat(c.base).Resolved, c.base))
}

// needsBase notes that what the command does depends on where it runs.
func (c *command) needsBase() {
	for run := c.run; run != nil; run = run.Outer {
		if run.Unit != nil {
			if run.Unit.Partial {
				c.Unfollowed(run.Written())
			}
			return
		}
	}
}

func (c *command) absolute(a programs.Arg) (name string, known bool) {
	return File{Arg: a, Base: c.base}.Absolute()
}

// Absolute returns the path, if its start is known. Any ".." is left in, since that
// applies after the links before it.
func (f File) Absolute() (name string, known bool) {
	lost := f.Unknown && strings.IndexAny(f.Text, "$`") <= 0
	if f.Text == "" || lost || !path.IsAbs(f.Base) && !path.IsAbs(f.Text) {
		return "", false
	}
	if name = pathtext.Join(f.Base, f.Text); !pathtext.Climbs(name) {
		name = path.Clean(name)
	}
	return name, true
}

// Kind says what lies at a path.
func (c *command) Kind(a programs.Arg) protocol.PathKind {
	name, known := c.absolute(a)
	switch {
	case !known:
		return protocol.PathMissing
	case c.made[name] == madeFolder:
		return protocol.PathDir
	}
	return c.Stat(name).Kind
}

// language reads the script of sed or awk.
func (c *command) language(scripts []programs.Arg, read func(string) (string, []string)) {
	texts := make([]string, len(scripts))
	for i, script := range scripts {
		texts[i] = script.Text
		if u := c.run.Unit; script.Unknown && u != nil && script.Word < len(u.Words) {
			whole := u.Words[script.Word].Script()
			texts[i] = whole[min(script.Offset, len(whole)):]
		}
		if script.Unknown && (texts[i] == "1" || c.run.Unit == nil) {
			c.unknown("its script is an expansion whose value is not known")
		}
	}
	why, reads := read(strings.Join(texts, "\n"))
	if why != "" {
		c.unknown(why)
	}
	for _, name := range reads {
		c.file(protocol.Reads, File{Arg: literal(name)})
	}
}
