package scheduler

import (
	"time"

	"drover/engine/internal/master/record"
)

// meterPeriod is the most of a run's GPU time that a crash of the master can lose.
const meterPeriod = 5 * time.Minute

// meter divides a card's time and energy since the last call among the runs of its slots. It is called before the
// slots or the reading change.
func (c *card) meter(now time.Duration) {
	seconds := (now - c.metered).Seconds()
	c.metered = now
	for _, s := range c.slots {
		use := record.GPUUse{Seconds: seconds / float64(len(c.slots))}
		if c.Power != nil && !c.MIG { // an instance reports the power of the whole card
			use.Metered, use.Joules = use.Seconds, use.Seconds**c.Power
		}
		s.run.GPUUse = s.run.GPUUse.Add(use)
	}
}

// metering is the part that keeps a run's GPU time up to date, and on record, while its tasks neither start nor end.
type metering struct {
	*run
	recorded time.Duration
}

func (*metering) owes() debt { return noDebt }

func (m *metering) hear(e Event) {
	if _, is := e.(ticked); !is {
		return
	}
	now := m.s.clock.now
	for _, s := range m.slots {
		for _, card := range s.cards {
			card.meter(now)
			if now-m.recorded >= meterPeriod {
				m.recorded = now
				m.record()
			}
		}
	}
}
