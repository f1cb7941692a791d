package master

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/collect"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/master/view"
	"drover/engine/runfile"
)

// workOut does all of a change's work with files.
func (c changes) workOut(q api.Change, v *view.Run) (change scheduler.Change, err error) {
	if v.Order.Caller != nil && (v.Outcome != "" || len(q.Add) > 0 || q.Redo != nil) {
		return change, usage(fmt.Errorf("run %d is a `drover exec`, which only its caller can run again", v.ID))
	}
	if q.Redo != nil && (len(q.Add) > 0 || q.Stop != nil || q.Retry != nil) {
		return change, usage(errors.New("a redo cannot also add, stop or retry tasks"))
	}
	var stop, retry map[string][]int
	if q.Stop != nil {
		stop, err = v.Select(*q.Stop)
	}
	if q.Retry != nil && err == nil {
		retry, err = v.Select(*q.Retry)
	}
	if err != nil {
		return change, usage(err)
	}
	changeOf := func(step *view.Run) scheduler.Change {
		return scheduler.Change{
			Run: step.ID, Base: step.Order, Stop: stop[step.StepName()], Retry: retry[step.StepName()],
			RetryAll: q.Retry != nil && len(retry) == 0,
		}
	}
	change = changeOf(v)
	for _, step := range v.StepViews {
		change.Steps = append(change.Steps, changeOf(step))
	}
	if len(q.Add)+len(q.Set) > 0 || q.Redo != nil {
		change.Order, err = c.revise(q, v)
	}
	if change.Order != nil && err == nil {
		change.Steps, err = c.reviseSteps(change.Order, v, changeOf)
	}
	if change.Order != nil && change.Order.Count() > v.TaskCount() {
		change.Sifted = sift(new(collect.Sieve), change.Order.Job, v.Output, v.TaskCount())
	}
	if q.Redo != nil && err == nil {
		change.KeepFiles = q.Redo.KeepFiles
		planRedo(&change, v)
	}
	return change, err
}

func (c changes) reviseSteps(order *record.Order, v *view.Run, changeOf func(*view.Run) scheduler.Change) (
	steps []scheduler.Change, err error,
) {
	orders, err := ordersOfSteps(order, v.Output, v)
	for _, order := range orders {
		var step scheduler.Change
		if old := v.Step(order.Job.Step.Name); old != nil {
			step = changeOf(old)
		}
		step.Order = order
		steps, err = append(steps, step), cmp.Or(err, c.checkNeeds(order, step.Base))
	}
	return steps, err
}

// revise returns the run's order with the change made, or nil if that changes nothing.
func (c changes) revise(q api.Change, v *view.Run) (*record.Order, error) {
	was := v.Order.Job
	src := runfile.Source{Dir: cmp.Or(q.Dir, was.Dir), Set: q.Set, Env: v.Order.Env, Remote: c.hasOtherHosts()}
	var job *runfile.Job
	var typed []string
	var err error
	if redo := q.Redo; redo != nil {
		file := redo.Source
		src.File, src.Text, src.Timeouts, src.Set = file.File, file.Text, file.Timeouts, slices.Concat(file.Set, q.Set)
		src.Dir, typed = cmp.Or(file.Dir, src.Dir), []string{strings.TrimSpace("redo " + file.File)}
		job, err = was.Redo(src, v.Watching, c.library.panels)
	} else {
		job, err = was.Revise(src, q.Add, c.library.panels)
	}
	if err != nil || job == was {
		return nil, err
	}
	if len(v.Order.Revisions) == record.MaxRevisions {
		return nil, usage(fmt.Errorf("run %d has been changed %d times, which is the limit: start a new run",
			v.ID, record.MaxRevisions))
	}
	for _, assignment := range src.Set {
		typed = append(typed, "set "+assignment)
	}
	for _, addition := range q.Add {
		typed = append(typed, "add "+addition)
	}
	order := v.Order.Revised(job, typed, time.Now())
	return order, cmp.Or(c.checkNeeds(order, v.Order), weigh(order, was, job.Watch != nil))
}

// checkNeeds refuses new resources that the profile or the workers could never give. base may be nil.
func (c changes) checkNeeds(order, base *record.Order) error {
	job := order.Job
	if len(job.Steps) > 0 || base != nil && job.Profile == base.Job.Profile && job.Resources == base.Job.Resources {
		return nil
	}
	if err := checkProfile(c.library, job); err != nil {
		return &runfile.Error{Key: "profile", Message: err.Error()}
	}
	reason, err := read(c.loop, func() string { return c.loop.s.Read.Impossible(order) })
	if reason != "" {
		return &runfile.Error{Key: "resources", Message: "a task " + reason}
	}
	return err
}

// nextCommand returns the command of a task that the change adds, retries or revises, or "".
func nextCommand(v *view.Run, change scheduler.Change) string {
	for _, step := range change.Steps {
		if step.Base == nil {
			return step.Order.Job.DisplayIn(0, v.Output)
		}
		if command := nextCommand(v.Step(step.Base.Job.Step.Name), step); command != "" {
			return command
		}
	}
	if change.Order == nil || len(change.Steps) > 0 {
		return ""
	}
	job, output := change.Order.Job, outdir.Root(v.Output)
	next := func(row record.Task) bool {
		retried := change.RetryAll && (row.Status == record.Failed || row.Status == record.Cancelled)
		return retried || row.Status == record.Waiting
	}
	switch {
	case change.Order.Count() > v.TaskCount():
		return job.DisplayIn(v.TaskCount(), output)
	case job.StartsLike(change.Base.Job):
		return ""
	case len(change.Retry) > 0:
		return job.DisplayIn(change.Retry[0], output)
	}
	for index := range v.Tasks.Where(next) {
		return job.DisplayIn(v.Layout().Task(index), output)
	}
	return ""
}
