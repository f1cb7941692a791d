package scheduler

import (
	"slices"

	"drover/engine/api"
	"drover/engine/internal/master/placement"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
)

// rows makes all changes to a live run's table of tasks, and keeps the sums that follow from it.
// With gang = N the table has a row for each member of a task.
type rows struct {
	*run
	// weight adds up the rows' weights by status.
	weight [rejected + 1]float64
	// given is the weight that each device has got, for the strategies that give each device a share.
	given map[string]float64
}

func newRows(r *run) rows {
	t := rows{run: r, given: map[string]float64{}}
	for span := range r.Tasks.Spans() {
		t.weight[span.Task.Status] += t.weigh(span.First, span.Count)
	}
	return t
}

// restore picks up a task that has been started before.
func (t *rows) restore(index int) {
	row := t.Tasks.Get(index)
	t.tell(restored(index))
	if row.Status == active || row.Status == succeeded {
		t.give(row, t.Order.Weight(index))
	}
	if row.Status == active {
		reattach(t.run, index, t.s.Fleet.byID[t.PlaceOf(row).Worker])
	} else {
		t.delays.add(index)
	}
}

func (t *rows) weigh(first, count int) (sum float64) {
	if t.Order.Weights == nil {
		return float64(count)
	}
	for index := first; index < first+count; index++ {
		sum += t.Order.Weight(index)
	}
	return sum
}

// give adds to the share of the device that a row is on.
func (t *rows) give(row record.Task, weight float64) {
	if strategy := t.job().Strategy; strategy == runfile.Even || strategy == runfile.Weighted {
		p := t.PlaceOf(row)
		t.given[placement.DeviceKey(p.Worker, p.UUIDs)] += weight
	}
}

// extend replaces the run's order with one that has more tasks.
func (t *rows) extend(order *record.Order) {
	had := t.TaskCount()
	if order.Weights != nil && t.Watching {
		t.queue.advance(t.TaskCount())
	}
	t.Order, t.recipe = order, messages.RecipeOf(order.Job.Recipe())
	t.AddRows()
	t.settings = settingsOf(order.Job)
	t.weight[waiting] += t.weigh(had, t.TaskCount()-had) * float64(max(t.job().GangSize, 1))
	if order.Weights != nil && t.Watching && had > 0 {
		t.queue.sortIn(had)
	} else if t.queue.sorted() {
		t.queue.reorder()
	}
	if t.TaskCount() > had {
		t.tell(tasksAdded{})
	}
	t.estimate.restartBar()
	t.s.stale.placement = true
}

// move makes a move, and stores it together with the row's other changes.
func (t *rows) move(index int, m taskMove, row record.Task) { t.set(index, m.apply(row)) }

// edit changes a row's trouble.
func (t *rows) edit(index int, change func(*record.Trouble)) {
	t.set(index, t.Tasks.Get(index).With(change))
}

func (t *rows) set(index int, row record.Task) {
	t.setSpan(record.Span{First: index, Count: 1, Task: row})
	if ready(row) {
		t.queue.add(t.Layout().Task(index))
		t.s.stale.placement = true
	}
}

// setSpan replaces rows that are all alike. It leaves the queue to the caller.
func (t *rows) setSpan(span record.Span) {
	was, weight := t.Tasks.Get(span.First).Status, t.weigh(span.First, span.Count)
	if was.State().Ended() && span.Task.Status == waiting {
		t.estimate.keepBar()
	}
	t.weight[was] -= weight
	t.weight[span.Task.Status] += weight
	t.Tasks.Set(span.First, span.Count, span.Task)
	change := t.record()
	change.Tasks = append(change.Tasks, span)
	t.tell(rowsChanged{span.First, span.Count})
}

// fail fails a task that is not active, without a retry.
func (t *rows) fail(index int, reason string) {
	t.move(index, taskFails, t.Tasks.Get(index).Because(reason))
	t.alert()
}

// alert tells the user of the run's first failed task.
func (t *rows) alert() {
	if r := t.whole(); !r.Alerted {
		r.Alerted = true
		r.record()
		t.s.out.effect(Effect{Kind: Alert, Run: r.ID})
	}
}

// endWaiting fails or cancels all waiting tasks.
func (t *rows) endWaiting(fate taskMove, reason string) {
	shared := &record.Trouble{Reason: reason}
	for span := range t.Tasks.Spans() {
		switch {
		case span.Task.Status != waiting:
			continue
		case span.Task.Trouble == nil:
			span.Task.Trouble = shared
		default:
			span.Task = span.Task.Because(reason)
		}
		span.Task = fate.apply(span.Task)
		t.setSpan(span)
	}
}

// takeBack puts a task that has succeeded back in the queue, because its result is lost or out of date.
func (t *rows) takeBack(task int, reason string) {
	for _, index := range withMembers(t.run, []int{task}) {
		was := t.Tasks.Get(index)
		if was.Status != succeeded {
			continue
		}
		if was.Attempts > 0 {
			t.give(was, -t.Order.Weight(index))
		}
		row := was
		row.Shape, row.Empty, row.Uncollected = 0, 0, false
		row.SetTrouble(record.Trouble{Reason: reason, Folder: was.Troubles().Folder})
		t.move(index, taskTakenBack, row)
		t.tell(takenBack{index, was})
	}
	t.estimate.restartBar()
}

// afresh resets a row's counts of bad ends. It keeps what is needed to run the task safely.
func afresh(row record.Task) record.Task {
	old := row.Troubles()
	row.SetTrouble(record.Trouble{Folder: old.Folder, Lost: old.Lost, Alone: old.Alone})
	row.Spared, row.Kept = row.Spared || row.Status == stopped, row.Kept && !old.Unjudged
	return taskRetried.apply(row)
}

// withMembers returns the rows that make up some tasks.
func withMembers(r *run, tasks []int) (all []int) {
	if r.job().GangSize == 0 {
		return tasks
	}
	for _, task := range tasks {
		all = slices.AppendSeq(all, r.Layout().Rows(task))
	}
	return all
}

// counts counts the tasks by the states that users see.
func (t *rows) counts() api.Counts {
	var tasks statusCounts
	for status := range tasks {
		tasks[status] = t.Tasks.Count(record.Status(status))
	}
	running, held := map[int]bool{}, t.Tasks.Held()
	for _, s := range t.slots {
		if a := s.queue[0]; !a.suspended && !a.row().Held {
			running[t.Layout().Task(a.id.Index)] = true
		}
	}
	if t.job().GangSize > 0 {
		tasks, held = partOf[*gangs](t.run).countTasks(tasks, running)
	}
	open := tasks[waiting] + tasks[active] - len(running)
	if t.Pause != 0 {
		held = open
	}
	return api.Counts{
		Total: t.TaskCount(), Running: len(running), Paused: held, Waiting: open - held,
		Succeeded: tasks[succeeded], Failed: tasks[failed], Cancelled: tasks[cancelled], Stopped: tasks[stopped],
		Rejected: tasks[rejected], Warned: t.Tasks.Warned(), Skipped: t.Tasks.Skipped(),
	}
}
