package scheduler

import (
	"cmp"
	"slices"

	"drover/engine/internal/master/record"
)

// mostPerCard is the most tasks that any of the slots' cards could have, and says why no more.
func (c *cardSharing) mostPerCard(slots []*slot, memory int64) (int, record.ShareLimit) {
	type bound struct {
		most  int
		limit record.ShareLimit
	}
	needs := c.job().Resources
	byMost := func(a, b bound) int { return a.most - b.most }
	spread := func(tasks, cards int) int { return (tasks-1)/max(cards, 1) + 1 }
	// A card counts if the run has ever used it, since it may stand empty for a moment.
	places := map[string]int{}
	for _, p := range c.Places {
		if w := c.s.Fleet.byID[p.Worker]; w != nil && !w.Gone && len(p.UUIDs) > 0 {
			places[w.ID] = min(places[w.ID]+1, len(w.cards)/len(p.UUIDs))
		}
	}
	cards := 0
	for _, n := range places {
		cards += n
	}
	best, seen, onHosts := bound{}, map[*card]bool{}, hostSlots(c.run)
	for _, s := range slots {
		card, one := s.cards[0], bound{1, record.LimitCard}
		if seen[card] {
			continue
		}
		seen[card] = true
		if foreign := card.foreign(); !card.Exclusive && foreign >= 0 && memory > 0 {
			one = bound{int((*card.MemoryTotal - foreign) / memory), record.LimitMemory}
		}
		cpus := bound{spread(s.worker.Hello.Slots/max(needs.CPUs, 1), places[s.worker.ID]), record.LimitCPUs}
		bounds := []bound{one, cpus}
		if most, limited := onHosts[s.worker.ID]; limited {
			bounds = append(bounds, bound{spread(most, places[s.worker.ID]), record.LimitHost})
		}
		best = slices.MaxFunc([]bound{slices.MinFunc(bounds, byMost), best}, byMost)
	}
	if needs.PerGPU > 0 && needs.PerGPU <= best.most {
		best = bound{needs.PerGPU, record.LimitPerGPU}
	}
	if most := cmp.Or(c.job().MaxRunning, c.whole().job().MaxRunning); most > 0 && spread(most, cards) < best.most {
		best = bound{spread(most, cards), record.LimitMaxRunning}
	}
	return best.most, best.limit
}

// hostSlots is [placement.Queue.Slots] for a run that declares host memory or pins cores, and nil for any other.
func hostSlots(r *run) map[string]int {
	if needs := r.job().Resources; needs.Memory == 0 && !needs.Pin {
		return nil
	}
	return queueOf(r, (*worker).serves).Slots()
}
