package plot

import (
	"math"

	"drover/app/internal/view"
)

// A Bar counts the numbers from Low up to High.
type Bar struct {
	Low, High float64
	Count     int
}

const maxBars = 60

// Histogram counts numbers in bars of equal width on the axis. It has more bars for more numbers, by Rice's rule.
func Histogram(title, counted string, numbers []float64, scale Scale, size Size) Figure {
	var span Span
	for _, v := range numbers {
		span.Add(v)
	}
	f := Figure{Size: size, Drawn: span.Count, Diverged: len(numbers) - span.Count}
	f.X = NewAxis(title, span, scale, size.xTicks())
	low, high := f.X.scaled(span.Low), f.X.scaled(span.High)
	f.Bars = make([]Bar, min(maxBars, int(2*math.Cbrt(float64(span.Count)))+1))
	if low == high {
		low, high = (f.X.low+low)/2, (f.X.high+high)/2
		f.Bars = f.Bars[:1]
	}
	width := (high - low) / float64(len(f.Bars))
	for i := range f.Bars {
		f.Bars[i] = Bar{Low: f.X.unscaled(low + width*float64(i)), High: f.X.unscaled(low + width*float64(i+1))}
	}
	most := 1
	for _, v := range view.Filter(numbers, view.Finite) {
		bar := &f.Bars[min(max(0, int((f.X.scaled(v)-low)/width)), len(f.Bars)-1)]
		bar.Count++
		most = max(most, bar.Count)
	}
	f.Y = Axis{Title: counted, high: f.Y.scaled(float64(most) * 1.05)}
	f.Y.tick(view.Ticks(0, float64(most), min(most, max(2, size.yTicks()))))
	return f
}
