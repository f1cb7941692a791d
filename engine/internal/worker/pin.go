package worker

import (
	"slices"
	"time"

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

// keepApart moves the tasks without pin off the cores that have been pinned, and back once those are free. It also
// fetches back the threads of pinned tasks that have bound themselves elsewhere, as with mpirun --bind-to core.
func (h *hostTracker) keepApart(running []sighting, shared cores.Set, below func() map[int][]int) {
	orAll := func(set cores.Set) cores.Set {
		if set == nil {
			return h.pins.All
		}
		return set
	}
	for _, s := range running {
		switch own := s.host.cores; {
		case s.run.Recipe.Resources.Pin:
			if own != nil && s.isDue(time.Now()) {
				cores.Move(below()[s.supervisorPID], own, own)
			}
		// A task that has no process yet is moved at the next look.
		case !slices.Equal(own, shared) && len(below()[s.supervisorPID]) > 0:
			cores.Move(below()[s.supervisorPID], orAll(own), orAll(shared))
			s.host.cores = shared
		}
	}
}
