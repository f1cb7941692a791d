package scheduler

import (
	"drover/engine/internal/config/cutoff"
	"drover/engine/internal/master/record"
	"drover/engine/runfile"
)

// A cut-off judges a task's result by its metrics. The result stays, so the task can be judged again without running.

func keepOf(job *runfile.Job) *cutoff.Condition {
	keep, _ := cutoff.Parse(job.Keep) // it was checked with the run file, and is nil for none
	return keep
}

// judge returns the status that a task's result deserves, and why.
func judge(r *run, task int) (record.Status, string) {
	if r.keep == nil {
		return succeeded, ""
	}
	rejection, err := r.keep.Judge(func(yield func(string, float64) bool) {
		for _, m := range r.Tasks.Get(task).Metrics() {
			yield(m.Name, m.Value)
		}
	})
	switch {
	case err != nil:
		return failed, err.Error()
	case rejection != "":
		return rejected, rejection
	}
	return succeeded, ""
}

// accept judges a task whose rows have all succeeded.
func accept(r *run, task int) {
	status, reason := judge(r, task)
	if status == succeeded {
		r.tell(taskSucceeded(task))
		return
	}
	for _, index := range withMembers(r, []int{task}) {
		row := r.Tasks.Get(index).Because(reason)
		if status == rejected {
			r.rows.move(index, taskRejected, row)
			continue
		}
		row.Kept = true
		r.rows.move(index, taskFails, row.With(func(t *record.Trouble) { t.Unjudged = true }))
		r.rows.alert()
	}
}

// judged reports whether a row's status comes from the task's own result.
func judged(row record.Task) bool {
	trouble := row.Troubles()
	return row.Status == succeeded && !row.Skipped() || row.Status == rejected && !trouble.Dropped ||
		row.Status == failed && trouble.Unjudged
}

// judgeAgain follows a change of the cut-off.
func judgeAgain(r *run) {
	for task := range r.Tasks.Where(judged) {
		if task >= r.TaskCount() || countMembers(r, r.Layout().Gang(task))[active] > 0 {
			continue
		}
		row := r.Tasks.Get(task)
		if status, reason := judge(r, task); status != row.Status || status != succeeded && reason != row.Troubles().Reason {
			reopenTask(r, task, "", true)
			restoreTask(r, task)
		}
	}
}

// reopenTask has a task wait again, none of whose rows is active. With keep, a result that it has stays good.
func reopenTask(r *run, task int, reason string, keep bool) {
	for _, index := range withMembers(r, []int{task}) {
		was := r.Tasks.Get(index)
		row, old := was, was.Troubles()
		row.Kept, row.Uncollected = keep && (was.Kept || judged(was)) && !r.job().Gang, false
		trouble := record.Trouble{Reason: reason, Folder: old.Folder, Lost: old.Lost, Alone: old.Alone}
		if row.Kept {
			trouble.Warning = old.Warning
		} else {
			row.Shape, row.Empty, row.Version = 0, 0, 0
		}
		row.SetTrouble(trouble)
		r.rows.move(index, taskReopened, row)
		if was.Status == succeeded {
			r.tell(takenBack{index, was})
		}
		if was.Status == succeeded && index == task && row.Kept {
			r.tell(withdrawn(task))
		}
	}
	r.estimate.restartBar()
}

// restoreTask lets a waiting task's kept result count again.
func restoreTask(r *run, task int) {
	for _, index := range withMembers(r, []int{task}) {
		row := r.Tasks.Get(index).Because("")
		row.Kept = false
		r.rows.move(index, taskRestored, row)
	}
	accept(r, task)
}
