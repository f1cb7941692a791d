package scheduler

import (
	"slices"

	"drover/engine/api"
	"drover/engine/internal/contain"
	"drover/engine/internal/master/placement"
)

// A placer asks placement where the waiting tasks should go, and starts them there.
type placer struct {
	s *Scheduler
	// turn counts the tasks that have been placed.
	turn uint64
	// thinned holds the slots whose lease may need topping up.
	thinned []*slot
}

// standing is how a run has fared in placement.
type standing struct {
	// turn is that of its latest task, and passed counts the tasks of other runs that have overtaken it since.
	turn   uint64
	passed int
	// crowded and held say why its tasks were last left waiting; see [placement.Plan].
	crowded, held bool
	// line caches [lineOf].
	line string
}

// lookahead is how far down a run's queue placement looks, beyond the tasks that could start at once.
const lookahead = 64

func mayStart(r *run) bool { return r.stage() == going && knowsInputs(r) }

// wantsRoom reports whether a run has tasks to place. The tasks of gang = true start only all together.
func wantsRoom(r *run) bool {
	switch all := r.Tasks.Len(); {
	case !mayStart(r) || unsplit(r):
		return mayStart(r)
	case maxRunningReached(r) > 0:
		return false
	case r.job().Gang:
		return all > 0 && r.Tasks.Count(waiting) == all && len(r.queue.peek(all)) == all
	}
	return len(r.queue.peek(1)) > 0
}

// schedule starts what can start.
func (p *placer) schedule() {
	var opened []*slot
	for p.s.stale.placement {
		p.s.backlog.sort()
		p.s.stale.placement = false
		opened = append(opened, p.placeOnce()...)
	}
	for _, s := range opened {
		s.run.guardLive(s.lease)
	}
	p.topUp()
}

func (p *placer) placeOnce() (opened []*slot) {
	var runs []*run
	p.s.Runs.each(func(r *run) {
		if r.Started.IsZero() && wantsRoom(r) {
			admit(r)
		}
		r.queue.advance(lookahead)
		r.standing.crowded, r.standing.held = false, false
		if wantsRoom(r) && !unsplit(r) {
			runs = append(runs, r)
		}
	})
	p.s.Timeouts.watchMemory(runs)
	if len(runs) == 0 {
		return nil
	}
	queues, plan := p.plan(runs)
	for _, a := range plan.Assignments {
		r := p.s.Runs.byID[a.Run]
		r.guardLive(func() { opened = append(opened, p.assign(r, a)) })
	}
	for i, q := range queues {
		st := &runs[i].standing
		st.crowded, st.held = slices.Contains(plan.Crowded, q.Run), slices.Contains(plan.Held, q.Run)
		if st.turn != q.Turn {
			st.passed = 0
			// If all the tasks that placement saw have been placed, more may fit.
			p.s.stale.placement = p.s.stale.placement || len(q.Tasks) == 0 && !runs[i].job().Gang
		} else if st.crowded {
			st.passed += len(plan.Assignments)
		}
	}
	return opened
}

// plan returns nothing after a panic. It then fails the runs that cause a panic by themselves.
// If they cause it only together, it fails the newest, since that is what has changed.
func (p *placer) plan(runs []*run) (queues []*placement.Queue, plan placement.Plan) {
	defer contain.Recover(func(cause contain.Panic) {
		queues, plan = nil, placement.Plan{}
		p.s.stale.placement = true
		for _, r := range runs {
			r.guardLive(func() { placement.Place(queuesOf([]*run{r}, (*worker).serves)) })
		}
		if !slices.ContainsFunc(runs, func(r *run) bool { return r.Outcome != "" }) {
			quarantine(runs[len(runs)-1], WorkScheduling, cause)
		}
	})
	queues = queuesOf(runs, (*worker).serves)
	return queues, placement.Place(queues)
}

func (p *placer) assign(r *run, a placement.Assignment) *slot {
	if r.Started.IsZero() {
		r.Started, r.Predicted = p.s.clock.wall, forecastOf(r).predict()
		if whole := r.whole(); whole.Started.IsZero() {
			whole.Started = r.Started
			whole.record()
		}
		// The next run in its line may fit too.
		p.s.stale.placement = p.s.stale.placement || len(p.s.backlog.lines[r.standing.line]) > 0
	}
	// The members of a task with gang = N are assigned by rank.
	members := withMembers(r, []int{a.Task.Index})
	next := slices.IndexFunc(members, func(index int) bool { return r.Tasks.Get(index).Status == waiting })
	s := book(r, a.Seat)
	s.start(members[next])
	p.turn++
	r.standing.turn = p.turn
	return s
}

// admit fails a run that none of the known workers could ever serve, unless more workers may come.
func admit(r *run) {
	if localWorkerDue(r) {
		return
	}
	// Only its launcher knows what a profile can start.
	unsure := func(w *worker) bool { return w.mayServe(r) && w.unsure && !w.Gone }
	sure := r.Profile == "" && !slices.ContainsFunc(r.s.Fleet.workers, unsure)
	if reason := queueOf(r, (*worker).mayServe).Impossible(); sure && reason != "" {
		r.abandon(api.Failed, reason)
	} else {
		r.tell(admitting{sure})
	}
}

// localWorkerDue reports whether the local worker would serve a run, and has not joined.
func localWorkerDue(r *run) bool {
	joined := func(w *worker) bool { return w.Hello.Local && w.connected() }
	return r.s.host.LocalWorker && r.Profile == "" && !r.elsewhere && !slices.ContainsFunc(r.s.Fleet.workers, joined)
}
