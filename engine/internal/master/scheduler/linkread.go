package scheduler

import "slices"

// This file has what the rest of the scheduler asks of a [link]. Each method accepts nil, for a run that is no step.

// allows reports whether the tasks before a task let it start.
func (l *link) allows(task int) bool {
	return l != nil && task < len(l.tasks) && l.tasks[task].allowed && !l.tasks[task].due
}

// blocked counts the rows that wait for the steps before.
func (l *link) blocked() int {
	if l == nil {
		return 0
	}
	return l.barred * max(l.job().GangSize, 1)
}

// complete reports whether the step has no more to do, unless the user changes something.
func (l *link) complete() bool {
	return l != nil && l.open == 0 && (!l.whole().Watching || !followsWatch(l.run))
}

// begin notes that a task starts, and returns its basis.
func (l *link) begin(task int) uint64 {
	if l == nil {
		return 0
	}
	before := l.before(task)
	if l.step.Repeats() {
		l.inputsAtStart[task] = before.good
	}
	return before.basis
}

// inputs returns a task's [messages.Start.Inputs].
func (l *link) inputs(task int) (all [][]int) {
	if l == nil {
		return nil
	}
	for _, in := range l.step.Inputs {
		e := l.edgeFrom(in.Step)
		// An item that is left out further on is left out here too, so that the lists of several steps match.
		var sieves []*link
		for _, other := range l.whole().steps() {
			between := in.List && l.whole().job().Follows(l.step, other.link.step.Name) &&
				l.whole().job().Follows(other.link.step, in.Step)
			if between && slices.Equal(other.link.step.Per, e.from.step.Per) {
				sieves = append(sieves, other.link)
			}
		}
		indices := []int{}
		for _, earlier := range e.groups[e.ofLater[task]].earlier {
			lacks := func(step *link) bool { return !step.tasks[earlier].usable() }
			if !in.List || !lacks(e.from) && !slices.ContainsFunc(sieves, lacks) {
				indices = append(indices, int(earlier))
			}
		}
		all = append(all, indices)
	}
	return all
}
