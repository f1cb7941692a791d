package plot

import (
	"image"
	"math"
	"slices"
	"testing"

	"drover/app/internal/view"
	"drover/engine/api"
)

var size = Size{image.Pt(400, 300), 1}

func labels(a Axis) []string { return view.Map(a.Ticks, func(t Tick) string { return t.Label }) }

func inked(f Figure, light Light, at Point) bool {
	x, y := f.pixel(at)
	return f.Layers[light] != nil && f.Layers[light].AlphaAt(int(x), int(y)).A > 0
}

func TestAnAxisIsLogarithmicWhereThatSuits(t *testing.T) {
	for _, c := range []struct {
		span  Span
		scale Scale
		ticks []string
	}{
		{Span{Low: 1e-4, High: 0.1}, Auto, []string{"0.0001", "0.001", "0.01", "0.1"}},
		{Span{Low: 1, High: 100}, Linear, []string{"0", "50", "100"}},
		{Span{Low: -1, High: 1}, Logarithmic, []string{"-1", "-0.5", "0", "0.5", "1"}},
	} {
		if got := labels(NewAxis("", c.span, c.scale, 5)); !slices.Equal(got, c.ticks) {
			t.Errorf("%+v has the ticks %q", c, got)
		}
	}
}

func TestACurveHasAGapWhereItIsNotFinite(t *testing.T) {
	var curve api.Curve
	for i, v := range []float64{1, 2, math.NaN(), 2, 1, math.Inf(1)} {
		curve.Points = append(curve.Points, api.Point{Report: i + 1, Progress: -1, Value: api.Number(v)})
	}
	f := Curves("loss", []api.Curve{curve}, map[int]Light{0: 2}, Auto, size)
	if !inked(f, 2, Point{f.X.At(1.5), f.Y.At(1.5)}) || inked(f, 2, Point{f.X.At(3), f.Y.At(2)}) || f.Layers[0] != nil {
		t.Error("the wrong pixels are drawn")
	}
	if f.Diverged != 1 || f.Marks[0].X != f.X.At(5) || f.X.Title != "times reported" {
		t.Errorf("%d diverged, marks %v, along %q", f.Diverged, f.Marks, f.X.Title)
	}
}

func TestValuesArePlacedByTheirSizeOrSideBySide(t *testing.T) {
	dots := []Dot{{Value: "1e-2", Number: 1, Final: true}, {Value: "1", Number: 2}, {Value: "0.0001", Number: math.NaN()}}
	f := Scatter("lr", "loss", dots, Auto, size)
	if !f.X.Log || math.Abs(float64(f.Marks[0].X)-0.5) > 1e-6 || f.Diverged != 1 || !slices.Equal(labels(f.X), []string{"0.0001", "1e-2", "1"}) {
		t.Errorf("%+v, %+v", f.X, f.Marks)
	}
	if !inked(f, 0, f.Marks[0].Point) || inked(f, 0, f.Marks[1].Point) {
		t.Error("only a final number is a filled dot")
	}
	dots[2].Value = "auto"
	if f = Scatter("lr", "loss", dots, Auto, size); f.X.Log || len(f.X.Ticks) != 3 {
		t.Errorf("%+v", f.X)
	}
}

func FuzzAFigureHoldsEveryFiniteNumber(f *testing.F) {
	f.Add(1.0, 1.0, 1.0)
	f.Add(0.0, 0.0, math.NaN())
	f.Add(-math.MaxFloat64, math.MaxFloat64, 0.0)
	f.Add(5e-324, 1e-323, 0.0)
	f.Add(1e-300, math.MaxFloat64, 3.0)
	f.Add(1e300, math.Nextafter(1e300, 0), 1e300)
	f.Fuzz(func(t *testing.T, a, b, c float64) {
		numbers := []float64{a, b, c}
		counted := 0
		for _, bar := range Histogram("", "", numbers, Auto, size).Bars {
			counted += bar.Count
		}
		dots := Scatter("", "", view.Map(numbers, func(v float64) Dot { return Dot{Number: v, Spread: math.Abs(c)} }), Auto, size)
		if finite := len(view.Filter(numbers, view.Finite)); counted != finite || dots.Drawn != finite {
			t.Errorf("of %d, the bars hold %d and the dots %d", finite, counted, dots.Drawn)
		}
	})
}
