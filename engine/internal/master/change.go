package master

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/files/outdir"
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
		return ask(c.loop, func() (api.Impact, error) { return c.loop.s.Read.Impact(change, v.Stored()...) })
	})
}

func (c changes) make(ctx context.Context, q rpc.ChangeRequest) (api.Impact, error) {
	s := c.loop.s
	im, err := c.carryOut(q.Change, func(change scheduler.Change, v *view.Run) (im api.Impact, err error) {
		var gone filesGone
		if q.Retry != nil || len(q.Add) > 0 || change.Reopen {
			gone, err = controls(c).revisit(ctx, v)
			if err := cmp.Or(err, makeRoom(change, v)); err != nil {
				return im, err
			}
		}
		err = c.loop.durably(ctx, func() (err error) {
			s.Runs.Unarchive(v.Stored()...)
			im, err = s.Runs.Change(change, q.Visible)
			if err == nil {
				gone.tell(s)
			}
			return err
		})
		if err == nil && change.Order != nil {
			for _, step := range v.StepViews {
				if !slices.ContainsFunc(change.Steps, func(kept scheduler.Change) bool { return kept.Run == step.ID }) {
					err = errors.Join(err, outdir.SetStepAside(v.Output, step.StepName()))
				}
			}
		}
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
		effects, err := rehearse(q, &change, v)
		if err != nil {
			return api.Impact{}, err
		}
		im, err := act(change, v)
		if errors.Is(err, scheduler.ErrOvertaken) && try < tries {
			continue
		}
		im.Rejected, im.Accepted, im.Retired = effects.Rejected, effects.Accepted, effects.Retired
		if q.Redo != nil {
			im = effects
		}
		im.Run, im.Summary = v.Summary, view.Summarize(im, change.Base.Job, job)
		switch {
		case q.Redo == nil:
			im.Command, im.Summary = nextCommand(v, change), im.Summary+v.DoubtMetric(job)
		case !change.Reopen:
			im.Summary = "All results are up to date."
		case im.Redone+im.Rejected+im.Accepted+im.Retired == 0:
			im.Summary = "No task has to run again."
		}
		return im, err
	}
}

// rehearse finds out what follows from a redo or a changed cut-off, and whether the run must be reopened for it.
func rehearse(q api.Change, change *scheduler.Change, v *view.Run) (im api.Impact, err error) {
	was, job := change.Base.Job, cmp.Or(change.Order, change.Base).Job
	sameKeep := func(a, b *runfile.Job) bool { return a.Keep == b.Keep && reflect.DeepEqual(a.Step, b.Step) }
	judges := !sameKeep(was, job) || !slices.EqualFunc(was.Steps, job.Steps, sameKeep) || was.HasRetired()
	if q.Redo == nil && !judges || q.Redo != nil && !mayRunTasks(*change, v) {
		return im, nil
	}
	after, err := scheduler.Rehearse(*change, time.Now(), v.Stored()...)
	if err != nil {
		return im, err
	}
	view.Compare(&im, v, after, q.Redo != nil)
	moved := after.Summary.Counts != v.Summary.Counts && v.Outcome != ""
	change.Reopen = moved || im.Rejected+im.Accepted+im.Retired > 0 ||
		q.Redo != nil && (im.Redone > 0 || v.Outcome != api.Succeeded || !job.FinishesLike(was) || finalChanged(v))
	return im, nil
}
