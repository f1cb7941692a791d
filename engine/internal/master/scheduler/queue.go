package scheduler

import (
	"cmp"
	"slices"

	"drover/engine/internal/master/record"
)

// A queue walks through a run's tasks once, the heaviest first, and those of one setting together. It remembers only
// the few waiting tasks that it has passed, so a million waiting tasks cost nothing.
type queue struct {
	*run
	// order is nil when the tasks go by their indices.
	order []int32
	next  int
	// front holds, in order, the ready tasks before next, and some that are ready no longer.
	front []int
}

// ready reports whether a row may be started.
func ready(t record.Task) bool {
	return t.Status == waiting && !t.Held && !t.Aside && !t.Retired &&
		(t.Trouble == nil || t.Trouble.Until == 0 || t.Trouble.Room > 0)
}

// startable reports whether a task, with all of its members, is ready.
func (q *queue) startable(task int) bool {
	if q.job().Step != nil && !q.link.allows(task) {
		return false
	}
	if q.job().GangSize == 0 {
		return ready(q.Tasks.Get(task))
	}
	for row := range q.Layout().Rows(task) {
		if !ready(q.Tasks.Get(row)) {
			return false
		}
	}
	return true
}

func (q *queue) compare(a, b int) int {
	return cmp.Or(cmp.Compare(q.Order.Weight(b), q.Order.Weight(a)), q.settings.of(a)-q.settings.of(b), a-b)
}

// sorted reports whether the tasks go in another order than that of their indices.
func (q *queue) sorted() bool { return q.Order.Weights != nil || q.settings.first != nil }

func (q *queue) sortedFrom(first int) []int32 {
	tasks := make([]int32, q.TaskCount()-first)
	for i := range tasks {
		tasks[i] = int32(first + i)
	}
	slices.SortFunc(tasks, func(a, b int32) int { return q.compare(int(a), int(b)) })
	return tasks
}

// reorder sorts the tasks anew and starts the walk again.
func (q *queue) reorder() {
	q.order, q.next, q.front = nil, 0, nil
	if q.sorted() {
		q.order = q.sortedFrom(0)
	}
}

// sortIn adds the new tasks, from first on, to a queue whose walk had reached its end. It sorts only those.
func (q *queue) sortIn(first int) {
	q.next = q.TaskCount()
	for _, index := range q.sortedFrom(first) {
		q.add(int(index))
	}
}

func (q *queue) at(position int) int {
	if q.order == nil {
		return position
	}
	return int(q.order[position])
}

// add makes sure that a task which has become ready will be found.
func (q *queue) add(index int) {
	if q.next < q.TaskCount() && q.compare(index, q.at(q.next)) >= 0 {
		return
	}
	if at, found := slices.BinarySearchFunc(q.front, index, q.compare); !found {
		q.front = slices.Insert(q.front, at, index)
	}
}

// peek returns the first n ready tasks, or all if there are fewer.
func (q *queue) peek(n int) []int {
	found, _, _ := q.walk(n)
	return found
}

// advance is like peek. It also forgets the tasks that it has passed over, which keeps peek cheap.
func (q *queue) advance(n int) []int {
	found, seen, next := q.walk(n)
	if next > q.next {
		q.front, q.next = slices.Clone(found), next
	} else {
		q.front = q.front[seen-len(found):]
		copy(q.front, found)
	}
	return found
}

// walk finds n ready tasks. It also says how far it came in the front, and among the tasks behind that.
func (q *queue) walk(n int) (found []int, seen, next int) {
	for ; len(found) < n && seen < len(q.front); seen++ {
		if q.startable(q.front[seen]) {
			found = append(found, q.front[seen])
		}
	}
	for next = q.next; len(found) < n && next < q.TaskCount(); next++ {
		if q.startable(q.at(next)) {
			found = append(found, q.at(next))
		}
	}
	return found, seen, next
}
