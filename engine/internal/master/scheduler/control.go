package scheduler

import (
	"slices"

	"drover/engine/api"
	"drover/engine/internal/master/record"
)

// Control applies a user's action. To retry a run that is only in its archive, call [Runs.Unarchive] first.
// visible is the CUDA_VISIBLE_DEVICES of the user's shell, or nil.
func (rs *Runs) Control(c api.Control, visible *string) error {
	r, err := rs.find(c.Run)
	if err != nil {
		return err
	}
	takeVisible(r, visible)
	r.guard(WorkScheduling, func() {
		if len(r.Steps) > 0 || c.Step != "" {
			err = controlSteps(r, c)
		} else {
			err = control(r, c)
		}
	})
	return err
}

// takeVisible is for a run that goes on. The cards of its first submitter may belong to another batch job by now.
func takeVisible(r *run, visible *string) {
	if visible != nil && (r.Outcome != "" || r.Pause == record.PausedByReboot) {
		for _, member := range append(r.steps(), r) {
			member.Visible = visible
			member.record()
		}
	}
}

func checkIndices(r *run, tasks []int) error {
	total := r.Counts.Total
	if r.Outcome == "" {
		total = r.TaskCount()
	}
	for _, index := range tasks {
		if index < 0 || index >= total {
			return usage("run %d has no task %s; its %d tasks count from 0", r.number(), r.taskName(index), total)
		}
	}
	return nil
}

func control(r *run, c api.Control) error {
	if err := checkIndices(r, c.Tasks); err != nil {
		return err
	}
	switch {
	case c.Action == api.Retry:
		return retry(r, c.Tasks)
	case c.Action == api.Delete:
		return r.s.Runs.delete(r)
	case r.Outcome != "" && (c.Action == api.Cancel || c.Action == api.StopWatching):
	case r.Outcome != "":
		return usage("run %d has ended (%s); `drover retry %d` runs what did not succeed",
			r.number(), r.whole().Outcome, r.number())
	case r.stage() == stopping:
	case c.Action == api.StopWatching:
		r.tell(stopWatching{})
	case c.Action == api.Cancel && len(c.Tasks) == 0:
		r.abandon(api.Cancelled, "the run was cancelled")
	case c.Action == api.Pause && len(c.Tasks) == 0:
		r.pause(record.PausedByUser, "")
	case c.Action == api.Release && len(c.Tasks) == 0:
		for _, a := range attemptsIn(r.slots) {
			release(r, a.id.Index)
		}
		r.pause(record.PausedByUser, "its places were given back")
	case c.Action == api.Release:
		for _, index := range withMembers(r, c.Tasks) {
			release(r, index)
			hold(r, index, true)
		}
	case c.Action == api.Resume && len(c.Tasks) == 0:
		r.resume()
		for index := range r.Tasks.Where(func(row record.Task) bool { return row.Held }) {
			hold(r, index, false)
		}
	case c.Action == api.Resume && r.Pause != 0:
		return usage("all of run %d is paused; resume it with `drover resume %[1]d`", r.number())
	case c.Action == api.Cancel:
		for _, index := range withMembers(r, c.Tasks) {
			cancel(r, index)
		}
	case c.Action == api.Pause || c.Action == api.Resume:
		for _, index := range withMembers(r, c.Tasks) {
			hold(r, index, c.Action == api.Pause)
		}
	default:
		return usage("unknown action %q", c.Action)
	}
	return nil
}

func cancel(r *run, index int) {
	const reason = "the task was cancelled"
	if a := r.attempt(index); a != nil {
		a.stop(record.StopCancel, reason)
	} else if row := r.Tasks.Get(index); row.Status == waiting {
		r.rows.move(index, taskCancelled, row.Because(reason))
	}
}

// hold pauses or resumes one task.
func hold(r *run, index int, held bool) {
	row := r.Tasks.Get(index)
	if row.Status != waiting && row.Status != active {
		return
	}
	row.Held = held
	r.rows.set(index, row)
	if a := r.attempt(index); a != nil {
		a.steer()
	}
}

func retriable(t record.Task) bool { return t.Status == failed || t.Status == cancelled }

// continuable reports whether a task runs again when the user names it.
func continuable(t record.Task) bool {
	return retriable(t) || !t.Retired && (t.Status == stopped || t.Troubles().Stop.EndsAsStopped())
}

// runAgain is for a row that is continuable. One that is still being stopped goes on once its attempt has ended.
func runAgain(r *run, index int) {
	row := r.Tasks.Get(index)
	if row.Status == active {
		row.Spared = true
		r.rows.set(index, row.With(func(t *record.Trouble) { t.Stop = record.StopMove }))
	} else {
		r.rows.set(index, afresh(row))
	}
}

// checkChangeable says why a run can get no more work just now.
func checkChangeable(r *run) error {
	switch {
	case r.whole().stage() == stopping:
		return usage("run %d is still stopping; try again once `drover wait %[1]d` returns", r.number())
	case r.Outcome != "" && r.Order != nil && r.Order.Caller != nil:
		return usage("run %d was a `drover exec`, which only its caller can run again", r.ID)
	case r.Order == nil || slices.ContainsFunc(r.whole().steps(), func(step *run) bool { return step.Order == nil }):
		return usage("the tasks of run %d are no longer on record", r.number())
	}
	return nil
}

// reopen makes a run live again with all its steps, if it has ended.
func reopen(r *run) {
	for _, member := range append([]*run{r.whole()}, r.whole().steps()...) {
		if member.Outcome == "" {
			continue
		}
		if member.archived {
			recordWhole(member)
		}
		member.moveTo(going, details{})
		member.Alerted, member.FailuresSeen = false, failedTasks(member)
		member.open()
	}
}

func retry(r *run, tasks []int) error {
	if r.Outcome == api.Succeeded && (len(tasks) == 0 || r.Counts.Stopped == 0) {
		return nil
	}
	if err := checkChangeable(r); err != nil {
		return err
	}
	if r.Outcome != "" {
		reopen(r)
		r.tell(retried{})
	}
	r.s.stale.placement = true
	defer r.estimate.restartBar()
	if len(tasks) > 0 && !r.job().Gang {
		for _, index := range withMembers(r, tasks) {
			if continuable(r.Tasks.Get(index)) {
				runAgain(r, index)
			}
		}
		return nil
	}
	for span := range r.Tasks.Spans() {
		if retriable(span.Task) {
			span.Task = afresh(span.Task)
			r.rows.setSpan(span)
		}
	}
	r.queue.reorder()
	return nil
}

func (rs *Runs) delete(r *run) error {
	if !r.Reported {
		return usage("run %d has not ended; cancel it first", r.ID)
	}
	for _, member := range append(r.steps(), r) {
		rs.forget(member)
	}
	return nil
}

func (rs *Runs) forget(r *run) {
	delete(rs.byID, r.ID)
	delete(rs.unreported, r.ID)
	rs.ids = slices.DeleteFunc(rs.ids, func(id api.RunID) bool { return id == r.ID })
	rs.s.out.deleted = append(rs.s.out.deleted, r.ID)
}
