package view

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"drover/engine/api"
	"drover/engine/internal/config/cutoff"
	"drover/engine/internal/master/record"
	"drover/engine/internal/observe/series"
	"drover/engine/runfile"
)

func numbers(metrics []series.Metric) map[string]api.Number {
	all := make(map[string]api.Number, len(metrics))
	for _, m := range metrics {
		all[m.Name] = api.Number(m.Value)
	}
	return all
}

func namesOf(metrics []series.Metric) (names []string) {
	for _, m := range metrics {
		names = append(names, m.Name)
	}
	return names
}

// likelyMetrics match the names by which users usually judge a task, the likeliest first.
var likelyMetrics = []*regexp.Regexp{
	regexp.MustCompile(`(?i)^(val|eval|test|average).*loss`),
	regexp.MustCompile(`(?i)^loss$`),
	regexp.MustCompile(`(?i)loss|^ns.?(per)?.?day$|^resolution$`),
	regexp.MustCompile(`(?i)acc|score|err`),
}

// mainMetric returns the metric that the job names, or else the likeliest of those reported.
func mainMetric(job *runfile.Job, reported []string) string {
	if job.Tune.Metric != "" {
		return job.Tune.Metric
	}
	for _, name := range reported {
		if job.Keep != "" && strings.HasPrefix(job.Keep, cutoff.Identifier(name)+" ") {
			return name
		}
	}
	if len(job.Metrics) > 0 {
		return job.Metrics[0].Name
	}
	for _, likely := range likelyMetrics {
		if at := slices.IndexFunc(reported, likely.MatchString); at >= 0 {
			return reported[at]
		}
	}
	counter := func(name string) bool { return slices.Contains([]string{"epoch", "step", "iteration", "lr"}, name) }
	if at := slices.IndexFunc(reported, func(name string) bool { return !counter(name) }); at >= 0 {
		return reported[at]
	}
	return ""
}

func goalOf(job *runfile.Job, metric string) string {
	if job.Tune.Maximize || job.Tune.Metric == "" && runfile.HigherIsBetter(metric) {
		return "max"
	}
	return "min"
}

func (v *Run) steering() api.Steering {
	job := v.Order.Job
	s := api.Steering{
		Keys: []string{}, Axes: append([]string{}, job.Keys()...), Metrics: []string{},
		Over: job.Tune.Over, StopEarly: job.Tune.StopEarly,
		MaxRunning: job.MaxRunning, MaxFailures: job.MaxFailures, Priority: job.Priority,
	}
	v.steer(&s)
	for _, name := range job.ValueNames() {
		if name != "" {
			s.Keys = append(s.Keys, name)
		}
	}
	if job.Split != nil {
		s.Keys = append(s.Keys, "first", "last")
	}
	for _, key := range slices.Sorted(maps.Keys(job.Constants)) {
		changed := func(r record.Revision) bool { return r.Before.Constants[key] != job.Constants[key] }
		if slices.ContainsFunc(v.Order.Revisions, changed) && job.Uses(key) {
			s.Keys = append(s.Keys, key)
		}
	}
	return s
}

func (v *Run) revisions() []api.Revision {
	if len(v.Order.Revisions) == 0 {
		return nil
	}
	all := []api.Revision{{Time: v.Submitted, Changes: []string{}}}
	for i, r := range v.Order.Revisions {
		all = append(all, api.Revision{Number: i + 1, Time: r.Time, Changes: r.Changes})
	}
	for _, step := range v.WithTasks() {
		// A step that was added later has had fewer revisions.
		tasks := make([]Indices, len(step.Order.Revisions)+1)
		for span := range step.Tasks.Spans() {
			if span.Task.Attempts > 0 && span.First < step.TaskCount() {
				tasks[span.Task.Revision].Add(span.First, span.Count)
			}
		}
		for i := range tasks {
			r, list := &all[len(all)-len(tasks)+i], tasks[i].String()
			if list != "" && step != v {
				list = step.StepName() + ":" + list
			}
			r.Tasks = strings.Trim(r.Tasks+"; "+list, "; ")
		}
	}
	return all
}

// RunFile returns the text of run.toml: the job as it is now, and comments on which tasks ran with what.
func (v *Run) RunFile() string {
	revisions := v.revisions()
	if revisions == nil {
		return v.Order.Job.Text
	}
	lines := []string{v.Order.Job.Text, "# Above are the latest settings. report.json has each task's values."}
	for _, r := range revisions {
		changes := "as submitted"
		if r.Number > 0 {
			changes = strings.Join(r.Changes, "; ")
		}
		line := fmt.Sprintf("Revision %d, %s: %s. Tasks that ran with it: %s",
			r.Number, r.Time.Format(time.DateTime), changes, cmp.Or(r.Tasks, "none"))
		lines = append(lines, "# "+strings.Join(strings.FieldsFunc(line, unicode.IsControl), " "))
	}
	return strings.Join(lines, "\n") + "\n"
}
