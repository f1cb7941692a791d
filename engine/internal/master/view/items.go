package view

import (
	"cmp"
	"maps"
	"slices"

	"drover/engine/api"
	"drover/engine/internal/config/cutoff"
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

// pageOfItems goes by index. Of the query it reads only the offset and the limit.
func (v *Run) pageOfItems(q api.TaskQuery) api.TaskPage {
	job := v.Order.Job
	taskOf := make([]func(item int) int, len(v.StepViews))
	for i, step := range v.StepViews {
		taskOf[i] = func(item int) int { return item }
		if keys := step.Order.Job.Step.Per; !step.PerItem() {
			byGroup := map[string]int{}
			for index := range step.TaskCount() {
				byGroup[step.Order.Job.Group(index, keys)] = index
			}
			taskOf[i] = func(item int) int { return byGroup[job.Group(item, keys)] }
		}
	}
	page := api.TaskPage{Total: job.Count(), Tasks: []api.Task{}}
	limit := min(cmp.Or(q.Limit, api.MaxPage), api.MaxPage)
	for item := max(q.Offset, 0); item < page.Total && len(page.Tasks) < limit; item++ {
		tasks := make([]api.Task, len(v.StepViews))
		for i, step := range v.StepViews {
			tasks[i] = step.Task(taskOf[i](item))
		}
		page.Tasks = append(page.Tasks, v.item(item, tasks))
	}
	return page
}

// item makes one row of an item's task in each step. A step that gathers items does not decide its state.
func (v *Run) item(index int, tasks []api.Task) api.Task {
	shown, decided := tasks[0], false
	metrics, values := map[string]api.Number{}, v.Order.Job.Placeholders(index)
	var way []api.Stage
	for i, t := range tasks {
		step := v.StepViews[i]
		way = append(way, api.Stage{Step: t.Step, Index: t.Index, State: t.State})
		for name, value := range t.Metrics {
			metrics[v.metricName(step, name)] = value
		}
		if step.PerItem() && !decided {
			shown, decided = t, t.State != api.Succeeded
			maps.Copy(values, t.Values)
		}
	}
	shown.Index, shown.Label = index, v.Order.Job.Label(index)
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
		if s.Metric == "" || chosen {
			s.Metric = v.metricName(step, main)
			s.Goal = goalOf(job, main)
		}
	}
}
