package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"drover/engine/api"
	"drover/engine/runfile"
	"drover/engine/units"
)

// Explain says, in numbers, why a task does not start now.
func (q *Queue) Explain(t Task) string {
	if q.Gang {
		return fmt.Sprintf("the gang needs room for %d members at once; the workers hold %d when idle%s",
			q.members(), q.capacity(), q.whyFewer())
	}
	if seats := q.seats(t); len(seats) > 0 {
		return q.explainChoice(t, seats)
	}
	var reasons, slots []string
	gpus := 0
	for _, w := range q.Workers {
		lacks, onlySlots := q.explainWorker(w, t)
		if onlySlots && q.gpusOn(w) > 0 {
			slots = append(slots, lacks...)
		}
		reasons, gpus = append(reasons, lacks...), max(gpus, q.gpusOn(w))
	}
	summary := q.needs(gpus, t) + q.hostNeeds(t)
	if len(slots) > 0 {
		summary, reasons = "waits for a CPU slot, though a GPU has room", slots
	}
	const most = 4
	if len(reasons) > most {
		reasons = append(reasons[:most], fmt.Sprintf("and %d more", len(reasons)-most))
	}
	return strings.Join(append([]string{summary}, reasons...), "; ")
}

func (q *Queue) explainChoice(t Task, seats []Seat) string {
	switch {
	case len(q.inTime(t, seats)) == 0:
		return fmt.Sprintf("would take about %s; %s has only %s left",
			approx(t.Weight/seats[0].speed), seats[0].Worker.Name, approx(seats[0].Worker.TimeLeft))
	case q.Strategy == runfile.Even || q.Strategy == runfile.Weighted:
		return fmt.Sprintf("the idle devices have had their share (strategy %s)", q.Strategy)
	case q.Strategy == runfile.Strongest:
		return "waits for a host's fastest device (strategy strongest)"
	case slices.ContainsFunc(q.Busy, func(l Lane) bool { return l.Speed > q.best(seats).speed }):
		return fmt.Sprintf("waits for a faster device: the idle %s would take %s",
			q.best(seats).Model(), approx(t.Weight/q.best(seats).speed))
	}
	return "the idle devices are kept for a larger task that has waited longer"
}

func approx(seconds float64) string { return units.Approx(api.Seconds(seconds).Duration()) }

func plural(n int, thing string) string { return fmt.Sprint(n, " ", english.PluralWord(n, thing, "")) }

func (q *Queue) needs(gpus int, t Task) string {
	memory := max(q.Needs.GPUMemory, t.Room)
	switch {
	case gpus == 0:
		return "needs " + plural(q.cpus(), "CPU slot")
	case memory == 0 && (q.Allowances != nil || q.Needs.PerGPU > 1):
		return "needs a share of " + plural(gpus, "GPU")
	case memory == 0:
		return "needs " + plural(gpus, "GPU") + " to itself"
	case gpus == 1:
		return "needs " + units.FormatSize(memory)
	}
	return fmt.Sprintf("needs %s on each of %d GPUs", units.FormatSize(memory), gpus)
}

// explainWorker says why a worker cannot take the task, and whether CPU slots are all that it lacks.
func (q *Queue) explainWorker(w *Worker, t Task) (reasons []string, onlySlots bool) {
	if w.ID == t.Avoid {
		return []string{"it failed on " + w.Name}, false
	}
	if w.Suspect && t.Suspect {
		return []string{w.Name + " runs another task that was there when workers were lost"}, false
	}
	n, fitting := q.gpusOn(w), 0
	if w.Driver != "" && n > 0 {
		return []string{q.lockedOut(w)}, false
	}
	if len(w.GPUs) < n {
		return []string{w.Name + " has " + plural(len(w.GPUs), "GPU")}, false
	}
	for _, g := range w.GPUs {
		name := fmt.Sprintf("GPU %d", g.Index)
		if len(q.Workers) > 1 {
			name += " of " + w.Name
		}
		if v := q.judge(w, g, t); v == fits {
			fitting++
		} else {
			reasons = append(reasons, name+" "+g.describe(v))
		}
	}
	if fitting < n {
		return reasons, false
	}
	if lack := q.explainHost(w, t); lack != "" {
		return []string{lack}, false
	}
	free := fmt.Sprintf("%s has %d of %s free", w.Name, max(w.FreeCPUs, 0), plural(w.CPUs, "CPU slot"))
	return []string{free}, w.FreeCPUs < q.cpus()
}

