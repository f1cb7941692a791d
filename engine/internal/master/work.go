package master

import (
	"context"
	"sync"

	"drover/engine/api"
	"drover/engine/internal/contain"
	"drover/engine/internal/foreground"
	"drover/engine/internal/master/scheduler"
	"drover/engine/internal/master/view"
	"drover/engine/internal/poll"
)

// work starts the goroutines that carry out the scheduler's effects. It belongs to the loop.
type work struct {
	*Master
	scopes map[api.RunID]*scope
	polled poll.Counters
	// writing holds the locks of [work.lockFolder].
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
		case e.Kind == scheduler.Announce && (v == nil || v.Order != nil):
			w.loop.background(func() { w.runNotifyCommand(v, string(e.Alert.Kind), e.Alert.Text) })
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
		case e.Kind == scheduler.Collect || e.Kind == scheduler.Uncollect || e.Kind == scheduler.SetAside:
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
	case scheduler.AwaitCaller:
		r.start(workWaiting, func() {
			if foreground.AwaitCaller(r.untilStop, r.run.Order.Caller.Socket) == nil {
				r.answer(scheduler.CallerGone{})
			}
		})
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
		r := runWork{Master: w.Master, run: new(*v)}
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
