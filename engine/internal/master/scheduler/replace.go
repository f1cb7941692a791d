package scheduler

import (
	"fmt"

	"drover/engine/api"
	"drover/engine/internal/master/record"
)

// replacing is the part that moves a task's folder out of the way before the task runs again or is retired.
// The row says so first, and the move may be repeated, so a crash in between loses nothing.
type replacing struct {
	*run
	// due lists the tasks to look at, and moving holds those whose folders are being moved.
	due    []int
	moving map[int]bool
}

// SetAsideDone answers [SetAside].
type SetAsideDone struct {
	Index int
	Err   error
}

const retiredReason = "its values are no longer in the run file"

func (p *replacing) hear(e Event) {
	switch e := e.(type) {
	case restored:
		p.note(int(e))
	case rowsChanged:
		// The rows are all alike.
		for i := range e.count {
			if !p.note(e.first + i) {
				break
			}
		}
	case flushing:
		due := p.due
		p.due = nil
		for _, task := range due {
			p.look(task)
		}
	case SetAsideDone:
		p.done(e)
	}
}

func (p *replacing) owes() debt { return owesTasks.when(len(p.moving)+len(p.due) > 0) }

// note reports whether the row's task needs a look.
func (p *replacing) note(index int) bool {
	task := p.Layout().Task(index)
	row := p.Tasks.Get(task)
	needed := p.stage() != stopping && (row.Aside && !p.moving[task] || row.Retired && row.Status == waiting)
	if needed {
		p.due = append(p.due, task)
		p.s.stale.placement = true // for another round of the flush
	}
	return needed
}

func (p *replacing) look(task int) {
	if anyMember(p.run, task, func(row record.Task) bool { return row.Status == active }) {
		return
	}
	if row := p.Tasks.Get(task); row.Aside && !p.moving[task] {
		if p.moving == nil {
			p.moving = map[int]bool{}
		}
		p.moving[task] = true
		p.s.out.effect(Effect{Kind: SetAside, Run: p.ID, Index: task})
	}
	if row := p.Tasks.Get(task); row.Retired && row.Status == waiting {
		stopTask(p.run, task, record.StopTuned, retiredReason)
	}
}

func (p *replacing) done(e SetAsideDone) {
	if !p.moving[e.Index] {
		return
	}
	delete(p.moving, e.Index)
	if e.Err != nil {
		// The row stays as it is, so a retry tries the move again.
		p.abandon(api.Failed, fmt.Sprintf("the files of task %s cannot be set aside: %v", p.taskName(e.Index), e.Err))
		return
	}
	row := p.Tasks.Get(e.Index)
	row.Aside, row.Measures = false, nil
	p.rows.set(e.Index, row)
}

// outdate has a task run again because something that it depends on has changed.
func outdate(r *run, task int, reason string) {
	if anyMember(r, task, func(row record.Task) bool { return row.Status == active }) {
		for a := range fellows(r, task) {
			a.stop(record.StopOutdated, reason)
		}
	} else {
		reopenTask(r, task, reason, false)
	}
	row := r.Tasks.Get(task)
	row.Aside = row.Aside || row.Attempts > 0 && !r.whole().KeepFiles
	row.Spared = false
	r.rows.set(task, row)
}

// retire brings the rows in line with [runfile.Job.Retired].
func retire(r *run) {
	for task := range r.TaskCount() {
		retired := r.job().Retired(task)
		if retired == r.Tasks.Get(task).Retired {
			continue
		}
		reason := "its values are in the run file again"
		if retired {
			reason = retiredReason
		}
		outdate(r, task, reason)
		for _, index := range withMembers(r, []int{task}) {
			row := r.Tasks.Get(index)
			row.Retired, row.Aside = retired, index == task && row.Attempts > 0 && (retired || row.Aside)
			r.rows.set(index, row)
		}
	}
}
