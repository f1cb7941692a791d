package master

import (
	"path/filepath"
	"slices"

	"drover/engine/internal/files/outdir"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/master/view"
	"drover/engine/runfile"
)

// ordersOfSteps returns an order for each step of a job whose inputs are listed. v, unless it is nil, is the run as it
// is now: the orders of the steps that it has are then revised like the run's own.
func ordersOfSteps(order *record.Order, output string, v *view.Run) (orders []*record.Order, err error) {
	whole := order.Job
	for i := 0; i < len(whole.Steps) && !whole.Pending(); i++ {
		job := whole.StepJob(i)
		step := &record.Order{
			Job: job, Env: order.Env, Limits: order.Limits, Marker: order.Marker, Elsewhere: order.Elsewhere,
			Folder: outdir.Step(output, job.Step.Name),
		}
		var was *runfile.Job
		if v != nil && v.Step(job.Step.Name) != nil {
			old, latest := v.Step(job.Step.Name).Order, order.Revisions[len(order.Revisions)-1]
			step, was = old.Revised(job, nil, latest.Time), old.Job
		}
		if err := weigh(step, was, whole.Watch != nil); err != nil {
			return nil, err
		}
		orders = append(orders, step)
	}
	return orders, nil
}

// weigh sets an order's weights, unless they are as for the job that it had. was may be nil.
func weigh(order *record.Order, was *runfile.Job, watched bool) (err error) {
	switch job := order.Job; {
	case job.Split != nil:
	case watched:
		order.Weights = job.WeightsFrom(0)
	case was == nil, job.Count() != was.Count(), job.Weight != was.Weight, !slices.Equal(job.WeightList, was.WeightList):
		order.Weights, err = job.Weights()
	}
	return err
}

// claimSteps makes the folders of a run's steps.
func claimSteps(order *record.Order, output string) error {
	for _, step := range order.Job.Steps {
		if err := outdir.ClaimStep(output, step.Step.Name, order.Marker); err != nil {
			return err
		}
		order.Limits.Restrict(filepath.Join(output, "steps"), filepath.Join(output, "steps", step.Step.Name))
	}
	return nil
}

// inputFolders lists the folders of earlier steps that an attempt is given.
func inputFolders(held scheduler.Holder) (folders []string) {
	for i, tasks := range held.Inputs {
		if i < len(held.Job.Step.Inputs) {
			earlier := outdir.Step(outdir.Root(held.Output), held.Job.Step.Inputs[i].Step)
			for _, index := range tasks {
				folders = append(folders, outdir.Task(earlier, index))
			}
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
