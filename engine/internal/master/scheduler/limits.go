package scheduler

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
)

// ownRoom is how many more tasks a run's or a step's max_running lets start. It is zero without a limit too.
func ownRoom(r *run) int {
	limit := r.job().MaxRunning
	if limit == 0 {
		return 0
	}
	running := map[messages.AttemptID]bool{}
	for _, s := range r.allSlots() {
		running[messages.AttemptID{Run: s.run.ID, Index: s.run.Layout().Task(s.queue[0].id.Index)}] = true
	}
	return max(limit-len(running), 0)
}

// maxRunningReached returns the limit that keeps a run's tasks from starting, or zero.
func maxRunningReached(r *run) int {
	for _, limited := range []*run{r, r.whole()} {
		if limit := limited.job().MaxRunning; limit > 0 && ownRoom(limited) == 0 {
			return limit
		}
	}
	return 0
}

// failureLimit is the part that pauses a run at max_failures. The tasks that are running may finish.
type failureLimit struct {
	*run
	// latest is the row that failed last.
	latest int
}

func failedTasks(r *run) int { return r.Tasks.Count(failed) / max(r.job().GangSize, 1) }

func (f *failureLimit) hear(e Event) {
	switch e := e.(type) {
	case rowsChanged:
		if f.Tasks.Get(e.first).Status == failed {
			f.latest = f.Layout().Task(e.first)
		}
	case restored:
		f.hear(rowsChanged{int(e), 1})
	case flushing:
		f.check()
	}
}

func (*failureLimit) owes() debt { return noDebt }

func (f *failureLimit) check() {
	failures, limit := failedTasks(f.run), f.job().MaxFailures
	if failures < f.FailuresSeen {
		f.FailuresSeen = failures // some have been retried
		f.record()
	}
	reached := limit > 0 && failures-f.FailuresSeen >= limit
	switch {
	case !reached && f.Pause == record.PausedByFailures:
		f.moveTo(going, details{})
		f.steerAll()
	case reached && f.stage() == going && (f.Watching || f.Tasks.Open() > len(f.slots)):
		trouble := f.Tasks.Get(f.latest).Troubles()
		cause := strings.TrimSuffix(trouble.Reason+": "+trouble.Cause, ": ")
		f.pause(record.PausedByFailures, fmt.Sprintf("%s failed (max_failures = %d); the latest, task %s: %s",
			english.Plural(failures, "task", ""), limit, f.taskName(f.latest), cause))
		for _, s := range f.slots {
			s.recall()
		}
		f.s.Notify(fmt.Sprintf("Run %s is paused: %s. To go on: drover resume %d", f.title(), f.Reason, f.number()))
	}
}
