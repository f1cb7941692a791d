package scheduler

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/view"
	"drover/engine/runfile"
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
	// Outdated says, by task, why a redo runs it again.
	Outdated map[int]string
	// Reopen makes the run live, if it has ended. KeepFiles is as in [api.Redo].
	Reopen, KeepFiles bool
	// Steps holds what changes in each step that the run is to have. A new step has no Run and no Base.
	Steps []Change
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

// Impact says what a change would touch. stored holds copies of the run and its steps, in case they are only in
// their archives.
func (rd Reader) Impact(c Change, stored ...*record.Run) (api.Impact, error) {
	return c.assess(func(id api.RunID) *run {
		r := rd.s.Runs.byID[id]
		at := slices.IndexFunc(stored, func(s *record.Run) bool { return s.ID == id })
		if r != nil && r.Order == nil && at >= 0 {
			return &run{Run: stored[at], s: rd.s}
		}
		return r
	})
}

// assess checks the change to a run and to each of its steps, and adds up what they touch.
func (c Change) assess(find func(api.RunID) *run) (im api.Impact, err error) {
	for _, part := range append([]Change{c}, c.Steps...) {
		r := find(part.Run)
		switch {
		case part.Base == nil:
			im.Added += part.Order.Count()
			continue
		case r == nil:
			return im, ErrOvertaken
		}
		if err := part.check(r); err != nil {
			return im, err
		}
		more := part.impact(r)
		im.Added, im.Retried, im.Stopped = im.Added+more.Added, im.Retried+more.Retried, im.Stopped+more.Stopped
		im.Running, im.Revised = im.Running+more.Running, im.Revised+more.Revised
		im.Stops = append(im.Stops, more.Stops[:min(len(more.Stops), api.MaxStops-len(im.Stops))]...)
	}
	return im, nil
}

func (c Change) check(r *run) error {
	if err := cmp.Or(checkIndices(r, c.Stop), checkIndices(r, c.Retry)); err != nil {
		return err
	}
	switch {
	case r.stage() == stopping:
		return checkChangeable(r)
	case c.Base != r.Order:
		return ErrOvertaken
	case len(c.Stop) > 0 && r.job().NeedsAllTasks() != "":
		return usage("%s, so none can be left out; `drover cancel %d INDEX` ends a task, and the run then lacks its result",
			r.job().NeedsAllTasks(), r.number())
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
			im.Stops = append(im.Stops, api.Stop{Step: r.stepName(), Index: index, Label: job.Label(index), Reason: reason})
		}
		listed[index] = true
	}
	for _, index := range c.Stop {
		if anyMember(r, index, func(row record.Task) bool { return !row.Status.State().Ended() }) {
			stop(index, stoppedByUser)
		} else if row := r.Tasks.Get(index); givenUp(row) {
			stop(index, "it no longer counts as "+string(row.Status.State()))
		}
	}
	if job.Tune.StopEarly && job.Tune != r.job().Tune {
		for _, l := range newContest(r, job.Tune, settingsOf(job)).losers() {
			stop(l.index, l.reason)
		}
	}
	im.Stopped = len(listed)
	if c.Order != nil && !job.StartsLike(r.job()) {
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
		im, err = c.assess(func(id api.RunID) *run { return rs.byID[id] })
	}
	if err != nil {
		return im, err
	}
	r.guard(WorkScheduling, func() {
		// A run that has failed as a whole, as in its final step, is retried too.
		retries := im.Retried > 0 || c.RetryAll && r.Outcome != api.Succeeded
		more := im.Added+im.Stopped > 0 || slices.ContainsFunc(c.Steps, Change.isNew)
		if ended := r.Outcome != ""; c.Reopen || retries || more {
			takeVisible(r, visible)
			reopen(r)
			if ended && retries && !c.Reopen {
				r.tell(retried{})
			}
		}
		r.KeepFiles = r.Outcome == "" && (c.KeepFiles || r.KeepFiles && c.Outdated == nil)
		if c.Order != nil {
			revise(r, c.Order)
			var orders []*record.Order
			for _, step := range c.Steps {
				orders = append(orders, step.Order)
			}
			setSteps(r, orders)
		}
		for _, part := range append([]Change{c}, c.Steps...) {
			if target := rs.findLive(part.Run); target != nil {
				err = cmp.Or(err, part.moveTasks(target))
			}
		}
	})
	return im, err
}

func (c Change) isNew() bool { return c.Base == nil }

func (c Change) moveTasks(r *run) (err error) {
	c.apply(r)
	if c.RetryAll || len(c.Retry) > 0 {
		err = retry(r, c.Retry)
	}
	for _, task := range slices.Sorted(maps.Keys(c.Outdated)) {
		if !r.Tasks.Get(task).Retired {
			outdate(r, task, c.Outdated[task])
		}
	}
	for _, task := range c.Stop {
		stopTask(r, task, record.StopTuned, stoppedByUser)
	}
	return err
}

// Rehearse makes a change to copies of a run and its steps, with no workers, and returns the copies as they are then.
// So what it shows comes from the very rules that would apply. It may be called from any goroutine.
func Rehearse(c Change, now time.Time, stored ...*record.Run) (*view.Run, error) {
	state := record.New()
	for _, r := range stored {
		state.Runs[r.ID] = r.Copy()
		state.Runs[r.ID].Pause = 0
	}
	s := New(state, Host{}, Settings{}, now)
	c.Reopen = true
	if _, err := s.Runs.Change(c, nil); err != nil {
		return nil, err
	}
	s.Flush()
	return s.Read.Run(c.Run)
}
