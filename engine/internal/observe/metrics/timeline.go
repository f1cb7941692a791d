package metrics

import (
	"sort"
	"time"

	"drover/engine/internal/observe/series"
)

const (
	// timelineStep is the least progress between two marks that are kept, which bounds their number.
	timelineStep = 1.0 / 2000
	// settle is how long before a progress line a value may be written, and still belong to it. Programs do the two in
	// either order, and output is parsed up to 100 ms late.
	settle = 200 * time.Millisecond
)

// A timeline remembers when an attempt had come how far, for the values that are read later than they were written.
type timeline struct {
	marks    []mark
	restarts int
}

type mark struct {
	time     time.Time
	progress float64
}

func (t *timeline) add(now func() time.Time, progress float64) {
	if progress == t.latest() {
		return
	}
	n := len(t.marks)
	for n > 0 && t.marks[n-1].progress > progress {
		n--
	}
	if n > 1 && t.marks[n-1].progress-t.marks[n-2].progress < timelineStep {
		n--
	}
	t.marks = append(t.marks[:n], mark{now(), progress})
}

func (t *timeline) latest() float64 {
	if len(t.marks) == 0 {
		return series.UnknownProgress
	}
	return t.marks[len(t.marks)-1].progress
}

// at returns the progress that belongs to a value written at some time.
func (t *timeline) at(written time.Time) float64 {
	after := sort.Search(len(t.marks), func(i int) bool { return t.marks[i].time.After(written.Add(settle)) })
	switch {
	case len(t.marks) == 0:
		return series.UnknownProgress
	case after == 0:
		return 0
	}
	return t.marks[after-1].progress
}
