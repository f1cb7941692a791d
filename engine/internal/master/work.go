package master

import (
	"context"
	"errors"
	"slices"
	"sync"

	"drover/engine/api"
	"drover/engine/internal/contain"
	"drover/engine/internal/files/collect"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/master/view"
	"drover/engine/internal/master/watch"
	"drover/engine/internal/poll"
	"drover/engine/runfile"
)

// work starts the goroutines that carry out the scheduler's effects. It belongs to the loop.
type work struct {
	*Master
	scopes map[api.RunID]*scope
	polled poll.Counters
	// writing holds a lock for each run's run.toml and report.json.
	writing sync.Map
}

func newWork(m *Master) *work { return &work{Master: m, scopes: map[api.RunID]*scope{}} }

// A scope is shared by all that is being done for one live run.
type scope struct {
	// untilEnd ends with the run, untilStop as soon as the run is stopping, and untilLastScan when the user
	// wants no more files.
	untilEnd, untilStop, untilLastScan context.Context
	end, stop, lastScan                context.CancelFunc
	collector                          collector
}

func (w *work) scope(id api.RunID) *scope {
	if w.scopes[id] == nil {
		s := &scope{}
		s.untilEnd, s.end = context.WithCancel(w.loop.ctx)
		s.untilStop, s.stop = context.WithCancel(s.untilEnd)
		s.untilLastScan, s.lastScan = context.WithCancel(s.untilStop)
		w.scopes[id] = s
	}
	return w.scopes[id]
}

// A runWork is one piece of work for a run, done off the loop on a copy of the run. A report has no scope.
type runWork struct {
	*Master
	*scope
	run *view.Run
}

// answer gives the scheduler the outcome of the work.
func (r runWork) answer(e scheduler.Event) { r.loop.tell(r.run.ID, e) }

// start does the work in a goroutine. A panic there fails the run.
func (r runWork) start(kind string, do func()) {
	l := r.loop
	l.background(func() {
		defer contain.Recover(func(p contain.Panic) { l.post(func() { l.s.Runs.Panicked(r.run.ID, kind, p) }) })
		r.config.begin(kind, r.run.Name)
		do()
	})
}

func (w *work) begin(effects []scheduler.Effect) {
	views := map[api.RunID]*view.Run{}
	collecting := map[*view.Run][]scheduler.Effect{}
	for _, e := range effects {
		if e.Run != 0 && views[e.Run] == nil {
			views[e.Run], _ = w.loop.s.Read.Run(e.Run) // nil if it has been deleted
		}
		switch v := views[e.Run]; {
		case e.Kind == scheduler.SaveTrace:
			w.loop.background(func() { w.loop.traces.save(e.Path, e.Trace) })
		case e.Run == 0:
			w.links.heard(e)
			w.supply.Heard(e)
		case e.Kind == scheduler.WriteReport:
			w.conclude(e.Run, v)
		case v == nil || v.Order == nil:
		case e.Kind == scheduler.WriteRevision:
			r := runWork{Master: w.Master, run: new(*v)}
			r.start(workReporting, r.writeRevision)
		case e.Kind == scheduler.Alert:
			r := runWork{Master: w.Master, run: v}
			r.start(workReporting, func() { r.notify("failure") })
		case e.Kind == scheduler.Collect || e.Kind == scheduler.Uncollect:
			collecting[v] = append(collecting[v], e)
		case v.Outcome == "":
			runWork{w.Master, w.scope(v.ID), v}.perform(e.Kind)
		}
	}
	for v, effects := range collecting {
		r := runWork{w.Master, w.scope(v.ID), v}
		r.start(workCollecting, func() { r.collect(effects) })
	}
}

func (r runWork) perform(kind scheduler.EffectKind) {
	switch kind {
	case scheduler.ListInputs:
		r.start(workListing, r.listInputs)
	case scheduler.WatchInputs:
		if r.run.LastScan {
			r.lastScan()
		}
		r.start(workWatching, r.watchInputs)
	case scheduler.StopWatch:
		r.lastScan()
	case scheduler.Interrupt:
		r.stop()
	case scheduler.RunFinal:
		r.start(workFinal, r.runFinal)
	case scheduler.AwaitDisk:
		r.start(workWaiting, r.awaitDisk)
	}
}

// conclude ends what is being done for a run that has ended, and reports on the run.
func (w *work) conclude(id api.RunID, v *view.Run) {
	if s := w.scopes[id]; s != nil {
		s.end()
		delete(w.scopes, id)
	}
	if v != nil && v.Outcome != "" {
		r := runWork{Master: w.Master, run: v}
		r.start(workReporting, r.report)
	}
}

// countPolls passes on the master's own polls.
func (w *work) countPolls() {
	if polls := w.poller.Counters(); polls != w.polled {
		w.loop.s.Runs.Polled(polls.Minus(w.polled))
		w.polled = polls
	}
}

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
	r.answer(listed)
}

func (r runWork) watchInputs() {
	v := r.run
	own := []string{v.Output, collect.Dir(v.Order.Job, v.Output)}
	config := watch.Config{Order: v.Order, Poller: r.poller, Stop: r.untilLastScan, Exclude: own}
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
	order, err := read(r.loop, func() *record.Order { return s.Read.Order(id) })
	if order == nil {
		return err
	}
	had, job := order.Count(), order.Job.Grow(growth.Paths)
	if weights := job.WeightsFrom(had); weights != nil {
		// Tasks that were stored without a weight have counted as 1.
		growth.Weights = slices.Concat(slices.Repeat([]float32{1}, had-len(order.Weights)), weights)
	}
	grown := scheduler.Grown{Growth: growth, Sifted: sift(sieve, job, r.run.Output, had)}
	return r.loop.do(func() error {
		if s.Read.Order(id) != order {
			return scheduler.ErrOvertaken
		}
		s.Runs.Tell(id, grown)
		return nil
	})
}
