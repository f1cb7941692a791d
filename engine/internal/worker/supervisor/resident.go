package supervisor

import (
	"drover/engine/internal/worker/hostmemory"
)

// peakResident returns the largest resident size among the attempt's processes, or zero if that is not known.
// The kernel's figure for a process starts from the size of the one that started it, so it says something only if it is
// larger than the supervisor has ever been.
func (a *attempt) peakResident() int64 {
	if a.largest > a.ownPeak {
		a.ownPeak = hostmemory.OwnPeak() + residentSlack
	}
	if a.largest > a.ownPeak {
		return a.largest
	}
	return 0
}

// residentSlack covers the kernel's approximate counting, and keeps a slowly growing supervisor from asking each time.
const residentSlack = 2 << 20
