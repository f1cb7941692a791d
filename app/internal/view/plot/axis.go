// Package plot lays out curves, dots and histograms, and draws their many marks into a few masks, so that painting
// a figure costs the UI thread the same for ten tasks as for ten thousand. A figure never changes once it is made.
package plot

import (
	"math"
	"strconv"

	"drover/app/internal/view"
)

// A Scale says whether an axis is logarithmic.
type Scale uint8

// The scales. Auto is logarithmic for positive numbers of which the greatest is over wideRatio times the least.
const (
	Auto Scale = iota
	Linear
	Logarithmic
)

const wideRatio = 20

// A Span holds the least and the greatest of the finite numbers that were added. The zero Span is empty.
type Span struct {
	Low, High float64
	Count     int
}

// Add widens the span to a number, unless that is not finite.
func (s *Span) Add(v float64) {
	if !view.Finite(v) {
		return
	}
	if s.Count == 0 {
		s.Low, s.High = v, v
	}
	s.Low, s.High = min(s.Low, v), max(s.High, v)
	s.Count++
}

// An Axis gives numbers a place from 0 to 1.
type Axis struct {
	Title string
	Ticks []Tick
	// Positive is set if the numbers allow a logarithmic scale, and Log if they have one.
	Positive, Log bool

	// low and high are the ends, as [Axis.scaled] gives them.
	low, high float64
}

// A Tick is a labelled place on an axis.
type Tick struct {
	At    float32
	Label string
}

// NewAxis returns an axis with a margin around the span, and at most about so many ticks.
func NewAxis(title string, s Span, scale Scale, ticks int) Axis {
	a := Axis{Title: title, Positive: s.Low > 0}
	a.Log = a.Positive && (scale == Logarithmic || scale == Auto && s.High > wideRatio*s.Low)
	a.low, a.high = a.scaled(s.Low), a.scaled(s.High)
	margin := (a.high - a.low) * 0.05
	if margin == 0 {
		margin = max(math.Abs(a.high)*0.05, 1e-12)
	}
	a.low, a.high = a.low-margin, a.high+margin
	values := view.Ticks(a.unscaled(a.low), a.unscaled(a.high), max(2, ticks))
	if a.Log && a.high-a.low >= 1 {
		values = logTicks(a.low, a.high, max(2, ticks))
	}
	a.tick(values)
	return a
}

// scaled shrinks plain numbers, so that the distance between any two of them is finite.
func (a Axis) scaled(v float64) float64 {
	if a.Log {
		return math.Log10(v)
	}
	return v / 4
}

func (a Axis) unscaled(v float64) float64 {
	if a.Log {
		return math.Pow(10, v)
	}
	return v * 4
}

// At returns a number's place. It is not finite for a number that has no place.
func (a Axis) At(v float64) float32 { return float32((a.scaled(v) - a.low) / (a.high - a.low)) }

// Near returns a round number that is within half a percent of the axis from a place.
func (a Axis) Near(at float32) float64 {
	number := func(at float32) float64 { return a.unscaled(a.low + float64(at)*(a.high-a.low)) }
	unit := math.Pow(10, math.Floor(math.Log10(number(at+0.01)-number(at))))
	// Writing it out drops the error of the multiplication.
	round, _ := strconv.ParseFloat(strconv.FormatFloat(math.Round(number(at)/unit)*unit, 'g', 12, 64), 64)
	if !view.Finite(round) {
		return number(at)
	}
	return round + 0
}

func (a *Axis) tick(values []float64) {
	a.Ticks = nil
	for _, v := range values {
		if at := a.At(v); at >= 0 && at <= 1 {
			// Adding zero turns -0 into 0.
			a.Ticks = append(a.Ticks, Tick{at, strconv.FormatFloat(v+0, 'g', 7, 64)})
		}
	}
}

// logTicks returns powers of ten, and their doubles and fivefolds if there is room for those.
func logTicks(low, high float64, n int) (ticks []float64) {
	factors := []float64{1}
	if 3*(high-low) <= float64(n) {
		factors = []float64{1, 2, 5}
	}
	step := math.Ceil((high - low) / float64(n))
	for power := math.Floor(low/step) * step; power <= high; power += step {
		for _, factor := range factors {
			ticks = append(ticks, factor*math.Pow(10, power))
		}
	}
	return ticks
}

// CountAxis is an axis whose ticks are whole numbers.
func CountAxis(title string, s Span, ticks int) Axis {
	a := NewAxis(title, s, Linear, ticks)
	a.tick(view.Ticks(s.Low, s.High, min(max(2, ticks), int(s.High-s.Low))))
	return a
}
