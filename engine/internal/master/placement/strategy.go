package placement

import (
	"math"
	"slices"

	"drover/engine/runfile"
)

// A chooser picks a task's seat, or leaves the task for later. It is asked about a queue's tasks in their order, until
// it takes one.
type chooser func(t Task, seats []Seat) (Seat, bool)

func (q *Queue) strategy() chooser {
	switch q.Strategy {
	case runfile.Even, runfile.Weighted:
		return q.byShares()
	case runfile.Strongest:
		return q.onStrongest()
	default:
		return q.earliestFinish()
	}
}

// inTime leaves out the seats whose worker would have to leave first.
func (q *Queue) inTime(t Task, seats []Seat) []Seat {
	late := func(s Seat) bool {
		return s.Worker.TimeLeft > 0 && q.Speeds.Known() && t.Weight/s.speed > s.Worker.TimeLeft
	}
	if q.Checkpoints || !slices.ContainsFunc(seats, late) {
		return seats
	}
	return slices.DeleteFunc(slices.Clone(seats), late)
}

func (q *Queue) best(seats []Seat) Seat {
	if q.pack && !seats[0].Alone {
		return slices.MinFunc(seats, preferFull)
	}
	return slices.MinFunc(seats, preferSeat)
}

// earliestFinish gives a task the best free seat, unless a busy lane would finish it sooner. In that case the task
// waits, and its time is added to that lane before the next task is considered.
func (q *Queue) earliestFinish() chooser {
	lanes := slices.Clone(q.Busy)
	var fastest, speed, backlog float64
	for _, l := range lanes {
		fastest = max(fastest, l.Speed)
		speed += l.Speed
		backlog += l.Free * l.Speed
	}
	return func(t Task, seats []Seat) (Seat, bool) {
		if len(seats) == 0 {
			return Seat{}, false
		}
		seat := q.best(seats)
		here := t.Weight / seat.speed
		everySeat := speed
		for _, s := range seats {
			everySeat += s.speed
		}
		// A task that ends before the run could possibly end delays nothing.
		if seat.speed >= fastest || here <= (q.Weight+backlog)/everySeat {
			return seat, true
		}
		lane, there := earliest(lanes, t.Weight)
		if here <= there {
			return seat, true
		}
		lane.Free = there
		return Seat{}, false
	}
}

// earliest returns the lane that would finish a task first, and when.
func earliest(lanes []Lane, weight float64) (first *Lane, end float64) {
	end = math.Inf(1)
	for i, l := range lanes {
		if at := l.Free + weight/l.Speed; at < end {
			first, end = &lanes[i], at
		}
	}
	return first, end
}

func (q *Queue) onStrongest() chooser {
	allowed := map[string]bool{}
	for _, d := range strongest(q.Devices()) {
		allowed[d.Key] = true
	}
	choose := q.earliestFinish()
	return func(t Task, seats []Seat) (Seat, bool) {
		return choose(t, slices.DeleteFunc(slices.Clone(seats), func(s Seat) bool { return !allowed[s.Key()] }))
	}
}

// byShares gives each device tasks up to its share. A task that fits in no share goes to the device whose share it
// exceeds least.
func (q *Queue) byShares() chooser {
	devices := q.Devices()
	parts, total := map[string]float64{}, q.Weight
	for i, part := range shares(q.Strategy, devices, q.Speeds) {
		parts[devices[i].Key] = part
		total += q.Given[devices[i].Key]
	}
	return func(t Task, seats []Seat) (Seat, bool) {
		load := func(key string) float64 { return (q.Given[key] + t.Weight) / parts[key] }
		least := math.Inf(1)
		for key := range parts {
			least = min(least, load(key))
		}
		// A task with special needs cannot wait for a device that may not meet them.
		if !t.Special() {
			limit := max(total, least) * (1 + 1e-6)
			seats = slices.DeleteFunc(slices.Clone(seats), func(s Seat) bool { return load(s.Key()) > limit })
		}
		if len(seats) == 0 {
			return Seat{}, false
		}
		return q.best(seats), true
	}
}
