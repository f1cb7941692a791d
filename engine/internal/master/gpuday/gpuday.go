// Package gpuday keeps a day of each card's utilisation and memory, by the minute, in bounded memory. It does no I/O.
package gpuday

import (
	"cmp"
	"slices"
	"time"

	"drover/engine/api"
)

const (
	// Version is that of the stored form of a [Day].
	Version = 1
	minutes = 24 * 60
	// maxCards bounds a day at about 25 MB. Further cards are left out.
	maxCards = 1024
	unknown  = -1
)

// A Day is stored as it is: never rename a field, or give it another meaning.
type Day struct {
	Version int
	// Cards is by host and UUID.
	Cards map[string]card
}

type card struct {
	Host, UUID, Name string
	Index            int
	Total            *int64
	Minutes          []minute
}

type minute struct {
	_ struct{} `cbor:",toarray"`
	// Number counts from 1970. Busy is the sum of so many Readings of utilisation, and Memory is the most, in MiB.
	Number, Busy, Readings, Memory int32
}

// New returns an empty day.
func New() *Day { return &Day{Version: Version, Cards: map[string]card{}} }

// Add takes the present readings, and reports whether there were any. It forgets all that is older than a day.
func (d *Day) Add(now time.Time, workers []api.Worker) (added bool) {
	number := int32(now.Unix() / 60)
	for key, c := range d.Cards {
		// A minute may lie ahead after the clock has been set back.
		outside := func(m minute) bool { return m.Number <= number-minutes || m.Number > number }
		c.Minutes = slices.DeleteFunc(c.Minutes, outside)
		d.Cards[key] = c
		if len(c.Minutes) == 0 {
			delete(d.Cards, key)
		}
	}
	for _, w := range workers {
		if w.State == api.WorkerAway || w.State == api.WorkerLost {
			continue // its readings are old
		}
		for _, g := range w.GPUs {
			key := w.Host + "/" + g.UUID
			if c, known := d.Cards[key]; known || len(d.Cards) < maxCards {
				c.Host, c.UUID = w.Host, g.UUID
				c.add(number, g)
				d.Cards[key], added = c, true
			}
		}
	}
	return added
}

func (c *card) add(number int32, g api.GPU) {
	c.Name, c.Index, c.Total = g.Name, g.Index, cmp.Or(g.MemoryTotal, c.Total)
	if n := len(c.Minutes); n == 0 || c.Minutes[n-1].Number != number {
		c.Minutes = append(c.Minutes, minute{Number: number, Memory: unknown})
	}
	m := &c.Minutes[len(c.Minutes)-1]
	if g.Utilization != nil {
		m.Busy, m.Readings = m.Busy+int32(*g.Utilization), m.Readings+1
	}
	if g.MemoryTotal != nil && g.MemoryFree != nil {
		m.Memory = max(m.Memory, int32(max(*g.MemoryTotal-*g.MemoryFree-g.MemoryReserved, 0)>>20))
	}
}

// History returns the minutes that end after a time.
func (d *Day) History(since time.Time) []api.GPUHistory {
	all := []api.GPUHistory{}
	for _, c := range d.Cards {
		h := api.GPUHistory{
			Host: c.Host, Index: c.Index, UUID: c.UUID, Name: c.Name, MemoryTotal: c.Total, Samples: []api.GPUSample{},
		}
		for _, m := range c.Minutes {
			if sample := m.sample(); sample.Time.Add(time.Minute).After(since) {
				h.Samples = append(h.Samples, sample)
			}
		}
		all = append(all, h)
	}
	slices.SortFunc(all, func(a, b api.GPUHistory) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), a.Index-b.Index, cmp.Compare(a.UUID, b.UUID))
	})
	return all
}

func (m minute) sample() api.GPUSample {
	s := api.GPUSample{Time: time.Unix(int64(m.Number)*60, 0)}
	if m.Readings > 0 {
		s.Utilization = new(int((m.Busy + m.Readings/2) / m.Readings))
	}
	if m.Memory != unknown {
		s.MemoryUsed = new(int64(m.Memory) << 20)
	}
	return s
}
