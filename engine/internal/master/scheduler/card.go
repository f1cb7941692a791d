package scheduler

import (
	"cmp"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/placement"
	"drover/engine/internal/protocol/messages"
)

// Several workers on one host may see the same card, so a card is booked by host and UUID.
type cardKey struct{ host, uuid string }

type card struct {
	// GPU is the latest reading by any worker.
	messages.GPU
	host  string
	slots []*slot
	// heldSince is set while other people's programs hold it.
	heldSince *time.Duration
	// uses holds the memory that each worker's attempts have on the card, by the worker's id.
	uses map[string][]messages.Use
	// metered is the time up to which its use has been counted.
	metered time.Duration
}

func (c *card) key() cardKey { return cardKey{c.host, c.UUID} }

// dropUses forgets what a worker's attempts had on its cards. Another worker on the host may go on using the cards.
func dropUses(w *worker) {
	for _, card := range w.cards {
		delete(card.uses, w.ID)
	}
}

// ours is the memory of drover's tasks in the latest readings. In a container, two workers may claim one process.
func (c *card) ours() (sum int64) {
	byPID := map[int]int64{}
	for _, uses := range c.uses {
		for _, use := range uses {
			byPID[use.PID] = max(byPID[use.PID], use.Memory)
		}
	}
	for _, memory := range byPID {
		sum += memory
	}
	return sum
}

// foreign is the memory in use by others, or -1 if that is unknown.
func (c *card) foreign() int64 {
	if c.MemoryTotal == nil || c.MemoryFree == nil {
		return -1
	}
	return max(*c.MemoryTotal-*c.MemoryFree-c.ours(), 0)
}

// others lists the processes that are not drover's. It leaves out the tasks of the host's other workers.
func (c *card) others() []api.Process {
	return slices.DeleteFunc(append([]api.Process{}, c.Others...), func(p api.Process) bool {
		for _, uses := range c.uses {
			if slices.ContainsFunc(uses, func(use messages.Use) bool { return use.PID == p.PID }) {
				return true
			}
		}
		return false
	})
}

// load describes the card's readings and bookings.
func (c *card) load() *placement.GPU {
	unknown := int64(placement.Unknown)
	g := &placement.GPU{
		Index: c.Index, UUID: c.UUID, Model: c.Name, Reserved: c.MemoryReserved, MIG: c.MIG, Exclusive: c.Exclusive,
		Total: *cmp.Or(c.MemoryTotal, &unknown), Free: *cmp.Or(c.MemoryFree, &unknown),
		Host: c.host, Ours: c.ours(), Tasks: len(c.slots), Others: c.others(),
	}
	for _, s := range c.slots {
		g.Alone = g.Alone || s.alone
		g.Runs, g.Measured = append(g.Runs, s.run.ID), g.Measured || sharesByItself(s.run)
		memory := s.memory
		if memory == 0 && !s.alone { // it was booked before per_gpu was set, or before a restart
			memory = g.Part(max(s.run.job().Resources.PerGPU, 1))
		}
		g.Promised += memory
		g.Pending += max(memory-s.queue[0].uses[c.UUID], 0)
	}
	return g
}
