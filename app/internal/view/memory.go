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

// CrowdedOut says how many attempts a lack of host memory has cost, if any, and how to avoid that.
func CrowdedOut(r api.Report) string {
	if r.CrowdedOut == 0 {
		return ""
	}
	return Count(r.CrowdedOut, "attempt") + "; declare resources.memory, or raise it"
}

// FreeMemory is the host memory that a worker's tasks can still take.
func FreeMemory(w api.Worker) string {
	if w.MemoryFree == nil {
		return Unknown
	}
	return units.FormatSize(*w.MemoryFree) + " of " + units.FormatSize(w.MemoryTotal)
}
