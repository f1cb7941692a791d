package view

import (
	"slices"

	"drover/engine/api"
)

// Same reports whether two tasks of one run are the same task. An index counts only within its step.
func Same(a, b *api.Task) bool { return a.Index == b.Index && a.Step == b.Step }

// Only selects one task.
func Only(t api.Task) *api.Selection { return &api.Selection{Step: t.Step, Tasks: []int{t.Index}} }

// TaskAt returns what a stage tells of its task.
func TaskAt(s api.Stage) api.Task { return api.Task{Step: s.Step, Index: s.Index, State: s.State} }

// Passes reports whether a task is on an item's way.
func Passes(way []api.Stage, t api.Task) bool {
	return slices.ContainsFunc(way, func(s api.Stage) bool { return s.Step == t.Step && s.Index == t.Index })
}

// CountsOf returns the counts of one of a run's steps, or those of the run if it has no such step.
func CountsOf(r api.Run, step string) api.Counts {
	if s, found := Find(r.Steps.All(), func(s api.RunStep) bool { return s.Name == step }); found {
		return s.Counts
	}
	return r.Counts
}

// InStep puts the name of a step, if there is one, before a text.
func InStep(step, text string) string {
	if step == "" {
		return text
	}
	return step + ": " + text
}

// Without reports whether the stage at a place on an item's way gathers other items, and has left this one out.
func Without(r api.Run, way []api.Stage, at int) bool {
	return slices.ContainsFunc(way[:at], func(s api.Stage) bool {
		return s.State.Ended() && s.State != api.Succeeded && CountsOf(r, way[at].Step).Total < CountsOf(r, s.Step).Total
	})
}
