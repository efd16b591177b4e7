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

// remotePath matches host:path and a URL.
var remotePath = regexp.MustCompile(`^[^/:]+:`)

// transfer adds what cp, mv, ln, rsync and their like do. The sources arrive at the
// destination, which is the last argument, or under their own names within it.
func (c *command) transfer(step programs.Step) {
	if len(step.Args) < 2 {
		c.files(Names, step, File{})
		return
	}
	sources, to := step.Args[:len(step.Args)-1], step.Args[len(step.Args)-1]
	isRemote := func(a programs.Arg) bool { return step.Remote && remotePath.MatchString(a.Text) }
	if isRemote(to) {
		c.reaches(to)
		c.add(Effect{Kind: protocol.ChangesService})
	} else {
		// What arrives in a folder is written under its own name, if that is known.
		named := !slices.ContainsFunc(sources, func(a programs.Arg) bool { return a.Unknown || a.StandIn || a.Glob != "" && !a.Listed || isRemote(a) })
		c.file(protocol.Writes, File{Arg: to, OnlyNew: named && c.Kind(to) == protocol.PathDir})
	}
	for _, source := range sources {
		switch {
		case isRemote(source):
			c.reaches(source)
		case step.Action == programs.Moves:
			c.move(source, to, len(sources) > 1)
		case step.Action == programs.Links:
			c.file(Names, File{Arg: source})
		default:
			c.file(protocol.Reads, File{Arg: source, Reach: step.Reach})
		}
		if isRemote(to) || strings.HasPrefix(to.Text, "/dev/") && len(to.Text) > len("/dev/") {
			continue // no folder: /dev/null/x would pass for a logical volume
		}
		if source.Glob == "" {
			c.arrive(step, source, to)
		}
		for _, name := range c.matches(source) {
			c.arrive(step, literal(name), to)
		}
	}
}

// move adds the end of a file that is moved. It is lost if it is a folder that leaves
// the project, one of several that are given the same name, or moved onto a device.
func (c *command) move(source, to programs.Arg, several bool) {
	u := c.run.Unit
	inLoop := u != nil && source.Word >= 0 && source.Word < len(u.Words) && len(u.Words[source.Word].Possible) > 0 &&
		to.Word >= 0 && to.Word < len(u.Words) && !u.Words[to.Word].Unknown && (source.Glob != "" || len(u.Words[source.Word].Possible) > 1)
	overwrites := inLoop && !several && !strings.HasSuffix(to.Text, "/") && c.Kind(to) != protocol.PathDir
	kind := protocol.Writes
	if !c.inProject(source) || overwrites || strings.HasPrefix(to.Text, "/dev/") || !c.inProject(to) && (c.Kind(source) == protocol.PathDir || source.Glob != "") {
		kind = protocol.Deletes
	}
	c.file(kind, File{Arg: source, Reach: programs.Deep, MovedAway: true})
	c.moved = true
}

// matches returns the files that a glob names, if they are to be had without a
// further search, which might be past the client's limits.
func (c *command) matches(a programs.Arg) []string {
	if _, known := c.absolute(a); !known || a.Glob == "" || !a.Listed {
		return nil
	}
	names := c.Glob(pathtext.Join(shell.EscapeGlob(c.base), a.Glob))
	if !c.spend(len(names)) {
		return nil
	}
	return names
}

// arrive adds where one source ends up: at exactly to, or perhaps within it.
func (c *command) arrive(step programs.Step, source, to programs.Arg) {
	syncs := step.Action == programs.Syncs || step.Action == programs.Mirrors
	if c.read.Has("-T") && !syncs || c.read.Has("--no-target-directory") || syncs && strings.HasSuffix(source.Text, "/") {
		c.becomes(step, source, to)
		return
	}
	kind := c.Kind(to)
	if kind != protocol.PathFile {
		// Onto a name that is not there, this is only the guard's worry.
		inside := *c
		inside.guess = c.guess || kind == protocol.PathMissing && !syncs && !strings.HasSuffix(to.Text, "/")
		inside.becomes(step, source, child(to, path.Base(source.Text)))
	}
	if _, known := c.absolute(to); known && !syncs && kind == protocol.PathMissing {
		c.becomes(step, source, to)
	}
}

// becomes adds that the path to takes on the source's content.
func (c *command) becomes(step programs.Step, source, to programs.Arg) {
	switch from, known := c.absolute(source); {
	case step.Action == programs.Mirrors:
		c.file(protocol.Deletes, File{Arg: child(to, "."), Reach: programs.Deep})
	case known && (step.Reach == programs.Deep || step.Action == programs.Moves) && c.Stat(from).Kind == protocol.PathDir:
		c.file(protocol.Writes, File{Arg: to, From: from})
	default:
		c.file(protocol.Writes, File{Arg: to})
	}
	if name, known := c.absolute(to); known && step.Action == programs.Links && !c.guess && len(c.links) < maxLinks {
		c.links = append(c.links, link{name, c.run.Text, source})
	}
}

// link is one that the line makes, and that the disk therefore does not show.
type link struct {
	name, by string
	to       programs.Arg
}

// maxLinks bounds those that are followed.
const maxLinks = 16

// throughLinks adds an effect again for where it leads through each of the line's links.
// A removal takes the link itself, unless a slash follows its name.
func (c *command) throughLinks(kind protocol.EffectKind, f File, name string) {
	for _, l := range c.links {
		rest, found := strings.CutPrefix(name+"/", l.name+"/")
		if !found || l.by == c.run.Text || kind == Names || rest == "" && (kind == protocol.Deletes && !strings.HasSuffix(f.Text, "/") || f.MovedAway) {
			continue
		}
		behind := f
		behind.Text, behind.Glob, behind.Unknown, behind.Base = path.Join(l.to.Text, rest), "", f.Unknown || l.to.Unknown, path.Dir(l.name)
		if f.Glob != "" {
			behind.Glob = behind.Text
		}
		c.add(Effect{Kind: kind, File: behind})
	}
}
