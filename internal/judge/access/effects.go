package access

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/judge/effects"
	"github.com/agent-authority/authority/internal/judge/shell"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/ruleset/programs"
	"github.com/agent-authority/authority/protocol"
)

// Effect is one effect of a call, on one target.
type Effect struct {
	*effects.Effect
	Kind protocol.EffectKind
	// Path is nil unless the target is one.
	Path *Path
	// Guess says that the call may well not do this. It is good only for refusing.
	Guess bool
	Tags  ruleset.Tags
	// Unsaved says why no checkpoint holds what it may destroy in the project.
	Unsaved string
}

// Shown returns the effect as people and the log see it.
func (e *Effect) Shown(root string) protocol.Effect {
	switch p := e.Path; {
	case p == nil:
		return protocol.Effect{Kind: e.Kind, Target: e.Target}
	case e.Tags&ruleset.IsUnknown != 0 || p.Absolute == "":
		return protocol.Effect{Kind: e.Kind, Target: p.Literal}
	case p.Outside:
		return protocol.Effect{Kind: e.Kind, Target: cmp.Or(p.UnderHome, p.Resolved)}
	default:
		return protocol.Effect{Kind: e.Kind, Target: path.Join(root, p.ResolvedRelative)}
	}
}

// toolEffects has the kind of effect that each tool has on its paths or its
// target. The calls of a subagent, and those that a skill leads to, are judged
// one by one.
var toolEffects = map[string]protocol.EffectKind{
	"read": protocol.Reads, "grep": protocol.Reads, "find": effects.Names, "ls": effects.Names,
	"write": protocol.Writes, "edit": protocol.Writes, "web_fetch": protocol.Reaches, "web_search": protocol.Reaches,
	"subagent": "", "skill": "", "lsp": "", "LSP": "",
}

// OfTarget returns a Call of a tool that has one value and no other input.
func OfTarget(tool, value, home string) *Call {
	b := &builder{call: &Call{Tool: tool, Home: home, Targets: [][]string{{value}}}}
	if isFileTool, _ := pathtext.FileTool(tool); !isFileTool {
		b.ofTool()
	}
	return b.call
}

// effects adds what the call does.
func (b *builder) effects(input protocol.Input, catalogue *programs.Catalogue) {
	if b.call.Line == nil {
		if b.ofTool(); b.call.Tool == "grep" {
			search := effects.OfGrepTool(input, b.cwd, catalogue, Disk{b})
			for _, e := range b.call.Effects {
				e.Search = search
			}
		}
		return
	}
	found, err := effects.Of(b.call.Line, b.call.Root, catalogue, Disk{b})
	b.fail(err)
	b.call.Found = found
	b.call.Effects = make([]Effect, 0, len(found.Effects))
	for i := 0; i < len(found.Effects) && b.err == nil; i++ {
		switch e := &found.Effects[i]; {
		case e.Kind == effects.Trips:
		case e.Kind.OnPath() || e.Kind == effects.Names:
			b.onFile(e)
		default:
			b.onTarget(e)
		}
	}
}

func (b *builder) ofTool() {
	c := b.call
	kind, known := toolEffects[c.Tool]
	isFileTool, _ := pathtext.FileTool(c.Tool)
	if !isFileTool && (kind != "" || !known) {
		for _, target := range c.Targets {
			e := &effects.Effect{Kind: cmp.Or(kind, protocol.Unknown), Target: strings.TrimSuffix(target[0], Any)}
			if !known && e.Target == "" {
				e.Target = c.Tool
			}
			b.onTarget(e)
		}
	}
	files := slices.Concat(c.Arguments, c.Named)
	if isFileTool && len(c.Arguments) == 0 && b.locate() {
		files = append(files, b.argument(".", shell.Reads))
	}
	for i := range files {
		e := &effects.Effect{Kind: kind, Guess: files[i].Doubtful}
		if c.Tool == "grep" {
			e.Reach = programs.Deep
		}
		if !isFileTool {
			e.Kind, e.Doubtful = protocol.Reads, true
		}
		b.onPath(e, files[i])
	}
}

func (b *builder) onTarget(e *effects.Effect) {
	effect := Effect{Effect: e, Kind: e.Kind, Guess: e.Guess}
	if e.Kind == protocol.Reaches && programs.IsLoopback(e.Target) {
		effect.Tags = ruleset.IsLoopback
	}
	if e.Opaque {
		effect.Tags = ruleset.IsOpaque
	}
	b.call.Effects = append(b.call.Effects, effect)
}

// onFile adds an effect for each path that a word of a command may mean.
func (b *builder) onFile(e *effects.Effect) {
	name, known := e.Absolute()
	if !known {
		if !e.Doubtful || strings.Contains(e.Text, "/.") {
			b.onPath(e, Path{Kind: Word, Literal: e.Text, Outside: true})
		}
		return
	}
	if !pathtext.Possible(name) {
		return
	}
	p := b.path(e.Text, cmp.Or(e.Base, "/"))
	p.Kind = Word
	if !e.Doubtful || b.likelyFile(&p) {
		b.onPath(e, p)
	}
	// The kernel applies ".." after a symlink, and so may end up elsewhere.
	if actual := b.stat(name).Resolved; pathtext.Climbs(name) && actual != "" && actual != p.Resolved && !pathtext.Climbs(actual) {
		b.onPath(e, b.path(actual, "/"))
	}
	if e.Glob == "" || e.StandIn || e.Unknown || e.Kind == effects.Names {
		return
	}
	for _, match := range (Disk{b}).Glob(pathtext.Join(shell.EscapeGlob(e.Base), e.Glob)) {
		if match = path.Clean(match); strings.HasSuffix(e.Glob, "/") {
			match += "/" // which takes a removal through a link
		}
		b.onPath(e, b.path(match, "/"))
	}
}

