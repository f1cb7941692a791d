package worker

import (
	"slices"

	"drover/engine/internal/worker/cores"
)

// pin gives the runner's slot its cores, if its tasks ask for that and it has none yet.
func (r *runner) pin(a *attempt) (err error) {
	needs := a.run.Recipe.Resources
	if !needs.Pin || r.cores != nil {
		return nil
	}
	r.cores, err = r.host.pins.Take(max(needs.CPUs, 1), a.GPUs)
	// The other tasks leave those cores now. After a failure, the master hears who has them.
	r.host.look(true)
	return err
}

// unpin is called under the table's lock.
func (r *runner) unpin() {
	if r.cores != nil {
		r.host.pins.Release(r.cores)
		notify(r.host.wake)
	}
}

// coresFor returns the cores on which an attempt starts, or nil for all.
func (r *runner) coresFor(a *attempt) cores.Set {
	shared := r.host.begin()
	if r.cores != nil {
		return r.cores
	}
	if shared != nil {
		r.host.mu.Lock()
		defer r.host.mu.Unlock()
		a.host.cores = shared
	}
	return shared
}

// keepApart moves the tasks without pin off the cores that have been pinned, and back once those are free.
func (h *hostTracker) keepApart(running []sighting, shared cores.Set, below func() map[int][]int) {
	orAll := func(set cores.Set) cores.Set {
		if set == nil {
			return h.pins.All
		}
		return set
	}
	for _, s := range running {
		if s.run.Recipe.Resources.Pin || slices.Equal(s.host.cores, shared) {
			continue
		}
		// A task that has no process yet is moved at the next look.
		if pids := below()[s.supervisorPID]; len(pids) > 0 {
			cores.Move(pids, orAll(s.host.cores), orAll(shared))
			s.host.cores = shared
		}
	}
}
