package plot

import (
	"math"

	"drover/app/internal/view"
)

// A Bar counts the numbers from Low up to High.
type Bar struct {
	Low, High float64
	// Rejected is a part of Count.
	Count, Rejected int
}

const maxBars = 60

// Histogram counts numbers in bars of equal width on the axis. It has more bars for more numbers, by Rice's rule.
// Rejected holds those of the numbers that are from rejected tasks.
func Histogram(title, counted string, numbers []float64, scale Scale, size Size, rejected ...float64) Figure {
	var span Span
	for _, v := range numbers {
		span.Add(v)
	}
	f := Figure{Size: size, Drawn: span.Count, Diverged: len(numbers) - span.Count}
	f.X = NewAxis(title, span, scale, size.xTicks())
	low, high := f.X.scaled(span.Low), f.X.scaled(span.High)
	bars := int(2*math.Cbrt(float64(span.Count))) + 1
	if len(rejected) > 0 {
		bars *= 3 // outliers stretch the axis, and would leave the others a bar or two
	}
	f.Bars = make([]Bar, min(maxBars, bars))
	if low == high {
		low, high = (f.X.low+low)/2, (f.X.high+high)/2
		f.Bars = f.Bars[:1]
	}
	width := (high - low) / float64(len(f.Bars))
	for i := range f.Bars {
		f.Bars[i] = Bar{Low: f.X.unscaled(low + width*float64(i)), High: f.X.unscaled(low + width*float64(i+1))}
	}
	barOf := func(v float64) *Bar { return &f.Bars[min(max(0, int((f.X.scaled(v)-low)/width)), len(f.Bars)-1)] }
	for _, v := range view.Filter(rejected, view.Finite) {
		barOf(v).Rejected++
	}
	most := 1
	for _, v := range view.Filter(numbers, view.Finite) {
		bar := barOf(v)
		bar.Count++
		most = max(most, bar.Count)
	}
	f.Y = Axis{Title: counted, high: f.Y.scaled(float64(most) * 1.05)}
	f.Y.tick(view.Ticks(0, float64(most), min(most, max(2, size.yTicks()))))
	return f
}
