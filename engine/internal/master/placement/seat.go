package placement

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"drover/engine/runfile"
)

// A Seat is the place where one task runs: a worker, its CPU slots and its GPUs.
type Seat struct {
	Worker *Worker
	GPUs   []*GPU
	// Memory is promised on each GPU, unless the task has them Alone.
	Memory int64
	Alone  bool
	CPUs   int
	// Intrusion is a warning, if the task has declared no memory and others hold one of its GPUs.
	Intrusion string

	speed float64
	queue *Queue
	host  hostNeed
}

// Model names the kind of device, by which speeds are learned.
func (s Seat) Model() string {
	if len(s.GPUs) > 0 {
		return s.GPUs[0].Model
	}
	return s.Worker.CPU
}

// Key is the key of the [Device] that the seat is on.
func (s Seat) Key() string {
	uuids := make([]string, len(s.GPUs))
	for i, g := range s.GPUs {
		uuids[i] = g.UUID
	}
	return DeviceKey(s.Worker.ID, uuids)
}

// occupy books a seat if tasks is 1, and gives it back if tasks is -1.
func (s Seat) occupy(tasks int) {
	s.Worker.FreeCPUs -= tasks * s.CPUs
	s.Worker.Room.occupy(s.host, tasks)
	for _, g := range s.GPUs {
		g.Tasks += tasks
		if tasks > 0 {
			g.Runs = append(g.Runs, s.queue.Run)
		} else {
			g.Runs = g.Runs[:len(g.Runs)-1]
		}
		g.Measured = g.Tasks > 0 && s.queue.Allowances != nil
		g.Alone = s.Alone && tasks > 0
		g.Promised += int64(tasks) * s.Memory
		g.Pending += int64(tasks) * s.Memory
	}
}

// gpusOn is how many GPUs a task takes on a worker.
func (q *Queue) gpusOn(w *Worker) int {
	if q.Needs.GPUs != runfile.AutoGPUs {
		return q.Needs.GPUs
	}
	if q.expectsGPU(w) || q.Needs.GPUMemory > 0 {
		return 1
	}
	return 0
}

func (q *Queue) cpus() int { return max(q.Needs.CPUs, 1) }

// onCPUs reports whether the worker runs the queue's tasks without a GPU.
func (q *Queue) onCPUs(w *Worker) bool {
	return q.gpusOn(w) == 0 || q.Needs.AlsoCPUs && q.Needs.GPUs == runfile.AutoGPUs
}

func (q *Queue) excludes(w *Worker, g *GPU) bool {
	return slices.ContainsFunc(q.Exclude, func(name string) bool {
		if host, rest, ok := strings.Cut(name, ":"); ok {
			if host != w.Host && host != w.Name {
				return false
			}
			name = rest
		}
		return name == strconv.Itoa(g.Index) || len(name) > len("GPU-") && strings.HasPrefix(g.UUID, name)
	})
}

// Available is the memory that a new task can count on. Free already excludes what drover's tasks have allocated, so
// only the unallocated rest of their promises is subtracted.
func (g *GPU) Available() int64 {
	if g.Free == Unknown {
		return Unknown
	}
	free := g.Free - g.Pending
	if g.Total != Unknown {
		free = min(free, g.Total-g.Promised)
	}
	return max(free, 0)
}

// minUsefulMemory is the free memory below which a card is useless even to a task that declares none, since a CUDA
// context alone takes about that much.
const minUsefulMemory = 512 << 20

// A verdict says why a GPU cannot take a task.
type verdict uint8

const (
	fits verdict = iota
	unusable
	excluded
	notGranted
	migInstance
	suspected
	held
	tooSmall
	reserved
	taken
	filled
	exclusive
	unknownMemory
	full
)

func (q *Queue) judge(w *Worker, g *GPU, t Task) verdict {
	own := q.memoryOn(g)
	need := max(own, t.Room)
	if v := q.closed(w, g); v != fits {
		return v
	}
	switch {
	case g.Unusable != "":
		return unusable
	case q.Doubts[w.ID].bars(g, t):
		return suspected
	case g.Total != Unknown && g.size() < need:
		return tooSmall
	case g.reserved:
		return reserved
	case g.Exclusive && (g.Tasks > 0 || len(g.Others) > 0):
		return exclusive
	case g.Tasks > 0 && g.Free == Unknown:
		return unknownMemory
	case g.Tasks > 0 && (g.Alone || t.Alone || own == 0 || q.mixes(g)):
		return taken
	case q.hasItsFill(g):
		return filled
	case q.Needs.GPUMemory == 0 && t.Room == 0 && g.Held() && !q.joinsOthers():
		return held
	case g.Free == Unknown:
		return fits
	case need == 0 && (g.Free+g.Ours >= min(minUsefulMemory, g.Total/4)):
		return fits
	case need > 0 && g.Available() >= need:
		return fits
	case need > 0 && g.vacant():
		return fits // the driver and a desktop keep some of the card, so waiting would free no more
	}
	return full
}

