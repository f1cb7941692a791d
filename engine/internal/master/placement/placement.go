// Package placement decides which waiting tasks start where. It is a pure function from a snapshot to assignments, and
// can explain in numbers why any task has to wait.
package placement

import (
	"cmp"
	"slices"

	"drover/engine/api"
	"drover/engine/runfile"
)

// Unknown stands for a memory reading that a GPU does not give. It is never used in arithmetic.
const Unknown = -1

// A GPU is one card. Workers on one host point to the same GPU.
type GPU struct {
	Index             int
	Host, UUID, Model string
	Total, Free       int64
	// Reserved is the part of Total that the driver keeps.
	Reserved int64
	MIG      bool
	// Ours is what drover's tasks have allocated, Promised what they declared, and Pending the part of that which they
	// have not allocated yet.
	Ours, Promised, Pending int64
	// Tasks counts drover's tasks on the card. Alone means that its one task does not share it.
	Tasks     int
	Alone     bool
	Exclusive bool
	Others    []api.Process
	// Runs has the run of each task. Measured is set if that run measures its speed, and so keeps the card to itself.
	Runs     []api.RunID
	Measured bool
	// Unusable says why no task may use it.
	Unusable string

	reserved bool
	// hadTasks is set on the drained copy of a card that has tasks.
	hadTasks bool
}

// A Worker is a worker's capacity and what is taken of it.
type Worker struct {
	ID, Name, Host string
	// CPU is the model that its tasks without GPU run on.
	CPU            string
	CPUs, FreeCPUs int
	GPUs           []*GPU
	// Room is its host memory and cores.
	Room Host
	// Driver, if set, says why the worker's GPUs are not known.
	Driver string
	// TimeLeft is in seconds; zero means no limit.
	TimeLeft float64
	// Suspect is set while the worker runs a task that is [Task.Suspect].
	Suspect bool

	reserved bool
}

// A Task is a waiting task.
type Task struct {
	Index  int
	Weight float64
	// After an OOM, Room is the GPU memory that the task needs instead of what it declared, and Alone means that it
	// must not share a card.
	Room  int64
	Alone bool
	// HostRoom is the host memory that it has turned out to need.
	HostRoom int64
	// Avoid is the id of a worker that must not get it.
	Avoid string
	// A Suspect task was running on workers when they died. Such tasks get separate workers, so that the next loss
	// shows which task is to blame.
	Suspect bool
	// Trial is set if the task runs again to find out whether a GPU caused its failure.
	Trial bool
}

// Special reports whether the task needs more than the others of its run.
func (t Task) Special() bool { return !sameNeeds(t, Task{}) }

// A Queue is one run's claim on the workers.
type Queue struct {
	Run      api.RunID
	Priority int
	// Running counts the run's tasks on workers. Turn grows each time that one of them starts.
	Running int
	Turn    uint64
	// Passed counts the starts of other runs while this one has waited for room.
	Passed int
	// Most, unless zero, is how many more of its tasks may start.
	Most int
	// Family is shared by the steps of one run, and nil for any other. Of those, the higher Step goes first.
	Family *Family
	Step   int
	// Checkpoints is set if its tasks can go on elsewhere, so that they need not fit into a worker's time.
	Checkpoints bool

	Needs    runfile.Resources
	Exclude  []string
	Strategy runfile.Strategy
	// HostRoom is the host memory that its tasks have turned out to need.
	HostRoom int64
	// Gang is set for both kinds of gang. With a GangSize, each task needs that many seats. Without one, all tasks
	// start together.
	Gang     bool
	GangSize int
	// pack fills partly used GPUs first. It is set while larger tasks wait.
	pack bool
	// Workers are those that may serve it.
	Workers []*Worker
	// Allowances is nil unless the run has gpu_memory = "auto".
	Allowances map[CardID]Allowance
	// Grants and Doubts are by worker id. A worker without a grant offers all its GPUs.
	Grants map[string]*Grant
	Doubts map[string]Doubt
	// WaitForOthers is the setting wait_for_others. joins caches the answer of joinsOthers.
	WaitForOthers bool
	joins         *bool

	// Tasks holds the first of the waiting tasks, the heaviest first. Weight is the sum over all waiting tasks.
	Tasks  []Task
	Weight float64
	Speeds Speeds
	// Busy describes its running tasks.
	Busy []Lane
	// Given is the weight that each device has had, by [Device.Key].
	Given map[string]float64
}

// A Family is what the steps of one run have in common.
type Family struct {
	// Running and Most are as in [Queue], for all steps together.
	Running, Most int
}

// running counts the tasks by which the queue's run takes turns with others.
func (q *Queue) running() int {
	if q.Family != nil {
		return q.Family.Running
	}
	return q.Running
}

// nextInTurn picks by priority, and then by the fewest running tasks.
func nextInTurn(queues []*Queue) *Queue {
	q := slices.MinFunc(queues, func(a, b *Queue) int {
		return cmp.Or(b.Priority-a.Priority, a.running()-b.running(), cmp.Compare(a.Turn, b.Turn), int(a.Run-b.Run))
	})
	for _, other := range queues {
		if other.Family != nil && other.Family == q.Family && other.Priority == q.Priority && other.Step > q.Step {
			q = other
		}
	}
	return q
}

