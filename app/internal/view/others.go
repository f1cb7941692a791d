package view

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/units"
)

// Others returns the processes on a tile's GPU that are not drover's tasks, the one with most memory first.
func (t *Tile) Others() []api.Process {
	if t.GPU == nil || len(t.GPU.Others) == 0 {
		return nil
	}
	memory := func(p api.Process) int64 { return *cmp.Or(p.Memory, new(int64)) }
	return slices.SortedStableFunc(slices.Values(t.GPU.Others), func(a, b api.Process) int {
		return cmp.Compare(memory(b), memory(a))
	})
}

// Owner says whose a process is, since when it runs, and how much of the GPU's memory it has.
func Owner(p api.Process, now time.Time) string {
	var since, memory string
	if !p.Since.IsZero() {
		since = "since " + strings.TrimPrefix(When(p.Since, now), "today ")
	}
	if p.Memory != nil {
		memory = units.FormatSize(*p.Memory)
	}
	return Join(p.User, "PID "+strconv.Itoa(p.PID), since, memory)
}

// CommandOf is a process's whole command, or its name where the host hides that.
func CommandOf(p api.Process) string { return cmp.Or(p.Command, p.Name) }
