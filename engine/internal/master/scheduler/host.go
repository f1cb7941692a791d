package scheduler

import (
	"slices"

	"drover/engine/internal/master/placement"
	"drover/engine/internal/protocol/messages"
)

// This file counts host memory and cores. The workers measure both, and end a task before memory runs out.

// readHost takes a worker's reading.
func (w *worker) readHost(reading messages.HostReading) {
	w.host = reading
	for _, use := range reading.Uses {
		w.withAttempt(use.ID, func(a *attempt) {
			a.onHost = use
			if r := a.run; r.HostRoom > 0 {
				r.HostRoom = max(r.HostRoom, withMargin(use.Peak))
			}
		})
	}
	for _, l := range reading.Limits {
		sharers := w.sharing(l)
		for _, other := range sharers {
			other.host.Limits[other.limitLike(l)].Free = l.Free
		}
		if l.Free < 0 && len(sharers) > 1 {
			askToYield(sharers, l)
		}
	}
	w.s.stale.placement = true
	w.s.out.version++
}

func (w *worker) limitLike(l messages.MemoryLimit) int {
	return slices.IndexFunc(w.host.Limits, func(own messages.MemoryLimit) bool { return own.Key == l.Key })
}

// sharing lists the workers that live under one of the worker's limits, itself included.
func (w *worker) sharing(l messages.MemoryLimit) (sharers []*worker) {
	for _, other := range w.s.Fleet.workers {
		if other == w || l.Key != "" && !other.Gone && other.Hello.Host == w.Hello.Host && other.limitLike(l) >= 0 {
			sharers = append(sharers, other)
		}
	}
	return sharers
}

// askToYield follows a shortage among several workers. Each spares its own oldest task, so the one with the newest task
// of all must hear that an older one runs elsewhere.
func askToYield(sharers []*worker, l messages.MemoryLimit) {
	var running []*attempt
	for _, w := range sharers {
		for _, s := range w.slots {
			if a := s.queue[0]; !a.started.IsZero() && !a.exited && !a.suspended && l.Matters(a.onHost.Now) {
				running = append(running, a)
			}
		}
	}
	slices.SortStableFunc(running, func(a, b *attempt) int { return a.started.Compare(b.started) })
	if len(running) < 2 {
		return
	}
	oldest, newest := running[0], running[len(running)-1]
	layout := oldest.run.Layout()
	together := newest.run == oldest.run && layout.Gang(newest.id.Index) == layout.Gang(oldest.id.Index)
	if !together && newest.slot.worker != oldest.slot.worker && newest.slot.worker.Hello.Revision >= hostRevision {
		newest.signal(messages.Yield)
	}
}

// hostRevision is the revision of the protocol from which workers know of host memory and cores.
const hostRevision = 3

func withMargin(peak int64) int64 { return peak + peak/16 }

// accountHost enters the attempt's host memory. Once a run has met a shortage, all its tasks get the room that its
// latest ones have needed. That figure fades, so that one large task does not slow the rest of the run.
func (e *ending) accountHost() {
	r, peak := e.run, max(e.PeakMemory, e.onHost.Peak)
	e.row.PeakMemory, r.PeakMemory = uint32((peak+1<<20-1)>>20), max(r.PeakMemory, peak)
	switch {
	case r.HostRoom > 0 && e.Outcome == messages.Succeeded:
		r.HostRoom = max(withMargin(peak), r.HostRoom*3/4)
	case e.Shortage != 0:
		r.HostRoom = max(r.HostRoom, withMargin(r.PeakMemory))
	default:
		return
	}
	for _, s := range r.slots {
		r.HostRoom = max(r.HostRoom, withMargin(s.queue[0].onHost.Peak))
	}
}

// crowdedOut reports whether the attempt has lost its host memory to other tasks. The task then runs again at no cost.
// It asks for more each time, so in the end it runs alone.
func (e *ending) crowdedOut() bool {
	w, beside := e.slot.worker, e.Shortage == messages.KilledBeside
	for _, l := range w.host.Limits {
		if e.trouble.HostRoom >= l.Total {
			return e.Shortage == messages.GaveWay
		}
		busy := func(other *worker) bool { return other != w && len(other.slots) > 0 }
		beside = beside || e.Shortage == messages.KilledAlone && slices.ContainsFunc(w.sharing(l), busy)
	}
	return beside || e.Shortage == messages.GaveWay
}

// askForHostRoom follows an attempt that was crowded out.
func (e *ending) askForHostRoom() {
	const least = 16 << 20
	if e.run.CrowdedOut++; e.run.CrowdedOut == 1 {
		e.run.s.Notify("Run " + e.run.title() + " ran short of host memory, so a task was ended and will run again. " +
			"From now on, fewer run at once.")
	}
	peak, before := int64(e.row.PeakMemory)<<20, e.trouble.HostRoom
	e.trouble.HostRoom = min(max(peak+peak/4, before+before/2, least), 1<<56)
}

// hostLimits holds the descriptions of limits, so that workers under the same one share it.
type hostLimits map[limitKey]*placement.MemoryLimit

type limitKey struct{ owner, key string }

func keyOf(w *worker, l messages.MemoryLimit) limitKey {
	if l.Key == "" {
		return limitKey{w.ID, ""}
	}
	return limitKey{w.Hello.Host, l.Key}
}

// describeLimits counts the tasks of all workers, also of those that the runs in question do not use.
func describeLimits(f *Fleet) hostLimits {
	all := hostLimits{}
	for _, w := range f.workers {
		if w.Gone || len(w.host.Limits) == 0 {
			continue
		}
		var ours, pending int64
		for _, s := range w.slots {
			a := s.queue[0]
			row := a.row()
			promise := max(s.run.Order.JobOf(row).Resources.Memory, row.Troubles().HostRoom, s.run.HostRoom)
			ours += a.onHost.Now
			pending += max(promise-a.onHost.Now, 0)
		}
		for _, l := range w.host.Limits {
			d := all[keyOf(w, l)]
			if d == nil {
				d = &placement.MemoryLimit{Name: l.Name, Total: l.Total, Free: l.Free}
				all[keyOf(w, l)] = d
			}
			d.Ours, d.Pending = d.Ours+ours, d.Pending+pending
			d.Tasks += len(w.slots)
		}
	}
	return all
}

func (all hostLimits) describe(w *worker) placement.Host {
	h := placement.Host{Cores: w.host.Cores, Foreign: w.host.Pinned}
	for _, l := range w.host.Limits {
		if d := all[keyOf(w, l)]; d != nil {
			h.Limits = append(h.Limits, d)
		}
	}
	for _, s := range w.slots {
		if s.queue[0].job().Resources.Pin {
			h.Pinned += max(s.cpus, 1)
		} else {
			h.Unpinned++
		}
	}
	return h
}
