package model

import (
	"context"
	"slices"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/api"
)

const (
	// RowHeight is the height of a table's row, in points.
	RowHeight = 28
	// The master sorts and filters. The table holds only a few pages of pageRows, around the visible rows.
	pageRows = 64
)

// Tasks is the table of a run's tasks.
type Tasks struct {
	*OpenRun
	Query api.TaskQuery
	// Total is the number of rows. None is shown when there are none.
	Total  int
	None   string
	Scroll view.Scroll

	page   taskPage
	loaded async.Value[api.TaskQuery, taskPage]
}

type taskPage struct {
	api.TaskPage
	offset int
}

// Load fetches the rows that a table of the given height shows.
func (t *Tasks) Load(height float32) {
	if !slices.ContainsFunc(t.Run.Steps.All(), func(s api.RunStep) bool { return s.Name == t.Query.Step }) {
		t.Query.Step = "" // a redo may remove a step
	}
	q := t.Query
	q.Run = t.Run.ID
	q.Offset = int(t.Scroll.Offset/RowHeight) / pageRows * pageRows
	q.Limit = pageRows * (2 + int(height/RowHeight)/pageRows)
	got := t.loaded.Get(t.loop, q, t.whileLive(t.often()), func(ctx context.Context, q api.TaskQuery) (taskPage, error) {
		page, err := t.Client.Tasks(ctx, q)
		return taskPage{page, q.Offset}, err
	})
	t.page, t.Total = got.Value, got.Value.Total
	switch {
	case got.Err != nil || !got.Current:
		t.None = message(got.Err)
	case t.Run.Counts.Total == 0:
		t.None = "No task yet."
	default:
		t.None = "No task matches the filter under Tasks."
	}
}

// Row returns the task in a row. A running task comes from the overview, so that its row agrees with its tile.
func (t *Tasks) Row(i int) (task api.Task, loaded bool) {
	i -= t.page.offset
	if i < 0 || i >= len(t.page.Tasks) {
		return task, false
	}
	task = t.page.Tasks[i]
	for i := 0; task.State == api.Running && i < len(t.Overview.Attempts); i++ {
		if a := &t.Overview.Attempts[i]; view.Same(&a.Task, &task) && a.Run == t.Run.ID {
			return a.Task, true
		}
	}
	return task, true
}

// States returns the choice of which tasks to list.
func (t *Tasks) States() []view.Action {
	states := []api.State{api.Waiting, api.Running, api.Succeeded, api.Stopped}
	if t.Run.Counts.Rejected > 0 || t.Query.State == api.Rejected {
		states = append(states, api.Rejected)
	}
	return view.AmongOr("all", &t.Query.State, append(states, api.Failed, api.Cancelled)...)
}

// Filter returns the action that lists only the tasks of one step, or all again if they are listed.
func (t *Tasks) Filter(step string) view.Action {
	listed := t.Monitor.Tab == OverviewTab || t.Monitor.Tab == TasksTab
	selected := listed && t.Query.Step == step
	return view.Action{Label: "Step " + step, Selected: selected, Do: func() {
		t.Query.Step, t.Scroll.Offset = step, 0
		if selected {
			t.Query.Step = ""
		}
		if !listed {
			t.Monitor.Tab = TasksTab
		}
	}}
}

// Sort orders the rows, or reverses them if they are in that order already.
func (t *Tasks) Sort(order api.TaskOrder) {
	t.Query.Descending = t.Query.Order == order && !t.Query.Descending
	t.Query.Order = order
}

// lister returns a function that shows the table with a filter.
func (t *Tasks) lister(step string, state api.State, text string) func() {
	return func() {
		t.Query.Step, t.Query.State, t.Query.Text = step, state, text
		t.Monitor.Tab = TasksTab
	}
}

// Tap selects a task. A second tap opens its log.
func (t *Tasks) Tap(task api.Task) {
	if t.Selection.picked && view.Same(&t.Selection.task, &task) {
		t.Monitor.Tab = LogTab
	}
	t.Selection.Pick(task)
}

// Step moves the selection by some rows. If the selected task is not loaded, it selects the top row.
func (t *Tasks) Step(by int) {
	next := int(t.Scroll.Offset / RowHeight)
	selected := func(row api.Task) bool { return view.Same(&row, &t.Selection.task) }
	if i := slices.IndexFunc(t.page.Tasks, selected); i >= 0 {
		next = t.page.offset + i + by
	}
	if task, loaded := t.Row(next); loaded {
		t.Selection.Pick(task)
		t.Scroll.Reveal(float64(next)*RowHeight, RowHeight)
	}
}
