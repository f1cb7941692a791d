package master

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"drover/engine/internal/files/collect"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/master/view"
)

// A collector gathers one run's outputs, a task at a time.
type collector struct {
	turn sync.Mutex
	// full is the latest lack of room in the collect folder.
	full atomic.Pointer[collect.FullError]
}

func taskOf(v *view.Run, index int) collect.Task {
	t := collect.Task{
		Job: v.Order.JobAt(int(v.Tasks.Get(index).Revision)), Output: v.Output, Marker: v.Order.Marker,
		Index: index, Count: v.TaskCount(), Replace: v.Tasks.Get(index).Replaces,
	}
	if v.Order.Blocks != nil {
		t.Block = v.Order.Blocks[index]
	}
	return t
}

// collect carries out effects of the kinds Collect, Uncollect and SetAside.
func (r runWork) collect(effects []scheduler.Effect) {
	r.collector.turn.Lock()
	defer r.collector.turn.Unlock()
	for _, e := range effects {
		task := taskOf(r.run, e.Index)
		if e.Kind == scheduler.Uncollect {
			task.Withdraw()
			continue
		}
		if e.Kind == scheduler.SetAside {
			r.answer(scheduler.SetAsideDone{Index: e.Index, Err: r.setAside(e.Index)})
			continue
		}
		result := scheduler.Collected{Index: e.Index, Serial: e.Serial}
		if outdir.Marked(task.Output, task.Marker) {
			result.Err = task.Gather(r.untilStop)
		} else {
			result.Blocked = "the output folder " + task.Output + " is gone"
		}
		if full, is := errors.AsType[*collect.FullError](result.Err); is {
			r.collector.full.Store(full)
			result.Blocked = full.Error()
		} else if result.Err != nil && r.untilStop.Err() != nil {
			result.Blocked = "collecting was interrupted"
		}
		if r.loop.ctx.Err() != nil {
			return
		}
		r.answer(result)
	}
}

// awaitDisk waits before its first look too. Otherwise trouble that only a worker has would make the run spin.
func (r runWork) awaitDisk() {
	pace := r.poller.Pace(2 * time.Second)
	for pace.Record(false); pace.Wait(r.untilStop); pace.Record(false) {
		full := r.collector.full.Load()
		if outdir.Usable(r.run.Output, r.run.Order.Marker) && (full == nil || outdir.HasRoom(full.Dir, full.Need)) {
			r.answer(scheduler.DiskMended{})
			return
		}
	}
}

// goneTasks lists the tasks that succeeded and whose files are no longer there.
// With all, the output folder itself is gone.
func goneTasks(v *view.Run, all bool) (gone []int) {
	// A finished merge may have deleted them, as it was told to.
	if v.Merged != nil && !all {
		return nil
	}
	for index := range v.TaskCount() {
		row := v.Tasks.Get(index)
		// Some files of a task that ran on a worker's own disk never come to this host.
		if row.Status != record.Succeeded || row.Skipped() || row.Apart && !all {
			continue
		}
		if !filesExist(taskOf(v, index), row) {
			gone = append(gone, index)
		}
	}
	return gone
}

func filesExist(task collect.Task, row record.Task) bool {
	declared, err := task.Outputs()
	// The merge and the final step read the task's folder, not the collected files.
	needsFolder := task.Job.Final != nil || task.Job.Step != nil || len(task.Job.Merges) > 0
	if err != nil || !needsFolder && !row.Uncollected && task.Gathered() {
		return true
	}
	for i := range declared.Paths {
		if len(declared.Find(i)) == 0 {
			return false
		}
	}
	_, err = os.Stat(declared.Folder)
	return err == nil || len(declared.Paths) > 0 && !needsFolder
}

// gatherAgain mends the collect folder for a final step that is still to read it.
// It lists the tasks for which that fails.
func gatherAgain(ctx context.Context, v *view.Run) (failed []int) {
	if v.Order.Job.Collect == nil || v.Order.Job.Final == nil {
		return nil
	}
	for index := range v.TaskCount() {
		row, task := v.Tasks.Get(index), taskOf(v, index)
		collected := row.Status == record.Succeeded && !row.Skipped() && !row.Uncollected
		if collected && !task.Gathered() && filesExist(task, row) && task.Gather(ctx) != nil && ctx.Err() == nil {
			failed = append(failed, index)
		}
	}
	return failed
}
