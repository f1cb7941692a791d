package plot

import (
	"drover/app/internal/view"
	"drover/engine/api"
)

// Curves draws the course of a metric in each task. A mark's ID is its task's index.
func Curves(title string, curves []api.Curve, lit map[int]Light, scale Scale, size Size) Figure {
	var reports, values Span
	for _, c := range curves {
		for _, p := range c.Points {
			reports.Add(float64(p.Report))
			values.Add(float64(p.Value))
		}
	}
	f := Figure{Size: size, Y: NewAxis(title, values, scale, size.yTicks())}
	f.X = CountAxis("times reported", reports, size.xTicks())
	along := func(p api.Point) float64 { return float64(p.Report) }
	if followProgress(curves) {
		f.X = NewAxis("progress, in percent", Span{High: 100}, Linear, size.xTicks())
		along = func(p api.Point) float64 { return 100 * min(max(0, p.Progress), 1) }
	}
	for _, c := range curves {
		if len(c.Points) > 0 {
			place := func(p api.Point) Point { return Point{f.X.At(along(p)), f.Y.At(float64(p.Value))} }
			f.curve(c.Index, lit[c.Index], view.Map(c.Points, place))
		}
	}
	return f
}

// followProgress reports whether progress can place the points, which lines up tasks that report at different rates.
// It cannot where it is unknown, or moves much less often than the metric is reported.
func followProgress(curves []api.Curve) bool {
	steps, advances := 0, 0
	for _, c := range curves {
		for i := 1; i < len(c.Points); i++ {
			steps++
			if c.Points[i].Progress > c.Points[i-1].Progress {
				advances++
			}
		}
	}
	return 10*advances > 8*steps
}

// curve leaves a gap at each point that has no place.
func (f *Figure) curve(id int, light Light, points []Point) {
	f.Drawn++
	if !points[len(points)-1].finite() {
		f.Diverged++
	}
	width := float32(1)
	if light.lit() {
		width = 2
	}
	var end *Point
	for i, p := range points {
		if !p.finite() {
			continue
		}
		from := p
		if i > 0 && points[i-1].finite() {
			from = points[i-1]
		}
		f.line(light, from, p, width)
		end = &points[i]
	}
	if end != nil {
		f.dot(light, *end, 1+width, true)
		f.Marks = append(f.Marks, Mark{*end, id, light})
	}
}
