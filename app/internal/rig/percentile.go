package rig

import (
	"slices"
	"time"
)

// Percentile returns the least of the times that p percent of them do not exceed.
func Percentile(times []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)*p+99)/100-1]
}
