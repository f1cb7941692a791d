package plot

import (
	"cmp"
	"maps"
	"slices"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
)

// A Dot is a number against a value. One that is not Final is drawn as a ring.
type Dot struct {
	ID    int
	Value string
	// Spread is the length of the error bar on each side.
	Number, Spread float64
	Final          bool
	Light          Light
}

// Scatter draws numbers against the values of a key.
func Scatter(key, title string, dots []Dot, scale Scale, size Size) Figure {
	var numbers Span
	for _, d := range dots {
		numbers.Add(d.Number)
	}
	whole := numbers
	for _, d := range dots {
		whole.Add(d.Number + d.Spread)
		// An error bar that crosses zero must not rule out a logarithmic scale.
		if low := d.Number - d.Spread; low > 0 || numbers.Low <= 0 {
			whole.Add(low)
		}
	}
	f := Figure{Size: size, Y: NewAxis(title, whole, scale, size.yTicks())}
	var places map[string]float32
	f.X, places = valueAxis(key, dots, size.xTicks())
	radius := float32(4)
	if len(dots) > maxMarks {
		radius = 2
	}
	for _, d := range dots {
		at := Point{places[d.Value], f.Y.At(d.Number)}
		if !at.finite() {
			f.Diverged++
			continue
		}
		f.Drawn++
		if d.Light.lit() {
			f.dot(d.Light, at, 5, d.Final)
		} else {
			f.dot(d.Light, at, radius, d.Final)
		}
		if d.Spread > 0 && view.Finite(d.Number+d.Spread) {
			low := f.Y.At(max(d.Number-d.Spread, whole.Low))
			f.line(d.Light, Point{at.X, low}, Point{at.X, f.Y.At(d.Number + d.Spread)}, 1.3)
		}
		if d.Light.lit() || len(dots) <= maxMarks {
			f.Marks = append(f.Marks, Mark{at, d.ID, d.Light})
		}
	}
	return f
}

// valueAxis places values by their size if all are numbers, and otherwise side by side.
// Where there is room, the ticks are the values themselves.
func valueAxis(key string, dots []Dot, ticks int) (Axis, map[string]float32) {
	places := map[string]float32{}
	for _, d := range dots {
		places[d.Value] = 0
	}
	values := slices.SortedFunc(maps.Keys(places), view.Natural)
	var span Span
	for _, value := range values {
		if number, ok := leaderboard.ParseNumber(value); ok {
			span.Add(number)
		}
	}
	numeric, a := span.Count == len(values), Axis{Title: key}
	if numeric {
		a = NewAxis(key, span, Auto, ticks)
	}
	var own []Tick
	for i, value := range values {
		places[value] = (float32(i) + 0.5) / float32(len(values))
		if numeric {
			number, _ := leaderboard.ParseNumber(value)
			places[value] = a.At(number)
		}
		if i%(len(values)/max(1, 2*ticks)+1) == 0 {
			own = append(own, Tick{places[value], value})
		}
	}
	if !numeric || len(values) < 2*ticks {
		a.Ticks = slices.SortedFunc(slices.Values(own), func(a, b Tick) int { return cmp.Compare(a.At, b.At) })
	}
	return a, places
}
