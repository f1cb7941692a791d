package placement

import (
	"fmt"
	"slices"

	"drover/engine/units"
)

// A Host is what a worker has of host memory and of cores to pin. The zero Host holds anything.
type Host struct {
	Limits []*MemoryLimit
	// Cores counts those that the worker may use. Pinned is the part that its tasks have pinned, and Foreign the part
	// that other workers have.
	Cores, Pinned, Foreign int
	// Unpinned counts its tasks without pin, which need one core between them.
	Unpinned int
}

// A MemoryLimit is a bound on host memory. Workers that live under the same one point to the same MemoryLimit.
type MemoryLimit struct {
	Name        string
	Total, Free int64
	// Ours and Pending are as for a [GPU]. Tasks counts drover's tasks, without a gang that is being seated.
	Ours, Pending int64
	Tasks         int

	// declared is what the tasks that have been seated in this round have declared.
	declared int64
}

// A hostNeed is what one task takes of a [Host].
type hostNeed struct {
	// memory is what was declared, or more if the task has turned out to need more.
	declared, memory int64
	pinned           int
}

func (q *Queue) hostNeed(t Task) hostNeed {
	need := hostNeed{declared: q.Needs.Memory, memory: max(q.Needs.Memory, q.HostRoom, t.HostRoom)}
	if q.Needs.Pin {
		need.pinned = q.cpus()
	}
	return need
}

// occupy books a need if tasks is 1, and gives it back if tasks is -1.
func (h *Host) occupy(need hostNeed, tasks int) {
	h.Pinned += tasks * need.pinned
	if need.pinned == 0 {
		h.Unpinned += tasks
	}
	for _, l := range h.Limits {
		l.declared += int64(tasks) * need.declared
		l.Pending += int64(tasks) * need.memory
	}
}

// settle says that a task which occupies the host will start.
func (h *Host) settle() {
	for _, l := range h.Limits {
		l.Tasks++
	}
}

func (l *MemoryLimit) available() int64 { return max(min(l.Free, l.Total-l.Ours)-l.Pending, 0) }

// drained is what tasks can have when none of drover's runs. If the system and drover's own processes are all that is
// in the way, waiting would free no more, and so that is the whole.
func (l *MemoryLimit) drained() int64 {
	const system = 512 << 20
	if free := l.Free + l.Ours; l.Total-free > max(l.Total/8, system) {
		return max(free, 0)
	}
	return l.Total
}

// holds never keeps the only task, or gang, waiting for more than it has declared.
func (l *MemoryLimit) holds(need hostNeed) bool {
	if l.Tasks == 0 {
		return l.declared+need.declared <= l.drained()
	}
	return l.available() >= max(need.memory, 1)
}

func (h *Host) hasCores(need hostNeed) bool {
	if need.pinned == 0 {
		return h.Cores == 0 || h.Pinned < h.Cores
	}
	return h.Cores == 0 || need.pinned <= h.Cores-h.Pinned-h.Foreign-min(h.Unpinned, 1)
}

func (h *Host) holds(need hostNeed) bool {
	return h.hasCores(need) && !slices.ContainsFunc(h.Limits, func(l *MemoryLimit) bool { return !l.holds(need) })
}

// holdsOnceDrained reports whether only drover's tasks on the worker are in the way, if anything is.
func (h *Host) holdsOnceDrained(need hostNeed) bool {
	return !slices.ContainsFunc(h.Limits, func(l *MemoryLimit) bool { return need.declared > l.drained() }) &&
		(h.Cores == 0 || need.pinned <= h.Cores-h.Foreign)
}

// slotsOn is how many of the queue's tasks an idle worker has CPU slots, cores and host memory for.
func (q *Queue) slotsOn(w *Worker) int {
	slots := w.CPUs / q.cpus()
	if q.Needs.Pin && w.Room.Cores > 0 {
		slots = min(slots, w.Room.Cores/q.cpus())
	}
	for _, l := range w.Room.Limits {
		if q.Needs.Memory > 0 {
			slots = min(slots, int(l.Total/q.Needs.Memory))
		}
	}
	return slots
}

// explainHost says what a worker lacks of host memory or cores, or returns "".
func (q *Queue) explainHost(w *Worker, t Task) string {
	h, need := &w.Room, q.hostNeed(t)
	if !h.hasCores(need) {
		reason := fmt.Sprintf("%s has %d of %s pinned", w.Name, h.Pinned+h.Foreign, plural(h.Cores, "core"))
		if h.Unpinned > 0 && need.pinned > 0 {
			reason += ", and keeps one for its tasks without pin"
		}
		return reason
	}
	for _, l := range h.Limits {
		if !l.holds(need) {
			return fmt.Sprintf("%s has %s of host memory free (%s is %s, and drover's tasks use or may use %s)",
				w.Name, units.FormatSize(l.available()), l.Name, units.FormatSize(l.Total), units.FormatSize(l.Ours+l.Pending))
		}
	}
	return ""
}

// hostNeeds continues the sentence of [Queue.needs].
func (q *Queue) hostNeeds(t Task) (text string) {
	need := q.hostNeed(t)
	if need.pinned > 0 {
		text = " and " + plural(need.pinned, "core") + " to itself"
	}
	if need.memory > 0 {
		text += " and " + units.FormatSize(need.memory) + " of host memory"
	}
	if need.memory > need.declared {
		text += ", going by what tasks have used"
	}
	return text
}

// hostTooSmall says why no worker could ever have the host memory or the cores for a task, or returns "".
func (q *Queue) hostTooSmall() (reason string) {
	for _, w := range q.Workers {
		switch at := slices.IndexFunc(w.Room.Limits, func(l *MemoryLimit) bool { return l.Total < q.Needs.Memory }); {
		case q.Needs.Pin && w.Room.Cores > 0 && w.Room.Cores < q.cpus():
			reason = fmt.Sprintf("needs %s to itself, but no suitable worker may use that many (%s has %d); "+
				"lower resources.cpus or remove pin", plural(q.cpus(), "core"), w.Name, w.Room.Cores)
		case w.CPUs < q.cpus():
		case at >= 0:
			l := w.Room.Limits[at]
			reason = fmt.Sprintf("needs %s of host memory, but no suitable worker has that much (on %s, %s is %s); "+
				"lower resources.memory", units.FormatSize(q.Needs.Memory), w.Name, l.Name, units.FormatSize(l.Total))
		}
	}
	return reason
}