// seats lists where a task could start now: on each GPU that fits it, on the best set of a worker's GPUs, or on its
// CPUs.
func (q *Queue) seats(t Task) (seats []Seat) {
	for _, w := range q.Workers {
		if w.FreeCPUs < q.cpus() || w.reserved || w.ID == t.Avoid || w.Suspect && t.Suspect {
			continue
		}
		if !w.Room.holds(q.hostNeed(t)) {
			continue
		}
		first := len(seats)
		if n := q.gpusOn(w); n > 0 {
			for _, g := range w.GPUs {
				if q.judge(w, g, t) == fits {
					seats = append(seats, q.seat(w, t, g))
				}
			}
			if n > 1 {
				seats = append(seats[:first], q.together(w, t, seats[first:], n)...)
			}
		}
		// On a worker with GPUs, a task goes on the CPUs only while that leaves a CPU slot for each free GPU.
		if q.onCPUs(w) && (q.gpusOn(w) == 0 || len(seats) == first || w.FreeCPUs > q.cpus()*(len(seats)-first)) {
			seats = append(seats, q.seat(w, t))
		}
	}
	return seats
}

func (q *Queue) seat(w *Worker, t Task, gpus ...*GPU) Seat {
	s := Seat{Worker: w, GPUs: gpus, CPUs: q.cpus(), queue: q, host: q.hostNeed(t)}
	if len(gpus) > 0 {
		s.Memory = q.memoryOn(gpus[0])
		for _, g := range gpus[1:] {
			s.Memory = max(s.Memory, q.memoryOn(g))
		}
		s.Alone = t.Alone || s.Memory == 0
		if !s.Alone {
			s.Memory = max(s.Memory, t.Room)
		}
		for _, g := range gpus {
			if g.Free != Unknown && s.Memory > g.Available() {
				s.Memory, s.Alone = g.Available(), true
			}
			if q.Needs.GPUMemory == 0 && t.Room == 0 && g.Held() {
				s.Intrusion = g.describeOthers() + ", and the task was started beside that"
			}
		}
	}
	s.speed = q.Speeds.Of(s.Model())
	return s
}

// together joins the n best of a worker's single seats into one.
func (q *Queue) together(w *Worker, t Task, singles []Seat, n int) []Seat {
	if len(singles) < n {
		return nil
	}
	slices.SortStableFunc(singles, preferSeat)
	gpus := make([]*GPU, n)
	for i := range gpus {
		gpus[i] = singles[i].GPUs[0]
	}
	slices.SortFunc(gpus, func(a, b *GPU) int { return a.Index - b.Index })
	return []Seat{q.seat(w, t, gpus...)}
}

// preferSeat puts last the cards that others hold. It then orders seats by how little a task is disturbed there, by
// speed, and by the worker's load.
func preferSeat(a, b Seat) int {
	ours := func(s Seat) (n int) {
		for _, g := range s.GPUs {
			n += g.Tasks
		}
		return n
	}
	// Small users, such as a desktop's X server, disturb nobody.
	foreign := func(s Seat) (share int64) {
		for _, g := range s.GPUs {
			if g.Total > 0 {
				share += g.foreign() * 16 / g.Total
			}
		}
		return share
	}
	hasOthers := func(g *GPU) bool { return len(g.Others) > 0 }
	shared := func(s Seat) bool { return slices.ContainsFunc(s.GPUs, hasOthers) }
	busy := func(s Seat) float64 { return 1 - float64(s.Worker.FreeCPUs)/float64(s.Worker.CPUs) }
	held := func(s Seat) bool { return slices.ContainsFunc(s.GPUs, (*GPU).Held) }
	return cmp.Or(compareBool(held(a), held(b)),
		ours(a)-ours(b), cmp.Compare(foreign(a), foreign(b)), cmp.Compare(b.speed, a.speed),
		compareBool(len(a.GPUs) == 0, len(b.GPUs) == 0), compareBool(shared(a), shared(b)),
		cmp.Compare(busy(a), busy(b)))
}

// preferFull puts first the seat that leaves the least memory unused, and so keeps empty cards for larger tasks.
func preferFull(a, b Seat) int {
	room := func(s Seat) (n int64) {
		for _, g := range s.GPUs {
			if g.Free == Unknown {
				return 1 << 62
			}
			n += g.Available()
		}
		return n
	}
	return cmp.Or(cmp.Compare(room(a), room(b)), preferSeat(a, b))
}