// A Lane is a place where tasks run one after another.
type Lane struct {
	// Speed is in weight per second, and Free the seconds until it is idle.
	Speed, Free float64
}

// An Assignment starts a task.
type Assignment struct {
	Run  api.RunID
	Task Task
	Seat
}

// A Plan is the outcome of placing.
type Plan struct {
	Assignments []Assignment
	// Held lists the runs that wait by their strategy's choice, not for room.
	Held []api.RunID
	// Crowded lists the runs that wait only for drover's own tasks to end.
	Crowded []api.RunID
}

// maxPassed is how many tasks may overtake a run that waits for room, before the room is reserved for that run.
const maxPassed = 3

// Place assigns all tasks that can start now. Runs take turns.
// The assignments are booked in the queues and workers that are passed in.
func Place(all []*Queue) Plan {
	var plan Plan
	for queues := slices.Clone(all); len(queues) > 0; {
		q := nextInTurn(queues)
		q.pack = slices.ContainsFunc(all, func(other *Queue) bool { return len(other.Tasks) > 0 && other.larger(q) })
		next, held := q.next()
		plan.Assignments = append(plan.Assignments, next...)
		if len(next) > 0 {
			q.Most--
		}
		if f := q.Family; f != nil && len(next) > 0 {
			f.Running, f.Most = f.Running+len(next), f.Most-1
			if f.Most == 0 {
				queues = slices.DeleteFunc(queues, func(other *Queue) bool { return other.Family == f })
			}
		}
		if len(next) > 0 && len(q.Tasks) > 0 && q.Most != 0 {
			continue
		}
		queues = slices.DeleteFunc(queues, func(other *Queue) bool { return other == q })
		if held {
			plan.Held = append(plan.Held, q.Run)
		} else if len(next) == 0 && q.crowded() {
			plan.Crowded = append(plan.Crowded, q.Run)
		}
	}
	return plan
}

// larger reports whether the queue's tasks need more of a GPU than other's.
func (q *Queue) larger(other *Queue) bool {
	first := q.Tasks[0]
	whole := q.Needs.GPUMemory == 0 && (q != other || q.Allowances == nil && q.Needs.PerGPU < 2)
	return q.Needs.GPUs != 0 && (whole || first.Alone || q.Needs.GPUs > max(other.Needs.GPUs, 1) ||
		max(q.Needs.GPUMemory, first.Room) > other.Needs.GPUMemory)
}

// next books the queue's next task, or its whole gang.
func (q *Queue) next() (next []Assignment, held bool) {
	if q.GangSize > 0 {
		return q.seatNextGang(), false
	}
	if q.Gang {
		return q.seatGang(), false
	}
	var choose chooser
	var seats []Seat
	for i, t := range q.Tasks {
		if i == 0 || !sameNeeds(t, q.Tasks[i-1]) {
			seats = q.seats(t)
		}
		if len(seats) == 0 {
			continue
		}
		if choose == nil {
			choose = q.strategy() // only once a task has a seat, since this takes time
		}
		if seat, ok := choose(t, q.inTime(t, seats)); ok {
			q.Tasks = slices.Delete(q.Tasks, i, i+1)
			return []Assignment{q.book(t, seat)}, false
		}
		held = true
	}
	return nil, held
}

func sameNeeds(a, b Task) bool {
	a.Index, a.Weight = b.Index, b.Weight
	return a == b
}

func (q *Queue) book(t Task, seat Seat) Assignment {
	seat.occupy(1)
	seat.Worker.Room.settle()
	seat.Worker.Suspect = seat.Worker.Suspect || t.Suspect
	q.Running++
	q.Weight -= t.Weight
	q.Busy = append(q.Busy, Lane{seat.speed, t.Weight / seat.speed})
	if q.Given != nil {
		q.Given[seat.Key()] += t.Weight
	}
	return Assignment{q.Run, t, seat}
}

// seatGang books every task or none, on as few hosts as it can.
func (q *Queue) seatGang() (gang []Assignment) {
	for _, t := range q.Tasks {
		seats := q.seats(t)
		if len(seats) == 0 {
			for _, a := range slices.Backward(gang) {
				a.occupy(-1)
			}
			return nil
		}
		seat := slices.MinFunc(seats, func(a, b Seat) int {
			last := func(s Seat) bool { return len(gang) > 0 && s.Worker.Host == gang[len(gang)-1].Worker.Host }
			return cmp.Or(compareBool(last(b), last(a)), len(b.Worker.GPUs)-len(a.Worker.GPUs), preferSeat(a, b))
		})
		seat.occupy(1)
		gang = append(gang, Assignment{q.Run, t, seat})
	}
	for _, a := range gang {
		a.Worker.Room.settle()
	}
	q.Tasks = nil
	return gang
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
