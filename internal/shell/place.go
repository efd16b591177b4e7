package shell

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/pathtext"
)

// Place is the shell's working directory.
type Place struct {
	// Base is empty if it is not known.
	Base string
	// OtherBase is where the shell may be instead, as after a pushd.
	OtherBase string
	// Strays are where it is if a cd in an if, a loop, an eval or a function has
	// run. The policy language holds that no such cd lasts, but in bash it does.
	// The slice is shared, and never changed.
	Strays []string
}

// Bases yields Base, even if that is not known, and then all the others.
func (p Place) Bases() iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(p.Base) || p.OtherBase != "" && !yield(p.OtherBase) {
			return
		}
		for _, dir := range p.Strays {
			if !yield(dir) {
				return
			}
		}
	}
}

func (p Place) has(dir string) bool {
	return dir == "" || dir == p.Base || dir == p.OtherBase || slices.Contains(p.Strays, dir)
}

// covers reports whether q has no known directory that p lacks.
func (p Place) covers(q Place) bool {
	for dir := range q.Bases() {
		if !p.has(dir) {
			return false
		}
	}
	return true
}

// orAt returns p, with dir as its other base if that is news.
func (p Place) orAt(dir string) Place {
	if dir != "" && dir != p.Base {
		p.OtherBase = dir
	}
	return p
}

// stray returns p with one more stray.
func (w *walker) stray(p Place, dir string) Place {
	if p.has(dir) || !w.spendText(len(dir)) {
		return p
	}
	if len(p.Strays) == maxStrays {
		w.exceed("directories in which a cd in an if or a loop may leave it", maxStrays)
		return p
	}
	p.Strays = append(slices.Clip(p.Strays), dir)
	return p
}

// strayTo returns p with all of q among its strays.
func (w *walker) strayTo(p, q Place) Place {
	for dir := range q.Bases() {
		p = w.stray(p, dir)
	}
	return p
}

// mayBeAt notes that something which may have run has left the shell at end.
func (w *walker) mayBeAt(end Place) {
	before := w.place
	if end.Base == before.Base {
		w.place = before.orAt(end.OtherBase)
	}
	w.place = w.strayTo(w.stray(w.place, before.OtherBase), end)
}

// move returns the place after a cd to target.
func (w *walker) move(from Place, target *Word) Place {
	dir := pathtext.ExpandHome(target.Value, w.env.Home)
	if target.Unknown || target.OtherHome || target.Glob != "" || dir == "-" {
		return w.moveByLoop(from, target)
	}
	if path.IsAbs(dir) {
		return Place{Base: path.Clean(dir)}
	}
	var to Place
	if from.Base != "" {
		to.Base = pathtext.Absolute(from.Base, dir)
	}
	if from.OtherBase != "" {
		to.OtherBase = pathtext.Absolute(from.OtherBase, dir)
	}
	for _, stray := range from.Strays {
		to = w.stray(to, pathtext.Absolute(stray, dir))
	}
	return to
}

// moveByLoop returns an unknown place. If the target comes from a short for list,
// its strays are where the items lead.
func (w *walker) moveByLoop(from Place, target *Word) (to Place) {
	if len(target.Possible)*(1+len(from.Strays)) > maxLoopStrays {
		return to
	}
	for _, item := range target.Possible {
		dir := pathtext.ExpandHome(item, w.env.Home)
		for base := range from.Bases() {
			if (base != "" || path.IsAbs(dir)) && !strings.ContainsAny(dir, "$`*?[") {
				to = w.stray(to, pathtext.Absolute(base, dir))
			}
		}
	}
	return to
}

// pushed is the top of pushd's stack.
type pushed struct {
	from  Place
	below *pushed
}

func (w *walker) changeDirectory(p *program, u *Unit) {
	target := &Word{Value: w.lookUp("HOME").value}
	for s := p.scan(u.Words); s.next(); {
		if s.operand {
			target = &u.Words[s.last]
			break
		}
	}
	delete(w.values, "PWD")
	switch p.moves {
	case movesBase:
		w.place = w.move(w.place, target)
	case pushesBase:
		w.pushed = &pushed{w.place, w.pushed}
		to := w.move(Place{Base: cmp.Or(w.place.OtherBase, w.place.Base), Strays: w.place.Strays}, target)
		w.place = w.strayTo(Place{Base: w.place.Base, OtherBase: w.place.OtherBase}.orAt(to.Base), to)
	case popsBase:
		w.place.OtherBase = ""
		if top := w.pushed; top != nil {
			w.place, w.pushed = w.strayTo(Place{Base: w.place.Base}, top.from), top.below
		}
	}
}
