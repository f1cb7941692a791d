package view

import (
	"drover/engine/api"
	"drover/engine/units"
)

// HostMemory is a task's peak of host memory, with its present use while it runs. It is empty while unknown.
func HostMemory(t api.Task) string {
	if t.PeakMemory == 0 {
		return ""
	}
	peak := "peak " + units.FormatSize(t.PeakMemory)
	if t.Memory == 0 {
		return peak
	}
	return units.FormatSize(t.Memory) + ", " + peak
}

// FreeMemory is the host memory that a worker's tasks can still take.
func FreeMemory(w api.Worker) string {
	if w.MemoryFree == nil {
		return Unknown
	}
	return units.FormatSize(*w.MemoryFree) + " of " + units.FormatSize(w.MemoryTotal)
}
