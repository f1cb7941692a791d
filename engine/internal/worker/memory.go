package worker

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"time"

	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/worker/hostmemory"
	"drover/engine/internal/worker/proc"
	"drover/engine/internal/worker/supervisor"
	"drover/engine/units"
)

// This file is the [hostTracker]'s work on memory. below lists the processes under each supervisor.

func (s sighting) measureDue() time.Time {
	last := s.host.measured
	if last.IsZero() {
		return s.started.Add(firstMeasure)
	}
	return last.Add(min(max(last.Sub(s.started)/2, firstMeasure), longestWait))
}

// isDue has some slack, which lets tasks that started at different times share their looks.
func (s sighting) isDue(now time.Time) bool {
	slack := now.Sub(cmp.Or(s.host.measured, now)) / 2
	return !now.Add(slack).Before(s.measureDue())
}

// isNew reports whether the task may not have shown yet how much it takes.
func (s sighting) isNew() bool { return time.Since(s.started) < longestWait }

// guard measures the tasks that are due, and ends one if memory is about to run out. It reports whether there is a
// shortage that no task's end would help against.
func (h *hostTracker) guard(running []sighting, now time.Time, below func() map[int][]int) (helpless bool) {
	before := h.limits
	h.limits = h.memory.Limits()
	h.kills.Note(h.memory.Kills(), now)
	short := func(i int, ending int64) bool {
		l := h.limits[i]
		l.Free += ending
		return l.Free < 0 || i < len(before) && l.Short(before[i], now.Sub(h.lookedAt))
	}
	var all, hurry bool
	for i, l := range h.limits {
		all = all || l.Allowance && len(running) > 1
		hurry = hurry || short(i, 0)
	}
	measure(running, now, below, all || hurry, hurry)
	// The memory of a task that has been killed is as good as free.
	tasks, ending := describeTasks(running, below)
	var used int64
	for _, s := range running {
		used += s.host.meter.Now
	}
	for i := range h.limits {
		l := &h.limits[i]
		if l.Allowance {
			l.Free -= used
		}
		for _, s := range running {
			if l.Matters(used - s.host.meter.Now) {
				s.host.crowded = now
			}
		}
		if !short(i, ending) {
			continue
		}
		victim := l.Victim(tasks)
		if victim < 0 {
			helpless = true
			continue
		}
		h.giveWay(running[victim].attempt, *l, below()[running[victim].supervisorPID])
		ending += tasks[victim].Use
		tasks[victim].Spared = true
	}
	h.offer(running, tasks, below)
	return helpless
}

// measure measures the tasks that are due, or all.
func measure(running []sighting, now time.Time, below func() map[int][]int, all, hurry bool) {
	for _, s := range running {
		if !s.gone && (all || s.isDue(now)) {
			s.host.meter.Measure(below()[s.supervisorPID], hurry)
			s.host.measured = now
		}
	}
}

// offer is for when the kernel is quicker than the worker. While memory is tight, it makes the kernel choose among the
// tasks that the worker would end, and not among other processes.
func (h *hostTracker) offer(running []sighting, tasks []hostmemory.Task, below func() map[int][]int) {
	for i, s := range running {
		endangers := func(l hostmemory.Limit) bool {
			return !l.Allowance && l.Free < l.Total/2 && (l.Matters(tasks[i].Use) || s.isNew())
		}
		first := !tasks[i].Spared && (s.host.offered && s.isNew() || slices.ContainsFunc(h.limits, endangers))
		if first != s.host.offered && !s.gone && len(below()[s.supervisorPID]) > 0 {
			hostmemory.Offer(below()[s.supervisorPID], first)
			s.host.offered = first
		}
	}
}

// describeTasks spares the oldest task that can make progress, with its gang. ending is the memory of those that have
// been killed and are not dead yet.
func describeTasks(running []sighting, below func() map[int][]int) (tasks []hostmemory.Task, ending int64) {
	alive := func(pid int) bool {
		p, found := proc.Find(pid)
		return found && p.State != 'Z'
	}
	oldest := max(slices.IndexFunc(running, func(s sighting) bool { return !s.isSuspended && !s.gone }), 0)
	for _, s := range running {
		first := running[oldest]
		together := s.ID.Run == first.ID.Run && (s.run.Recipe.Gang || s.task() == first.task())
		tasks = append(tasks, hostmemory.Task{Use: s.host.meter.Now, Spared: s.gone || together && !s.yields})
		if s.gone && slices.ContainsFunc(below()[s.supervisorPID], alive) {
			ending += s.host.meter.Now
		} else if s.gone {
			s.host.meter.Now = 0
		}
	}
	return tasks, ending
}

// giveWay kills an attempt. There is no time for a checkpoint, or for any other answer to a signal.
func (h *hostTracker) giveWay(a *attempt, l hostmemory.Limit, pids []int) {
	h.table.mu.Lock()
	defer h.table.mu.Unlock()
	a.gaveWay = fmt.Sprintf("was ended to leave host memory to older tasks (%s is %s)", l.Name, units.FormatSize(l.Total))
	a.control.Kill()
	// On a busy host the supervisor may be slow to act. Only it can tell which files of a checkpoint are half written.
	if a.run.Recipe.Checkpoint == nil {
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// conclude adds to an attempt's end what is known of its host memory. It returns the reason if the kernel's OOM killer
// is what the attempt has failed of. ours is set if drover has ended it: it must not claim the kill of another task.
func (h *hostTracker) conclude(a *attempt, exit supervisor.Exit, lost error, ours bool, end *messages.End) string {
	end.PeakMemory = exit.PeakResident
	killed := lost != nil || exit.Code == 128+int(syscall.SIGKILL)
	if end.Took < firstMeasure && !killed {
		return ""
	}
	// The master must see the freed memory before it sees this end.
	h.look(true)
	h.mu.Lock()
	defer h.mu.Unlock()
	end.PeakMemory = max(a.host.meter.Peak, exit.PeakResident-a.host.meter.Mapped)
	if len(h.limits) == 0 || ours || lost == nil && exit.Succeeded() {
		return ""
	}
	l := h.limits[0]
	for _, other := range h.limits {
		if !other.Allowance && other.Total < l.Total { // the kernel knows nothing of an allowance
			l = other
		}
	}
	// A program may exit by itself when one of its processes has been killed.
	if !killed && !l.Matters(end.PeakMemory) || !h.kills.Since(a.started, killed) {
		return ""
	}
	end.Shortage = messages.KilledAlone
	if time.Since(a.host.crowded) < 2*longestWait {
		end.Shortage = messages.KilledBeside
	}
	reason := "ran out of host memory, and was killed by the kernel"
	if !killed {
		reason = Describe(exit) + ", just after the kernel had killed a process for lack of host memory"
	}
	return fmt.Sprintf("%s (%s is %s)", reason, l.Name, units.FormatSize(l.Total))
}
