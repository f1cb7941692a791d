package scheduler

import (
	"fmt"
	"time"

	"drover/engine/api"
	"drover/engine/internal/config/cutoff"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/protocol/ranks"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

type run struct {
	*record.Run
	s *Scheduler
	// change is what the next output will record of the run, or nil.
	change *record.RunChange
	// archived is set once the journal has only the run's row, and its archive the rest.
	archived bool
	parking  parking
	activity
}

// activity is what a live run needs beside what is recorded. All of it follows from the record, or may be
// forgotten in a restart.
type activity struct {
	parts     []part
	rows      rows
	queue     queue
	delays    delays
	estimate  estimate
	blame     blame
	cardBlame cardBlame
	standing  standing
	// keep is nil without a cut-off, and link unless the run is a step.
	keep     *cutoff.Condition
	link     *link
	settings settings
	slots    []*slot

	recipe messages.Recipe
	// places finds a place's number by its key.
	places map[string]uint32
	// elsewhere keeps the run from the local worker of a master that only stands in
	// for the user's `drover serve --no-local-worker`.
	elsewhere bool
	// asked holds the effects that have been issued and not answered.
	asked     map[EffectKind]bool
	tasksOver bool
	// incomplete is the latest [Incomplete.Note].
	incomplete string
}

// number is the id that users know.
func (r *run) number() api.RunID { return messages.WholeRun(r.ID) }

func (r *run) title() string { return fmt.Sprintf("%d (%s)", r.number(), r.Name) }

func (r *run) job() *runfile.Job { return r.Order.Job }

func (r *run) inGangs() bool { return ranks.Used(r.job()) }

func (r *run) limit(name timeouts.Name) time.Duration {
	d, _ := r.s.Timeouts.stack(r.Panel, r).Resolve(name)
	return d
}

// record marks the run's row as changed, and returns where its other changes go.
func (r *run) record() *record.RunChange {
	r.s.backlog.unpark(r)
	if r.change == nil {
		r.change = &record.RunChange{ID: r.ID}
		r.s.out.runs = append(r.s.out.runs, r)
	}
	return r.change
}

// ask issues an effect, unless it is under way.
func (r *run) ask(kind EffectKind) {
	if !r.asked[kind] {
		r.asked[kind] = true
		r.s.out.effect(Effect{Kind: kind, Run: r.ID})
	}
}

// open makes a run live, from its record alone.
func (r *run) open() {
	r.activity = activity{
		parts: partsFor(r), rows: newRows(r), queue: queue{run: r}, delays: delays{run: r}, estimate: newEstimate(r),
		blame: blame{r, map[string]workerRecord{}}, cardBlame: cardBlame{r, map[cardKey]cardRecord{}},
		recipe: messages.RecipeOf(r.job().Recipe()), elsewhere: r.Order.Elsewhere && !r.s.host.Served,
		places: map[string]uint32{}, asked: map[EffectKind]bool{}, settings: settingsOf(r.job()), keep: keepOf(r.job()),
	}
	r.s.Runs.live = insertSorted(r.s.Runs.live, r, byID)
	for i, p := range r.Places {
		r.places[placeKey(p)] = uint32(i + 1)
	}
	r.queue.reorder()
	r.tell(opened{})
	for index := range r.Tasks.Where(func(row record.Task) bool { return row.Serial > 0 }) {
		r.rows.restore(index)
	}
	r.s.stale.placement, r.s.stale.policies = true, true
}

// advance lets a run's parts act, and ends the run if nothing is left to wait for.
func advance(r *run) {
	r.tell(flushing{})
	over := r.Tasks.Open() == 0 && r.owes() < owesTasks
	r.tell(tasksOver(over))
	if r.tasksOver != over {
		r.tasksOver = over
		r.s.out.version++
	}
	switch {
	case !over:
	case r.stage() == stopping:
		r.finish(r.Verdict, r.Reason)
	case r.owes() == owesMerge:
	case verdictOf(countsOf(r)) != api.Succeeded:
		r.finish(verdictOf(countsOf(r)), shortfall(countsOf(r)))
	case r.owes() == noDebt:
		r.finish(api.Succeeded, "")
	case r.stage() == going:
		r.tell(resultsReady{})
	}
}

// verdictOf is the outcome of a run whose tasks have all ended.
func verdictOf(c api.Counts) api.State {
	switch {
	case c.Failed > 0:
		return api.Failed
	case c.Cancelled > 0:
		return api.Cancelled
	}
	return api.Succeeded
}

func shortfall(c api.Counts) string {
	switch verdictOf(c) {
	case api.Failed:
		return fmt.Sprintf("%d of %d tasks failed", c.Failed, c.Total)
	case api.Cancelled:
		return fmt.Sprintf("%d of %d tasks were cancelled", c.Cancelled, c.Total)
	}
	return ""
}

func (r *run) pause(by record.Pause, reason string) {
	r.moveTo(paused, details{by: by, reason: reason})
	if by != record.PausedByUser {
		r.s.announce(api.AlertPaused, r, "Run "+r.title()+" is paused: "+reason)
	}
	r.steerAll()
}

func (r *run) resume() {
	if r.Pause == record.PausedByFailures {
		r.FailuresSeen = failedTasks(r)
	}
	r.moveTo(going, details{})
	r.steerAll()
}

func (r *run) steerAll() {
	for _, a := range attemptsIn(r.slots) {
		a.steer()
	}
	r.s.stale.placement = true
}

// abandon ends a run as failed or cancelled, once its attempts have stopped.
func (r *run) abandon(verdict api.State, reason string) {
	if r.stage() == stopping {
		return
	}
	r.moveTo(stopping, details{as: verdict, reason: reason})
	r.tell(runStopping{})
	r.s.out.effect(Effect{Kind: Interrupt, Run: r.ID})
	fate := taskCancelled
	if verdict == api.Failed {
		fate = taskFails
	}
	r.rows.endWaiting(fate, reason)
	for _, a := range attemptsIn(r.slots) {
		a.stop(record.StopCancel, reason)
	}
}

func (r *run) finish(outcome api.State, reason string) {
	r.Counts, r.KeepFiles = countsOf(r), false
	r.tell(runEnding{})
	r.s.panels.learn(r)
	r.close(outcome, reason)
}

// close takes a run out of the live ones.
func (r *run) close(outcome api.State, reason string) {
	s := r.s
	r.moveTo(ended, details{as: outcome, reason: reason})
	r.activity = activity{}
	s.Runs.live = deleteSorted(s.Runs.live, r, byID)
	for _, w := range s.Fleet.workers {
		w.forgetRun(r.ID)
	}
	s.backlog.unparkFollowers(r)
	s.Runs.report(r)
	s.stale.placement, s.stale.policies = true, true
}
