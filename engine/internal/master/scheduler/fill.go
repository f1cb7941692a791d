package scheduler

import (
	"slices"

	"drover/engine/internal/master/sharing"
)

// halfEmpty reports whether gpu_memory = "auto" would start tasks that now wait.
func halfEmpty(r *run) bool {
	needs := r.job().Resources
	if needs.AutoMemory || needs.PerGPU > 0 || r.inGangs() || len(r.slots) == 0 || !wantsRoom(r) {
		return false
	}
	peak, known := r.Peak, len(r.Work) > 0
	for _, s := range r.slots {
		t := s.queue[0].asSharer()
		peak, known = max(peak, t.Peak), known || t.Settled()
	}
	if !known || peak == 0 {
		return false
	}
	full := func(c *card) bool {
		foreign := func(s *slot) bool { return s.run != r }
		if c.Exclusive || c.foreign() < 0 || r.s.Cards.whyUnusable(c) != "" || slices.ContainsFunc(c.slots, foreign) {
			return true
		}
		tasks, room := int64(len(c.slots)), *c.MemoryTotal-c.foreign()
		return 2*tasks*peak > room || (tasks+1)*sharing.Promise(peak) > room
	}
	onHosts := hostSlots(r)
	return slices.ContainsFunc(r.slots, func(s *slot) bool {
		if most, limited := onHosts[s.worker.ID]; limited && len(s.worker.slots) >= most {
			return false
		}
		cpus := s.worker.Hello.Slots
		for _, other := range s.worker.slots {
			cpus -= max(other.cpus, 1)
		}
		return len(s.cards) > 0 && cpus >= max(needs.CPUs, 1) && !slices.ContainsFunc(s.cards, full)
	})
}
