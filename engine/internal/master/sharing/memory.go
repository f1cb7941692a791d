package sharing

import "time"

const (
	// settled is how long a running task's memory must have hardly grown to count as its need.
	settled = 10 * time.Second
	// keptPeaks is how many of the latest successes say what a task needs.
	keptPeaks = 32
	// Peaks are rounded up to this, so that they do not change all the time.
	grain = 64 << 20
)

// Promise is the memory to set aside for a task, given the peak of others like it. The margin is for peaks between two
// readings.
func Promise(peak int64) int64 { return peak + peak/10 }

// Settled reports whether a running task has shown how much memory it needs.
func (t Task) Settled() bool { return t.Peak > 0 && t.Steady >= settled }

// memory works out the most that a task may need.
type memory struct {
	// earlier is a peak from before the search. It counts until a task has succeeded, since a peak may come late.
	earlier int64
	recent  []int64
	known   bool
}

func (m *memory) add(peak int64) {
	if peak > 0 {
		m.recent = append(m.recent[max(len(m.recent)+1-keptPeaks, 0):], peak)
		m.earlier, m.known = 0, true
	}
}

// peak is zero while unknown.
func (m *memory) peak(cards []Card) int64 {
	peak := m.earlier
	for _, recent := range m.recent {
		peak = max(peak, recent)
	}
	for _, card := range cards {
		for _, t := range card.Tasks {
			peak, m.known = max(peak, t.Peak), m.known || t.Settled()
		}
	}
	if !m.known {
		return 0
	}
	if len(m.recent) == 0 {
		m.earlier = peak // the task that showed it may yet fail
	}
	return (peak + grain - 1) / grain * grain
}
