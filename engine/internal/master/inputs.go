package master

import (
	"context"
	"slices"

	"drover/engine/internal/collect"
	"drover/engine/internal/core"
	"drover/engine/internal/ledger"
	"drover/engine/internal/watch"
	"drover/engine/runfile"
)

// collected lists the tasks, from first on, that need not run again.
func collected(job *runfile.Job, output string, first int) (done []int) {
	for index := first; job.Collect != nil && job.Collect.SkipExisting && index < job.Count(); index++ {
		if collect.Done(job, output, index) {
			done = append(done, index)
		}
	}
	return done
}

func (m *Master) listInputs(v *core.View) {
	order := *v.Order
	s := core.Submission{Order: &order}
	var err error
	if order.Job, err = order.Job.Resolve(); err == nil {
		order.Weights, err = order.Job.Weights()
		s.Done = collected(order.Job, v.Output, 0)
	}
	m.post(func() { m.core.Listed(v.ID, s, err) })
}

func (m *Master) watchInputs(ctx context.Context, v *core.View) {
	job, weighed := v.Order.Job, len(v.Order.Weights)
	err := watch.Glob(ctx, job, m.poller, func(paths []string) {
		had := job.Count()
		job = job.Grow(paths)
		growth := ledger.Growth{Paths: paths}
		// A file that has gone again has no weight; its task will say so.
		if weights, _ := job.Weights(); weights != nil {
			growth.Weights, weighed = slices.Clone(weights[weighed:]), len(weights)
		}
		done := collected(job, v.Output, had)
		m.post(func() { m.core.Grown(v.ID, growth, done) })
	}, v.Output, collect.Dir(job, v.Output))
	if ctx.Err() == nil {
		m.post(func() { m.core.WatchEnded(v.ID, err) })
	}
}
