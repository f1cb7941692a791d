package scheduler

import (
	"fmt"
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
}

// WatchEnded says that no more files will come.
type WatchEnded struct{ Err error }

// maxChanges is how often a task runs again for a changed input. It may be changing that input itself.
const maxChanges = 10

func (w watching) hear(e Event) {
	if _, is := e.(retried); is {
		w.Watching = w.WatchInterrupted || w.Tasks.Len() == 0
		w.WatchInterrupted = false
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
	for _, file := range e.Changed {
		for index := range w.job().TasksOfFile(file.Position) {
			w.inputChanged(index, file)
		}
	}
}

func (w watching) inputChanged(index int, file record.FileChange) {
	const reason = "its input changed after it had started"
	row, a := w.Tasks.Get(index), w.attempt(index)
	switch {
	case row.Status == waiting || row.Status == cancelled || row.Status == stopped:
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
		w.rows.set(index, afresh(row).Because(reason))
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
	} else if w.Tasks.Len() == 0 {
		doubtRun(w.run, "no file came that matches "+w.job().Axes[0].Glob)
	}
	w.Watching, w.LastScan = false, false
	w.record()
}