func (g *GPU) describe(v verdict) string {
	switch v {
	case unusable:
		return g.Unusable
	case excluded:
		return "is in exclude_gpus"
	case notGranted:
		return "is not in the submitter's CUDA_VISIBLE_DEVICES"
	case migInstance:
		return "is a MIG instance, and NCCL cannot run across those"
	case suspected:
		return "may be to blame for the run's latest failures"
	case held:
		return "is held by others" + g.users()
	case tooSmall:
		return "has only " + units.FormatSize(g.Total) + " in all"
	case exclusive:
		return "is in exclusive-process mode and in use"
	case unknownMemory:
		return "is in use and is not shared, since its free memory is unknown"
	case filled:
		return "has as many of the run's tasks as it may"
	case full:
		return "has " + units.FormatSize(g.Available()) + " free" + g.users()
	default:
		return "runs " + plural(g.Tasks, "task")
	}
}

func (g *GPU) users() string {
	var users []string
	for _, p := range g.Others[:min(len(g.Others), 3)] {
		if p.Memory == nil {
			users = append(users, p.Name)
		} else {
			users = append(users, p.Name+", "+units.FormatSize(*p.Memory))
		}
	}
	if g.Tasks > 0 {
		users = append(users, plural(g.Tasks, "task")+" of drover's, "+units.FormatSize(g.Ours+g.Pending))
	}
	if len(users) == 0 {
		return ""
	}
	return " (" + strings.Join(users, "; ") + ")"
}

// Impossible says why none of the queue's workers could ever run its tasks, however idle, or returns "" if one could.
func (q *Queue) Impossible() string {
	var gpus, cpus, wanted int
	var largest int64
	var lockedOut string
	for _, w := range q.Workers {
		lockedOut = cmp.Or(lockedOut, q.lockedOut(w))
		large := 0
		for _, g := range w.GPUs {
			if q.closed(w, g) != fits {
				continue
			}
			largest = max(largest, g.Total)
			if g.Total == Unknown || g.size() >= q.Needs.GPUMemory {
				large++
			}
		}
		if q.slotsOn(w) > 0 && (large >= q.gpusOn(w) || q.onCPUs(w)) {
			return ""
		}
		gpus = max(gpus, large)
		cpus = max(cpus, w.CPUs)
		wanted = max(wanted, q.gpusOn(w))
	}
	switch {
	case len(q.Workers) == 0:
		return ""
	case gpus >= wanted && q.hostTooSmall() != "":
		return q.hostTooSmall()
	case gpus >= wanted:
		return fmt.Sprintf("needs %s, but no suitable worker has more than %d; lower resources.cpus or raise DROVER_SLOTS",
			plural(q.cpus(), "CPU slot"), cpus)
	case gpus == 0 && largest > 0:
		return fmt.Sprintf("needs %s of GPU memory, but the largest GPU has %s; lower gpu_memory or add a larger GPU",
			units.FormatSize(q.Needs.GPUMemory), units.FormatSize(largest))
	case lockedOut != "":
		return q.needs(wanted, Task{}) + ", but " + lockedOut
	}
	return fmt.Sprintf("%s, but no worker has more than %s that it may use; "+
		"lower resources.gpus or add a worker with more", q.needs(wanted, Task{}), plural(gpus, "GPU"))
}

// Largest is the total memory of the largest GPU that the queue may use.
func (q *Queue) Largest() (largest int64) {
	for _, w := range q.Workers {
		for _, g := range w.GPUs {
			if g.Unusable == "" && q.closed(w, g) == fits && q.gpusOn(w) > 0 {
				largest = max(largest, g.Total)
			}
		}
	}
	return largest
}
