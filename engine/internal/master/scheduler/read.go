package scheduler

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"drover/engine/api"
	"drover/engine/internal/master/view"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

// A Reader answers questions. It copies the facts out, and package view makes of them what clients read.
// Reading changes nothing, except that a panic in describing a run fails that run.
type Reader struct{ s *Scheduler }

// recentRuns is how many ended runs the overview holds.
const recentRuns = 30

// Version changes whenever the overview does.
func (rd Reader) Version() uint64 { return rd.s.out.version }

// Notices lists the recent notices, the oldest first.
func (rd Reader) Notices() []api.Notice { return slices.Clone(rd.s.out.recent) }

// Overview describes all that is going on.
func (rd Reader) Overview() api.Overview {
	s := rd.s
	o := api.Overview{
		Version: s.out.version, Edits: s.out.edits, Notices: rd.Notices(), Alerts: slices.Clone(s.out.alerts),
		Workers: rd.Workers(nil), Launches: s.Fleet.launches,
	}
	recent := s.Runs.ids[max(len(s.Runs.ids)-recentRuns, 0):]
	for _, id := range slices.Backward(recent) {
		o.Runs = append(o.Runs, summaryOf(s.Runs.byID[id]))
	}
	for _, r := range slices.Backward(s.backlog.withLive()) {
		if r.ID < recent[0] {
			o.Runs = append(o.Runs, summaryOf(r))
		}
	}
	for _, w := range s.Fleet.workers {
		o.Attempts = append(o.Attempts, view.Attempts(copyAttempts(w.slots))...)
	}
	return o
}

// History lists runs, the newest first.
func (rd Reader) History(q api.HistoryQuery) []api.Run {
	runs, text := []api.Run{}, strings.ToLower(q.Text)
	for _, id := range slices.Backward(rd.s.Runs.ids) {
		r := summaryOf(rd.s.Runs.byID[id])
		words := strings.Join([]string{strconv.Itoa(int(id)), r.Name, r.Panel, string(r.State), r.Output}, "\n")
		if strings.Contains(strings.ToLower(words), text) {
			runs = append(runs, r)
		}
		if q.Limit > 0 && len(runs) == q.Limit {
			break
		}
	}
	return runs
}

// Summary describes one run, without its tasks.
func (rd Reader) Summary(id api.RunID) (api.Run, error) {
	r, err := rd.s.Runs.find(id)
	if err != nil {
		return api.Run{}, err
	}
	return summaryOf(r), nil
}

// Ended reports whether users see a run as ended.
func (rd Reader) Ended(id api.RunID) (bool, error) {
	r, err := rd.s.Runs.find(id)
	return err == nil && r.Reported, err
}

// Run returns a copy of a run with its tasks.
func (rd Reader) Run(id api.RunID) (v *view.Run, err error) {
	r, err := rd.s.Runs.find(id)
	if err != nil {
		return nil, err
	}
	summary := summaryOf(r)
	r.guardLive(func() {
		var wait *view.Wait
		if r.Tasks.Count(waiting) > 0 {
			wait = new(waitOf(r))
		}
		v = view.NewRun(r.Copy(), summary, rd.s.clock.wall, copyAttempts(r.slots), wait)
	})
	if r.Outcome != "" {
		v = view.NewRun(r.Copy(), summaryOf(r), rd.s.clock.wall, nil, nil)
	}
	for _, step := range r.steps() {
		stepView, _ := rd.Run(step.ID) // it has just been found
		stepView.Whole, v.StepViews = v, append(v.StepViews, stepView)
	}
	return v, nil
}

func summaryOf(r *run) (s api.Run) {
	if r.Outcome == "" {
		r.guard(WorkDescribing, func() {
			s = view.Summary(r.RunRow, r.Order, view.Activity{
				Counts: r.rows.counts(), Progress: r.estimate.bar(), TimeLeft: r.estimate.timeLeft(),
				Placed: len(r.slots) > 0, TasksOver: r.tasksOver, AllHeld: r.Tasks.Held() > 0 && r.Tasks.Held() == r.Tasks.Open(),
			})
			if halfEmpty(r) {
				s.Fill = view.Fill(r.Order)
			}
			if s.State == api.Waiting {
				s.Reason = waitOf(r).Reason()
			}
		})
	}
	if r.Outcome != "" {
		s = view.Summary(r.RunRow, r.Order, view.Activity{})
	}
	if steps := r.steps(); len(steps) > 0 {
		parts := make([]view.StepSummary, len(steps))
		for i, step := range steps {
			parts[i] = view.StepSummary{Name: r.Steps[i].Name, Run: summaryOf(step), Complete: step.link.complete()}
		}
		s = view.WithSteps(s, parts)
	}
	return s
}

func waitOf(r *run) view.Wait {
	tooOld := func(w *worker) bool { return w.available() && w.mayServe(r) && w.tooOldFor(r) }
	w := view.Wait{
		Parked: r.parking.parked(), Listing: r.job().Pending(), Unsplit: unsplit(r),
		AwaitsFiles: r.Watching && r.Tasks.Count(waiting) == 0, LastScan: r.LastScan, Incomplete: r.whole().incomplete,
		OldWorkers: slices.ContainsFunc(r.s.Fleet.workers, tooOld), LocalWorkerDue: localWorkerDue(r),
		Profile: r.Profile, Launches: r.s.Fleet.launches, MemoryRetry: r.limit(timeouts.MemoryRetry),
	}
	w.MaxRunning, w.Barred = maxRunningReached(r), r.link != nil && r.link.blocked() >= r.Tasks.Count(waiting)
	if first := awaited(r.whole()); first != nil {
		w.After = first.title()
	} else if !w.Parked {
		w.Queue = queueOf(r, (*worker).serves)
	}
	return w
}

