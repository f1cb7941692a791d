package view

import (
	"math"

	"drover/engine/api"
)

// Ticks returns at most about n round numbers from low to high, evenly spaced.
func Ticks(low, high float64, n int) []float64 {
	rough := (high - low) / float64(max(n, 1))
	if !(rough > 0) || math.IsInf(rough, 0) {
		return []float64{low}
	}
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough {
			step *= factor
			break
		}
	}
	return multiples(low, high, step, n)
}

// TimeTicks is [Ticks] for an axis of time that starts at zero.
func TimeTicks(length api.Seconds, n int) []float64 {
	rough := float64(length) / float64(max(n, 1))
	if rough > 5 {
		for _, step := range []float64{10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200} {
			if step >= rough {
				return multiples(0, float64(length), step, n)
			}
		}
		return multiples(0, float64(length), 86400*math.Ceil(rough/86400), n)
	}
	return Ticks(0, float64(length), n)
}

func multiples(low, high, step float64, n int) (ticks []float64) {
	first := math.Ceil(low / step)
	for i := range n + 1 {
		if tick := (first + float64(i)) * step; tick <= high {
			ticks = append(ticks, tick)
		}
	}
	return ticks
}
