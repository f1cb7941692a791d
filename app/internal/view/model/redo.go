package model

import (
	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/runfile"
)

// A RedoWay is a way to run a past run that the user has edited.
type RedoWay uint8

// The ways. The first two are those of `drover redo`.
const (
	OnlyChanged RedoWay = iota
	SameFolders
	AllAnew
)

// A Redo is the choice of how to run an edited run, with what that would run and why.
type Redo struct {
	Proposal
	Of  api.Run
	Way RedoWay
}

// InPlace reports whether the past run is brought up to date, and no new run starts. A nil Redo starts a new one.
func (r *Redo) InPlace() bool { return r != nil && r.Way != AllAnew }

// Ways offers the ways, each with a tip that says what becomes of the files.
func (r *Redo) Ways() []view.Action {
	way := func(label string, way RedoWay, tip string) view.Action {
		choice := view.Choice(label, &r.Way, way)
		choice.Tip = tip
		return choice
	}
	return []view.Action{
		way("Only what failed or changed", OnlyChanged, "Those tasks start over. Their old results move to “replaced”."),
		way("Go on in the same folders", SameFolders, "Tasks keep their files. Pick this to extend a simulation."),
		way("All anew", AllAnew, "Starts a new run, and leaves this one as it is."),
	}
}

// RedoAdvice offers to change a run that has the name which this one would get, and so the same program and input.
func (l *Launcher) RedoAdvice() Notice {
	last, found := view.Find(l.Overview.Runs, func(r api.Run) bool { return r.Name == l.Preview.Name })
	if !found || l.Redo != nil || !last.State.Ended() {
		return Notice{}
	}
	text := "Run starts anew. To extend " + view.RunName(last) + ", or to keep what it has done, change it instead."
	return notice(Info, text, view.Action{Label: "Change that run", Do: func() { l.Redo = &Redo{Of: last} }})
}

// redo previews bringing the past run up to date with a source, and has Run do that once the preview is there.
func (l *Launcher) redo(source runfile.Source, sound bool) {
	r := l.Redo
	source.Env = nil // the run keeps its own
	change := api.Change{Run: r.Of.ID, Redo: &api.Redo{Source: source, KeepFiles: r.Way == SameFolders}}
	r.update(l.App, sound, change, func() { l.started(r.Of) })
	l.Run = r.Apply
}
