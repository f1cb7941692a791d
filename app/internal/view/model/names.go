package model

import (
	"context"

	"drover/app/internal/view"
	"drover/engine/api"
)

// TaskName returns what sets a task of the run apart, in full and in brief.
func (v *OpenRun) TaskName(t api.Task) (name, brief string) {
	if v.Run.Foreground {
		return t.Values["command"], t.Values["command"]
	}
	// A key that changes slowly looks constant on one screen, so the run's first and last tasks count too.
	if got := v.ends.Get(v.loop, v.Run.ID, uint64(v.Run.Counts.Total), v.loadEnds); got.Value != v.learnt {
		v.learnt = got.Value
		for _, end := range *got.Value {
			v.names.Learn(end)
		}
	}
	return v.names.Of(t)
}

// BriefName is a task's number with its brief name.
func (v *OpenRun) BriefName(t api.Task) string {
	_, t.Label = v.TaskName(t)
	return view.TaskName(t)
}

func (a *App) loadEnds(ctx context.Context, id api.RunID) (*[]api.Task, error) {
	first, err := a.Client.Tasks(ctx, api.TaskQuery{Run: id, Limit: pageRows})
	if err != nil || first.Total <= pageRows {
		return &first.Tasks, err
	}
	last, err := a.Client.Tasks(ctx, api.TaskQuery{Run: id, Offset: first.Total - pageRows, Limit: pageRows})
	return new(append(first.Tasks, last.Tasks...)), err
}
