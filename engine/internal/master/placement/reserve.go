package placement

import (
	"cmp"
	"slices"
)

// crowded reports whether the queue's first task, or its gang, would start if drover's own tasks ended. If the run has
// been overtaken maxPassed times, crowded also reserves that room, so that small tasks cannot starve the run.
func (q *Queue) crowded() bool {
	type room struct {
		worker *Worker
		gpus   []*GPU
		busy   int
	}
	var candidates []room
	for _, w := range q.Workers {
		n, usable := q.gpusOn(w), q.freeOnceDrained(w, q.Tasks[0])
		if w.reserved || w.CPUs < q.cpus() || len(usable) < n || !w.Room.holdsOnceDrained(q.hostNeed(q.Tasks[0])) {
			continue
		}
		slices.SortStableFunc(usable, func(a, b *GPU) int { return a.Tasks - b.Tasks })
		r := room{worker: w, gpus: usable[:n], busy: max(q.cpus()-w.FreeCPUs, 0)}
		for _, g := range r.gpus {
			r.busy += g.Tasks
		}
		candidates = append(candidates, r)
	}
	if len(candidates) == 0 || q.Gang && q.capacity() < q.members() {
		return false
	}
	if q.Passed < maxPassed {
		return true
	}
	slices.SortStableFunc(candidates, func(a, b room) int { return cmp.Compare(a.busy, b.busy) })
	if slices.ContainsFunc(candidates, func(r room) bool { return q.holdsGang(r.worker) }) {
		candidates = slices.DeleteFunc(candidates, func(r room) bool { return !q.holdsGang(r.worker) })
	}
	if q.Gang {
		for seats := 0; seats < q.members() && len(candidates) > 0; candidates = candidates[1:] {
			seats += q.seatsOnceDrained(candidates[0].worker)
			candidates[0].worker.reserved = true
		}
		return true
	}
	if w := candidates[0].worker; !w.Room.holds(q.hostNeed(q.Tasks[0])) {
		w.reserved = true
		return true
	}
	// Each task that leaves one of these GPUs also frees a CPU slot.
	cpus := q.cpus()
	for _, g := range candidates[0].gpus {
		g.reserved = true
		cpus -= g.Tasks
	}
	candidates[0].worker.FreeCPUs -= max(cpus, 0)
	return true
}

// drained is the card as it will be when drover's tasks on it have ended.
func (g GPU) drained() *GPU {
	if g.Free != Unknown {
		g.Free += g.Ours
	}
	g.hadTasks = g.Tasks > 0
	g.Ours, g.Promised, g.Pending = 0, 0, 0
	g.Tasks, g.Alone, g.Runs, g.Measured = 0, false, nil, false
	return &g
}

func (q *Queue) freeOnceDrained(w *Worker, t Task) (gpus []*GPU) {
	for _, g := range w.GPUs {
		if q.judge(w, g.drained(), t) == fits {
			gpus = append(gpus, g)
		}
	}
	return gpus
}

// lanesOn is how many of the queue's tasks a card could hold by itself.
func (q *Queue) lanesOn(g *GPU) int {
	memory := cmp.Or(q.allowance(g).Memory, q.memoryOn(g.drained()))
	if memory == 0 || q.GangSize > 0 || g.Exclusive || g.Free == Unknown {
		return 1
	}
	return q.atMost(g, max(int(g.drained().Available()/memory), 1))
}

func (q *Queue) seatsOnceDrained(w *Worker) int {
	seats := q.slotsOn(w)
	if q.onCPUs(w) {
		return seats
	}
	lanes := 0
	for _, g := range q.freeOnceDrained(w, Task{}) {
		lanes += q.lanesOn(g)
	}
	return min(seats, lanes/q.gpusOn(w))
}

// capacity is how many of the queue's tasks its workers could run at once.
func (q *Queue) capacity() (seats int) {
	for _, w := range q.gangWorkers() {
		seats += q.seatsOnceDrained(w)
	}
	return seats
}
