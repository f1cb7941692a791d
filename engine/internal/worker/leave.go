package worker

import (
	"context"
	"time"

	"drover/engine/timeouts"
)

// farewell is how long a worker that must leave waits to be let go, once it has
// no tasks and no results left.
const farewell = 3 * time.Second

// leaveWhenDue makes the worker leave when it is asked to or its time is up.
func (w *worker) leaveWhenDue(asked context.Context) {
	var deadline <-chan time.Time
	if !w.config.Deadline.IsZero() {
		deadline = time.After(time.Until(w.config.Deadline))
	}
	select {
	case <-asked.Done():
	case <-deadline:
	case <-w.ctx.Done():
		return
	}
	w.log.Info("ending its tasks, to leave")
	w.endTasks()
	for began, waited := time.Now(), time.Duration(0); waited < farewell; {
		select {
		case <-time.After(100 * time.Millisecond):
		case <-w.ctx.Done():
			return
		}
		w.mu.Lock()
		running := len(w.attempts)
		w.mu.Unlock()
		if running == 0 && !w.holdsResults() || timeouts.Expired(time.Since(began), w.limit(timeouts.Result)) {
			waited += 100 * time.Millisecond
		}
	}
	w.quit(errDismissed)
}

// endTasks gives back what has not started, and terminates what has.
func (w *worker) endTasks() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if isClosed(w.leaving) {
		return
	}
	close(w.leaving)
	w.outbox.wake(true)
	grace := w.policy.Timeouts[timeouts.KillGrace]
	for _, a := range w.attempts {
		if w.withdraw(a) || a.progress.Exited {
			continue
		}
		a.interrupted = true
		a.control.Terminate()
		if grace != timeouts.Off {
			time.AfterFunc(grace, a.control.Kill)
		}
	}
}
