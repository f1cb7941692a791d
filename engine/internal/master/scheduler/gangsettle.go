package scheduler

import (
	"cmp"
	"slices"

	"drover/engine/internal/master/record"
)

// settle looks at each gang that has changed. When a round is over, its members get one fate: either all of them
// wait for the next round, or none does.
func (g *gangs) settle() {
	// Settling a gang changes only its own rows, so the list does not grow meanwhile.
	for _, gang := range g.changed {
		current, count := g.rounds[gang], countMembers(g.run, gang)
		switch {
		case count.fate() == active:
			if current.untold {
				g.tellWorkers(gang)
			}
			current.changed, current.untold = false, false
			continue
		case g.job().Gang:
			g.settleRun(count)
		default:
			g.gatherWarnings(gang)
			g.settleTask(gang, count.fate())
		}
		delete(g.rounds, gang)
	}
	g.changed = g.changed[:0]
}

// settleRun settles the one gang of gang = true. Its members are tasks, and those that have ended keep their own
// states if the gang does not run again.
func (g *gangs) settleRun(count statusCounts) {
	uncollected := slices.Collect(g.Tasks.Where(func(row record.Task) bool { return row.Uncollected }))
	if len(uncollected) > 0 {
		return // collecting changes those rows, which brings the gang here again
	}
	fate := count.fate()
	if count[rejected] > 0 && fate == waiting {
		fate = cancelled // the step before has rejected what a member needs
	}
	if fate == succeeded {
		g.tell(gangSucceeded{})
	}
	if count[waiting] == 0 || count[waiting] == g.Tasks.Len() {
		return
	}
	for index := range g.Tasks.Len() {
		switch row := g.Tasks.Get(index); {
		case fate == waiting:
			g.rows.move(index, gangWaits, row)
		case row.Status == waiting && fate == failed:
			g.rows.fail(index, row.Troubles().Reason)
		case row.Status == waiting:
			cancel(g.run, index)
		}
	}
}

// gatherWarnings moves the members' first warning, and their highest use of memory, to the row of rank 0.
func (g *gangs) gatherWarnings(task int) {
	first := g.Tasks.Get(task)
	warning, peak := first.Troubles().Warning, first.Peak
	onHost := first.PeakMemory
	for index := range g.Layout().Rows(task) {
		row := g.Tasks.Get(index)
		peak, onHost = max(peak, row.Peak), max(onHost, row.PeakMemory)
		if index != task && row.Warned() {
			warning = cmp.Or(warning, g.byRank(index, row.Trouble.Warning))
			g.rows.edit(index, func(t *record.Trouble) { t.Warning = "" })
		}
	}
	if peak != first.Peak || onHost != first.PeakMemory || warning != first.Troubles().Warning {
		first.Peak, first.PeakMemory = peak, onHost
		g.rows.set(task, first.With(func(t *record.Trouble) { t.Warning = warning }))
	}
}

// gangMoves gives the move that takes a member to its gang's fate.
var gangMoves = map[record.Status]taskMove{
	waiting: gangWaits, failed: gangFails, cancelled: gangCancelled, stopped: gangStopped,
}

// settleTask gives all members of a task with gang = N the same status. The row of rank 0, which users see as the
// task's, takes over what went wrong.
func (g *gangs) settleTask(task int, fate record.Status) {
	members := slices.Collect(g.Layout().Rows(task))
	culprit := members[slices.IndexFunc(members, func(index int) bool { return g.Tasks.Get(index).Status == fate })]
	// The members have one folder, which must be set aside if any of them may still write in it.
	lost := slices.ContainsFunc(members, func(index int) bool { return g.Tasks.Get(index).Troubles().Lost })
	for _, index := range members {
		row := g.Tasks.Get(index)
		trouble := row.Troubles()
		if row.Status == fate && trouble.Lost == lost {
			continue
		}
		if index == task && fate != waiting && culprit != task {
			cause := g.Tasks.Get(culprit)
			trouble = cause.Troubles()
			trouble.Reason, trouble.Warning = g.byRank(culprit, trouble.Reason), row.Troubles().Warning
			row.Exited, row.Code = cause.Exited, cause.Code
		}
		trouble.Lost = lost
		row.SetTrouble(trouble)
		if fate == succeeded || fate == rejected {
			g.rows.set(index, row)
		} else {
			g.rows.move(index, gangMoves[fate], row)
		}
	}
}

// countTasks turns counts of rows into counts of tasks, for gang = N. It also counts the tasks that are paused.
// Only the gangs with a round need a closer look, since the members of a settled gang all have one status.
func (g *gangs) countTasks(rows statusCounts, running map[int]bool) (tasks statusCounts, held int) {
	size, heldRows := g.job().GangSize, g.Tasks.Held()
	for task := range g.rounds {
		tasks[countMembers(g.run, task).fate()]++
		before := heldRows
		for index := range g.Layout().Rows(task) {
			row := g.Tasks.Get(index)
			rows[row.Status]--
			if row.Held {
				heldRows--
			}
		}
		if heldRows < before && !running[task] {
			held++
		}
	}
	for status := range tasks {
		tasks[status] += rows[status] / size
	}
	return tasks, held + heldRows/size
}