// copyAttempts copies the attempt at the head of each slot.
func copyAttempts(slots []*slot) (all []view.Attempt) {
	for _, s := range slots {
		a, r := s.queue[0], s.run
		c := view.Attempt{
			Progress: a.gauge.Progress, Order: r.Order, Row: a.row(), Place: s.where(), Task: r.Layout().Task(a.id.Index),
			Slot: s.number, Started: a.started, Elapsed: a.elapsed, Silent: a.silent, Peak: a.peak, Suspended: a.suspended,
			TaskLimit: r.limit(timeouts.Task), StallLimit: r.limit(timeouts.Stall),
			Shelved: a.shelved && !a.paused(), OnHost: a.onHost,
		}
		c.Progress.ID, c.Progress.Metrics = a.id, a.metrics()
		if left, known := a.gauge.timeLeft(a.elapsed); known {
			c.TimeLeft = new(api.SecondsOf(left))
		}
		all = append(all, c)
	}
	return all
}

// Workers describes the workers, lost ones too, for a client with that CUDA_VISIBLE_DEVICES or with none.
func (rd Reader) Workers(visible *string) []api.Worker {
	all := []api.Worker{}
	for _, w := range rd.s.Fleet.workers {
		c := copyWorker(w)
		for _, card := range w.cards {
			g, load, aside := card.GPU.GPU, card.load(), rd.s.Cards.whyAside(card)
			g.Worker, g.Off = w.Hello.Name, slices.Contains(rd.s.settings.GPUsOff, g.UUID)
			g.Problem, g.SetAside = cmp.Or(g.Problem, aside), aside != ""
			g.Others, g.HeldByOthers, g.MemoryPromised = load.Others, load.Held(), load.Promised
			if g.MemoryOurs != nil {
				g.MemoryOurs = &load.Ours
			}
			c.GPUs = append(c.GPUs, g)
		}
		all = append(all, c.Describe(visible))
	}
	return all
}

// Worker returns the first worker that passes a test, without its GPUs.
func (rd Reader) Worker(test func(view.Worker) bool) (_ view.Worker, found bool) {
	for _, w := range rd.s.Fleet.workers {
		if c := copyWorker(w); test(c) {
			return c, true
		}
	}
	return view.Worker{}, false
}

func copyWorker(w *worker) view.Worker {
	return view.Worker{
		Worker: w.Worker, Connected: w.connected(), Leaving: w.leaving, Note: w.note, Running: len(w.slots),
		Heard: w.heardAt, HostCards: w.hostCards, DriverPending: driverTrouble(w) != "" && !w.driverBroken,
		Limits: slices.Clone(w.host.Limits), Leaves: w.leavesAt(),
	}
}

// Timeouts describes the timeouts of the settings, a panel or a run.
func (rd Reader) Timeouts(scope api.Scope) ([]api.Timeout, error) {
	s := rd.s
	if scope.Run != 0 {
		r, err := s.Runs.find(scope.Run)
		if err != nil {
			return nil, err
		}
		return view.Timeouts(s.Timeouts.stack(r.Panel, r), nil, s.panels.get(r.Panel)), nil
	}
	runs := map[api.RunID]timeouts.Stack{}
	for _, r := range s.backlog.withLive() {
		if scope.Panel == "" || scope.Panel == r.Panel {
			runs[r.ID] = s.Timeouts.stack(r.Panel, r)
		}
	}
	return view.Timeouts(s.Timeouts.stack(scope.Panel, nil), runs, s.panels.get(scope.Panel)), nil
}

// Peak is the most GPU memory that a task of the panel's latest run has used, if that ran the job's program.
func (rd Reader) Peak(job *runfile.Job) int64 {
	p := rd.s.panels.get(job.Panel)
	if p.PeakOf != "" && p.PeakOf != programOf(job) && len(job.Steps) == 0 {
		return 0
	}
	return p.Peak
}

// A Holder is the attempt whose files count as a task's.
type Holder struct {
	ID     messages.AttemptID
	Worker string
	// Remote is set if that worker is connected and is not the local one. Exited is set once the program is done.
	Remote, Exited bool
	Job            *runfile.Job
	Output         string
	// Number and Folder are as in [messages.Start].
	Number, Folder int
	// Inputs is as in [messages.Start].
	Inputs [][]int
}

// Holder describes a task's attempt. It is zero if none is under way. With gang = N, rank picks the member.
func (rd Reader) Holder(id api.RunID, index, rank int) Holder {
	r := rd.s.Runs.findLive(id)
	if r != nil && rank > 0 && rank < r.job().GangSize {
		index = r.Layout().Row(index, rank)
	}
	if r == nil || !r.Tasks.Has(index) || r.attempt(index) == nil {
		return Holder{}
	}
	a := r.attempt(index)
	w, row, inputs := a.slot.worker, a.row(), a.inputs
	if inputs == nil { // after a restart
		inputs = r.link.inputs(r.Layout().Task(index))
	}
	return Holder{
		ID: a.id, Worker: w.ID, Remote: w.connected() && !w.Hello.Local, Exited: a.exited,
		Job: a.job(), Output: r.Output, Number: int(row.Attempts), Folder: row.Troubles().Folder,
		Inputs: inputs,
	}
}

// StepID returns the id of a run's step, or zero.
func (rd Reader) StepID(id api.RunID, name string) api.RunID {
	if r := rd.s.Runs.byID[id]; r != nil && r.step(name) != nil {
		return r.step(name).ID
	}
	return 0
}

// Peer says how to reach a worker. It is zero unless the worker is connected.
func (rd Reader) Peer(id string) messages.Peer {
	if w := rd.s.Fleet.byID[id]; w != nil && w.connected() {
		return w.peer()
	}
	return messages.Peer{}
}
