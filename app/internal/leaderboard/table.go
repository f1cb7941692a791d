// Package leaderboard makes a table of a run's values and metrics, for the window and for `drover table`.
// A table never changes once it is made, so one goroutine can make it and another show it.
package leaderboard

import (
	"context"
	"maps"
	"slices"
	"strings"

	"drover/app/internal/view"
	"drover/engine/api"
)

// A Table has a row for each task, or for each setting's mean.
type Table struct {
	// Steering is the run's. Its Metric is the main one.
	Steering api.Steering
	// Keys name the values that tell rows apart. Metrics starts with the main one.
	Keys, Metrics []string
	// Over is the key that the rows are means over, or empty.
	Over string
	Rows []*Row
}

// A Row is one task, one item of a run with steps, or the mean of several.
type Row struct {
	// Index is that of the task, or of a mean's first task.
	Index   int
	State   api.State
	Warned  bool
	Retired bool
	Values  map[string]string
	Metrics map[string]api.Number
	// Label and Reason are as in a task. For an item, they and State are from its task in Step.
	Label, Reason, Step string
	Way                 []api.Stage
	// Mean is nil for a task.
	Mean *Mean
}

// A Source is the part of a client that a table is read from.
type Source interface {
	view.TaskLister
	Report(ctx context.Context, id api.RunID) (api.Report, error)
}

// Load reads a run's tasks, by index. A limit above zero takes only the first so many.
func Load(ctx context.Context, from Source, run api.RunID, limit int) (Table, error) {
	report, err := from.Report(ctx, run)
	if err != nil {
		return Table{}, err
	}
	var rows []*Row
	err = view.EachTask(ctx, from, api.TaskQuery{Run: run, Items: true}, func(t api.Task) bool {
		row := Row{Index: t.Index, State: t.State, Warned: t.Warning != "", Values: t.Values, Metrics: t.Metrics}
		row.Label, row.Reason, row.Step, row.Way, row.Retired = t.Label, t.Reason, t.Step, t.Way, t.Retired
		rows = append(rows, &row)
		return len(rows) != limit
	})
	return New(report.Steering, rows), err
}

// New finds the columns for rows of tasks.
func New(s api.Steering, rows []*Row) Table {
	values, metrics := map[string]bool{}, map[string]bool{}
	for _, row := range rows {
		for name, value := range row.Values {
			if !values[name] {
				values[name] = value != rows[0].Values[name]
			}
		}
		for name := range row.Metrics {
			metrics[name] = true
		}
	}
	t := Table{Steering: s, Rows: rows}
	names := slices.SortedFunc(maps.Keys(values), view.Natural)
	for _, key := range s.Keys {
		t.Keys = append(t.Keys, view.Filter(names, func(name string) bool { return partOf(key, name) })...)
	}
	t.Keys = distinct(t.Keys, view.Filter(names, func(name string) bool { return values[name] }))
	reported := view.Filter(append([]string{s.Metric}, s.Metrics...), func(name string) bool { return metrics[name] })
	t.Metrics = distinct(reported, slices.SortedFunc(maps.Keys(metrics), view.Natural))
	return t
}

// partOf reports whether a value's name is the key, or a column of the key's table.
func partOf(key, name string) bool { return name == key || strings.HasPrefix(name, key+".") }

// distinct joins lists, and keeps the first of equal names.
func distinct(lists ...[]string) (names []string) {
	seen := map[string]bool{}
	for _, name := range slices.Concat(lists...) {
		if !seen[name] {
			names = append(names, name)
		}
		seen[name] = true
	}
	return names
}

// Tasks returns the indices of the tasks that the row stands for.
func (r *Row) Tasks() []int {
	if r.Mean != nil {
		return r.Mean.Tasks
	}
	return []int{r.Index}
}

// Task returns the task that gives the row its state.
func (r *Row) Task() api.Task {
	return api.Task{Step: r.Step, Index: r.IndexIn(r.Step), State: r.State, Label: r.Label, Values: r.Values}
}

// IndexIn returns the index of the row's task in a step.
func (r *Row) IndexIn(step string) int {
	if stage, found := view.Find(r.Way, func(s api.Stage) bool { return s.Step == step }); found {
		return stage.Index
	}
	return r.Index
}

// Noun says what a row is: a task, an item or a mean.
func (t Table) Noun() string {
	switch {
	case t.Over != "":
		return "mean"
	case len(t.Rows) > 0 && t.Rows[0].Way != nil:
		return "item"
	}
	return "task"
}

// Final reports whether the row's numbers are those of tasks that have succeeded.
func (r *Row) Final() bool { return r.State == api.Succeeded || r.Mean != nil && !r.Mean.Partial }

// Name is "#3 lr=0.1 seed=2" for a task, and "lr=0.1" for a mean.
func (t Table) Name(r *Row) string { return t.nameBy(r, (*Row).Text) }

func (t Table) nameBy(r *Row, cell func(*Row, Column) string) string {
	assignment := func(key string) string { return key + "=" + cell(r, Column{Value, key}) }
	setting := strings.Join(view.Map(t.Keys, assignment), " ")
	switch {
	case r.Mean == nil:
		return view.TaskName(api.Task{Index: r.Index, Label: setting})
	case setting == "":
		return "all tasks"
	}
	return setting
}
