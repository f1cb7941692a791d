package view

import (
	"math"
	"strconv"

	"drover/engine/api"
)

// Metric writes a metric's value to five digits, or as a whole number if it has more than five before the point.
func Metric(n api.Number) string {
	switch v := float64(n); {
	case math.IsInf(v, 1):
		return "∞"
	case math.IsInf(v, -1):
		return "-∞"
	case math.Abs(v) >= 1e4 && math.Abs(v) < 1e10:
		return strconv.FormatFloat(v, 'f', 0, 64)
	default:
		return strconv.FormatFloat(v, 'g', 5, 64)
	}
}

// MainMetric is "loss 0.31", or empty if the attempt has not reported its main metric.
func MainMetric(a *api.Attempt) string {
	value, reported := a.Metrics[a.MainMetric]
	if !reported {
		return ""
	}
	return a.MainMetric + " " + Metric(value)
}
