package master

import (
	"context"
	"time"

	"drover/engine/api"
	"drover/engine/internal/collect"
	"drover/engine/internal/core"
	"drover/engine/internal/outdir"
)

// scopes holds, for each live run, the scope of what is being done for it.
type scopes map[api.RunID]*scope

type scope struct {
	ctx               context.Context
	cancel, stopWatch context.CancelFunc
}

func (m *Master) scope(id api.RunID) *scope {
	if m.scopes[id] == nil {
		e := &scope{stopWatch: func() {}}
		e.ctx, e.cancel = context.WithCancel(m.ctx)
		m.scopes[id] = e
	}
	return m.scopes[id]
}

// perform starts the work that the core has asked for. It is called on the loop.
func (m *Master) perform(effects []core.Effect) {
	views := map[api.RunID]*core.View{}
	collecting := map[*core.View][]int{}
	for _, e := range effects {
		if e.Run == 0 {
			m.performForWorker(e)
			continue
		}
		if views[e.Run] == nil {
			views[e.Run], _ = m.core.View(e.Run)
		}
		if v := views[e.Run]; v != nil && e.Kind == core.Collect {
			collecting[v] = append(collecting[v], e.Index)
		} else if v != nil && v.Order != nil {
			m.performForRun(e, v)
		}
	}
	for v, tasks := range collecting {
		m.background(func() { m.collect(v, tasks) })
	}
}

func (m *Master) performForWorker(e core.Effect) {
	w := e.Worker
	switch e.Kind {
	case core.WorkerJoined:
		m.log.Info("worker joined", "name", w.Hello.Name, "host", w.Hello.Host)
		if w.Hello.Local {
			m.localWorkerJoined(w)
		}
		m.launchJoined(w)
	case core.WorkerParted:
		m.log.Info("worker gone", "name", w.Hello.Name, "host", w.Hello.Host)
		m.launchParted(w)
	case core.WorkerLost:
		m.log.Warn("worker lost", "name", w.Hello.Name, "host", w.Hello.Host)
		// If it is there after all, it must say Hello again.
		if l := m.links.get(w.ID); l != nil && l.session == e.Session {
			m.background(func() { _ = l.conn.Close() })
		}
		if w.Hello.Local {
			localWorkerLost(w)
		}
	}
}

func (m *Master) performForRun(e core.Effect, v *core.View) {
	scope := m.scope(v.ID)
	switch e.Kind {
	case core.ListInputs:
		m.background(func() { m.listInputs(v) })
	case core.WatchInputs:
		ctx, cancel := context.WithCancel(scope.ctx)
		scope.stopWatch = cancel
		m.background(func() { m.watchInputs(ctx, v) })
	case core.StopWatch:
		scope.stopWatch()
	case core.RunFinal:
		m.background(func() { m.runFinal(scope.ctx, v) })
	case core.AwaitDisk:
		m.background(func() { m.awaitDisk(scope.ctx, v) })
	case core.Alert:
		m.background(func() { m.announce(v, "failure") })
	case core.WriteReport:
		scope.cancel()
		delete(m.scopes, v.ID)
		if v.Outcome != "" {
			m.log.Info("run ended", "run", v.ID, "state", v.Outcome)
			m.background(func() { m.report(v) })
		}
	}
}

func (m *Master) collect(v *core.View, tasks []int) {
	for _, index := range tasks {
		if m.ctx.Err() != nil {
			return
		}
		err := collect.Task(v.Order.Job, v.Output, index)
		m.post(func() { m.core.Collected(v.ID, index, err) })
	}
}

// awaitDisk pauses before its first look too, so that trouble which only a
// worker has does not make the run spin.
func (m *Master) awaitDisk(ctx context.Context, v *core.View) {
	pace := m.poller.Pace(2 * time.Second)
	for pace.Record(false); pace.Wait(ctx); pace.Record(false) {
		if outdir.Usable(v.Output, v.Order.Marker) {
			m.post(func() { m.core.DiskMended(v.ID) })
			return
		}
	}
}

// countPolls passes on the master's own polls.
func (m *Master) countPolls() {
	polls := m.poller.Counters()
	m.core.Polled(polls.Minus(m.polled))
	m.polled = polls
}
