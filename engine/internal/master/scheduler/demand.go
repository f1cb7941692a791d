package scheduler

import (
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

// The scheduler starts no workers. It says what its runs need, and package launch decides what to do about that.
// The profile of the local worker is "".

// A Demand is one live run's call for a profile's workers.
type Demand struct {
	Run     api.RunID
	Profile string
	Needs   runfile.Resources
	// Waiting counts the tasks that could start now.
	Waiting int
	// Timeout is the run's launch timeout.
	Timeout time.Duration
}

// Demands lists the live runs that name a profile.
func (rs *Runs) Demands() (demands []Demand) {
	for _, r := range rs.live {
		if r.Profile == "" {
			continue
		}
		d := Demand{Run: r.ID, Profile: r.Profile, Needs: r.job().Resources, Timeout: r.limit(timeouts.Launch)}
		switch split := r.job().Split; {
		case !wantsRoom(r):
		case unsplit(r):
			d.Waiting = int(min(split.Last-split.First+1, runfile.MaxTasks))
		default:
			d.Waiting = max(r.Tasks.Count(waiting)-r.Tasks.Held()-r.link.blocked(), 1)
		}
		for _, limited := range []*run{r, r.whole()} {
			if limited.job().MaxRunning > 0 {
				d.Waiting = min(d.Waiting, ownRoom(limited)*max(r.job().GangSize, 1))
			}
		}
		demands = append(demands, d)
	}
	return demands
}

// NeedLocalWorker reports whether a run waits for the local worker to join.
func (rs *Runs) NeedLocalWorker() bool {
	return slices.ContainsFunc(rs.live, func(r *run) bool { return localWorkerDue(r) && wantsRoom(r) })
}

// Launched says how long a profile's worker took from its start to its joining.
func (rs *Runs) Launched(profile string, took time.Duration) {
	for _, r := range rs.live {
		if r.Profile == profile {
			r.Time(record.PhaseLaunch, took)
			rs.s.panels.noteClock(r, timeouts.Launch, took)
		}
	}
}

// Waiting lists the runs, parked ones too, that have tasks to place on a profile's workers.
func (rs *Runs) Waiting(profile string) (ids []api.RunID) {
	for _, r := range rs.s.backlog.withLive() {
		if r.Profile == profile && wantsRoom(r) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// Unfit says why the workers that a run has now could never hold its tasks. It returns "" if they could, or may.
func (rs *Runs) Unfit(id api.RunID) string {
	r := rs.findLive(id)
	unsure := func(w *worker) bool {
		return w.mayServe(r) && !w.Gone && (w.unsure && !w.driverBroken || !w.connected())
	}
	if r == nil || len(r.slots) > 0 || !wantsRoom(r) || slices.ContainsFunc(rs.s.Fleet.workers, unsure) {
		return ""
	}
	q := queueOf(r, (*worker).mayServe)
	// Once a gang has run, the workers that it lacks will be replaced.
	if reason := q.Impossible(); reason != "" || !r.Started.IsZero() {
		return reason
	}
	return q.GangTooLarge()
}

// Outcome is how a run has ended, even if its report is not written yet. It is empty for a live run.
func (rs *Runs) Outcome(id api.RunID) api.State {
	if r := rs.byID[id]; r != nil {
		return r.Outcome
	}
	return ""
}
