package placement

import (
	"cmp"
	"slices"

	"drover/engine/api"
)

// A CardID names a card among those of all hosts.
type CardID struct{ Host, UUID string }

// An Allowance is what a run with gpu_memory = "auto" may put on a card: so many tasks, with that much memory each.
// Memory is zero until it has been measured.
type Allowance struct {
	Tasks  int
	Memory int64
}

func (q *Queue) allowance(g *GPU) Allowance { return q.Allowances[CardID{g.Host, g.UUID}] }

// memoryOn is what the queue's tasks are promised on a card. It is zero if each takes the card alone.
func (q *Queue) memoryOn(g *GPU) int64 {
	switch {
	case q.Allowances != nil && g.Tasks == 0:
		return 0 // a guess must not keep a task from an idle card; the booking is corrected once it has started
	case q.Allowances != nil:
		return q.allowance(g).Memory
	case q.Needs.GPUMemory == 0 && q.Needs.PerGPU > 1 && g.Free != Unknown && g.Total != Unknown:
		return g.Part(q.Needs.PerGPU)
	}
	return q.Needs.GPUMemory
}

// Part is the memory of each of n tasks that divide a card. It leaves a margin, since what others use wavers.
func (g *GPU) Part(n int) int64 {
	return max((g.Total-g.Reserved-g.foreign())/10*9/int64(n), 1)
}

// mostOn is the most of the queue's tasks that a card may have, or zero for no limit.
func (q *Queue) mostOn(g *GPU) int {
	if q.Allowances != nil {
		return max(min(q.allowance(g).Tasks, cmp.Or(q.Needs.PerGPU, q.allowance(g).Tasks)), 1)
	}
	return q.Needs.PerGPU
}

// atMost holds a number of tasks to the card's limit.
func (q *Queue) atMost(g *GPU, tasks int) int { return min(tasks, cmp.Or(q.mostOn(g), tasks)) }

// hasItsFill reports whether a card has as many of the queue's tasks as it may.
func (q *Queue) hasItsFill(g *GPU) bool {
	most := q.mostOn(g)
	return most > 0 && len(g.Runs) >= most && q.tasksOn(g) >= most
}

func (q *Queue) tasksOn(g *GPU) (n int) {
	for _, run := range g.Runs {
		if run == q.Run {
			n++
		}
	}
	return n
}

// mixes reports whether a task would put a run that measures its speed on one card with another run.
func (q *Queue) mixes(g *GPU) bool {
	return (g.Measured || q.Allowances != nil) && slices.ContainsFunc(g.Runs, func(r api.RunID) bool { return r != q.Run })
}

// Slots says, by worker id, how many of the queue's tasks an idle worker has CPU slots, cores and host memory for.
func (q *Queue) Slots() map[string]int {
	slots := map[string]int{}
	for _, w := range q.Workers {
		slots[w.ID] = q.slotsOn(w)
	}
	return slots
}
