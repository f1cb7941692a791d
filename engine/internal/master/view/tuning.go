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
	"drover/engine/internal/config/suggest"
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

func (v *Run) steering() api.Steering {
	job := v.Order.Job
	s := api.Steering{
		Keys: []string{}, Axes: append([]string{}, job.Keys()...), Metrics: append([]string{}, v.Metrics...),
		Metric: mainMetric(job, v.Metrics), Goal: "min", Over: job.Tune.Over, StopEarly: job.Tune.StopEarly,
		MaxRunning: job.MaxRunning, MaxFailures: job.MaxFailures, Priority: job.Priority, Checkpoints: job.Checkpoint != nil,
	}
	if job.Tune.Maximize || job.Tune.Metric == "" && runfile.HigherIsBetter(s.Metric) {
		s.Goal = "max"
	}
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
		if slices.ContainsFunc(v.Order.Revisions, changed) {
			s.Keys = append(s.Keys, key)
		}
	}
	return s
}

func (v *Run) revisions() []api.Revision {
	if len(v.Order.Revisions) == 0 {
		return nil
	}
	tasks := make([]Indices, len(v.Order.Revisions)+1)
	for span := range v.Tasks.Spans() {
		if span.Task.Attempts > 0 && span.First < v.TaskCount() {
			tasks[span.Task.Revision].Add(span.First, span.Count)
		}
	}
	all := []api.Revision{{Time: v.Submitted, Changes: []string{}, Tasks: tasks[0].String()}}
	for i, r := range v.Order.Revisions {
		all = append(all, api.Revision{Number: i + 1, Time: r.Time, Changes: r.Changes, Tasks: tasks[i+1].String()})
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

// Select returns the tasks that a selection picks, in order.
func (v *Run) Select(s api.Selection) ([]int, error) {
	wanted := map[string][]string{}
	known := slices.Concat(v.steering().Keys, slices.Sorted(maps.Keys(v.Order.Job.Constants)))
	for _, condition := range s.Where {
		key, value, _ := strings.Cut(condition, "=")
		if !slices.Contains(known, key) {
			return nil, fmt.Errorf("the tasks of run %d have no value %q%s", v.ID, key, suggest.Hint(key, known))
		}
		wanted[key] = append(append(wanted[key], value), strings.Split(value, ",")...)
	}
	var tasks []int
	for index := 0; index < v.TaskCount() && len(wanted) > 0; index++ {
		if hasValues(v.Order.JobOf(v.Tasks.Get(index)).Placeholders(index), wanted) {
			tasks = append(tasks, index)
		}
	}
	if len(wanted) > 0 && len(tasks) == 0 {
		return nil, fmt.Errorf("no task of run %d has %s; `drover table %[1]d` shows their values",
			v.ID, strings.Join(s.Where, " and "))
	}
	tasks = append(tasks, s.Tasks...)
	slices.Sort(tasks)
	return slices.Compact(tasks), nil
}

// hasValues also takes a file by its name alone.
func hasValues(values map[string]string, wanted map[string][]string) bool {
	for key, options := range wanted {
		same := func(option string) bool {
			return runfile.SameValue(option, values[key]) || strings.HasSuffix(values[key], "/"+option)
		}
		if !slices.ContainsFunc(options, same) {
			return false
		}
	}
	return true
}
