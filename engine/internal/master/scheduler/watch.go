package scheduler

import (
	"fmt"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
)

// watching is the part that adds tasks as files arrive, and runs a task again when its file changes.
// All of its state is in the run's row.
type watching struct{ *run }

// Grown brings the files that are new or have changed.
type Grown struct {
	record.Growth
	Sifted
	// StepWeights takes the place of Weights for each step.
	StepWeights map[string][]float32
}

// Incomplete names the watched files that are shorter than their headers say, if there are any.
type Incomplete struct{ Note string }

// WatchEnded says that no more files will come.
type WatchEnded struct{ Err error }

// maxChanges is how often a task runs again for a changed input. It may be changing that input itself.
const maxChanges = 10

func (w watching) hear(e Event) {
	if _, is := e.(retried); is {
		w.Watching = w.WatchInterrupted || w.job().Count() == 0
		w.WatchInterrupted, w.incomplete = false, ""
	}
	if !w.Watching {
		return
	}
	switch e := e.(type) {
	case flushing:
		if knowsInputs(w.run) {
			w.ask(WatchInputs)
		}
	case Grown:
		w.grown(e)
	case Incomplete:
		w.incomplete = e.Note
		w.s.out.version++
	case stopWatching:
		w.LastScan = true
		w.record()
		w.s.out.effect(Effect{Kind: StopWatch, Run: w.ID})
	case WatchEnded:
		w.ended(e.Err)
	case runStopping:
		w.interrupt()
	}
}

func (w watching) owes() debt { return owesTasks.when(w.Watching) }

// interrupt ends the watch in such a way that a retry takes it up again.
func (w watching) interrupt() { w.WatchInterrupted, w.Watching = w.Watching, false }

func (w watching) grown(e Grown) {
	change := w.record()
	change.Growth = append(change.Growth, e.Growth)
	w.rows.extend(w.Order.Grow(e.Growth))
	e.apply(w.run)
	for _, step := range w.steps() {
		if name := step.job().Step.Name; followsWatch(step) && step.Outcome == "" {
			growth := record.Growth{Paths: e.Paths, Weights: e.StepWeights[name]}
			// A step further on runs again because the one before it has.
			if !slices.ContainsFunc(step.job().Step.After, func(before string) bool { return followsWatch(w.step(before)) }) {
				growth.Changed = e.Changed
			}
			watching{step}.grown(Grown{Growth: growth})
		}
	}
	for i := 0; i < len(e.Changed) && len(w.Steps) == 0; i++ {
		file := e.Changed[i]
		for index := range w.job().TasksOfFile(file.Position) {
			w.inputChanged(index, file)
		}
	}
}

// followsWatch reports whether a step gets more tasks when a file arrives.
func followsWatch(step *run) bool {
	whole := step.whole().job()
	return whole.Watch != nil && slices.Contains(step.job().Step.Per, whole.Axes[0].Key)
}

func (w watching) inputChanged(index int, file record.FileChange) {
	const reason = "its input changed after it had started"
	row, a := w.Tasks.Get(index), w.attempt(index)
	switch {
	case row.Retired || !row.Kept && (row.Status == waiting || row.Status == cancelled || row.Status == stopped):
		return
	case row.Status == failed && row.Attempts == 0:
		return // it was refused for its name
	case !file.Resized && w.ranAt(index, time.Unix(0, file.Stamp.Modified)):
		return // programs touch their inputs, and write in the folders that they are given
	case row.Changes == maxChanges:
		if row.Status == succeeded && !row.Warned() {
			const doubt = "its input has changed again after %d new starts; does it write to that file?"
			doubtTask(w.run, index, fmt.Sprintf(doubt, maxChanges))
		}
		return
	case a != nil:
		a.stop(record.StopOutdated, reason)
	case row.Status == succeeded:
		w.rows.takeBack(index, reason)
	default:
		reopenTask(w.run, index, reason, false)
	}
	row = w.Tasks.Get(index)
	row.Changes++
	w.rows.set(index, row)
}

// ranAt reports whether a task's latest attempt was running at that time.
func (w watching) ranAt(index int, at time.Time) bool {
	// The master hears of a start a little late.
	const margin = 250 * time.Millisecond
	row := w.Tasks.Get(index)
	from := time.UnixMilli(row.Started)
	to := from.Add(api.Seconds(row.Took).Duration())
	if a := w.attempt(index); a != nil {
		from, to = a.started, w.s.clock.wall
	}
	return at.After(from.Add(-margin)) && at.Before(to.Add(margin))
}

func (w watching) ended(err error) {
	if err != nil {
		w.s.Notify(fmt.Sprintf("Run %s watches for files no longer: %v", w.title(), err))
		doubtRun(w.run, "watched files may be missing: "+err.Error())
	} else if w.job().Count() == 0 {
		doubtRun(w.run, "no file came that matches "+w.job().Axes[0].Glob)
	}
	w.Watching, w.LastScan = false, false
	w.record()
}
