package scheduler

import (
	"time"

	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

// A task with a [runfile.Checkpoint] is asked to save its state before drover takes its place back.

// mayCheckpoint reports whether an attempt that is being stopped gets the time to save its state.
func (a *attempt) mayCheckpoint() bool {
	trouble := a.row().Troubles()
	goesOn := trouble.Stop == record.StopMove || trouble.Stop == record.StopTuned ||
		trouble.Stop == record.StopTimeout && trouble.Timeout == timeouts.Task
	return goesOn && a.job().Checkpoint != nil
}

// timeToSave is how long before the task timeout an attempt is asked for its checkpoint.
func (a *attempt) timeToSave(limit time.Duration) time.Duration {
	if c := a.job().Checkpoint; c != nil {
		return min(c.Wait, limit/2)
	}
	return 0
}

// awaitCheckpoint ends an attempt that has had its time to save.
func (a *attempt) awaitCheckpoint(step time.Duration) {
	if a.stopped != messages.Checkpoint || a.exited {
		return
	}
	a.saving += step
	if a.run.s.clock.watch(a.saving, a.job().Checkpoint.Wait) {
		a.escalate(messages.Terminate)
	}
}

// continues reports whether a task that the task timeout has ended goes on at no cost in retries.
func (e *ending) continues() bool {
	c := e.run.job().Checkpoint
	if e.stop != record.StopTimeout || e.trouble.Timeout != timeouts.Task || c == nil || !c.Continue {
		return false
	}
	advanced := e.Saved
	if latest := e.gauge.latest; latest.set {
		advanced = latest.fraction > e.trouble.Reached
		e.trouble.Reached = max(e.trouble.Reached, latest.fraction)
	}
	if !advanced {
		e.trouble.Reason += ", and made no progress that it could continue from"
	}
	return advanced
}

// noteUnfinished says why the attempt's own checkpoint does not count.
func (e *ending) noteUnfinished() {
	if e.Unfinished != "" && e.trouble.Reason != "" {
		e.trouble.Reason += " (" + e.Unfinished + " may be half written, so this attempt's checkpoint does not count)"
	}
}

// moveTogether has the rest of a gang save along with a member that is being moved. A checkpoint takes all ranks.
func (a *attempt) moveTogether(reason string) {
	if a.job().Checkpoint == nil {
		return
	}
	for fellow := range fellows(a.run, a.id.Index) {
		if fellow.row().Troubles().Stop == 0 {
			fellow.run.rows.edit(fellow.id.Index, func(t *record.Trouble) {
				t.Stop, t.Reason, t.Timeout = record.StopMove, reason, ""
			})
			fellow.steer()
		}
	}
}

// moveGangs is called when a worker begins to leave. That worker asks its own tasks to save, but not their fellows.
func (w *worker) moveGangs() {
	for _, a := range attemptsIn(w.slots) {
		if a.run.inGangs() && !a.exited {
			w.withAttempt(a.id, func(a *attempt) { a.moveTogether("worker " + w.Hello.Name + " had to leave") })
		}
	}
}

// release ends a task's attempt, if it has one, so that its place is free until the task goes on.
func release(r *run, index int) {
	if a := r.attempt(index); a != nil {
		a.stop(record.StopMove, "its place was given back")
	}
}
