package scheduler

import (
	"cmp"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
)

// flow is the part that lets each item go through a run's steps by itself. It looks at a task whenever that, or one
// before it, has changed, and then does what follows from the rows as they are. So one rule serves new items, retries,
// changed cut-offs and redo, and it needs no record of its own.
type flow struct {
	*run
	// links is nil while it has to be made anew.
	links []*link
	// growing is whether more items could come at the last look.
	growing bool
}

func (f *flow) hear(e Event) {
	switch e.(type) {
	case revised:
		f.links = nil
		for _, step := range f.steps() {
			step.link = nil
		}
	case ticked:
		for _, l := range f.links {
			if l.step.EveryTime > 0 {
				l.touchAll()
			}
		}
	case flushing:
		f.followSteps()
		if f.stage() != stopping && knowsInputs(f.run) {
			f.settle()
		}
	case runStopping:
		for _, step := range f.steps() {
			if step.Outcome == "" {
				step.abandon(api.Cancelled, f.Reason)
			}
		}
	case runEnding:
		for _, step := range f.steps() {
			if step.Outcome == "" {
				step.finish(verdictOf(countsOf(step)), shortfall(countsOf(step)))
			}
		}
	}
}

func (f *flow) owes() debt {
	unsettled := f.stage() != stopping && slices.ContainsFunc(f.links, func(l *link) bool { return len(l.due) > 0 })
	return owesTasks.when(unsettled || slices.ContainsFunc(f.steps(), busy))
}

// followSteps fails the run if one of its steps has failed as a whole.
func (f *flow) followSteps() {
	for _, step := range f.steps() {
		if step.stage() != going && step.stage() != paused {
			f.abandon(api.Failed, "step "+step.stepName()+": "+step.Reason)
		}
	}
}

func (f *flow) settle() {
	if f.links == nil {
		for number, step := range f.steps() {
			step.link = newLink(step, number)
			f.links = append(f.links, step.link)
		}
	}
	for _, l := range f.links {
		l.grow()
		if f.growing != f.Watching {
			l.touchAll()
		}
	}
	f.growing = f.Watching
	for _, l := range f.links {
		// Looking at a task may put it on the list again.
		for len(l.due) > 0 {
			task := int(l.due[0])
			l.due = l.due[1:]
			l.tasks[task].due = false
			before := l.before(task)
			l.allow(task, l.act(task, before))
			l.pass(task, before)
		}
	}
}

// act brings a task in line with those before it, and reports whether it may start.
func (l *link) act(task int, before upstream) (mayStart bool) {
	r, row := l.run, l.Tasks.Get(task)
	status, differs := l.statusOf(task), row.Basis != before.basis
	// A step with every goes on with what there is.
	unready := before.open && !l.step.Repeats()
	switch {
	case row.Retired || len(l.step.After) == 0:
		return !row.Retired
	case status == active:
		if before.drop != "" || !l.step.Repeats() && (unready || differs) {
			for a := range fellows(r, task) {
				a.stop(record.StopOutdated, "the tasks before it have changed")
			}
		}
	case (status == stopped || status == cancelled) && !row.Troubles().Dropped:
		// The user has ended it.
	case before.drop != "":
		l.drop(task, before)
	case status != waiting:
		if row.Troubles().Dropped || unready || differs && (!before.open || l.isDue(task, before)) {
			reopenTask(r, task, "", true)
		}
	case unready:
	case row.Kept && !differs:
		restoreTask(r, task)
	case before.open && row.Attempts == 0:
		return l.isDue(task, before)
	default:
		if differs && row.Attempts > 0 {
			row.Kept, row.Basis = false, before.basis
			row.Aside = row.Aside || !l.step.Repeats() && !r.whole().KeepFiles
			r.rows.set(task, row)
		}
		return true
	}
	return false
}

// drop ends a task that has nothing to work on. It keeps any result, in case that changes.
func (l *link) drop(task int, before upstream) {
	row := l.Tasks.Get(task)
	if t := row.Troubles(); t.Dropped && t.Reason == before.reason {
		return
	}
	if l.statusOf(task) != waiting {
		reopenTask(l.run, task, "", true)
	}
	for _, index := range withMembers(l.run, []int{task}) {
		dropped := l.Tasks.Get(index).With(func(t *record.Trouble) { t.Dropped, t.Reason = true, before.reason })
		if dropped.Status != waiting {
			dropped = taskReopened.apply(dropped)
		}
		l.rows.move(index, before.drop, dropped)
	}
}

// isDue reports whether a task of a step with every has waited long enough, or for enough new inputs.
func (l *link) isDue(task int, before upstream) bool {
	row := l.Tasks.Get(task)
	inputs, known := l.inputsAtStart[task]
	if l.step.EveryCount > 0 {
		// After a restart or a revision, as of a cut-off, a result that is out of date is made again at once.
		return before.good-inputs >= l.step.EveryCount || row.Attempts > 0 && (!known || before.good < inputs)
	}
	since := cmp.Or(l.whole().Started, l.s.clock.wall)
	if row.Attempts > 0 {
		since = time.UnixMilli(row.Started)
	}
	return row.Attempts > 0 && !known || before.good+int(row.Attempts) > 0 && l.s.clock.wall.Sub(since) >= l.step.EveryTime
}
