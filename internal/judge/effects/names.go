package effects

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/ruleset/programs"
	"github.com/agent-authority/authority/protocol"
)

// The entries that say what a script's name and a variable's name mean. Their
// operands are the words of the name. That of settings is one NAME=value.
const (
	scriptNames   = "(script)"
	variableNames = "(variable)"
	settings      = "(setting)"
)

var (
	// nameWord matches the words of db:reset, applyMigration and DB_URL.
	nameWord = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+\b|[A-Z]+`)
	// verbLike matches an argument that may choose what a script does.
	verbLike = regexp.MustCompile(`^-{0,2}[A-Za-z][\w:-]{0,40}$`)
	// shownVariable matches an expansion that gives a variable's value, and not its
	// length or whether it is set.
	shownVariable = regexp.MustCompile(`\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(?:\}|:?[^+:]|:[^+])`)
	// plainNames say nothing of a file, so its folder's name counts too.
	plainNames = []string{"main", "index", "run", "cli", "up", "all", "start", "__main__", "prod", "production"}
)

// maxVerbs bounds the arguments of a script that are read as its verbs.
const maxVerbs = 4

// runsProject adds the running of the project's scripts or targets, or with none
// named, of its code.
func (c *command) runsProject(step programs.Step) {
	switch {
	case c.away == "" && c.here() == Elsewhere && c.base != "":
		c.unlisted("it runs the code of " + c.base + ", which is not the project's")
	case c.away == "" && c.here() == Scratch:
		c.add(Effect{Kind: protocol.RunsInline})
	}
	switch {
	case len(step.Args) == 0:
		c.add(Effect{Kind: protocol.RunsProject, Target: strings.Join(c.run.Name, " ")})
	case step.Whole:
		c.named(step.Args[0].Text)
		c.projectScript(step.Args[0].Text, step.Args[1:])
		if name := path.Base(c.base); step.Args[0].Text == "." && c.entryOf(name) != nil { // as in go run .
			c.guessBy(name, c.entryOf(name), step.Args[1:])
		}
	default:
		for _, a := range step.Args {
			if !strings.Contains(a.Text, "=") {
				c.named(a.Text)
			}
			c.projectScript(a.Text, nil)
		}
	}
}

// projectScript adds the running of one of the project's scripts, and whatever more its
// name and its first arguments say.
func (c *command) projectScript(name string, args []programs.Arg) {
	if key, _, assigns := strings.Cut(name, "="); assigns { // as in make DEPLOY=1
		name = key
	}
	c.add(Effect{Kind: protocol.RunsProject, Target: name})
	if strings.ContainsAny(name, "$`") {
		c.unknown("the script that it runs is named by an expansion")
	}
	dir, file := path.Split(strings.TrimSuffix(name, "/"))
	if stem := strings.TrimSuffix(file, path.Ext(file)); slices.Contains(plainNames, stem) && !strings.EqualFold(path.Base(dir), "release") {
		file = path.Base(dir) + " " + file
	}
	words := nameWord.FindAllString(file, -1)
	verbs := 0
	if !c.byName(scriptNames, words) {
		verbs = maxVerbs // the arguments of a test choose what to test
	}
	for _, a := range args {
		if c.mayNameFile(a); verbs < maxVerbs && verbLike.MatchString(a.Text) {
			verbs++
			c.byName(scriptNames, slices.Concat(words, nameWord.FindAllString(a.Text, -1)))
		}
	}
	c.guessOutputs(args)
}

// shows adds the printing of a secret, if one of the words holds a variable that
// is named like one.
func (c *command) shows(words []programs.Arg) {
	for _, a := range words {
		if u := c.run.Unit; !a.Unknown && u != nil && a.Word >= 0 && a.Word < len(u.Words) && u.Words[a.Word].Unknown {
			a.Text, a.Unknown = u.Words[a.Word].Value, true // its value is only a guess, as that $AUTHORITY_CREDS is a path
		}
		if !a.Unknown || !c.spend(len(a.Text)/bytesPerStep) {
			continue
		}
		for _, match := range shownVariable.FindAllStringSubmatch(a.Text, -1) {
			c.byName(variableNames, nameWord.FindAllString(match[1]+match[2], -1))
		}
	}
}

// byName adds the effects that an entry gives to the words of a name. It returns
// false if the entry says that such a name is sure to mean none.
func (c *command) byName(entryName string, words []string) bool {
	entry := c.catalogue.Find(entryName)
	if entry == nil || !c.spend(len(words)) {
		return true
	}
	for _, step := range entry.Read(programs.Args(words), c).Steps() {
		switch {
		case step.Action == programs.Nothing:
			return false
		case step.Action == programs.Action(protocol.Reaches) && len(step.Args) > 0:
			c.reaches(step.Args[0])
		case protocol.EffectKind(step.Action).OnPath():
			for _, a := range step.Args {
				a.Unknown = strings.ContainsAny(a.Text, "$`")
				c.file(protocol.EffectKind(step.Action), File{Arg: a})
			}
		default:
			c.add(Effect{Kind: protocol.EffectKind(step.Action)})
		}
	}
	return true
}
