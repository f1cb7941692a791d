package placement

import (
	"cmp"
	"fmt"
	"slices"
)

// members is how many seats a gang of the queue needs at once.
func (q *Queue) members() int { return cmp.Or(q.GangSize, len(q.Tasks)) }

// seatNextGang books all members of the first task that fits, or nothing. The assignments are in the order of the
// ranks, with each worker's side by side.
func (q *Queue) seatNextGang() (gang []Assignment) {
	for i, t := range q.Tasks {
		if i > 0 && sameNeeds(t, q.Tasks[i-1]) {
			continue
		}
		seats := q.seatsForGang(t)
		if seats == nil {
			continue
		}
		q.Tasks = slices.Delete(q.Tasks, i, i+1)
		for _, seat := range seats {
			gang = append(gang, q.book(t, seat))
		}
		return gang
	}
	return nil
}

// seatsForGang finds a seat for each member, or returns nil. It books nothing. A gang is spread over workers only if no
// worker could hold it alone, because it is slower between hosts, and some programs must be told the number of hosts in
// advance.
func (q *Queue) seatsForGang(t Task) []Seat {
	var candidates [][]Seat
	for _, w := range q.gangWorkers() {
		seats := q.fill([]*Worker{w}, t)
		if len(seats) > 0 {
			candidates = append(candidates, seats)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	slices.SortStableFunc(candidates, func(a, b []Seat) int { return cmp.Or(len(b)-len(a), preferSeat(a[0], b[0])) })
	seats := candidates[0]
	if !slices.ContainsFunc(q.Workers, q.holdsGang) {
		seats = q.fill(byHost(candidates), t)
	}
	if len(seats) < q.GangSize {
		return nil
	}
	return seats
}

// byHost returns the workers of the given seats in their order, but grouped by host.
func byHost(candidates [][]Seat) (workers []*Worker) {
	first := map[string]int{}
	for i, room := range slices.Backward(candidates) {
		first[room[0].Worker.Host] = i
	}
	for _, room := range candidates {
		workers = append(workers, room[0].Worker)
	}
	slices.SortStableFunc(workers, func(a, b *Worker) int { return first[a.Host] - first[b.Host] })
	return workers
}

// fill finds seats for up to a whole gang, filling one worker after the other. No two seats are on the same card, since
// NCCL refuses that. It books nothing.
func (q *Queue) fill(workers []*Worker, t Task) (seats []Seat) {
	narrowed := *q
	narrowed.joins = new(q.joinsOthers()) // decided over all workers, not the narrowed list
	for i := range workers {
		narrowed.Workers = workers[i : i+1]
		for len(seats) < q.GangSize {
			free := q.inTime(t, narrowed.seats(t))
			if len(free) == 0 {
				break
			}
			seat := slices.MinFunc(free, preferSeat)
			seat.setAside(true)
			seats = append(seats, seat)
		}
	}
	for _, seat := range seats {
		seat.setAside(false)
	}
	return seats
}

// setAside keeps a seat from the gang's other members, or opens it again.
func (s Seat) setAside(aside bool) {
	if aside {
		s.Worker.FreeCPUs -= s.CPUs
		s.Worker.Room.occupy(s.host, 1)
	} else {
		s.Worker.FreeCPUs += s.CPUs
		s.Worker.Room.occupy(s.host, -1)
	}
	for _, g := range s.GPUs {
		g.reserved = aside
	}
}

// holdsGang reports whether an idle worker would have room for a whole gang of gang = N.
func (q *Queue) holdsGang(w *Worker) bool {
	return q.GangSize > 0 && q.seatsOnceDrained(w) >= q.GangSize && slices.Contains(q.gangWorkers(), w)
}

// gangWorkers returns the workers that gangs may use. Where the run leaves it open whether it needs GPUs, gang = N
// takes only those that have some, if any do.
func (q *Queue) gangWorkers() []*Worker {
	withGPUs := slices.DeleteFunc(slices.Clone(q.Workers), q.onCPUs)
	if q.GangSize == 0 || len(withGPUs) == 0 {
		return q.Workers
	}
	return withGPUs
}

// GangTooLarge says why the workers could not hold one of the queue's gangs even when idle, or returns "".
func (q *Queue) GangTooLarge() string {
	if !q.Gang || len(q.Workers) == 0 {
		return ""
	}
	most, advice := 0, "raise DROVER_SLOTS"
	for _, w := range q.gangWorkers() {
		seats := q.slotsOn(w)
		if seats < w.CPUs/q.cpus() {
			advice = "ask for less memory or fewer pinned cores"
		}
		if !q.onCPUs(w) {
			onCards := q.mostOnCards(w)
			if onCards <= seats {
				seats = onCards
				advice = "set gpus = 0 to run it on CPUs"
			}
		}
		most += seats
	}
	if most >= q.members() {
		return ""
	}
	return fmt.Sprintf("the gang needs room for %d members at once, and its workers can hold only %d%s; "+
		"make the gang smaller, %s, or add workers and retry", q.members(), most, q.whyFewer(), advice)
}

// mostOnCards is how many members fit on a worker's cards with nothing else on them.
func (q *Queue) mostOnCards(w *Worker) int {
	lanes := 0
	for _, g := range w.GPUs {
		switch {
		case q.closed(w, g) != fits:
		case q.GangSize == 0 && q.Needs.GPUMemory > 0 && g.Total != Unknown:
			lanes += q.atMost(g, int(g.size()/q.Needs.GPUMemory))
		case q.GangSize == 0 && q.Needs.GPUMemory == 0:
			lanes += q.lanesOn(g)
		case g.Total == Unknown || g.size() >= q.Needs.GPUMemory:
			lanes++
		}
	}
	return lanes / q.gpusOn(w)
}
