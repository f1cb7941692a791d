package master

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/checkpoint"
	"drover/engine/internal/files/filemark"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/master/view"
	"drover/engine/runfile"
)

// outdated finds the tasks of a run, or of a step, whose command or input files are not those that they ran with.
func outdated(v *view.Run, job *runfile.Job, disk filemark.Disk) map[int]string {
	reasons := map[int]string{}
	ran := func(row record.Task) bool { return row.Attempts > 0 && !row.Retired && !row.Aside }
	for index := range v.Tasks.Where(ran) {
		if index >= v.TaskCount() {
			break
		}
		row := v.Tasks.Get(index)
		was, reason := v.Order.JobAt(int(row.Revision)), ""
		if was != job {
			reason = job.Difference(was, index)
		}
		if reason == "" {
			reason = changedFile(v, was, index, disk)
		}
		if reason == "" && row.Measures != nil && row.Measures.Mixed != "" {
			reason = "it went on from a checkpoint after " + row.Measures.Mixed
		}
		if reason != "" {
			reasons[index] = reason
		}
	}
	return reasons
}

func changedFile(v *view.Run, job *runfile.Job, index int, disk filemark.Disk) string {
	row, task := v.Tasks.Get(index), v.Task(index)
	var marks []filemark.Mark
	over := task.Started.Add(task.Elapsed.Duration() + time.Millisecond)
	if row.Status == record.Active {
		over = cmp.Or(task.Started, time.Now())
	} else if row.Measures != nil {
		marks = row.Measures.Files
	}
	values := job.Values(index)
	file, changed := disk.Changed(job.Files(values), marks, over)
	switch {
	case !changed:
		return ""
	case slices.Contains(values, file.Path):
		return "its input file changed"
	}
	return file.Path + " changed"
}

// planRedo adds to a change what a redo runs again.
func planRedo(change *scheduler.Change, v *view.Run) {
	disk := filemark.Disk{}
	plan := func(c *scheduler.Change, step *view.Run) {
		c.RetryAll, c.Outdated = true, outdated(step, cmp.Or(c.Order, c.Base).Job, disk)
		for _, index := range goneTasks(step, !outdir.Marked(step.Output, step.Order.Marker)) {
			c.Outdated[index] = cmp.Or(c.Outdated[index], "its files are gone")
		}
	}
	plan(change, v)
	for i, step := range change.Steps {
		if step.Base != nil {
			plan(&change.Steps[i], v.Step(step.Base.Job.Step.Name))
		}
	}
}

// mayRunTasks reports whether a redo has found anything that is worth a rehearsal.
func mayRunTasks(change scheduler.Change, v *view.Run) bool {
	found := func(c scheduler.Change) bool { return len(c.Outdated) > 0 }
	return change.Order != nil || v.Outcome != api.Succeeded || finalChanged(v) ||
		found(change) || slices.ContainsFunc(change.Steps, found)
}

// finalChanged reports whether a file that the final step names has changed since the run ended.
func finalChanged(v *view.Run) bool {
	return slices.ContainsFunc(v.Order.Job.FinalFiles(), func(file runfile.File) bool {
		info, err := os.Stat(file.Path)
		return err == nil && info.Mode().IsRegular() && v.Outcome != "" && info.ModTime().After(v.Ended)
	})
}

// makeRoom prepares the run's folder for a change. All that it does is harmless if the change is then not made.
func makeRoom(change scheduler.Change, v *view.Run) error {
	order := cmp.Or(change.Order, change.Base)
	for _, step := range change.Steps {
		// A step of that name may have gone in an earlier redo.
		if step.Base == nil {
			if err := outdir.SetStepAside(v.Output, step.Order.Job.Step.Name); err != nil {
				return err
			}
		}
	}
	if v.Merged != nil && len(change.Outdated) > 0 {
		if err := outdir.CopyAside(v.Output, "merged"); err != nil {
			return err
		}
	}
	return claimSteps(order, v.Output)
}

// setAside carries out an effect of the kind SetAside.
func (r runWork) setAside(index int) error {
	v := r.run
	if task := taskOf(v, index); task.Job.Collect != nil {
		task.Withdraw()
	}
	_ = os.Remove(curvesPath(v.Output, index))
	return errors.Join(checkpoint.Store{Output: v.Output, Index: index}.Forget(),
		outdir.SetAside(outdir.Root(v.Output), outdir.TaskInRoot(v.Output, index)))
}
