package access

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/judge/effects"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// changing are the kinds without a path by which a call may change the project.
var changing = []protocol.EffectKind{
	protocol.RunsProject, protocol.RunsInline, protocol.RunsDownload, protocol.Installs, protocol.ChangesRepo,
	protocol.RewritesHistory, protocol.LosesWork, protocol.DropsData, protocol.Unknown,
}

// What a checkpoint must hold, besides a path in the project.
const (
	wholeProject = "."
	trackedFiles = ""
)

// maxAtStake bounds the paths of a need for a checkpoint. The whole project stands for any more.
const maxAtStake = 200

// markSaved says what a checkpoint should hold before the call, if it may change
// the project, and tags each effect by what the one in the facts does hold.
func (b *builder) markSaved() {
	c, taken := b.call, b.facts.Checkpoint
	type deed struct {
		by   *effects.Run
		kind protocol.EffectKind
	}
	does := map[deed]bool{}
	diverted := false // by a variable such as GIT_WORK_TREE, which holds for the commands after it too
	for i := range c.Effects {
		switch e := &c.Effects[i]; {
		case e.Kind == protocol.ChangesRepo || e.Kind == protocol.Unknown:
			does[deed{e.By, e.Kind}] = true
		case e.Kind == protocol.Writes && e.Tags&ruleset.InProject == 0 && e.By != nil && e.By.Unit != nil:
			diverted = diverted || e.By.Unit.Path == "" && len(e.By.Unit.Sets) > 0
		}
	}
	for i := range c.Effects {
		e := &c.Effects[i]
		if !e.mayChangeProject() {
			continue
		}
		c.Saving = cmp.Or(c.Saving, &protocol.CheckpointNeed{})
		stake, loses := e.atStake(does[deed{e.By, protocol.ChangesRepo}]) // such a command loses only what is tracked
		switch need := c.Saving; {
		case !loses:
		case stake == trackedFiles:
			need.Tracked = true
		case !slices.Contains(need.Paths, stake):
			if len(need.Paths) >= maxAtStake {
				stake = wholeProject
			}
			need.Paths = slices.Compact(append(need.Paths, stake))
		}
		switch e.Unsaved = e.unholdable(diverted || does[deed{e.By, protocol.Unknown}]); {
		case e.Unsaved != "":
			e.Tags |= ruleset.IsUnsaved
		case taken == nil:
			e.Unsaved = "its client takes none"
		case taken.Problem != "":
			e.Unsaved = taken.Problem
		case loses && taken.Lacks[stake] != "":
			e.Unsaved, e.Tags = taken.Lacks[stake], e.Tags|ruleset.IsUnsaved
		case e.Path == nil || e.Tags&ruleset.InProject != 0 && !e.Unknown && !e.Astray: // a checkpoint is no reason to go on with an accident
			e.Tags |= ruleset.IsSaved
		}
	}
	if c.Saving != nil && taken != nil && taken.Problem == "" {
		c.Checkpoint = taken
	}
}

func (e *Effect) mayChangeProject() bool {
	if e.Path == nil {
		return slices.Contains(changing, e.Kind)
	}
	return (e.Kind == protocol.Writes || e.Kind == protocol.Deletes) && (e.Path.Absolute == "" || !e.Path.Outside && !slices.Contains(streams, e.Path.Absolute))
}

// atStake returns what the effect may destroy in the project, if that is known.
func (e *Effect) atStake(onlyTracked bool) (stake string, loses bool) {
	p := e.Path
	switch {
	case p == nil && onlyTracked:
		return trackedFiles, e.Kind == protocol.LosesWork
	case p == nil:
		return wholeProject, e.Kind == protocol.LosesWork
	case p.Absolute == "" || e.Tags&(ruleset.IsMissing|ruleset.IsNew) != 0:
		return "", false
	case e.Kind == protocol.Writes && (e.OnlyMode || p.OnDisk != protocol.PathFile && !e.MovedAway && !e.StandIn):
		return "", false // what goes into a folder is a write of its own, or is not known
	case e.AfterMove && e.Kind == protocol.Deletes:
		return wholeProject, true
	case e.StandIn:
		return path.Dir(p.ResolvedRelative), true
	}
	return cmp.Or(p.ResolvedRelative, wholeProject), true
}

// inGit are names that a search of a repository's top meets in .git, beside any without a dot.
var inGit = []string{".git", "pack-0.pack", "pack-0.idx"}

// unholdable says why no checkpoint could hold what the effect destroys, or returns "".
// Its command may be at work anywhere if it is partly unknown, as git is with --git-dir.
func (e *Effect) unholdable(anywhere bool) string {
	if e.Path == nil {
		if e.Kind == protocol.LosesWork && (e.Target != "files" || e.Away || anywhere) {
			return "a checkpoint holds only the project's files"
		}
		return ""
	}
	name := e.Path.ResolvedRelative
	reachesGit := e.StandIn && e.Kind == protocol.Deletes && name == path.Base(name) && (!strings.Contains(name, ".") ||
		slices.ContainsFunc(inGit, func(own string) bool { met, _ := path.Match(name, own); return met }))
	if reachesGit || strings.Contains(strings.ToLower("/"+name+"/"), "/.git/") && e.Tags&ruleset.IsMissing == 0 {
		return "a checkpoint does not hold .git"
	}
	return ""
}
