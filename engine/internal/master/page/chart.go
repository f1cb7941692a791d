package page

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"drover/engine/api"
)

// A chart is drawn in a square of 100 by 100, which the page stretches.
type chart struct {
	Metric, Low, High, Across string
	Lines                     []line
}

type line struct {
	Name, Points string
	// Colour counts from 0.
	Colour int
}

// newChart returns nil if none of the tasks has a curve.
func newChart(metric string, tasks []api.Task, curves []api.Curve) *chart {
	infinite := func(p api.Point) bool { return math.IsNaN(float64(p.Value)) || math.IsInf(float64(p.Value), 0) }
	low, high, last := math.Inf(1), math.Inf(-1), 0
	points := make([][]api.Point, len(tasks))
	for i, t := range tasks {
		if at := slices.IndexFunc(curves, func(c api.Curve) bool { return c.Index == t.Index }); at >= 0 {
			points[i] = slices.DeleteFunc(curves[at].Points, infinite)
		}
		for _, p := range points[i] {
			low, high, last = min(low, float64(p.Value)), max(high, float64(p.Value)), max(last, p.Report)
		}
	}
	if last < 2 {
		return nil
	}
	c := &chart{Metric: metric, Low: number(low), High: number(high), Across: fmt.Sprintf("Reports 1 to %d", last)}
	scale := func(value float64) float64 { return value }
	if low > 0 && high/low >= 20 {
		scale, c.Across = math.Log, c.Across+"; the scale is logarithmic"
	}
	for i, curve := range points {
		var text strings.Builder
		for _, p := range curve {
			height := 0.5
			if high > low {
				height = (scale(float64(p.Value)) - scale(low)) / (scale(high) - scale(low))
			}
			fmt.Fprintf(&text, "%.1f,%.1f ", 100*float64(p.Report-1)/float64(last-1), 99-98*height)
		}
		if len(curve) > 1 {
			c.Lines = append(c.Lines, line{nameOf(tasks[i]), text.String(), len(c.Lines)})
		}
	}
	return c
}

// Stacked returns the lines in the order of drawing, so that the best lies on top.
func (c *chart) Stacked() []line {
	lines := slices.Clone(c.Lines)
	slices.Reverse(lines)
	return lines
}
