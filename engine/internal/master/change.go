package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/collect"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/master/view"
	"drover/engine/internal/protocol/rpc"
	"drover/engine/runfile"
)

// changes answers the requests that change a run's job or stop its tasks. A change flows like a submission: it is
// checked off the loop, and is given to the scheduler in one event.
type changes struct{ *Master }

func (c changes) preview(_ context.Context, q api.Change) (api.Impact, error) {
	return c.carryOut(q, func(change scheduler.Change, v *view.Run) (api.Impact, error) {
		return ask(c.loop, func() (api.Impact, error) { return c.loop.s.Read.Impact(change, v.Run) })
	})
}

func (c changes) make(ctx context.Context, q rpc.ChangeRequest) (api.Impact, error) {
	s := c.loop.s
	im, err := c.carryOut(q.Change, func(change scheduler.Change, v *view.Run) (im api.Impact, err error) {
		var gone scheduler.FilesGone
		if q.Retry != nil || len(q.Add) > 0 {
			gone, err = controls(c).revisit(ctx, v)
			if err != nil {
				return im, err
			}
		}
		err = c.loop.durably(ctx, func() (err error) {
			s.Runs.Unarchive(v.Run)
			im, err = s.Runs.Change(change, q.Visible)
			if err == nil {
				s.Runs.Tell(q.Run, gone)
			}
			return err
		})
		return im, err
	})
	if err != nil {
		return im, err
	}
	// The change stands even if the folder does not answer.
	patience, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	_ = c.loop.until(patience, func() (bool, error) { return s.Read.Written(q.Run), nil })
	im.Run, err = monitor(c).summary(ctx, q.Run)
	return im, err
}

// carryOut works a change out and acts on it, again if the run's order has changed in between.
func (c changes) carryOut(q api.Change, act func(scheduler.Change, *view.Run) (api.Impact, error)) (api.Impact, error) {
	const tries = 20
	for try := 1; ; try++ {
		v, err := monitor(c).view(q.Run)
		if err != nil {
			return api.Impact{}, err
		}
		change, err := c.workOut(q, v)
		if err != nil {
			return api.Impact{}, err
		}
		job := cmp.Or(change.Order, change.Base).Job
		command := nextCommand(v, change, job)
		im, err := act(change, v)
		if errors.Is(err, scheduler.ErrOvertaken) && try < tries {
			continue
		}
		im.Run, im.Command, im.Summary = v.Summary, command, view.Summarize(im, change.Base.Job, job)
		return im, err
	}
}

func (c changes) workOut(q api.Change, v *view.Run) (change scheduler.Change, err error) {
	change = scheduler.Change{Run: q.Run, Base: v.Order}
	if q.Stop != nil {
		change.Stop, err = v.Select(*q.Stop)
	}
	if q.Retry != nil && err == nil {
		change.Retry, err = v.Select(*q.Retry)
		change.RetryAll = len(change.Retry) == 0
	}
	if err != nil {
		return change, usage(err)
	}
	if len(q.Add)+len(q.Set) > 0 {
		change.Order, err = c.revise(q, v)
	}
	if change.Order != nil && change.Order.Count() > v.TaskCount() {
		change.Sifted = sift(new(collect.Sieve), change.Order.Job, v.Output, v.TaskCount())
	}
	return change, err
}

// revise returns the run's order with the change made, or nil if that changes nothing.
func (c changes) revise(q api.Change, v *view.Run) (*record.Order, error) {
	was := v.Order.Job
	src := runfile.Source{Dir: cmp.Or(q.Dir, was.Dir), Set: q.Set, Env: v.Order.Env, Remote: c.hasOtherHosts()}
	job, err := was.Revise(src, q.Add, c.library.panels)
	if err != nil || job == was {
		return nil, err
	}
	if len(v.Order.Revisions) == record.MaxRevisions {
		return nil, usage(fmt.Errorf("run %d has been changed %d times, which is the limit: start a new run",
			v.ID, record.MaxRevisions))
	}
	if job.Profile != was.Profile || job.Resources != was.Resources {
		if err := c.checkNeeds(job, v.Order); err != nil {
			return nil, err
		}
	}
	var typed []string
	for _, assignment := range q.Set {
		typed = append(typed, "set "+assignment)
	}
	for _, addition := range q.Add {
		typed = append(typed, "add "+addition)
	}
	order := v.Order.Revised(job, typed, time.Now())
	switch {
	case job.Split != nil:
	case job.Watch != nil:
		order.Weights = job.WeightsFrom(0)
	case job.Count() != was.Count() || job.Weight != was.Weight || !slices.Equal(job.WeightList, was.WeightList):
		order.Weights, err = job.Weights()
	}
	return order, err
}

// checkNeeds refuses resources that the run's profile or workers could never give.
func (c changes) checkNeeds(job *runfile.Job, order *record.Order) error {
	if err := checkProfile(c.library, job); err != nil {
		return &runfile.Error{Key: "profile", Message: err.Error()}
	}
	revised := *order
	revised.Job = job
	reason, err := read(c.loop, func() string { return c.loop.s.Read.Impossible(&revised) })
	if reason != "" {
		return &runfile.Error{Key: "resources", Message: "a task " + reason}
	}
	return err
}

// nextCommand returns the command of a task that the change adds, retries or revises, or "".
func nextCommand(v *view.Run, change scheduler.Change, job *runfile.Job) string {
	if job.Split == nil && job.Count() > v.TaskCount() {
		return job.DisplayIn(v.TaskCount(), v.Output)
	}
	if job.StartsLike(change.Base.Job) {
		return ""
	}
	next := func(row record.Task) bool {
		retried := change.RetryAll && (row.Status == record.Failed || row.Status == record.Cancelled)
		return retried || row.Status == record.Waiting
	}
	if len(change.Retry) > 0 {
		return job.DisplayIn(change.Retry[0], v.Output)
	}
	for index := range v.Tasks.Where(next) {
		return job.DisplayIn(v.Layout().Task(index), v.Output)
	}
	return ""
}
