package view

import (
	"cmp"
	"maps"
	"slices"

	"drover/engine/api"
	"drover/engine/internal/config/cutoff"
	"drover/engine/runfile"
)

// metricName is how a step's metric is called in the whole run: by its own name, unless another step has that too.
func (v *Run) metricName(step *Run, name string) string {
	shares := func(other *Run) bool { return other != step && slices.Contains(other.Metrics, name) }
	if slices.ContainsFunc(v.StepViews, shares) {
		return step.StepName() + "." + name
	}
	return name
}

// MetricOf finds the step of a metric that is named as in [api.Steering], and the metric's name there.
// stepName may be empty. The step is nil if no step has the metric.
func (v *Run) MetricOf(stepName, metric string) (*Run, string) {
	for _, step := range v.WithTasks() {
		for _, name := range step.Metrics {
			if v.metricName(step, name) == metric || stepName == step.StepName() && name == metric {
				return step, name
			}
		}
	}
	return nil, ""
}

// A grain says how a step's tasks relate to the run's items.
type grain int

const (
	gathering grain = iota - 1 // a task serves several items
	perItem
	sliced // an item has several tasks, which a later step merges
)

func (v *Run) grain() grain {
	if v.Whole == nil {
		return perItem
	}
	return grain(cmp.Compare(len(v.Order.Job.Axes), len(v.Whole.Order.Job.ItemJob().Axes)))
}

// keysSharedWith lists the keys by which a step that is not [perItem] is matched with the items.
func (v *Run) keysSharedWith(items *runfile.Job) []string {
	if v.grain() == sliced {
		return items.Step.Per
	}
	return v.Order.Job.Step.Per
}

// tasksByItem returns what finds a step's task for an item. Of slices, it prefers the first that has not succeeded.
func (v *Run) tasksByItem(items *runfile.Job) func(item int) int {
	if v.grain() == perItem {
		return func(item int) int { return item }
	}
	keys, byGroup := v.keysSharedWith(items), map[string]int{}
	for index := range v.TaskCount() {
		group := v.Order.Job.Group(index, keys)
		if earlier, found := byGroup[group]; !found || v.State(earlier) == api.Succeeded {
			byGroup[group] = index
		}
	}
	return func(item int) int { return byGroup[items.Group(item, keys)] }
}

// firstItemOf returns the first item that one of a step's tasks works on.
func (v *Run) firstItemOf(task int, items *runfile.Job) (item int) {
	if v.grain() == perItem || task < 0 || task >= v.TaskCount() {
		return task
	}
	keys := v.keysSharedWith(items)
	group := v.Order.Job.Group(task, keys)
	for item < items.Count() && items.Group(item, keys) != group {
		item++
	}
	return item
}

// pageOfItems goes by index. Of the query it reads only the step, the offset and the limit.
func (v *Run) pageOfItems(q api.TaskQuery) api.TaskPage {
	items := v.Order.Job.ItemJob()
	if step := v.Step(q.Step); step != nil {
		q.Offset = step.firstItemOf(q.Offset, items)
	}
	taskOf, grains := make([]func(item int) int, len(v.StepViews)), make([]grain, len(v.StepViews))
	for i, step := range v.StepViews {
		taskOf[i], grains[i] = step.tasksByItem(items), step.grain()
	}
	page := api.TaskPage{Total: items.Count(), Tasks: []api.Task{}}
	limit := min(cmp.Or(q.Limit, api.MaxPage), api.MaxPage)
	for item := max(q.Offset, 0); item < page.Total && len(page.Tasks) < limit; item++ {
		tasks := make([]api.Task, len(v.StepViews))
		for i, step := range v.StepViews {
			tasks[i] = step.Task(taskOf[i](item))
		}
		row := v.item(tasks, grains, items.Placeholders(item))
		row.Index, row.Label = item, items.Label(item)
		page.Tasks = append(page.Tasks, row)
	}
	return page
}

// item makes one row of an item's task in each step. A step that gathers items does not decide its state, and the
// numbers of one slice are not the item's.
func (v *Run) item(tasks []api.Task, grains []grain, values map[string]string) api.Task {
	shown, decided := tasks[0], false
	metrics := map[string]api.Number{}
	var way []api.Stage
	for i, t := range tasks {
		way = append(way, api.Stage{Step: t.Step, Index: t.Index, State: t.State, Slice: grains[i] == sliced})
		if grains[i] != sliced {
			for name, value := range t.Metrics {
				metrics[v.metricName(v.StepViews[i], name)] = value
			}
		}
		if grains[i] == perItem && !decided {
			maps.Copy(values, t.Values)
		}
		if grains[i] != gathering && !decided {
			shown, decided = t, t.State != api.Succeeded
		}
	}
	shown.Values, shown.Metrics, shown.Way = values, metrics, way
	return shown
}

// steer adds what the run's tasks, or those of its steps, have reported and are judged by.
func (v *Run) steer(s *api.Steering) {
	for _, step := range v.WithTasks() {
		job := step.Order.Job
		c := api.Cutoff{Step: step.StepName(), Key: "keep", Keep: job.Keep, Metrics: map[string]string{}}
		if c.Step != "" {
			c.Key = "step." + c.Step + ".keep"
		}
		named := map[string]string{}
		for _, name := range step.Metrics {
			whole, identifier := v.metricName(step, name), cutoff.Identifier(name)
			s.Metrics, c.Metrics[whole], named[identifier] = append(s.Metrics, whole), identifier, whole
		}
		for _, l := range cutoff.Limits(job.Keep) {
			limit := api.Limit{Metric: cmp.Or(named[l.Name], l.Name), Upper: l.Upper, Value: l.Value, From: l.From, To: l.To}
			c.Limits = append(c.Limits, limit)
		}
		s.Cutoffs, s.Checkpoints = append(s.Cutoffs, c), s.Checkpoints || job.Checkpoint != nil
		main := mainMetric(job, step.Metrics)
		chosen := (job.Tune.Metric != "" || job.Keep != "") && slices.Contains(step.Metrics, main)
		if (s.Metric == "" || chosen) && step.grain() != sliced {
			s.Metric = v.metricName(step, main)
			s.Goal = goalOf(job, main)
		}
	}
}
