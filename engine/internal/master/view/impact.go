package view

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"drover/engine/api"
	"drover/engine/runfile"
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
			indices = append(indices, strconv.Itoa(stop.Index))
		}
		if im.Stopped > shown {
			indices = append(indices, "…")
		}
		say(true, "Stops %s: %s.", tasks(im.Stopped), strings.Join(indices, ", "))
	}
	if !before.StartsLike(after) {
		say(im.Revised > 0, "%s will start with the new settings.", tasks(im.Revised))
		say(im.Revised == 0, "No task is waiting, so the new settings apply only to those that are added or run again.")
		say(im.Running > 0, "The old ones stay for %s now running.", tasks(im.Running))
	}
	say(len(sentences) == 0 && before != after, "Changes the run's settings.")
	say(len(sentences) == 0, "Changes nothing.")
	return strings.Join(sentences, " ")
}
