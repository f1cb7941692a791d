package view

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"drover/engine/api"
	"drover/engine/internal/config/suggest"
	"drover/engine/internal/master/record"
	"drover/engine/runfile"
	"drover/engine/units"
)

// Summarize says in a few sentences what a change touches. before and after are the run's job.
func Summarize(im api.Impact, before, after *runfile.Job) string {
	var sentences []string
	say := func(applies bool, format string, args ...any) {
		if applies {
			sentences = append(sentences, fmt.Sprintf(format, args...))
		}
	}
	tasks := func(n int) string { return english.Plural(n, "task", "") }
	limit := func(n int) string {
		if n == 0 {
			return "none"
		}
		return strconv.Itoa(n)
	}
	say(before.Name != after.Name, "Renames the run to %q.", after.Name)
	say(im.Added > 0, "Adds %s.", tasks(im.Added))
	say(im.Retried > 0, "Runs %s again.", tasks(im.Retried))
	say(im.Rejected > 0, "The cut-off rejects %s more.", tasks(im.Rejected))
	say(im.Accepted > 0, "The cut-off keeps %s more.", tasks(im.Accepted))
	say(im.Retired > 0, "Sets aside %s whose values are no longer in the run file.", tasks(im.Retired))
	say(im.Redone > 0 && im.Time == nil, "Runs %s.", tasks(im.Redone))
	if im.Redone > 0 && im.Time != nil {
		say(true, "Runs %s, in about %s if each takes as long as before.", tasks(im.Redone), units.Approx(im.Time.Duration()))
	}
	say(before.MaxRunning != after.MaxRunning, "Sets the limit on running tasks to %s; those that run now may finish.",
		limit(after.MaxRunning))
	say(before.MaxFailures != after.MaxFailures, "Sets the limit on failed tasks to %s.", limit(after.MaxFailures))
	say(before.Priority != after.Priority, "Sets the priority to %d.", after.Priority)
	say(!maps.Equal(before.Timeouts, after.Timeouts), "Changes the timeouts, also of the running tasks.")
	say(before.Tune.StopEarly && !after.Tune.StopEarly, "Switches early stopping off.")
	if before.Tune != after.Tune && after.Tune.Metric != "" {
		say(!after.Tune.StopEarly, "Compares the tasks by %s.", after.Tune.Metric)
		say(after.Tune.StopEarly, "Stops tasks early by %s.", after.Tune.Metric)
		say(after.Tune.StopEarly && im.Stopped == 0, "No task is behind so far.")
	}
	if im.Stopped > 0 {
		const shown = 8
		var indices []string
		for _, stop := range im.Stops[:min(len(im.Stops), shown)] {
			indices = append(indices, api.TaskName(stop.Step, stop.Index))
		}
		if im.Stopped > shown {
			indices = append(indices, "…")
		}
		say(true, "Stops %s: %s.", tasks(im.Stopped), strings.Join(indices, ", "))
	}
	if !before.StartsLike(after) && im.Redone == 0 {
		say(im.Revised > 0, "%s will start with the new settings. So will any that are added.", tasks(im.Revised))
		say(im.Revised == 0, "No task is waiting, so the new settings apply only to those that are added or run again.")
		say(im.Running > 0, "The old ones stay for %s now running.", tasks(im.Running))
	}
	say(len(sentences) == 0 && before != after, "Changes the run's settings.")
	say(len(sentences) == 0, "Changes nothing.")
	return strings.Join(sentences, " ")
}

// Compare adds to an impact how a run differs after a rehearsal of the change. With redo it also says what would run.
func Compare(im *api.Impact, before, after *Run, redo bool) {
	work, longest, atOnce, timed := 0.0, 0.0, 1, true
	for _, step := range after.WithTasks() {
		was := before
		if step != after {
			was = before.Step(step.StepName())
		}
		step.countJudged(im, was)
		if !redo {
			continue
		}
		usual := float64(step.Phases[record.PhaseRun].Mean)
		reasons := step.group(step.TaskCount(), "other reasons", func(_ int, row record.Task) (cause, bool) {
			return plainCause(step.whyRedone(row)), step.runsAgain(row)
		})
		for index := range step.Tasks.Where(step.runsAgain) {
			if index < step.TaskCount() {
				took := usual
				if was != nil && index < was.TaskCount() && was.Tasks.Get(index).Status == record.Succeeded {
					took = float64(was.Tasks.Get(index).Took)
				}
				im.Redone++
				work, longest, timed = work+took, max(longest, took), timed && usual > 0
			}
		}
		im.Reasons, atOnce = append(im.Reasons, reasons...), max(atOnce, step.MostAtOnce/max(step.Order.Job.GangSize, 1))
	}
	if timed && im.Redone > 0 {
		im.Time = new(api.Seconds(max(work/float64(atOnce), longest)))
	}
}

func (v *Run) countJudged(im *api.Impact, was *Run) {
	for index := 0; was != nil && index < was.TaskCount(); index++ {
		old, now := was.Tasks.Get(index), v.Tasks.Get(index)
		switch {
		case now.Retired && !old.Retired:
			im.Retired++
		case old.Status == now.Status || old.Troubles().Dropped || now.Troubles().Dropped:
		case now.Status == record.Rejected || now.Troubles().Unjudged:
			im.Rejected++
		case now.Status == record.Succeeded && (old.Status == record.Rejected || old.Troubles().Unjudged):
			im.Accepted++
		}
	}
}

// runsAgain is for the row of a rehearsal. A step with every keeps its last result until enough before it is new.
func (v *Run) runsAgain(row record.Task) bool {
	step := v.Order.Job.Step
	follows := step != nil && step.Repeats() && row.Status == record.Succeeded &&
		slices.ContainsFunc(step.After, func(name string) bool { return v.Whole.Step(name).Tasks.Open() > 0 })
	return row.Status == record.Waiting || follows
}

func (v *Run) whyRedone(row record.Task) string {
	switch {
	case row.Attempts == 0:
		return "it has not run yet"
	case row.Status == record.Waiting && row.Troubles().Reason != "":
		return row.Troubles().Reason
	case row.Status == record.Succeeded || row.Kept || row.Exited && row.Code == 0 && v.Whole != nil:
		return "what it takes from the steps before it changes"
	}
	return "it did not succeed"
}

// DoubtMetric returns a sentence to append if a job has a new metric in [tune] that no task has reported, or "".
func (v *Run) DoubtMetric(job *runfile.Job) string {
	var reported []string
	for _, step := range v.WithTasks() {
		reported = append(reported, step.Metrics...)
	}
	name := job.Tune.Metric
	if name == "" || name == v.Order.Job.Tune.Metric || len(reported) == 0 || slices.Contains(reported, name) {
		return ""
	}
	return fmt.Sprintf(" But no task has reported %q%s.", name, suggest.Hint(name, reported))
}
