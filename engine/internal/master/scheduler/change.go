package scheduler

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

// A Change is a user's change to a run, checked as far as that can be done without the run's present state.
type Change struct {
	Run api.RunID
	// Base is the order that it was worked out from. Order replaces that, or is nil if the job stays as it is.
	Base, Order *record.Order
	// Sifted is about the tasks that Order adds.
	Sifted
	Stop []int
	// Retry lists tasks to run again, and RetryAll takes all that have failed or were cancelled.
	Retry    []int
	RetryAll bool
}

// ErrOvertaken says that a change must be worked out again, because the run's order is no longer its base.
var ErrOvertaken = errors.New("the run has changed meanwhile; try again")

// Order returns a run's order, which is nil for a run that is unknown or only in its archive.
func (rd Reader) Order(id api.RunID) *record.Order {
	if r := rd.s.Runs.byID[id]; r != nil {
		return r.Order
	}
	return nil
}

// Impact says what a change would touch. stored is a copy of the run, in case the run is only in its archive.
func (rd Reader) Impact(c Change, stored *record.Run) (api.Impact, error) {
	r, err := rd.s.Runs.find(c.Run)
	if err != nil {
		return api.Impact{}, err
	}
	if r.Order == nil {
		r = &run{Run: stored, s: rd.s}
	}
	if err := c.check(r); err != nil {
		return api.Impact{}, err
	}
	return c.impact(r), nil
}

func (c Change) check(r *run) error {
	if err := cmp.Or(checkChangeable(r), checkIndices(r, c.Stop), checkIndices(r, c.Retry)); err != nil {
		return err
	}
	switch {
	case c.Base != r.Order:
		return ErrOvertaken
	case len(c.Stop) > 0 && r.job().NeedsAllTasks() != "":
		return usage("%s, so none can be left out; `drover cancel %d INDEX` ends a task, and the run then lacks its result",
			r.job().NeedsAllTasks(), r.ID)
	case c.added(r) > 0 && r.Merged != nil && !canMergeAgain(r):
		return usage("run %d has merged its tasks' files and not kept them, so nothing can be added: start a new run", r.ID)
	}
	return nil
}

func (c Change) added(r *run) int { return cmp.Or(c.Order, r.Order).Count() - r.TaskCount() }

// canMergeAgain reports whether the output folder still has the merge's inputs.
func canMergeAgain(r *run) bool {
	apart := false
	for range r.Tasks.Where(func(row record.Task) bool { return row.Apart }) {
		apart = true
		break
	}
	return !slices.ContainsFunc(r.job().Merges, func(m runfile.Merge) bool { return m.Discard || apart && !m.BringBack })
}

func (c Change) impact(r *run) api.Impact {
	size, job := max(r.job().GangSize, 1), cmp.Or(c.Order, r.Order).Job
	im := api.Impact{Added: c.added(r)}
	if c.RetryAll {
		im.Retried = (r.Tasks.Count(failed) + r.Tasks.Count(cancelled)) / size
	}
	for _, index := range c.Retry {
		if anyMember(r, index, continuable) {
			im.Retried++
		}
	}
	listed := map[int]bool{}
	stop := func(index int, reason string) {
		if !listed[index] && len(im.Stops) < api.MaxStops {
			im.Stops = append(im.Stops, api.Stop{Index: index, Label: job.Label(index), Reason: reason})
		}
		listed[index] = true
	}
	for _, index := range c.Stop {
		if anyMember(r, index, func(row record.Task) bool { return !row.Status.State().Ended() }) {
			stop(index, stoppedByUser)
		}
	}
	if job.Tune.StopEarly && job.Tune != r.job().Tune {
		for _, l := range newContest(r, job.Tune, settingsOf(job)).losers() {
			stop(l.index, l.reason)
		}
	}
	im.Stopped = len(listed)
	if c.Order != nil {
		im.Running = (len(r.slots) + size - 1) / size
		im.Revised = max(r.Tasks.Open()/size-im.Running, 0) + im.Retried + im.Added
	}
	return im
}

func anyMember(r *run, task int, test func(record.Task) bool) bool {
	return slices.ContainsFunc(withMembers(r, []int{task}), func(row int) bool { return test(r.Tasks.Get(row)) })
}

const stoppedByUser = "the user stopped it"

// Change makes a change, whole or not at all. For a run that is only in its archive, call [Runs.Unarchive] first.
// visible is as in [Runs.Control].
func (rs *Runs) Change(c Change, visible *string) (im api.Impact, err error) {
	r, err := rs.find(c.Run)
	if err == nil {
		err = c.check(r)
	}
	if err != nil {
		return im, err
	}
	r.guard(WorkScheduling, func() {
		im = c.impact(r)
		if im.Added+im.Retried > 0 {
			takeVisible(r, visible)
		}
		if im.Added > 0 && r.Outcome != "" && im.Retried == 0 {
			reopen(r)
		}
		// A run that has failed as a whole, as in its final step, is retried too.
		if c.RetryAll || im.Retried > 0 {
			err = retry(r, c.Retry)
		}
		if c.Order != nil {
			revise(r, c.Order)
			c.apply(r)
		}
		for i := 0; i < len(c.Stop) && r.Outcome == ""; i++ {
			stopTask(r, c.Stop[i], record.StopTuned, stoppedByUser)
		}
	})
	return im, err
}

// revise replaces a run's job. The attempts that have started go on as they are.
func revise(r *run, order *record.Order) {
	if r.archived {
		recordWhole(r)
	}
	was, job, change := r.job(), order.Job, r.record()
	change.Order, change.Growth = order.Stored(), nil
	r.Name, r.Profile, r.Own, r.Revision = job.Name, job.Profile, job.Timeouts, len(order.Revisions)
	r.Live = maps.Clone(r.Live)
	maps.DeleteFunc(r.Live, func(name timeouts.Name, _ time.Duration) bool {
		before, had := was.Timeouts[name]
		now, has := job.Timeouts[name]
		return before != now || had != has
	})
	for _, doubt := range job.Doubts {
		if !strings.Contains(r.Warning, doubt) {
			r.Warning = withDoubts(r.Warning, doubt)
		}
	}
	r.s.out.effect(Effect{Kind: WriteRevision, Run: r.ID})
	r.s.out.edits++
	if r.Outcome != "" {
		r.Order = order
		return
	}
	r.rows.extend(order)
	r.rows.weight = newRows(r).weight
	r.queue.reorder()
	r.standing.line, r.estimate.program = "", programOf(job)
	for _, w := range r.s.Fleet.workers {
		if w.knows[r.ID] && !w.tooOldFor(r) {
			w.describe(r)
		}
	}
	for _, s := range r.slots {
		s.recall()
	}
	r.s.stale.policies = true
	r.tell(revised{})
}

// Written says which revision of a run its folder now shows.
func (rs *Runs) Written(id api.RunID, revision int) {
	r := rs.byID[id]
	if r == nil || r.Written == revision {
		return
	}
	if revision < r.Written {
		rs.s.out.effect(Effect{Kind: WriteRevision, Run: id}) // a report of an earlier revision has come late
	}
	r.Written = revision
	r.record()
}

// Written reports whether a run's folder shows its latest revision.
func (rd Reader) Written(id api.RunID) bool {
	r := rd.s.Runs.byID[id]
	return r == nil || r.Written == r.Revision
}
