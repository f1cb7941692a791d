package master

import (
	"errors"
	"slices"

	"drover/engine/internal/files/collect"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/master/watch"
	"drover/engine/runfile"
)

// sift finds, among a job's tasks from the given one on, those that must not run.
func sift(s *collect.Sieve, job *runfile.Job, output string, from int) scheduler.Sifted {
	done, refused := s.Sift(job, output, from)
	return scheduler.Sifted{Done: done, Refused: refused}
}

func (r runWork) listInputs() {
	listed := scheduler.Listed{Base: r.run.Order, Order: new(*r.run.Order)}
	order := listed.Order
	order.Job, listed.Err = order.Job.Resolve()
	if listed.Err == nil {
		order.Weights, listed.Err = order.Job.Weights()
		listed.Sifted = sift(new(collect.Sieve), order.Job, r.run.Output, 0)
	}
	if listed.Err == nil {
		listed.Steps, listed.Err = ordersOfSteps(order, r.run.Output, nil)
	}
	r.answer(listed)
}

func (r runWork) watchInputs() {
	v := r.run
	own := []string{v.Output, collect.Dir(v.Order.Job, v.Output)}
	config := watch.Config{Order: v.Order, Poller: r.poller, Stop: r.untilLastScan, Exclude: own}
	config.Incomplete = func(note string) { r.answer(scheduler.Incomplete{Note: note}) }
	var sieve collect.Sieve
	err := watch.Glob(r.untilStop, config, func(growth record.Growth) {
		// The user may revise the job at any moment.
		for errors.Is(r.grow(growth, &sieve), scheduler.ErrOvertaken) {
			sieve = collect.Sieve{}
		}
	})
	if r.untilStop.Err() == nil {
		r.answer(scheduler.WatchEnded{Err: err})
	}
}

// grow adds the tasks of new files to the run's order as it is now.
func (r runWork) grow(growth record.Growth, sieve *collect.Sieve) error {
	s, id := r.loop.s, r.run.ID
	var order *record.Order
	steps := map[string]*record.Order{}
	err := r.loop.do(func() error {
		order = s.Read.Order(id)
		for i := 0; order != nil && i < len(order.Job.Steps); i++ {
			name := order.Job.Steps[i].Step.Name
			steps[name] = s.Read.Order(s.Read.StepID(id, name))
		}
		return nil
	})
	if err != nil || order == nil {
		return err
	}
	had, job := order.Count(), order.Job.Grow(growth.Paths)
	growth.Weights = newWeights(order, job)
	grown := scheduler.Grown{Growth: growth, StepWeights: map[string][]float32{}}
	grown.Sifted = sift(sieve, job, r.run.Output, had)
	for name, step := range steps {
		if step != nil && step.Job.Weight != "" && slices.Contains(step.Job.Step.Per, job.Axes[0].Key) {
			grown.StepWeights[name] = newWeights(step, step.Job.Grow(growth.Paths))
		}
	}
	return r.loop.do(func() error {
		if s.Read.Order(id) != order {
			return scheduler.ErrOvertaken
		}
		s.Runs.Tell(id, grown)
		return nil
	})
}

// newWeights returns the weights that an order gains when its job has grown.
func newWeights(order *record.Order, grown *runfile.Job) []float32 {
	weights := grown.WeightsFrom(order.Count())
	if weights == nil {
		return nil
	}
	// Tasks that were stored without a weight have counted as 1.
	return slices.Concat(slices.Repeat([]float32{1}, order.Count()-len(order.Weights)), weights)
}