// topFolders are those in which a path may well be meant as one, though nothing is there.
var topFolders = strings.Fields("Applications Library System Users Volumes bin boot dev etc home lib mnt opt private proc root sbin srv tmp usr var")

// likelyFile reports whether a word to which no entry gives a meaning is a path,
// and not a name, a route or a regular expression.
func (b *builder) likelyFile(p *Path) bool {
	switch top, _, _ := strings.Cut(strings.TrimPrefix(p.Literal, "/"), "/"); {
	case p.OnDisk != protocol.PathMissing:
		return true
	case unlikePath(p.Literal) || strings.ContainsAny(p.Literal, "\n"):
		return false
	case path.IsAbs(p.Literal):
		return slices.Contains(topFolders, top) || pathtext.Within("/"+top, b.call.Home) || pathtext.Within("/"+top, b.call.Root)
	}
	return p.Literal[0] == '.' || strings.Contains(p.Literal, "/")
}

// onPath adds an effect on one path. A word that may be a file counts as read,
// and outside the project as written too.
func (b *builder) onPath(e *effects.Effect, p Path) {
	if len(b.call.Effects) >= 2*maxPaths {
		b.fail(errTooManyPaths)
		return
	}
	if e.Kind == protocol.Deletes {
		b.unfollow(&p)
	}
	if p.Use = shell.Writes; e.Kind == protocol.Reads || e.Kind == effects.Names {
		p.Use = shell.Reads
	}
	effect := Effect{Effect: e, Kind: e.Kind, Path: &p, Guess: e.Guess, Tags: b.tags(e, &p)}
	// A word that names nothing in the project says nothing of what the call does.
	effect.Guess = effect.Guess || e.Doubtful && e.By != nil && (!p.Outside && p.OnDisk == protocol.PathMissing || p.Absolute == "")
	b.call.Effects = append(b.call.Effects, effect)
	if e.Doubtful && (p.Outside || e.By == nil) && !effect.Guess {
		written := p
		written.Use, effect.Kind, effect.Path = shell.Writes, protocol.Writes, &written
		b.call.Effects = append(b.call.Effects, effect)
	}
}

// unfollow makes p the link itself, if it is one: that is what a removal takes,
// unless a slash follows its name.
func (b *builder) unfollow(p *Path) {
	if p.Resolved == p.Absolute || strings.HasSuffix(p.Literal, "/") || strings.HasSuffix(p.Literal, "/.") || pathtext.Climbs(p.Literal) {
		return
	}
	dir, last := path.Split(p.Absolute)
	b.place(p, path.Join(b.resolve(path.Clean(dir)), last))
}

func (b *builder) tags(e *effects.Effect, p *Path) (tags ruleset.Tags) {
	add := func(tag ruleset.Tags, holds bool) {
		if holds {
			tags |= tag
		}
	}
	deep, deletes := e.Reach != programs.Shallow, e.Kind == protocol.Deletes
	add(ruleset.IsDeep, deep)
	add(ruleset.IsNew, e.OnlyNew)
	if p.Absolute == "" {
		add(ruleset.IsUnknown, !strings.Contains(p.Literal, ".."))
		return tags
	}
	if deletes && strings.Contains(e.Glob, ".*/") { // in some shells .* matches ..
		return tags
	}
	// What an expansion stands for may be empty, or hold a "..".
	unsure := e.Unknown && deletes && strings.ContainsAny(path.Base(p.Absolute)[:1], "$`")
	add(ruleset.InProject, !p.Outside && (!deletes || p.ResolvedRelative != ""))
	add(ruleset.IsOutput, !p.Outside && p.ResolvedRelative != "" && pathtext.IsOutput(p.ResolvedRelative))
	add(ruleset.InScratch, p.Outside && b.area(p.Resolved) == effects.Scratch && (!deletes || b.spare(p.Resolved, unsure)))
	add(ruleset.IsMissing, p.OnDisk == protocol.PathMissing && !e.Unknown && !e.StandIn && !e.AfterMove && (!deep || !deletes || e.Fresh))
	return tags
}

// area says where a path lies. A home or a project in a scratch folder is no scratch.
func (b *builder) area(name string) effects.Area {
	name = b.respell(name)
	switch c := b.call; {
	case pathtext.Within(c.Root, name) || pathtext.Within(c.ResolvedRoot, name):
		return effects.Project
	case !strings.Contains(name, "/tmp") && !strings.Contains(name, "/var/"):
	case pathtext.Within(c.Home, name) && c.Home != "/tmp" || pathtext.Within(c.ResolvedHome, name) && c.Home != "/tmp":
	case pathtext.ScratchFolder(name) != "":
		return effects.Scratch
	}
	return effects.Elsewhere
}

// spare reports whether a path in scratch can go without taking with it the whole
// scratch folder, the project or the home.
func (b *builder) spare(name string, unsure bool) bool {
	folder := pathtext.ScratchFolder(name)
	rest, below := pathtext.Below(folder, pathtext.WithoutPrivate(name))
	return below && !strings.ContainsAny(rest[:1], "*?[{") && (!unsure || strings.Contains(rest, "/")) &&
		!pathtext.Within(name, b.call.ResolvedRoot) && !pathtext.Within(name, b.call.ResolvedHome)
}
