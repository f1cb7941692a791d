package worker

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"drover/engine/internal/worker/gpu"
	"drover/engine/internal/worker/proc"
)

// owners finds the attempt that each process on a GPU belongs to, normally through the process's ancestors. In a
// container the driver gives the host's process ids, which cannot be looked up. Such a process is credited to an
// attempt that was running on its card when the process first appeared, preferably one that has no process there yet.
type owners struct {
	seen map[gpuProcess]guess
	// traceable is set once a process has been found through its ancestors.
	traceable bool
}

// A gpuProcess is a process on a device.
type gpuProcess struct {
	uuid string
	pid  int
}

type guess struct {
	first time.Time
	owner *attempt
}

// find returns the owner of each process that belongs to one of the running attempts.
func (o *owners) find(devices []gpu.Device, running []*attempt) map[gpuProcess]*attempt {
	bySupervisor := map[int]*attempt{}
	for _, a := range running {
		bySupervisor[a.supervisor.PID()] = a
		if caller := a.run.Caller; caller != nil {
			bySupervisor[caller.PID] = a
		}
	}
	found := map[gpuProcess]*attempt{}
	for _, d := range devices {
		for _, p := range d.Processes {
			at := slices.IndexFunc(p.Ancestors, func(pid int) bool { return bySupervisor[pid] != nil })
			if at >= 0 {
				found[gpuProcess{d.UUID, p.PID}] = bySupervisor[p.Ancestors[at]]
			}
		}
	}
	// If one process of an attempt could be traced, all of them can, so it needs no guess.
	traced := slices.Collect(maps.Values(found))
	untraced := slices.DeleteFunc(slices.Clone(running), func(a *attempt) bool { return slices.Contains(traced, a) })
	before := o.seen
	o.seen = map[gpuProcess]guess{}
	o.traceable = o.traceable || len(traced) > 0
	for _, d := range devices {
		o.guessOn(d, before, untraced)
	}
	for seen, g := range o.seen {
		if g.owner != nil {
			found[seen] = g.owner
		}
	}
	return found
}

func (o *owners) guessOn(d gpu.Device, before map[gpuProcess]guess, untraced []*attempt) {
	credited := map[*attempt]int{}
	var unowned []gpu.Process
	for _, p := range d.Processes {
		seen := gpuProcess{d.UUID, p.PID}
		if !p.Foreign {
			// A process can look foreign while it exits. The zero time keeps it from being credited to any attempt
			// then.
			o.seen[seen] = guess{}
			continue
		}
		g, known := before[seen]
		if !known {
			g.first = time.Now()
		}
		if slices.Contains(untraced, g.owner) {
			credited[g.owner]++
		} else {
			g.owner = nil
			unowned = append(unowned, p)
		}
		o.seen[seen] = g
	}
	for _, p := range unowned {
		seen := gpuProcess{d.UUID, p.PID}
		g := o.seen[seen]
		candidates := slices.DeleteFunc(slices.Clone(untraced), func(a *attempt) bool {
			complete := func() bool { return credited[a] > 0 && credited[a] >= driverClients(a.supervisor.PID()) }
			return !slices.Contains(a.GPUs, d.UUID) || a.started.After(g.first) || complete()
		})
		if len(candidates) == 0 {
			continue
		}
		g.owner = slices.MinFunc(candidates, func(a, b *attempt) int {
			mismatch := cmp.Compare(memoryMismatch(a, p), memoryMismatch(b, p))
			return cmp.Or(credited[a]-credited[b], mismatch, a.started.Compare(b.started))
		})
		credited[g.owner]++
		o.seen[seen] = g
	}
}

// mustGuessOwners reports whether processes may have to be credited by the time at which they first appeared.
func (t *gpuTracker) mustGuessOwners() bool {
	t.table.mu.Lock()
	defer t.table.mu.Unlock()
	if t.owners.traceable {
		return false
	}
	const hostNamespace = "pid:[4026531836]" // the kernel gives its first PID namespace a fixed number
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name != hostNamespace
}

// memoryMismatch is how far a process's memory is from what an attempt declared.
func memoryMismatch(a *attempt, p gpu.Process) int64 {
	if p.Memory == nil {
		return 0
	}
	return max(a.Memory-*p.Memory, *p.Memory-a.Memory)
}

// driverClients counts the descendants of a process that have the NVIDIA driver open.
func driverClients(pid int) (count int) {
	for _, p := range proc.Descendants(pid) {
		links, _ := filepath.Glob("/proc/" + strconv.Itoa(p.PID) + "/fd/*")
		opensDriver := slices.ContainsFunc(links, func(link string) bool {
			target, _ := os.Readlink(link)
			return filepath.Base(target) == "nvidiactl"
		})
		if opensDriver {
			count++
		}
	}
	return count
}
