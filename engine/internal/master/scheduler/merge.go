package scheduler

import (
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/merge/plan"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

// merging is the part that has the tasks' results merged. It tells a [plan.Planner] what happens,
// and passes on the planner's orders.
type merging struct {
	*run
	// planner is nil once the merged files are written.
	planner *plan.Planner
	// What the planner was last told.
	fanIn              int
	closed, blocked    bool
	present, doneHosts map[string]bool

	// spare holds the time since which a launched worker has stayed only for the results that it holds.
	spare map[string]time.Duration
	// gangMerged is set once the planner has the results of gang = true.
	gangMerged bool
	// outdated is set when a result is taken back that may have been merged.
	outdated      bool
	tidying, done bool
}

// Folded is a merge node's answer to an order.
type Folded struct {
	Node string
	messages.MergeAnswer
}

// MergeTimed adds to the run's stopwatch for merging or for transfers.
type MergeTimed messages.MergeTime

// Tidied says that the files which a finished merge needs no more have been deleted.
type Tidied struct{}

func (m *merging) hear(e Event) {
	switch e := e.(type) {
	case opened:
		m.open()
	case tasksOver:
		m.step(bool(e))
	case takenBack:
		m.outdated = m.outdated || e.was.Shape != 0
	case tasksAdded:
		m.outdated = m.outdated || m.Merged != nil || m.closed && !m.Watching
	case FilesGone:
		m.outdated = m.outdated || e.All && m.stage() != stopping
	case MergeTimed:
		if e.Phase == record.PhaseMerge || e.Phase == record.PhaseTransfer {
			m.Time(e.Phase, e.Took)
		}
	case Tidied:
		m.done = m.done || m.tidying
	default:
		if m.planner != nil {
			m.inform(e)
		}
	}
}

// inform passes on the events that concern the planner.
func (m *merging) inform(e Event) {
	switch e := e.(type) {
	case taskSucceeded:
		m.add(int(e))
	case taskCollected:
		m.add(int(e))
	case gangSucceeded:
		if !m.gangMerged {
			m.gangMerged = true
			for index := range m.Tasks.Len() {
				m.add(index)
			}
		}
	case workerJoined:
		m.present[e.worker.ID] = true
		m.planner.Joined(plan.Worker{ID: e.worker.ID, Host: e.worker.Hello.Host}, e.held)
	case workerGone:
		delete(m.present, string(e))
		delete(m.spare, string(e))
		m.planner.Lost(string(e))
	case Folded:
		m.folded(e)
	case runEnding:
		// Only the master's pieces are kept for a retry.
		m.obey(m.planner.Abandon())
	}
}

func (m *merging) owes() debt { return owesMerge.when(!m.done) }

// open starts from the pieces that are on record.
func (m *merging) open() {
	*m = merging{run: m.run}
	if m.Merged != nil {
		return
	}
	s, again := m.s, m.Merge.First != 0
	// The clock keeps IDs apart even if the journal has lost the last planner's.
	first := max(plan.ID(max(s.clock.wall.UnixNano(), 0)), m.Merge.First+1<<32)
	m.save(record.MergeChange{First: first})
	m.fanIn = s.settings.FanIn
	config := plan.Config{FanIn: m.fanIn, MasterHost: s.host.Machine, FirstID: first}
	m.planner = plan.Restore(config, m.Merge.List(), m.results)
	m.present, m.doneHosts, m.spare = map[string]bool{}, map[string]bool{}, map[string]time.Duration{}
	for _, w := range s.Fleet.workers {
		if w.connected() {
			m.inform(workerJoined{worker: w})
		}
	}
	for _, id := range m.planner.Absent() {
		m.checkLost(id)
	}
	if again {
		sweep := MergeWork{Sweep: true}
		for _, p := range m.Merge.List() {
			sweep.Keep = append(sweep.Keep, p.ID)
		}
		m.askMaster(sweep)
	}
}

// reopen starts the merge anew. It keeps the pieces that no outdated result has entered, where it can.
func (m *merging) reopen() {
	if m.planner != nil {
		m.obey(m.planner.Abandon())
	}
	m.Merged = nil
	m.open()
}

func (m *merging) checkLost(id string) {
	if w := m.s.Fleet.byID[id]; w == nil || w.Gone {
		m.planner.Lost(id)
	}
}

// results yields the results that count. Those of a gang count only all together.
func (m *merging) results(yield func(plan.Result) bool) {
	if m.job().Gang && m.Tasks.Count(succeeded) < m.Tasks.Len() {
		return
	}
	for index := range m.Tasks.Where(mergeable) {
		if (m.job().GangSize == 0 || allSucceeded(m.run, index)) && !yield(m.result(index)) {
			return
		}
	}
}

func mergeable(t record.Task) bool { return t.Status == succeeded && !t.Uncollected && t.Shape != 0 }

func (m *merging) result(index int) plan.Result {
	row := m.Tasks.Get(index)
	p := m.PlaceOf(row)
	holder := plan.Worker{ID: p.Worker, Host: p.Host}
	return plan.Result{Task: index, Worker: holder, Shape: m.Shapes[row.Shape-1], Shared: !row.Apart}
}

func (m *merging) add(index int) {
	if mergeable(m.Tasks.Get(index)) && (m.gangMerged || !m.job().Gang) {
		result := m.result(index)
		m.planner.Succeeded(result)
		// The worker may have gone while the outputs were collected, or while the rest of the gang ran.
		m.checkLost(result.Worker.ID)
	}
}

func (m *merging) folded(e Folded) {
	if e.Panic != nil {
		quarantine(m.run, WorkMerging, *e.Panic)
		return
	}
	m.planner.Report(e.Node, e.Outcome)
	if phase, _ := m.planner.Phase(); phase == plan.Finished && m.Merged == nil {
		m.Merged = e.Merged
		m.record()
	}
}

// step is called in each flush. over says that no task waits or runs.
func (m *merging) step(over bool) {
	if m.outdated {
		m.reopen()
	}
	if m.planner != nil && m.stage() != stopping {
		m.stepPlanner(over)
	}
	if m.planner == nil && !m.tidying {
		m.tidying = true
		m.askMaster(MergeWork{Tidy: m.TaskCount()})
	}
}

func (m *merging) stepPlanner(over bool) {
	m.done = false
	m.brief(over)
	if tasksChanged := m.obey(m.planner.Orders()); tasksChanged {
		m.closed = false
		if m.job().Gang {
			m.reopen() // the gang's next round replaces every member's result
		}
		return
	}
	switch phase, reason := m.planner.Phase(); {
	case phase == plan.Finished:
		m.planner = nil
	case phase == plan.Failed:
		m.abandon(api.Failed, "the merge failed: "+reason)
	case phase == plan.Blocked && !m.blocked && m.Pause == 0:
		m.blocked = true
		diskTrouble(m.run, "merging: "+reason)
	case phase == plan.Kept && m.Tasks.Len() > 0 && m.Tasks.Count(succeeded) == m.Tasks.Len():
		m.abandon(api.Failed, "the merge would lack the tasks that were skipped; run it again without skipping any")
	case phase == plan.Kept:
		m.done = true
	}
}

// brief tells the planner what has changed in the run and among the workers.
func (m *merging) brief(over bool) {
	if m.fanIn != m.s.settings.FanIn {
		m.fanIn = m.s.settings.FanIn
		m.planner.SetFanIn(m.fanIn)
	}
	if mended := m.blocked && m.Pause == 0; mended || m.closed && !over {
		m.closed, m.blocked = false, m.blocked && !mended
		m.planner.Reopen()
	}
	if over {
		m.closed = true
		m.planner.Close(m.TaskCount())
	}
	drained := m.Tasks.Count(waiting) == 0 && !m.Watching
	busy := map[string]bool{}
	for i := 0; drained && i < len(m.slots); i++ {
		busy[m.slots[i].worker.Hello.Host] = true
	}
	for _, w := range m.s.Fleet.workers {
		if host := w.Hello.Host; m.doneHosts[host] != (drained && !busy[host]) {
			m.doneHosts[host] = !m.doneHosts[host]
			m.planner.SetHostDone(host, m.doneHosts[host])
		}
		if m.present[w.ID] && !w.connected() {
			delete(m.present, w.ID)
			m.planner.Away(w.ID)
		}
		m.planner.SetLeaving(w.ID, w.leaving || w.Drained || m.spared(w, over))
	}
}

// spared reports whether a launched worker has held results, and had no task, for a whole job_wait.
// It then hands the results over, so that one slow task does not hold every allocation.
func (m *merging) spared(w *worker, over bool) bool {
	if over || w.Hello.Launch == "" || len(w.slots) > 0 || !m.planner.Holds(w.ID) {
		delete(m.spare, w.ID)
		return false
	}
	if _, known := m.spare[w.ID]; !known {
		m.spare[w.ID] = m.s.clock.now
	}
	return timeouts.Expired(m.s.clock.now-m.spare[w.ID], w.policy.Timeouts[timeouts.JobWait])
}
