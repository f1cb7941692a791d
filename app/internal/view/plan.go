package view

import (
	"fmt"

	"drover/engine/api"
	"drover/engine/runfile"
	"drover/engine/units"
)

// Prediction is a strategy's time, or where that is unknown how it compares with the best.
func Prediction(p api.Prediction) string {
	switch {
	case p.Time != nil:
		return Time(*p.Time)
	case p.Relative <= 0:
		return Unknown
	case p.Relative < 1.005:
		return "fastest"
	}
	return fmt.Sprintf("%.2f× as long", p.Relative)
}

// Strategy says in a line what a strategy does.
func Strategy(s runfile.Strategy) string {
	switch s {
	case runfile.Even:
		return "Equal shares for all devices."
	case runfile.Weighted:
		return "Shares in proportion to each device's speed."
	case runfile.Strongest:
		return "Only the fastest device of each host."
	}
	return "Each task goes to the device that would finish it first. This is the default."
}

// Headroom is the GPU memory to declare for a measured peak: a tenth more, in
// whole half gibibytes, since a peak between two readings goes unseen.
func Headroom(peak int64) string {
	const step = 512 << 20
	return units.FormatSize((peak + peak/10 + step - 1) / step * step)
}
